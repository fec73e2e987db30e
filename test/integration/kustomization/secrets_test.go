package kustomization_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

var watched = map[string]string{"reconcile.fluxcd.io/watch": "Enabled"}

func sopsFile(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile("../../../kustomize/testdata/sops/" + name)
	require.NoError(t, err)
	return string(content)
}

func TestWatchedKeysAndVariablesTakeEffectAndWhatIsDecryptedStaysSecret(t *testing.T) {
	f := start(t, rig.Files{"a/secret.yaml": sopsFile(t, "encrypted/secret.yaml")})
	keys := &corev1.Secret{ObjectMeta: f.Meta("keys"), StringData: map[string]string{"a.asc": sopsFile(t, "keys/test.asc")}}
	vars := &corev1.ConfigMap{ObjectMeta: f.Meta("vars"), Data: map[string]string{"name": "you"}}
	keys.Labels, vars.Labels = watched, watched
	f.Create(keys, vars)
	a := f.app("a", func(s *spec) {
		s.Decryption = &kustomizev1.Decryption{Provider: "sops", SecretRef: &meta.LocalObjectReference{Name: "keys"}}
		s.PostBuild = &kustomizev1.PostBuild{SubstituteFrom: []kustomizev1.SubstituteReference{{Kind: "ConfigMap", Name: "vars"}}}
	})
	assert.Contains(t, f.awaitFailure(a, meta.BuildFailedReason), "a/secret.yaml: Secret/"+f.Namespace+"/database: decrypting: none of the keys")

	f.Edit(keys, func() { keys.Data["b.agekey"] = []byte(sopsFile(t, "keys/test.agekey")) })
	f.awaitApplied(a)
	f.Edit(vars, func() { vars.Data["name"] = "again" })
	live := &corev1.Secret{ObjectMeta: f.Meta("database")}
	f.AwaitObject(live, "to have the new variable", func() bool { return string(live.Data["greeting"]) == "hello again" })
	assert.Equal(t, "correct-horse", string(live.Data["password"]))

	// The API server quotes a value that a replacement has put where it is invalid.
	f.push(rig.Files{"a/patch.yaml": sopsFile(t, "encrypted/patch.yaml"), "a/a.yaml": sample.ConfigMap("settings", "1") + sample.Service("web", 80), "a/kustomization.yaml": `
resources: [a.yaml, secret.yaml]
patches: [{path: patch.yaml}]
replacements: [{source: {name: settings, fieldPath: data.token}, targets: [{select: {name: web}, fieldPaths: [spec.clusterIP]}]}]
`})
	message := f.awaitFailure(a, meta.ReconciliationFailedReason)
	assert.Contains(t, message, "spec.clusterIPs[0] (FieldValueInvalid)")
	for _, value := range []string{"battery-staple", "correct-horse"} {
		assert.NotContains(t, fmt.Sprint(a.Status, f.Events(a), f.lockstep.Logs()), value)
	}
}

func TestAKubeconfigAppliesRepairsAndPrunesInAnotherCluster(t *testing.T) {
	f := prepare(t)
	kubeconfig, remote := f.SecondCluster()
	f.begin(rig.Files{"a/a.yaml": sample.Namespace(f.Namespace) + sample.ConfigMap("a", "git"), "a/b.yaml": sample.ConfigMap("b", "git")})
	namesake := f.configMap("b")
	namesake.Labels = map[string]string{markPrefix + "name": "a", markPrefix + "namespace": f.Namespace}
	secret := &corev1.Secret{ObjectMeta: f.Meta("remote"), StringData: map[string]string{
		"value.yaml": strings.Replace(kubeconfig, "  user:\n", "  user:\n    tokenFile: "+t.TempDir()+"/token\n", 1),
	}}
	secret.Labels = watched
	f.Create(namesake, secret)
	a := f.app("a", func(s *spec) {
		s.KubeConfig = &meta.KubeConfigReference{SecretRef: &meta.SecretKeyReference{Name: "remote"}}
	})
	assert.Contains(t, f.awaitFailure(a, meta.ReconciliationFailedReason), "spec.kubeConfig: its credentials must be inline")

	f.Edit(secret, func() { secret.Data["value.yaml"] = []byte(kubeconfig) })
	f.awaitApplied(a)
	assert.False(t, f.Exists(f.configMap("a")))
	there := f.configMap("a")
	read := func(obj *corev1.ConfigMap) error {
		return remote.Get(t.Context(), client.ObjectKeyFromObject(obj), obj)
	}
	require.NoError(t, read(there))
	there.Data["value"] = "by hand"
	require.NoError(t, remote.Update(t.Context(), there))
	f.Eventually(func(c *assert.CollectT) {
		assert.NoError(c, read(there))
		assert.Equal(c, "git", there.Data["value"])
	})

	f.push(nil, "a/b.yaml")
	f.awaitApplied(a)
	assert.True(t, apierrors.IsNotFound(read(f.configMap("b"))))

	f.Edit(a, func() { a.Spec.ServiceAccountName = "nobody" })
	assert.Contains(t, f.AwaitCondition(a, meta.ReadyCondition, metav1.ConditionFalse, "").Message, f.Namespace+`:nobody" cannot`)
	f.Edit(a, func() { a.Spec.ServiceAccountName = "" })
	f.Delete(a)
	assert.Contains(t, f.AwaitCondition(a, v1alpha1.PruneHeldCondition, metav1.ConditionTrue, "DeletedByHand").Message, "Namespace/"+f.Namespace)
	var held corev1.Namespace
	require.NoError(t, remote.Get(t.Context(), client.ObjectKey{Name: f.Namespace}, &held))
	assert.Nil(t, held.DeletionTimestamp)
	require.Zero(t, f.Run("approve", "--namespace", f.Namespace, a.Name).ExitCode)
	f.AwaitGone(a)
	assert.True(t, apierrors.IsNotFound(read(there)))
	assert.True(t, f.Exists(namesake))
}
