package report_test

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/test/internal/charts"
	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/pods"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

const originObjects = `
apiVersion: source.toolkit.fluxcd.io/v1
kind: OCIRepository
metadata: {name: repo}
spec: {url: %s/shop, interval: 10m, insecure: true, secretRef: {name: %s}}
---
apiVersion: notification.toolkit.fluxcd.io/v1beta3
kind: Alert
metadata: {name: web}
spec: {providerRef: {name: forge}, eventSources: [{kind: Kustomization, name: web}]}
`

// The cluster has no GitRepository, and the commits have none of the artifacts' files.
func TestTheCommitThatAnArtifactNamesGetsTheVerdict(t *testing.T) {
	s := prepare(t)
	commits := s.Repo().PushEach(rig.Files{"f": "1"}, rig.Files{"f": "2"}, rig.Files{"f": "3"}, rig.Files{"f": "4"}, rig.Files{"f": "5"})
	first, slow, beside, typo, last := commits[0], commits[1], commits[2], commits[3], commits[4]
	elsewhere := s.Serve(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("the artifact's origin was asked for %s", r.URL)
	})
	registry := s.Registry()
	push := func(commit, web, db string) {
		origin := map[string]string{"org.opencontainers.image.source": elsewhere + "/team/shop"}
		if commit != "" {
			origin["org.opencontainers.image.revision"] = rig.Revision(commit)
		}
		registry.Push("shop", "latest", charts.Manifests(rig.Files{"web/a.yaml": web, "db/a.yaml": sample.ConfigMap("db", db)}, origin))
	}
	good, neverDone := sample.ConfigMap("web", "1"), sample.ConfigMap("web", "1")+"---\n"+sample.Deployment("played", pods.Elsewhere)
	push(first, good, "1")
	s.lockstep = s.Start("--cluster-name=prod")
	s.Repo().Provider(providerName, s.Repo().URL)
	artifacts := s.Apply(fmt.Sprintf(originObjects, registry.URL, registry.Secret))[0]
	release := func(commit, web, db string) { push(commit, web, db); s.Reconcile(artifacts) }
	ofArtifacts := func(s *spec) { s.SourceRef.Kind = "OCIRepository" }
	web, db := s.app("web", ofArtifacts), s.app("db", ofArtifacts)
	s.AwaitReady(web)
	s.AwaitReady(db)
	wait := func(commit string) rig.Result { return s.Run("wait", "--commit", commit, "--namespace", s.Namespace) }
	assert.Contains(t, wait(first).Stdout, "Live and healthy", "with no Report")

	report := &v1alpha1.Report{ObjectMeta: s.Meta("shop"), Spec: v1alpha1.ReportSpec{Repository: v1alpha1.Repository{
		SourceRef: v1alpha1.SourceRef{Kind: "OCIRepository", Name: source}, ProviderRef: v1alpha1.ProviderRef{Name: providerName},
	}}}
	s.Create(report)
	name := statusName + "/" + s.Namespace + "/shop"
	await := func(commit string, state gitea.State) string {
		return s.Repo().AwaitStatus(commit, name, state).Description
	}
	assert.Equal(t, "Live and healthy: db, web", await(first, gitea.Success))

	// A rollout outlasts an artifact that leaves it alone, and not one that replaces it.
	release(slow, neverDone, "1")
	await(slow, gitea.Pending)
	release(beside, neverDone, "2")
	assert.Equal(t, "Live and healthy (an earlier commit was not green): db: ConfigMap/"+s.Namespace+"/db configured", await(beside, gitea.Success))
	await(slow, gitea.Pending)
	release(typo, broken, "2")
	assert.Contains(t, await(typo, gitea.Failure), "web: web/a.yaml:")
	assert.Contains(t, wait(slow).Stderr, "Superseded by "+typo[:7])
	assert.Equal(t, 2, wait(typo).ExitCode)
	s.Await("the status that the Alert asks for", func() error {
		statuses := slices.Collect(maps.Values(s.Repo().Statuses(typo)))
		if !slices.ContainsFunc(statuses, func(status gitea.Status) bool { return status.Context != name && status.State == gitea.Failure }) {
			return fmt.Errorf("there are %+v", statuses)
		}
		return nil
	})

	// The commit is built again, and then the tag moves back.
	release(typo, sample.ConfigMap("web", "2"), "2")
	assert.Zero(t, wait(typo).ExitCode)
	await(typo, gitea.Success)
	release(first, good, "1")
	assert.Contains(t, wait(first).Stdout, "Live and healthy: db, web")

	release("", broken, "1")
	assert.Contains(t, s.AwaitNotReady(report, "NoOrigin").Message, "no annotation org.opencontainers.image.revision")
	release(strings.Repeat("a", 40), good, "1")
	assert.Contains(t, s.AwaitNotReady(report, "ForgeFailed").Message, strings.TrimPrefix(elsewhere, "http://")+"/team/shop")
	assert.Equal(t, gitea.Success, s.Repo().Statuses(first)[name].State)

	// A suspended app holds up no commit that leaves it alone.
	s.Edit(web, func() { web.Spec.Suspend = true })
	release(last, good, "3")
	assert.Contains(t, await(last, gitea.Success), "(1 app suspended): db")
	s.AwaitCondition(report, meta.ReadyCondition, "True", "")

	_, err := s.TryApply(`{apiVersion: lockstep.gitops/v1alpha1, kind: Preview, metadata: {name: shop},
  spec: {sourceRef: {kind: OCIRepository, name: repo}, providerRef: {name: forge}, interval: 10m, plan: {}}}`)
	require.ErrorContains(t, err, "sourceRef must name a GitRepository")
}
