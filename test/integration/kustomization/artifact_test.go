package kustomization_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

// releaseSpec is the least that a HelmRelease needs.
const releaseSpec = "interval: 10m, chartRef: {kind: OCIRepository, name: chart}"

func (f *fixture) define(crd string) {
	f.t.Helper()
	name := f.Apply(crd)[0].GetName()
	f.Await("the cluster to serve "+name, func() error {
		_, err := f.Client.RESTMapper().KindFor(schema.ParseGroupResource(name).WithVersion(""))
		return err
	})
}

// pack serves files as source-controller would, and returns the artifact.
func (f *fixture) pack(revision string, files rig.Files) *meta.Artifact {
	f.t.Helper()
	tree := fstest.MapFS{}
	for name, content := range files {
		tree[name] = &fstest.MapFile{Data: []byte(content)}
	}
	var packed bytes.Buffer
	deflater := gzip.NewWriter(&packed)
	archive := tar.NewWriter(deflater)
	require.NoError(f.t, errors.Join(archive.AddFS(tree), archive.Close(), deflater.Close()))
	return &meta.Artifact{
		Revision: revision, Digest: fmt.Sprintf("sha256:%x", sha256.Sum256(packed.Bytes())), LastUpdateTime: metav1.Now(),
		URL: f.Serve(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(packed.Bytes()) }),
	}
}

func TestAnOCIArtifactIsCheckedAppliedIncrementallyAndReportedOnItsCommit(t *testing.T) {
	f := prepare(t)
	f.Apply(sample.FluxController("source-controller"))
	f.commit = f.Repo().Push(rig.Files{"README.md": "x"})
	f.Start()
	fromOCI := func(s *spec) { s.SourceRef.Kind = "OCIRepository" }
	a, b := f.app("a", fromOCI), f.app("b", fromOCI)
	assert.Contains(t, f.AwaitNotReady(a, meta.ArtifactFailedReason).Message, "source OCIRepository/"+f.Namespace+"/repo not found")
	f.Repo().Provider("forge", f.Repo().URL)
	f.Apply(`{apiVersion: notification.toolkit.fluxcd.io/v1beta3, kind: Alert, metadata: {name: a}, spec: {providerRef: {name: forge}, eventSources: [{kind: Kustomization, name: a}]}}`)
	origin := rig.Revision(f.commit)
	offer := func(value string, edit func(*meta.Artifact)) {
		f.revision = fmt.Sprintf("latest@sha256:%x", sha256.Sum256([]byte(value)))
		artifact := f.pack(f.revision, rig.Files{"a/a.yaml": sample.ConfigMap("a", value), "b/b.yaml": sample.ConfigMap("b", "1")})
		edit(artifact)
		encoded, err := json.Marshal(artifact)
		require.NoError(t, err)
		f.Apply(`{apiVersion: source.toolkit.fluxcd.io/v1, kind: OCIRepository, metadata: {name: repo}, spec: {interval: 10m, url: 'oci://127.0.0.1:1/app'}}`)
		f.Kubectl("patch", "ocirepository/repo", "--subresource=status", "--type=merge", fmt.Sprintf(`--patch={"status":{"artifact":%s}}`, encoded))
	}

	offer("1", func(a *meta.Artifact) { a.Metadata = map[string]string{"org.opencontainers.image.revision": origin} })
	f.awaitApplied(a, b)
	assert.Equal(t, origin, a.Status.LastAppliedOriginRevision)
	f.Eventually(func(c *assert.CollectT) { assert.Len(c, f.Repo().Statuses(f.commit), 1) })

	mark := f.Mark()
	offer("2", func(*meta.Artifact) {})
	f.awaitApplied(a, b)
	f.awaitValue("a", "2")
	assert.Empty(t, f.Requests(mark).On("configmaps").Named("b"))

	offer("3", func(a *meta.Artifact) { a.Digest = "sha256:" + strings.Repeat("0", 64) })
	assert.Contains(t, f.AwaitNotReady(a, meta.ArtifactFailedReason).Message, "does not have the digest")
	f.awaitValue("a", "2")
}

