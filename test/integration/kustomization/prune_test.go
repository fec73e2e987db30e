package kustomization_test

import (
	"fmt"
	"strings"
	"testing"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

func TestPruneDeletesOnlyWhatIsOurs(t *testing.T) {
	f := start(t, rig.Files{
		"a/stays.yaml": sample.ConfigMap("stays", "x"),
		"a/goes.yaml":  sample.ConfigMap("goes", "x") + sample.ConfigMap("protected", "x", "prune: disabled") + sample.ConfigMap("taken", "x"),
	})
	a := f.app("a")
	f.awaitApplied(a)
	f.lockstep.Stop()
	taken := f.configMap("taken")
	f.Edit(taken, func() { taken.Labels[markPrefix+"name"] = "other" })
	f.Edit(a, func() { a.Spec.Suspend = true })
	f.lockstep.Restart()
	f.push(nil, "a/goes.yaml")
	f.Edit(a, func() { a.Spec.Suspend = false })
	f.awaitApplied(a)

	assert.False(t, f.Exists(f.configMap("goes")))
	assert.True(t, f.Exists(f.configMap("protected")))
	assert.True(t, f.Exists(taken))
	assert.Equal(t, []string{"stays__ConfigMap"}, inventory(a))
}

func TestWithoutPruneStaleObjectsAreForgotten(t *testing.T) {
	f := start(t, rig.Files{"a/objects.yaml": sample.ConfigMap("one", "x") + sample.ConfigMap("two", "x")})
	a := f.app("a", func(s *spec) { s.Prune = false })
	f.awaitApplied(a)
	f.push(rig.Files{"a/objects.yaml": sample.ConfigMap("one", "x")})
	f.awaitApplied(a)
	assert.True(t, f.Exists(f.configMap("two")))
	assert.Equal(t, []string{"one__ConfigMap"}, inventory(a))
}

func TestInventoryShrinksOnceTheObjectIsGone(t *testing.T) {
	f := start(t, rig.Files{"a/objects.yaml": sample.ConfigMap("one", "x") + sample.ConfigMap("slow", "x")})
	a := f.app("a", waiting)
	f.awaitApplied(a)
	slow := f.configMap("slow")
	f.Edit(slow, func() { slow.Finalizers = []string{"example.com/hold"} })

	f.push(rig.Files{"a/objects.yaml": sample.ConfigMap("one", "x")})
	f.awaitApplied(a)
	assert.Contains(t, inventory(a), "slow__ConfigMap")

	f.Edit(slow, func() { slow.Finalizers = nil })
	f.AwaitObject(a, "to drop the entry", func() bool { return len(inventory(a)) == 1 })
}

func TestHalfAppliedCommitIsPruned(t *testing.T) {
	f := prepare(t)
	made := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: f.Namespace + "-made"}}
	f.begin(rig.Files{
		"a/stays.yaml": sample.InNamespace(f.Namespace, sample.ConfigMap("stays", "x")),
		"a/half.yaml":  sample.Namespace(made.Name) + sample.InNamespace(made.Name, sample.Deployment("web", `""`)),
	})
	a := f.app("a", noTargetNamespace)
	f.awaitFailure(a, meta.ReconciliationFailedReason)
	require.True(t, f.Exists(made))
	assert.Equal(t, []string{"_" + made.Name + "__Namespace"}, inventory(a))

	f.pushWithTrailer(nil, "a/half.yaml")
	f.awaitApplied(a)
	f.AwaitGone(made)
}

func TestKillInMidApplyOrphansNothing(t *testing.T) {
	const count = 300
	var many strings.Builder
	for i := range count {
		many.WriteString(sample.ConfigMap(fmt.Sprintf("c%03d", i), "x"))
	}
	f := start(t, rig.Files{"a/many.yaml": many.String(), "a/stays.yaml": sample.Secret("stays", "x")})
	owned := []client.ListOption{client.InNamespace(f.Namespace), client.HasLabels{markPrefix + "name"}}
	created, err := f.Client.Watch(t.Context(), &corev1.ConfigMapList{}, append(owned, &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}})...)
	require.NoError(t, err)
	defer created.Stop()
	a := f.app("a")
	first := <-created.ResultChan()
	f.lockstep.Kill()
	require.IsType(t, &corev1.ConfigMap{}, first.Object)
	f.Get(a)
	assert.Len(t, inventory(a), count+1, "the inventory is stored before the first write")

	f.Edit(a, func() { a.Spec.Suspend = true })
	f.lockstep.Restart()
	f.push(nil, "a/many.yaml")
	f.Edit(a, func() { a.Spec.Suspend = false })
	f.awaitApplied(a)
	var left corev1.ConfigMapList
	require.NoError(t, f.Client.List(t.Context(), &left, owned...))
	assert.Empty(t, left.Items)
}

