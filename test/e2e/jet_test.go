//go:build e2e

package e2e_test

import (
	"fmt"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
	"github.com/lockstep-gitops/lockstep/test/internal/example"
	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/member"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/witness"
)

func TestJetJobGoesFromPushToGreen(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	defer s.finish()
	ctx := t.Context()
	tally, err := example.Example("tally").Files(ctx, "", "")
	require.NoError(t, err)
	s.Repo().Push(rig.Files{"tally.jar": tally["hazelcast/jobs.jar"], "tests.jar": string(s.JobsJar())})

	// "file" runs a class that its jar lacks, so it needs both of the members' downloads.
	commit := s.push(rig.Files{"app/jet.yaml": cluster("hz", 2, fmt.Sprintf("jet: {resourceUploadEnabled: true, remoteURLs: [%q]}, userCodeDeployment: {remoteURLs: [%q]}",
		s.rawURL("tally.jar"), s.rawURL("tests.jar"))) +
		object("Map", "orders", "hazelcastResourceName: hz, eventJournal: {}") +
		object("JetJob", "url", fmt.Sprintf("hazelcastResourceName: hz, jarName: a.jar, mainClass: CountOrders, remoteURL: %q", s.rawURL("tally.jar"))) +
		object("JetJob", "file", "hazelcastResourceName: hz, jarName: tally.jar, mainClass: "+member.BatchJob)})
	s.awaitGreen(commit)
	for name, phase := range map[string]v1alpha1.JetJobPhase{"url": v1alpha1.JobRunning, "file": v1alpha1.JobCompleted} {
		job := &v1alpha1.JetJob{ObjectMeta: s.Meta(name)}
		s.Get(job)
		assert.Equal(t, phase, job.Status.Phase, name)
	}
	s.asClient("hz", func(w witness.Witness) {
		for number, product := range []string{"pears", "plums", "pears"} {
			require.NoError(t, w.Put(ctx, "orders", fmt.Sprint(number), product))
		}
		s.Eventually(func(c *assert.CollectT) {
			sold, err := w.Entries(ctx, "sold")
			require.NoError(c, err)
			assert.Equal(c, map[string]string{"pears": "2", "plums": "1"}, sold)
		})
	})

	commit = s.push(rig.Files{"app/broken.yaml": cluster("broken", 1, fmt.Sprintf("jet: {remoteURLs: [%q]}", s.rawURL("missing.jar")))})
	assert.Contains(t, s.Repo().AwaitStatus(commit, s.context, gitea.Failure).Description, "cannot download missing.jar")
	shown := s.Kubectl("get", "pods,statefulsets,events", "-o=yaml") + s.Kubectl("--namespace="+rig.LockstepNamespace, "logs", "deployment/lockstep")
	assert.NotContains(t, shown, s.Repo().Token)
}

// rawURL is that of a file in the private repository, with the credentials.
func (s *site) rawURL(file string) string {
	repo := s.Repo()
	address, err := url.Parse(repo.URL)
	require.NoError(s.t, err)
	address.User = url.UserPassword(repo.User, repo.Token)
	return address.JoinPath("raw", "branch", gitea.Branch, file).String()
}