func TestBucketsAndExternalArtifactsAreSourcesAndEachRenderIsInTheHistory(t *testing.T) {
	f := prepare(t)
	f.Start()
	f.define(sample.ForeignCRD("source.toolkit.fluxcd.io", "v1", "Bucket", "buckets"))
	for _, kind := range []string{"Bucket", "ExternalArtifact"} {
		name := strings.ToLower(kind)
		ks := f.app(name, func(s *spec) { s.SourceRef.Kind = kind })
		for _, f.revision = range []string{"first", "second"} {
			artifact, err := json.Marshal(f.pack(f.revision, rig.Files{name + "/a.yaml": sample.ConfigMap(name, f.revision)}))
			require.NoError(t, err)
			f.Apply(fmt.Sprintf(`{apiVersion: source.toolkit.fluxcd.io/v1, kind: %s, metadata: {name: repo}, status: {artifact: %s}}`, kind, artifact))
			if kind == sourcev1.ExternalArtifactKind {
				f.Kubectl("patch", name, "repo", "--subresource=status", "--type=merge", fmt.Sprintf(`--patch={"status": {"artifact": %s}}`, artifact))
			}
			f.awaitApplied(ks)
			f.awaitValue(name, f.revision)
		}
		var history []string
		for _, entry := range ks.Status.History {
			history = append(history, entry.Metadata["revision"]+" "+entry.LastReconciledStatus)
		}
		assert.Equal(t, []string{"second ReconciliationSucceeded", "first ReconciliationSucceeded"}, history, kind)
	}
}

func TestWhileOneOfFluxsControllersRunsItKeepsItsKind(t *testing.T) {
	f := prepare(t)
	theirs := f.Apply(sample.FluxController("source-controller") + sample.FluxController("kustomize-controller"))
	f.revision = rig.Revision(f.Repo().Push(rig.Files{"a/a.yaml": sample.ConfigMap("a", "from Git")}))
	git := f.Repo().Proxy()
	source := f.Repo().GitRepository(sourceName, func(s *sourcev1.GitRepository) { s.Spec.URL = git.URL })
	source.Status.Artifact = f.pack(f.revision, rig.Files{"a/a.yaml": sample.ConfigMap("a", "from the tarball")})
	require.NoError(t, f.Client.Status().Update(t.Context(), source))
	a := f.app("a")
	f.Start().AwaitLog("Starting workers")
	assert.Empty(t, f.Requests(0).Writes())

	f.Kubectl("scale", "deployment/kustomize-controller", "--replicas=0")
	f.awaitApplied(a)
	f.awaitValue("a", "from the tarball")
	f.Eventually(func(c *assert.CollectT) { assert.NotEmpty(c, git.Calls(), "it is still mirrored") })
	assert.Empty(t, f.Requests(0).On("gitrepositories").Writes())

	f.Delete(theirs[0])
	f.awaitValue("a", "from Git")
}

func TestRemoteBasesAreFetchedAgainOnRequestUnlessTurnedOff(t *testing.T) {
	f := prepare(t)
	bases := f.NewRepo()
	base := func(value string) {
		bases.Push(rig.Files{"base/kustomization.yaml": "resources: [a.yaml]", "base/a.yaml": sample.ConfigMap("a", value)})
	}
	base("1")
	file := f.Serve(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, sample.ConfigMap("b", "1")) })
	f.begin(rig.Files{"a/kustomization.yaml": fmt.Sprintf("resources: ['%s//base?ref=main', '%s/b.yaml']", bases.PublicURL(), file)})
	a := f.app("a")
	f.awaitValue("a", "1")
	f.awaitValue("b", "1")

	base("2")
	f.Reconcile(a)
	f.awaitValue("a", "2")

	f.lockstep.Restart("--no-remote-bases")
	assert.Contains(t, f.awaitFailure(a, meta.BuildFailedReason), "--no-remote-bases")
}
