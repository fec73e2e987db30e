package source_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"oras.land/oras-go/v2/content"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/test/internal/charts"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
)

const version2 = "--new-bundle-format=false"

// copySignature stores the version 2 signature of one digest as that of another.
func copySignature(t *testing.T, registry *rig.Registry, name, from, to string) {
	t.Helper()
	tag := func(digest string) string { return strings.Replace(digest, ":", "-", 1) + ".sig" }
	repository, err := registry.Repository(name)
	require.NoError(t, err)
	descriptor, body, err := repository.FetchReference(t.Context(), tag(from))
	require.NoError(t, err)
	defer body.Close()
	manifest, err := content.ReadAll(body, descriptor)
	require.NoError(t, err)
	require.NoError(t, repository.PushReference(t.Context(), descriptor, bytes.NewReader(manifest), tag(to)))
}

func TestOnlyAnArtifactThatATrustedKeyHasSignedIsUsed(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	registry, proxy := r.Registry(), newGateway(r)
	old, next := registry.Signer(), registry.Signer()
	keys := &corev1.Secret{ObjectMeta: r.Meta("keys"), StringData: map[string]string{"old.pub": old.PublicKey}}
	r.Create(keys)
	byKeys := &meta.LocalObjectReference{Name: keys.Name}
	push := func(value string) string {
		return registry.Push("shop", "latest", charts.Manifests(settings(value), nil))
	}
	one, chartDigest := push("one"), registry.PushChart(sampleChart("web", "1.0.0"))
	source := ociRepository(r, registry, "shop", func(s *sourcev1.OCIRepositorySpec) { s.ProxySecretRef = proxy.secret })
	helmRepository(r, "charts", sourcev1.HelmRepositorySpec{Type: "oci", URL: registry.URL, Insecure: true, SecretRef: &meta.LocalObjectReference{Name: registry.Secret}})
	chart := helmChart(r, "web", chartSpec{Chart: "web", Version: "1.0.0", Verify: &sourcev1.HelmChartVerification{Provider: "cosign", SecretRef: byKeys}})
	app := deployFrom(r, sourcev1.OCIRepositoryKind, source.Name)
	lockstep := r.Start()
	applied := awaitSettings(r, "one")

	refusal := func(object client.Object) string {
		r.Reconcile(object)
		return r.AwaitCondition(object, sourcev1.SourceVerifiedCondition, metav1.ConditionFalse, sourcev1.VerificationError).Message
	}
	approval := func(object client.Object) string {
		r.Reconcile(object)
		return r.AwaitCondition(object, sourcev1.SourceVerifiedCondition, metav1.ConditionTrue, meta.SucceededReason).Message
	}
	// An app that has its source's files would put the ConfigMap back.
	assertWithheld := func() {
		t.Helper()
		r.AwaitNotReady(app, meta.ArtifactFailedReason)
		r.Delete(applied)
		r.Reconcile(app)
		assert.False(t, r.Exists(applied))
	}

	// What was pulled before spec.verify is not used, even by a suspended source.
	r.Edit(source, func() {
		source.Spec.Suspend, source.Spec.Verify = true, &sourcev1.OCIRepositoryVerification{Provider: "cosign", SecretRef: byKeys}
	})
	assert.Contains(t, refusal(source), "it is not signed")
	assertWithheld()
	old.Sign("shop", one)
	r.Edit(source, func() { source.Spec.Suspend = false })
	assert.Equal(t, "verified signature of revision latest@"+one, approval(source))
	awaitSettings(r, "one")
	requests := proxy.blobs.Load()
	r.Reconcile(source)
	assert.Equal(t, requests, proxy.blobs.Load(), "a poll reads no signature again")

	assert.Contains(t, refusal(chart), "it is not signed")
	r.AwaitNotReady(chart, "ChartVerificationError")
	assert.Nil(t, chart.Status.Artifact)
	old.Sign("web", chartDigest, version2)
	assert.Equal(t, "verified signature of version 1.0.0", approval(chart))

	// A newer artifact that is refused leaves the last in use, also after a restart with no registry.
	two := push("two")
	old.Sign("shop", one, version2)
	copySignature(t, registry, "shop", one, two)
	assert.Contains(t, refusal(source), "was made for another digest")
	next.Sign("shop", two)
	assert.Contains(t, refusal(source), "was made with another key")
	lockstep.Kill()
	proxy.down.Store(true)
	r.Delete(applied)
	lockstep.Restart()
	awaitSettings(r, "one")

	// What only a removed key has signed is not restored from disk.
	lockstep.Kill()
	r.Edit(keys, func() { keys.Data = map[string][]byte{"next.pub": []byte(next.PublicKey)} })
	lockstep.Restart()
	assertWithheld()
	assert.Contains(t, refusal(chart), "was made with another key")
	assert.NotContains(t, strings.Join(conditions(chart), " "), sourcev1.ArtifactInStorageCondition)
	proxy.down.Store(false)
	assert.Equal(t, "verified signature of revision latest@"+two, approval(source))
	awaitSettings(r, "two")

	// Nor does it stay in use in a running process.
	r.Delete(keys)
	assert.Contains(t, refusal(source), "spec.verify.secretRef 'keys'")
	assertWithheld()

	r.Edit(source, func() { source.Spec.Verify.SecretRef = nil })
	assert.Contains(t, r.AwaitCondition(source, meta.StalledCondition, metav1.ConditionTrue, "UnsupportedField").Message, "keyless")
	r.Edit(chart, func() { chart.Spec.Verify.Provider = "notation" })
	assert.Contains(t, r.AwaitCondition(chart, meta.StalledCondition, metav1.ConditionTrue, "UnsupportedField").Message, "spec.verify.provider notation")
}
