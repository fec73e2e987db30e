package source_test

import (
	"fmt"
	"maps"
	"os"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/lockstep-gitops/lockstep/test/internal/charts"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
)

// Edits under an unchanged version are flux2#1427, and those of another folder source-controller#1252.
func TestAChartFromGitChangesOnlyWithItsInputs(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	repo, private, public := r.Repo(), &charts.Repository{Username: "reader", Password: "open-sesame"}, &charts.Repository{}
	private.Add(sampleChart("db", "2.1.0"))
	public.Add(sampleChart("cache", "3.0.0"))
	privateURL := r.Serve(private.ServeHTTP)
	r.Create(&corev1.Secret{ObjectMeta: r.Meta("login"), StringData: map[string]string{"username": private.Username, "password": private.Password}})
	helmRepository(r, "charts", sourcev1.HelmRepositorySpec{URL: privateURL + "/", SecretRef: &meta.LocalObjectReference{Name: "login"}})
	files := sampleChart("web", "1.0.0").Under("charts/web")
	maps.Copy(files, sampleChart("common", "0.1.0").Under("charts/common"))
	files["charts/web/Chart.yaml"] += fmt.Sprintf(`dependencies:
- {name: common, version: 0.1.0, repository: "file://../common"}
- {name: db, alias: store, version: 2.x, repository: %q}
- {name: cache, version: 3.0.0, repository: %q}`, privateURL, r.Serve(public.ServeHTTP))
	files["env/prod.yaml"] = "{color: blue, size: large}"
	first := repo.Push(files)
	fromGit := sourcev1.LocalHelmChartSourceReference{Kind: sourcev1.GitRepositoryKind, Name: repo.GitRepository("apps").Name}
	byCommit := helmChart(r, "by-commit", chartSpec{Chart: "./charts/web", SourceRef: fromGit, ReconcileStrategy: "Revision", ValuesFiles: []string{"env/prod.yaml"}})
	byVersion := helmChart(r, "by-version", chartSpec{Chart: "charts/web", SourceRef: fromGit})
	lockstep := r.Start("--serve-artifacts")
	// This one changes with the commit that leaves the others alone, and shows when that has been seen.
	witness := helmChart(r, "witness", chartSpec{Chart: "witness", SourceRef: fromGit})
	assert.Contains(t, r.AwaitNotReady(witness, "InvalidChartReference").Message, "'witness': the source has no such folder")

	r.AwaitReady(byVersion)
	r.AwaitReady(byCommit)
	version := "1.0.0+" + first[:12] + ".1"
	assert.Equal(t, version, byCommit.Status.Artifact.Revision)
	output := rendered(t, r, byCommit.Status.Artifact)
	for _, line := range []string{"web " + version + " blue large", "common 0.1.0 red", "store 2.1.0 red", "cache 3.0.0 red"} {
		assert.Contains(t, output, "says: "+line)
	}
	awaitEvents(r, byCommit, "Normal ChartPackageSucceeded")
	awaitEvents(r, byVersion, "Normal ChartPackageSucceeded")

	mark, downloads := r.Mark(), len(private.Requests())+len(public.Requests())
	repo.Push(sampleChart("witness", "1.0.0").Under("witness"))
	repo.Poll()
	r.AwaitReady(witness)
	assert.Empty(t, r.Requests(mark).Named("by-commit", "by-version", "login"))
	assert.Equal(t, downloads, len(private.Requests())+len(public.Requests()))

	edited := repo.Push(rig.Files{"charts/common/templates/a.yaml": "says: edited"})
	repo.Poll()
	version = "1.0.0+" + edited[:12] + ".1"
	r.AwaitObject(byCommit, "to be at "+version, func() bool { return byCommit.Status.Artifact.HasRevision(version) })
	assert.Contains(t, rendered(t, r, byCommit.Status.Artifact), "says: edited")
	awaitEvents(r, byVersion, "Normal ChartPackageSucceeded", "Warning ChartVersionUnchanged")
	released := byVersion.Status.Artifact.Digest

	// Flux's status names no inputs, its files are not on this disk, and Git has moved on.
	lockstep.Stop()
	require.NoError(t, os.RemoveAll(lockstep.StoragePath))
	byCommit.Status.Artifact.Metadata, byCommit.Status.Artifact.Digest = nil, fmt.Sprintf("sha256:%064d", 0)
	require.NoError(t, r.Client.Status().Update(t.Context(), byCommit))
	repo.Push(rig.Files{"README.md": "later"})
	lockstep.Restart("--serve-artifacts")
	repo.Poll()
	r.Reconcile(byCommit)
	r.Reconcile(byVersion)
	assert.Equal(t, version, byCommit.Status.Artifact.Revision)
	assert.Contains(t, rendered(t, r, byCommit.Status.Artifact), "says: edited")
	assert.Equal(t, released, byVersion.Status.Artifact.Digest, "the edit stays unreleased")

	repo.Push(rig.Files{"env/prod.yaml": "color: [unclosed"})
	repo.Poll()
	assert.Contains(t, r.AwaitCondition(byCommit, "BuildFailed", "True", "ValuesFilesError").Message, "env/prod.yaml")
	repo.Push(rig.Files{"env/prod.yaml": files["env/prod.yaml"]})
	repo.Poll()
	r.AwaitReady(byCommit)
	assert.Equal(t, version, byCommit.Status.Artifact.Revision, "a revert is no new version")
}
