package source_test

import (
	"net/http"
	"net/http/httputil"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/test/internal/charts"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
)

var tenMinutes = metav1.Duration{Duration: rig.Interval}

func ociRepository(r *rig.Rig, registry *rig.Registry, name string, adjust func(*sourcev1.OCIRepositorySpec)) *sourcev1.OCIRepository {
	source := &sourcev1.OCIRepository{ObjectMeta: r.Meta(name), Spec: sourcev1.OCIRepositorySpec{
		URL: registry.URL + "/" + name, Insecure: true, SecretRef: &meta.LocalObjectReference{Name: registry.Secret}, Interval: tenMinutes,
	}}
	adjust(&source.Spec)
	r.Create(source)
	return source
}

// A gateway is an HTTP proxy for a proxySecretRef, which can be broken.
type gateway struct {
	secret *meta.LocalObjectReference
	down   atomic.Bool
	blobs  atomic.Int32
}

func newGateway(r *rig.Rig) *gateway {
	g := &gateway{secret: &meta.LocalObjectReference{Name: "gateway"}}
	forward := &httputil.ReverseProxy{Rewrite: func(*httputil.ProxyRequest) {}}
	address := r.Serve(func(w http.ResponseWriter, request *http.Request) {
		if g.down.Load() || request.Method == http.MethodConnect {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		if strings.Contains(request.URL.Path, "/blobs/") {
			g.blobs.Add(1)
		}
		forward.ServeHTTP(w, request)
	})
	r.Create(&corev1.Secret{ObjectMeta: r.Meta(g.secret.Name), StringData: map[string]string{"address": address}})
	return g
}

func TestAnOCIRepositoryFeedsAKustomizationThroughOutagesAndRestarts(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	registry, proxy := r.Registry(), newGateway(r)
	origin := map[string]string{"org.opencontainers.image.source": "https://example.com/shop", "org.opencontainers.image.revision": rig.Revision(strings.Repeat("a", 40))}
	push := func(tag, value string) string {
		files := settings(value)
		files["notes.yaml"] = "not: an object"
		return tag + "@" + registry.Push("shop", tag, charts.Manifests(files, origin))
	}
	first := push("1.0.0", "one")
	push("2.0.0", "out of range")
	r.Create(&corev1.ServiceAccount{ObjectMeta: r.Meta("puller"), ImagePullSecrets: []corev1.LocalObjectReference{{Name: "absent"}, {Name: registry.Secret}}})
	source := ociRepository(r, registry, "shop", func(s *sourcev1.OCIRepositorySpec) {
		s.Reference, s.Ignore = &sourcev1.OCIRepositoryRef{SemVer: "1.x"}, new("notes.yaml")
		s.SecretRef, s.ServiceAccountName, s.ProxySecretRef = nil, "puller", proxy.secret
	})
	app := deployFrom(r, sourcev1.OCIRepositoryKind, source.Name)
	lockstep := r.Start()

	applied := awaitSettings(r, "one")
	r.AwaitReady(app)
	assert.Equal(t, origin["org.opencontainers.image.revision"], app.Status.LastAppliedOriginRevision)
	assert.Equal(t, "stored artifact for digest '"+first+"'", r.AwaitReady(source).Message)
	assert.ElementsMatch(t, ready, conditions(source))
	assert.Equal(t, origin, source.Status.Artifact.Metadata)
	assert.Equal(t, source.Spec.Ignore, source.Status.ObservedIgnore)
	for _, event := range r.Events(app) {
		assert.Equal(t, corev1.EventTypeNormal, event.Type, "the app is not blamed before the first pull")
	}
	pulls := proxy.blobs.Load()
	assert.Positive(t, pulls)
	r.Reconcile(source)
	assert.Equal(t, pulls, proxy.blobs.Load(), "a poll that finds nothing new pulls nothing")

	second := push("1.1.0", "two")
	r.Reconcile(source)
	assert.Equal(t, second, source.Status.Artifact.Revision)
	awaitSettings(r, "two")
	awaitEvents(r, source, "Normal NewArtifact", "Normal NewArtifact")

	// An outage under the same spec keeps the files in use, also across a restart.
	lockstep.Kill()
	proxy.down.Store(true)
	r.Delete(applied)
	lockstep.Restart()
	r.AwaitNotReady(source, "ReadOperationFailed")
	assert.ElementsMatch(t, failing("ReadOperationFailed", "ArtifactInStorage=True/Succeeded"), conditions(source))
	awaitSettings(r, "two")
	r.Reconcile(app)
	r.AwaitReady(app)
	proxy.down.Store(false)

	// A spec that cannot be served does not.
	r.Edit(source, func() { source.Spec.Reference = &sourcev1.OCIRepositoryRef{Tag: "missing"} })
	r.AwaitNotReady(source, "OCIArtifactPullFailed")
	assert.Contains(t, r.AwaitNotReady(app, meta.ArtifactFailedReason).Message, "shop:missing: not found")
	r.Edit(source, func() { source.Spec.Reference.Tag = "1.1.0" })
	r.AwaitReady(app)

	// A suspended source stays at its digest, even if that must be pulled again.
	r.Edit(source, func() { source.Spec.Suspend = true })
	artifact := source.Status.Artifact.DeepCopy()
	lockstep.Stop()
	push("latest", "later")
	r.Edit(source, func() { source.Spec.Reference.Tag = "latest" })
	require.NoError(t, os.RemoveAll(lockstep.StoragePath))
	r.Delete(applied)
	lockstep.Restart()
	awaitSettings(r, "two")
	r.Get(source)
	assert.Equal(t, artifact, source.Status.Artifact)

	r.Delete(source)
	r.AwaitGone(source)
	assert.Contains(t, r.AwaitNotReady(app, meta.ArtifactFailedReason).Message, "not found")
	assert.NoDirExists(t, lockstep.StoragePath+"/pulled/ocirepository/"+r.Namespace+"/shop")
}

func TestEachBadSourceFailsAloneAndSaysWhy(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	registry := r.Registry()
	registry.Push("good", "latest", charts.Manifests(settings("one"), nil))
	registry.Push("large", "latest", charts.Manifests(rig.Files{"zeros": strings.Repeat("0", 2<<20)}, nil))
	r.Create(&corev1.Secret{ObjectMeta: r.Meta("wrong"), StringData: map[string]string{"username": registry.User, "password": "not-the-token"}})
	var waiting atomic.Int32
	hanging := strings.TrimPrefix(r.Serve(func(_ http.ResponseWriter, request *http.Request) {
		waiting.Add(1)
		<-request.Context().Done()
	}), "http://")
	type spec = sourcev1.OCIRepositorySpec
	for name := range strings.SplitSeq("abcdefghij", "") {
		ociRepository(r, registry, name, func(s *spec) { s.URL = "oci://" + hanging + "/" + name })
	}
	lockstep := r.Start("--concurrent=1", "--max-artifact-size=1Mi")
	r.Eventually(func(c *assert.CollectT) { assert.Positive(c, waiting.Load()) })

	r.AwaitReady(ociRepository(r, registry, "good", func(*spec) {}))
	assert.EqualValues(t, 1, waiting.Load(), "a server that hangs has one slot, and delays no other")
	for name, test := range map[string]struct {
		adjust          func(*spec)
		reason, message string
	}{
		"anonymous": {func(s *spec) { s.SecretRef = nil }, "OCIArtifactPullFailed", "access denied"},
		"refused":   {func(s *spec) { s.SecretRef.Name = "wrong" }, "OCIArtifactPullFailed", "access denied"},
		"no-secret": {func(s *spec) { s.SecretRef.Name = "absent" }, "AuthenticationFailed", `"absent" not found`},
		"tagged":    {func(s *spec) { s.URL += ":latest" }, "URLInvalid", "must not have a tag"},
		"cloud":     {func(s *spec) { s.Provider, s.SecretRef = "aws", nil }, "AuthenticationFailed", "is no registry of ECR"},
		"no-layer":  {func(s *spec) { s.LayerSelector = &sourcev1.OCILayerSelector{MediaType: "a/b"} }, "OCIArtifactLayerOperationFailed", "media type 'a/b'"},
		"large":     {func(s *spec) { s.URL = registry.URL + "/large" }, "OCIArtifactLayerOperationFailed", "--max-artifact-size"},
	} {
		source := ociRepository(r, registry, name, func(s *spec) {
			s.URL = registry.URL + "/good"
			test.adjust(s)
		})
		assert.Contains(t, r.AwaitNotReady(source, test.reason).Message, test.message, name)
		assert.Nil(t, source.Status.Artifact, "what another source has pulled is not shared with %s", name)
	}
	assert.NotContains(t, lockstep.Logs(), registry.Token)
	assert.NotContains(t, lockstep.Logs(), "not-the-token")
}

func TestAnotherShardsOCIRepositoryIsFollowedAndNotWritten(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	registry := r.Registry()
	registry.Push("shop", "1", charts.Manifests(settings("one"), nil))
	source := ociRepository(r, registry, "shop", func(s *sourcev1.OCIRepositorySpec) { s.Reference = &sourcev1.OCIRepositoryRef{Tag: "1"} })
	r.Edit(source, func() { source.Labels = map[string]string{"shard": "other"} })
	app := deployFrom(r, sourcev1.OCIRepositoryKind, source.Name)
	r.Start("--watch-label-selector=shard=other")
	follower := r.Start("--watch-label-selector=!shard")
	awaitSettings(r, "one")

	r.Edit(source, func() { source.Spec.Reference.Tag = "2" })
	assert.Contains(t, r.AwaitNotReady(app, meta.ArtifactFailedReason).Message, "shop:2: not found")
	registry.Push("shop", "2", charts.Manifests(settings("two"), nil))
	r.Reconcile(source)
	awaitSettings(r, "two")
	assert.Empty(t, r.Requests(0).On("ocirepositories").Writes().Where(func(request rig.Request) bool { return request.User == follower.User }))
}
