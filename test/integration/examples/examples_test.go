// Package examples_test follows the README of every repository in examples/.
package examples_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/test/internal/akkahost"
	"github.com/lockstep-gitops/lockstep/test/internal/example"
	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/instaclustr"
	"github.com/lockstep-gitops/lockstep/test/internal/memberhost"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// The examples name their namespaces, so one Lockstep serves the whole cluster.
func TestEveryExampleGoesGreen(t *testing.T) {
	all, err := example.All()
	require.NoError(t, err)
	require.NotEmpty(t, all)
	service, err := instaclustr.Start(t.Context())
	require.NoError(t, err)
	rig.New(t).Start("--watch-all-namespaces=true", "--instaclustr-url="+service.URL)

	for _, e := range all {
		t.Run(string(e), func(t *testing.T) {
			r := rig.New(t)
			r.HostMembers(string(e))
			r.HostAkkaNodes(string(e))
			repo := r.Repo()
			files, err := e.Files(t.Context(), repo.URL, memberhost.Repository)
			require.NoError(t, err)
			for path, content := range files {
				files[path] = strings.ReplaceAll(content, "registry.example.com/acme/orders", akkahost.Image)
			}
			commit := repo.Push(files)
			for _, args := range e.Bootstrap(repo.Dir, repo.Server, service.NewAccount(instaclustr.Behaviour{})) {
				// An empty namespace undoes the rig's own, which would contradict the manifests.
				r.Kubectl(append([]string{"--namespace="}, args...)...)
			}

			var list kustomizev1.KustomizationList
			require.NoError(t, r.Client.List(t.Context(), &list, client.InNamespace(example.SyncNamespace)))
			green := map[string]gitea.State{}
			for _, ks := range list.Items {
				if ks.Spec.SourceRef.Name != string(e) {
					continue
				}
				r.AwaitReady(&ks)
				assert.Equal(t, rig.Revision(commit), ks.Status.LastAppliedRevision)
				require.NotNil(t, ks.Status.Inventory)
				assert.NotEmpty(t, ks.Status.Inventory.Entries, "%s applies nothing", ks.Name)
				green[ks.Name] = gitea.Success
			}
			require.NotEmpty(t, green, "no Kustomization has the source %s", e)
			green["lockstep"] = gitea.Success // The Report's.

			r.Await("a green verdict, and a green status from each Kustomization", func() error { return compareStatuses(repo, commit, green) })
		})
	}
}

func compareStatuses(repo *rig.Repo, commit string, want map[string]gitea.State) error {
	got := map[string]gitea.State{}
	for _, status := range repo.Statuses(commit) {
		got[status.Kustomization()] = status.State
	}
	if !maps.Equal(got, want) {
		return fmt.Errorf("the commit has %v, not %v", got, want)
	}
	return nil
}
