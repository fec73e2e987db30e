package kustomization_test

import (
	"testing"
	"time"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	fluxkustomize "github.com/fluxcd/pkg/apis/kustomize"
	"github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

// tie gives an object the finalizer of an operator, and returns how that lets go of it.
func (f *fixture) tie(obj client.Object) (release func()) {
	f.t.Helper()
	f.Edit(obj, func() { obj.SetFinalizers([]string{"example.com/operator"}) })
	return func() { f.Edit(obj, func() { obj.SetFinalizers(nil) }) }
}

func (f *fixture) awaitTerminating(obj client.Object) {
	f.t.Helper()
	f.AwaitObject(obj, "to be deleted", func() bool { return obj.GetDeletionTimestamp() != nil })
}

func TestADependantIsGoneBeforeItsDependencyIsTouched(t *testing.T) {
	f := prepare(t)
	f.begin(rig.Files{
		"root/stays.yaml": sample.ConfigMap("stays", "x"), "root/apps.yaml": f.nested("a") + f.nested("b", "dependsOn: [{name: a}]"),
		"a/operator.yaml": sample.ConfigMap("operator", "x"), "b/resource.yaml": sample.ConfigMap("resource", "x"),
	})
	f.app("root")
	a, b, resource := f.named("a"), f.named("b"), f.configMap("resource")
	f.awaitApplied(a, b)
	f.judge()
	release := f.tie(resource)

	f.push(nil, "root/apps.yaml", "a", "b")
	f.awaitTerminating(resource)
	f.awaitTerminating(a)
	assert.Contains(t, f.AwaitCondition(a, v1alpha1.PrunePendingCondition, metav1.ConditionTrue, "AwaitingDeletion").Message, "b depends on it")
	f.lockstep.Restart()
	f.Reconcile(a)
	f.Reconcile(b)
	assert.True(t, f.Exists(f.configMap("operator")))
	f.Repo().AwaitStatus(f.commit, verdictName, gitea.Pending)

	release()
	f.awaitOnly(gitea.Success)
	assert.Equal(t, 1, f.count())
}

func TestAppsThatStayAlsoDeleteInOrder(t *testing.T) {
	f := prepare(t)
	group := f.Namespace + ".example.com"
	f.Apply(sample.WidgetCRD(group, "Namespaced", "v1"))
	f.begin(rig.Files{
		"a/stays.yaml": sample.ConfigMap("a", "x"), "a/operator.yaml": sample.ConfigMap("operator", "x"),
		"b/stays.yaml": sample.ConfigMap("b", "x"), "b/resource.yaml": sample.Widget(group+"/v1") + sample.ConfigMap("credentials", "x"),
	})
	a, b := f.app("a"), f.app("b", dependsOn("a"))
	f.awaitApplied(a, b)
	widget := f.Object(group+"/v1", "Widget", "w")
	release := f.tie(widget)

	f.push(nil, "a/operator.yaml", "b/resource.yaml")
	f.awaitApplied(a, b)
	assert.Contains(t, f.AwaitCondition(b, v1alpha1.PrunePendingCondition, metav1.ConditionTrue, "AwaitingDeletion").Message, "/w is terminating")
	f.AwaitCondition(a, v1alpha1.PrunePendingCondition, metav1.ConditionTrue, "AwaitingDeletion")
	assert.Equal(t, 4, f.count())

	release()
	f.awaitPruned(a)
	assert.Equal(t, 2, f.count())
}

func TestANamespaceWaitsForTheHeldObjectsInIt(t *testing.T) {
	f := prepare(t)
	made := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: f.Namespace + "-made"}}
	f.begin(rig.Files{
		"a/stays.yaml": sample.InNamespace(f.Namespace, sample.ConfigMap("stays", "x")), "a/ns.yaml": sample.Disposable(sample.Namespace(made.Name)),
		"b/README": "x", "b/in.yaml": sample.InNamespace(made.Name, sample.ConfigMap("in", "x")),
	})
	a, b := f.app("a", noTargetNamespace), f.app("b", noTargetNamespace)
	f.awaitApplied(a, b)

	f.push(nil, "a/ns.yaml", "b/in.yaml")
	f.awaitHeld(b, "EmptyRender")
	assert.Contains(t, f.AwaitCondition(a, v1alpha1.PrunePendingCondition, metav1.ConditionTrue, "AwaitingDeletion").Message, "objects of b would go too")

	require.Zero(t, f.Run("approve", "-n", f.Namespace, "b").ExitCode)
	f.AwaitGone(made)
}

func TestAnAccountOutlastsTheRemovedAppThatDeletesWithIt(t *testing.T) {
	for _, holder := range []string{"root", "access"} {
		t.Run(holder, func(t *testing.T) {
			f := prepare(t)
			f.Kubectl("create", "role", "tenant", "--resource=persistentvolumeclaims", "--verb=*")
			f.Kubectl("create", "rolebinding", "tenant", "--role=tenant", "--serviceaccount="+f.Namespace+":tenant")
			stays := func(name string) string { return sample.ConfigMap(name+"1", "x") + sample.ConfigMap(name+"2", "x") }
			f.begin(rig.Files{
				"root/stays.yaml": stays("root"), "access/stays.yaml": stays("access"), holder + "/account.yaml": sample.ServiceAccount("tenant"),
				"root/db.yaml": f.nested("db", "serviceAccountName: tenant"), "db/data.yaml": claim,
			})
			root := f.app("root")
			f.awaitApplied(root, f.app("access"), f.named("db"))

			f.push(nil, "root/db.yaml", holder+"/account.yaml", "db")
			f.AwaitCondition(root, v1alpha1.PruneHeldCondition, metav1.ConditionTrue, "CarriesData")
			f.awaitApplied(f.named(holder))
			account := &corev1.ServiceAccount{ObjectMeta: f.Meta("tenant")}
			assert.True(t, f.Exists(account))

			require.Zero(t, f.Run("approve", "--namespace", f.Namespace, "root").ExitCode)
			f.AwaitGone(f.named("db"))
			assert.False(t, f.Exists(&corev1.PersistentVolumeClaim{ObjectMeta: f.Meta("data")}))
			f.AwaitGone(account)
		})
	}
}

func TestAWaitThatNeverEndsBecomesAHold(t *testing.T) {
	f := start(t, rig.Files{"a/stays.yaml": sample.ConfigMap("stays", "x"), "a/goes.yaml": sample.ConfigMap("goes", "x"), "b/b.yaml": sample.ConfigMap("b", "x")})
	a := f.app("a", func(s *spec) { s.Timeout = &metav1.Duration{Duration: 30 * time.Second} })
	f.awaitApplied(a, f.app("b"))
	f.app("c", func(s *spec) {
		s.PostBuild = &kustomizev1.PostBuild{SubstituteFrom: []kustomizev1.SubstituteReference{{Kind: "ConfigMap", Name: "absent"}}}
	})
	f.awaitFailure(f.named("c"), meta.BuildFailedReason)

	f.Edit(a, func() {
		a.Spec.Patches = []fluxkustomize.Patch{{Patch: "{apiVersion: v1, kind: ConfigMap, metadata: {name: goes}, $patch: delete}"}}
	})
	f.AwaitCondition(a, v1alpha1.PrunePendingCondition, metav1.ConditionTrue, "SiblingBroken")
	assert.Contains(t, f.awaitHeld(a, "SiblingBroken"), "absent")
	assert.True(t, f.Exists(f.configMap("goes")))
}