func TestPruneFollowsAKindToItsNewVersion(t *testing.T) {
	f := prepare(t)
	group := f.Namespace + ".example.com"
	f.Apply(sample.WidgetCRD(group, "Namespaced", "v2", "v1"))
	f.begin(rig.Files{"a/w.yaml": sample.Widget(group + "/v1"), "a/stays.yaml": sample.ConfigMap("stays", "x")})
	a := f.app("a")
	f.awaitApplied(a)

	f.Apply(sample.WidgetCRD(group, "Namespaced", "v2"))
	f.Await("v1 to be dropped", func() error {
		if f.TryKubectl("get", "--raw=/apis/"+group+"/v1/widgets").ExitCode == 0 {
			return fmt.Errorf("%s/v1 is served", group)
		}
		return nil
	})
	f.push(nil, "a/w.yaml")
	f.awaitApplied(a)
	assert.False(t, f.Exists(f.Object(group+"/v2", "Widget", "w")))
}

func TestDeletionPolicy(t *testing.T) {
	cases := map[string]struct {
		adjust  func(*spec)
		suspend bool
		stays   bool
	}{
		"pruning":   {adjust: func(*spec) {}},
		"keeping":   {adjust: func(s *spec) { s.Prune = false }, stays: true},
		"delete":    {adjust: func(s *spec) { s.Prune, s.DeletionPolicy = false, kustomizev1.DeletionPolicyDelete }},
		"orphan":    {adjust: func(s *spec) { s.DeletionPolicy = kustomizev1.DeletionPolicyOrphan }, stays: true},
		"suspended": {adjust: func(*spec) {}, suspend: true, stays: true},
	}
	files := rig.Files{"patient/a.yaml": sample.ConfigMap("patient", "x")}
	for name := range cases {
		files[name+"/a.yaml"] = sample.ConfigMap(name, "x")
	}
	f := start(t, files)
	for name, c := range cases {
		ks := f.app(name, c.adjust)
		f.awaitApplied(ks)
		f.Edit(ks, func() { ks.Spec.Suspend = c.suspend })
		f.Delete(ks)
		f.AwaitGone(ks)
		assert.Equal(t, c.stays, f.Exists(f.configMap(name)), name)
	}

	patient := f.app("patient", func(s *spec) { s.DeletionPolicy = kustomizev1.DeletionPolicyWaitForTermination })
	f.awaitApplied(patient)
	held := f.configMap("patient")
	f.Edit(held, func() { held.Finalizers = []string{"example.com/hold"} })
	f.Delete(patient)
	f.AwaitProgress(patient, "terminate")
	f.Edit(held, func() { held.Finalizers = nil })
	f.AwaitGone(patient)
}

func TestRolesWithAColonAndWithTwoUnderscoresAreTwoObjects(t *testing.T) {
	f := prepare(t)
	const rbac = "rbac.authorization.k8s.io"
	colon, underscores := f.Namespace+":reader", f.Namespace+"__reader"
	manifest := func(name string) string {
		return "{apiVersion: " + rbac + "/v1, kind: ClusterRole, metadata: {name: '" + name + "'}}"
	}
	role := func(name string) client.Object { return &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: name}} }
	f.begin(rig.Files{"a/keep.yaml": sample.ConfigMap("keep", "x"), "a/colon.yaml": manifest(colon), "a/underscores.yaml": manifest(underscores)})
	a := f.app("a", waiting)
	f.awaitApplied(a)
	assert.Len(t, inventory(a), 3)
	survivor := role(underscores)
	f.Delete(survivor)
	f.AwaitExists(survivor)
	uid := survivor.GetUID()

	f.push(nil, "a/colon.yaml")
	f.AwaitGone(role(colon))
	f.awaitApplied(a)

	// Flux and earlier releases list the one under the other's ID.
	restartWithOldID := func(remove ...string) {
		f.lockstep.Stop()
		f.Kubectl("patch", "kustomization", a.Name, "--subresource=status", "--type=json",
			`--patch=[{"op":"replace","path":"/status/inventory/entries/0/id","value":"_`+underscores+"_"+rbac+`_ClusterRole"}]`)
		f.revision = rig.Revision(f.Repo().Push(rig.Files{"README.md": f.revision}, remove...))
		f.lockstep.Restart()
		f.awaitApplied(a)
	}
	restartWithOldID()
	f.Get(survivor)
	assert.Equal(t, uid, survivor.GetUID())
	assert.Equal(t, []string{"_" + f.Namespace + "_~_~reader_" + rbac + "_ClusterRole", "keep__ConfigMap"}, inventory(a))

	restartWithOldID("a/underscores.yaml")
	f.AwaitGone(survivor)
}
