//go:build e2e

package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
)

func TestPreviewOfAHazelcastFromItsPullRequestToItsClosing(t *testing.T) {
	s := newSite(t)
	defer s.finish()
	repo := s.Repo().Gitea()
	require.NoError(t, repo.AwaitPulls(t.Context()))
	s.Apply(fmt.Sprintf(`
apiVersion: lockstep.gitops/v1alpha1
kind: Preview
metadata: {name: %s}
spec: {interval: 2s, sourceRef: {name: repo}, providerRef: {name: forge}, plan: {}, environment: {path: ./app}}
`, s.Namespace))
	s.Repo().Git("switch", "-c", "cache")
	s.Repo().Push(rig.Files{clusterFile: cluster("hz", 2, ""), mapsFile: object("Map", "data", "hazelcastResourceName: hz")})
	number, err := repo.OpenPull(t.Context(), gitea.Pull{Head: "cache", Title: "Add a cache"})
	require.NoError(t, err)
	awaitComment := func(text string) (body string) {
		s.Await("a comment with "+text, func() error {
			comments, err := repo.Comments(t.Context(), number)
			if err != nil || len(comments) != 1 || !strings.Contains(comments[0].Body, text) {
				return fmt.Errorf("the comments are %v (%w)", comments, err)
			}
			body = comments[0].Body
			return nil
		})
		return body
	}

	assert.Contains(t, awaitComment("is healthy"), "**2 to create**")
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(s.Namespace, "-pr-", number)}}
	hz := &v1alpha1.Hazelcast{ObjectMeta: metav1.ObjectMeta{Namespace: namespace.Name, Name: "hz"}}
	s.Get(hz)
	assert.Len(t, hz.Status.Members, 2)
	assert.Contains(t, s.Kubectl("--namespace="+namespace.Name, "logs", "hz-0"), "Members {size:2")
	assert.Empty(t, s.Kubectl("get", "-o=name", "hazelcasts"), "the plan made nothing")
	clusterWide := func() string {
		return s.Kubectl("get", "-o=name", "clusterroles,clusterrolebindings", "--selector=lockstep.gitops/namespace="+namespace.Name)
	}
	require.NotEmpty(t, clusterWide())

	require.NoError(t, repo.ClosePull(t.Context(), number))
	awaitComment("has been removed")
	assert.False(t, s.Exists(namespace))
	assert.Empty(t, clusterWide())
}
