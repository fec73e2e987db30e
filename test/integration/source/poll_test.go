package source_test

import (
	"net/http"
	"testing"
	"time"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/test/internal/rig"
)

func TestStatusAndEventsAreFluxs(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	sha := r.Repo().PushMessage("Add the settings\n\nAnd explain them.", settings("one"))
	r.Repo().Git("tag", "--annotate", "--message=Release", "v1.0.0")
	r.Repo().Git("push", "origin", "v1.0.0")
	source := r.Repo().GitRepository("apps")
	r.Start()

	assert.Equal(t, "stored artifact for revision 'main@sha1:"+sha+"'", r.AwaitReady(source).Message)
	assert.ElementsMatch(t, ready, conditions(source))
	assert.Equal(t, []string{"finalizers.fluxcd.io"}, source.Finalizers)
	assert.EqualValues(t, 1, source.Status.ObservedGeneration)
	first := *source.Status.Artifact
	assert.Equal(t, rig.Revision(sha), first.Revision)
	assert.Regexp(t, "^sha256:[0-9a-f]{64}$", first.Digest)
	assert.Empty(t, first.URL)
	assert.NotZero(t, first.LastUpdateTime)

	awaitEvents(r, source, "Normal NewArtifact")
	event := r.Events(source)[0]
	assert.Equal(t, "stored artifact for commit 'Add the settings'", event.Message)
	assert.Equal(t, "source-controller", event.Source.Component)
	assert.Equal(t, first.Revision, event.Annotations["source.toolkit.fluxcd.io/revision"])

	r.Edit(source, func() { source.Spec.Ignore = new("*.md") })
	r.AwaitReady(source)
	assert.Equal(t, new("*.md"), source.Status.ObservedIgnore)
	assert.Equal(t, first.Revision, source.Status.Artifact.Revision)
	assert.NotEqual(t, first.Digest, source.Status.Artifact.Digest)

	r.Repo().Push(settings("two"))
	r.Repo().Git("push", "origin", sha+":refs/tags/stable")
	for revision, ref := range map[string]sourcev1.GitRepositoryRef{
		"stable@sha1:" + sha:           {Tag: "stable"},
		"v1.0.0@sha1:" + sha:           {SemVer: "1.x"},
		"refs/tags/v1.0.0@sha1:" + sha: {Name: "refs/tags/v1.0.0"},
		"sha1:" + sha:                  {Commit: sha},
	} {
		r.Edit(source, func() { source.Spec.Reference = &ref })
		r.AwaitReady(source)
		assert.Equal(t, revision, source.Status.Artifact.Revision)
		assert.Equal(t, source.Generation, source.Status.ObservedGeneration)
	}
}

func TestIgnoredFilesNeverReachTheCluster(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	files := settings("one")
	files["values.yaml"], files["ci/lint.yaml"] = "replicas: 2", "rules: strict"
	files[".sourceignore"] = "ci/\nsettings.yaml\n"
	r.Repo().Push(files)
	source := r.Repo().GitRepository("apps", func(source *sourcev1.GitRepository) {
		source.Spec.Ignore = new("/values.yaml\n!settings.yaml")
	})
	app := deploy(r, source)
	r.Start()

	// Either of the files that are no manifests would fail the build.
	r.AwaitReady(app)
	awaitSettings(r, "one")
}

func TestIdlePollsWriteNothingAndACommitCostsOnePatch(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Repo().Push(settings("one"))
	proxy := r.Repo().Proxy()
	source := r.Repo().GitRepository("apps", at(proxy.URL), every(300*time.Millisecond))
	r.Start()
	r.AwaitReady(source)
	awaitEvents(r, source, "Normal NewArtifact")

	idle := r.Mark()
	for _, call := range awaitCalls(r, proxy, 4) {
		assert.Equal(t, http.MethodGet, call.Method, "an idle poll only lists refs")
	}
	assert.Empty(t, r.Requests(idle).Writes())

	awaitRevision(r, source, rig.Revision(r.Repo().Push(settings("two"))))
	awaitEvents(r, source, "Normal NewArtifact", "Normal NewArtifact")
	awaitCalls(r, proxy, 2)
	writes := r.Requests(idle).Writes().On("gitrepositories")
	require.Len(t, writes, 1)
	assert.Equal(t, "status", writes[0].Subresource)

	for _, request := range r.Requests(0).On("secrets") {
		assert.Equal(t, "get", request.Verb, "Secrets are neither listed nor watched")
	}
}

func TestRequestedAtPollsAndSuspendStopsIt(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Repo().Push(settings("one"))
	proxy := r.Repo().Proxy()
	source := r.Repo().GitRepository("apps", at(proxy.URL))
	r.Start()
	r.AwaitReady(source)

	second := r.Repo().Push(settings("two"))
	r.Reconcile(source)
	assert.Equal(t, rig.Revision(second), source.Status.Artifact.Revision)

	observed := func() bool { return source.Status.ObservedGeneration == source.Generation }
	r.Edit(source, func() { source.Spec.Suspend = true })
	r.AwaitObject(source, "to observe the suspension", observed)
	calls := len(proxy.Calls())
	third := r.Repo().Push(settings("three"))
	r.RequestReconcile(source)
	r.Edit(source, func() { source.Spec.Interval.Duration = time.Second })
	r.AwaitObject(source, "to observe the interval", observed)
	assert.Equal(t, rig.Revision(second), source.Status.Artifact.Revision)
	assert.Len(t, proxy.Calls(), calls)

	r.Edit(source, func() { source.Spec.Suspend = false })
	r.AwaitReady(source)
	assert.Equal(t, rig.Revision(third), source.Status.Artifact.Revision)
}

func TestDeletionRemovesTheMirror(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Repo().Push(settings("one"))
	deleted := r.Repo().GitRepository("deleted", func(source *sourcev1.GitRepository) { source.Spec.URL += "/" })
	forced := r.Repo().GitRepository("forced")
	lockstep := r.Start()
	r.AwaitReady(deleted)
	r.AwaitReady(forced)
	require.Len(t, mirrors(t, lockstep), 2)

	r.Delete(deleted)
	r.AwaitGone(deleted)
	assert.Len(t, mirrors(t, lockstep), 1)

	lockstep.Stop()
	r.Edit(forced, func() { forced.Finalizers = nil })
	r.Delete(forced)
	lockstep.Restart()
	r.Eventually(func(c *assert.CollectT) { assert.Empty(c, mirrors(c, lockstep)) })
}
