package kustomization_test

import (
	"strings"
	"testing"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

func TestAppliesAsFluxDoes(t *testing.T) {
	f := prepare(t)
	role := "---\napiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata:\n  name: " + f.Namespace + ":reader\n"
	f.begin(rig.Files{"a/objects.yaml": sample.Deployment("web", "web:1") + sample.Secret("token", "hunter2") + sample.ConfigMap("settings", "one") + role})
	a := f.app("a", waiting)
	f.awaitApplied(a)

	assert.Equal(t, []string{"finalizers.fluxcd.io"}, a.Finalizers)
	assert.Equal(t, []kustomizev1.ResourceRef{
		{ID: "_" + f.Namespace + "__reader_rbac.authorization.k8s.io_ClusterRole", Version: "v1"},
		{ID: f.Namespace + "_settings__ConfigMap", Version: "v1"},
		{ID: f.Namespace + "_token__Secret", Version: "v1"},
		{ID: f.Namespace + "_web_apps_Deployment", Version: "v1"},
	}, a.Status.Inventory.Entries)
	ready := condition(a, meta.ReadyCondition)
	assert.Equal(t, "ReconciliationSucceeded: Applied revision: "+f.revision, ready.Reason+": "+ready.Message)
	assert.Equal(t, metav1.ConditionTrue, condition(a, meta.HealthyCondition).Status)
	assert.Len(t, a.Status.Conditions, 2)
	assert.Equal(t, f.revision, a.Status.LastAttemptedRevision)
	require.Len(t, a.Status.History, 1)
	assert.Equal(t, f.revision, a.Status.History[0].Metadata["revision"])

	token := &corev1.Secret{ObjectMeta: f.Meta("token")}
	f.Get(token)
	assert.Equal(t, map[string]string{markPrefix + "name": "a", markPrefix + "namespace": f.Namespace}, token.Labels)
	assert.Empty(t, token.Annotations)
	require.Len(t, token.ManagedFields, 1)
	assert.Equal(t, "kustomize-controller Apply", token.ManagedFields[0].Manager+" "+string(token.ManagedFields[0].Operation))
	assert.NotContains(t, token.ManagedFields[0].FieldsV1.String(), "stringData")

	changes := f.awaitEvent(a, meta.ProgressingReason, "ConfigMap/"+f.Namespace+"/settings created")
	assert.Equal(t, "kustomize-controller", changes.Source.Component)
	assert.Equal(t, f.revision, changes.Annotations[markPrefix+"revision"])
	assert.Equal(t, "update", f.awaitEvent(a, meta.ReconciliationSucceededReason, "").Annotations[markPrefix+"commit_status"])

	f.push(rig.Files{"a/objects.yaml": sample.ConfigMap("settings", "two")})
	f.awaitEvent(a, meta.ProgressingReason, "ConfigMap/"+f.Namespace+"/settings configured")
	f.awaitEvent(a, meta.ProgressingReason, "ClusterRole/"+f.Namespace+":reader deleted")
}

func TestCRDAndItsResourcesInOneCommit(t *testing.T) {
	f := prepare(t)
	group := f.Namespace + ".example.com"
	f.begin(rig.Files{"a/objects.yaml": sample.Widget(group+"/v1") + sample.WidgetCRD(group, "Cluster", "v1")})
	a := f.app("a", waiting)
	f.awaitApplied(a)

	assert.Contains(t, inventory(a), "_w_"+group+"_Widget", "targetNamespace does not stick to a cluster-wide kind")
	f.awaitEvent(a, meta.ReconciliationSucceededReason, "")
	for _, event := range f.Events(a) {
		assert.Equal(t, corev1.EventTypeNormal, event.Type, event.Message)
	}
}

func TestChangingOnlyTheVersionKeepsTheObject(t *testing.T) {
	f := prepare(t)
	group := f.Namespace + ".example.com"
	f.begin(rig.Files{"a/crd.yaml": sample.WidgetCRD(group, "Namespaced", "v1", "v2"), "a/w.yaml": sample.Widget(group + "/v1")})
	a := f.app("a")
	f.awaitApplied(a)
	before := f.Object(group+"/v1", "Widget", "w")
	f.Get(before)

	requests := f.cost(func() {
		f.push(rig.Files{"a/w.yaml": sample.Widget(group + "/v2")})
		f.awaitApplied(a)
	})
	after := f.Object(group+"/v2", "Widget", "w")
	f.Get(after)
	assert.Equal(t, before.GetUID(), after.GetUID())
	assert.Empty(t, requests.Where(func(r rig.Request) bool { return r.Verb == "delete" }))
	assert.Contains(t, a.Status.Inventory.Entries, kustomizev1.ResourceRef{ID: f.Namespace + "_w_" + group + "_Widget", Version: "v2"})

	f.Delete(after)
	f.AwaitObject(after, "to be made again", func() bool { return after.GetUID() != before.GetUID() })
}

func TestAllErrorsAtOnce(t *testing.T) {
	f := start(t, rig.Files{"a/good.yaml": sample.ConfigMap("good", "one")})
	a := f.app("a")
	f.awaitApplied(a)

	f.push(rig.Files{
		"a/good.yaml":    sample.ConfigMap("good", "two"),
		"a/name.yaml":    sample.ConfigMap("Not_A_Name", "x"),
		"a/port.yaml":    sample.Service("web", 99999),
		"a/sub/odd.yaml": sample.Widget("nowhere.example.com/v1"),
	})
	lines := strings.Split(f.awaitFailure(a, meta.ReconciliationFailedReason), "\n")
	require.Len(t, lines, 3)
	assert.Regexp(t, `^a/name.yaml: ConfigMap/.*/Not_A_Name: .*metadata.name`, lines[0])
	assert.Regexp(t, `^a/port.yaml: Service/.*/web: .*between 1 and 65535`, lines[1])
	assert.Regexp(t, `^a/sub/odd.yaml: Widget/.*/w: the cluster does not serve Widget in nowhere.example.com/v1`, lines[2])
	f.awaitValue("good", "one")
	assert.Equal(t, []string{"good__ConfigMap"}, inventory(a))
}

func TestObjectWithoutNamespace(t *testing.T) {
	f := start(t, rig.Files{"a/lost.yaml": sample.ConfigMap("lost", "x")})
	message := f.awaitFailure(f.app("a", noTargetNamespace), meta.ReconciliationFailedReason)
	assert.Contains(t, message, "a/lost.yaml: ConfigMap/lost: has no namespace")
	assert.Contains(t, message, "targetNamespace")
}

func TestRetriesWithinSeconds(t *testing.T) {
	f := prepare(t)
	late := f.Namespace + "-late"
	f.begin(rig.Files{"a/a.yaml": sample.ConfigMap("a", "x")})
	a := f.app("a", func(s *spec) { s.TargetNamespace = late })
	assert.Contains(t, f.awaitFailure(a, meta.ReconciliationFailedReason), `namespaces "`+late+`" not found`)
	assert.Equal(t, meta.ProgressingWithRetryReason, condition(a, meta.ReconcilingCondition).Reason)
	assert.EqualValues(t, -1, a.Status.ObservedGeneration)

	f.Apply(sample.Namespace(late))
	f.awaitApplied(a)
}

func TestBadCommitsChangeNothing(t *testing.T) {
	good := rig.Files{"a/one.yaml": sample.ConfigMap("one", "good"), "a/two.yaml": sample.ConfigMap("two", "good")}
	f := start(t, good)
	a := f.app("a")
	f.awaitApplied(a)
	applied, mark := f.revision, f.Mark()

	f.push(rig.Files{"a/one.yaml": sample.ConfigMap("one", "new") + "---\nkind: ConfigMap\nmetadata:\n  name: x\n   labels: y\n"}, "a/two.yaml")
	assert.Contains(t, f.awaitFailure(a, meta.BuildFailedReason), "a/one.yaml:13:")

	f.push(rig.Files{"a/one.yaml": sample.ConfigMap("one", "new"), "a/.yamllint.yaml": "rules: {}\n"})
	message := f.awaitFailure(a, meta.BuildFailedReason)
	assert.Contains(t, message, "a/.yamllint.yaml")
	assert.Contains(t, message, ".sourceignore")

	f.push(rig.Files{"README.md": "The app has gone."}, "a")
	assert.Regexp(t, `not found.*\ba\b|\ba\b.*not found`, f.awaitFailure(a, meta.ArtifactFailedReason))

	assert.Empty(t, f.Requests(mark).On("configmaps"))
	assert.Equal(t, applied, a.Status.LastAppliedRevision)
	assert.Len(t, inventory(a), 2)

	good["a/.yamllint.yaml"], good[".sourceignore"] = "rules: {}\n", ".yamllint.yaml\n"
	f.push(good)
	f.awaitApplied(a)
	assert.Empty(t, f.Requests(mark).On("configmaps"), "the revert finds everything as it was")
}

func TestFailedFetchKeepsTheAppsWorking(t *testing.T) {
	f := start(t, rig.Files{"a/a.yaml": sample.ConfigMap("a", "one")})
	a := f.app("a")
	f.awaitApplied(a)
	source := f.Object("source.toolkit.fluxcd.io/v1", "GitRepository", sourceName)
	f.Kubectl("patch", "gitrepository", sourceName, "--type=merge", `--patch={"spec":{"ref":{"branch":"gone"}}}`)
	f.AwaitNotReady(source, "")

	f.lockstep.Stop()
	f.Delete(f.configMap("a"))
	f.lockstep.Restart()
	f.awaitValue("a", "one")
	f.awaitApplied(a)
}

func TestControlMarks(t *testing.T) {
	manifests := func(value string) rig.Files {
		return rig.Files{"a/objects.yaml": sample.ConfigMap("once", value, "ssa: IfNotPresent") + sample.ConfigMap("ignored", value, "ssa: ignore") +
			sample.ConfigMap("disabled", value, "reconcile: Disabled") + sample.ConfigMap("paused", value) + sample.ConfigMap("merged", value, "ssa: Merge")}
	}
	f := start(t, manifests("one"))
	a := f.app("a", waiting)
	f.awaitApplied(a)
	assert.Len(t, inventory(a), 5)
	assert.False(t, f.Exists(f.configMap("ignored")))
	assert.False(t, f.Exists(f.configMap("disabled")))

	f.Kubectl("label", "configmap", "paused", markPrefix+"reconcile=disabled")
	f.Kubectl("patch", "configmap", "merged", `--patch={"data":{"extra":"kept"}}`)
	f.push(manifests("two"))
	f.awaitApplied(a)
	f.awaitValue("once", "one")
	f.awaitValue("paused", "one")
	assert.Equal(t, "kept", f.awaitValue("merged", "two").Data["extra"])

	f.Kubectl("label", "configmap", "paused", markPrefix+"reconcile-")
	f.awaitValue("paused", "two")
}

func TestAdoptsWhatKubectlApplied(t *testing.T) {
	f := start(t, rig.Files{"a/a.yaml": sample.ConfigMap("a", "one")})
	f.Kubectl("create", "configmap", "a", "--save-config", "--from-literal=value=old", "--from-literal=stale=x")
	before := f.awaitValue("a", "old")
	f.awaitApplied(f.app("a"))

	after := f.awaitValue("a", "one")
	assert.Equal(t, before.UID, after.UID)
	assert.NotContains(t, after.Data, "stale")
	assert.Empty(t, after.Annotations)
}

func TestSuspendStopsEverything(t *testing.T) {
	f := start(t, rig.Files{"a/a.yaml": sample.ConfigMap("a", "one"), "b/b.yaml": sample.ConfigMap("b", "one")})
	a, b := f.app("a"), f.app("b")
	f.awaitApplied(a, b)
	f.Edit(a, func() { a.Spec.Suspend = true })
	f.AwaitObject(a, "to notice", func() bool { return a.Status.ObservedGeneration == a.Generation })

	f.Apply(sample.ConfigMap("a", "by hand"))
	f.push(rig.Files{"a/a.yaml": sample.ConfigMap("a", "two"), "b/b.yaml": sample.ConfigMap("b", "two")})
	f.awaitApplied(b)
	f.awaitValue("a", "by hand")

	f.Edit(a, func() { a.Spec.Suspend = false })
	f.awaitApplied(a)
	f.awaitValue("a", "two")
}

func TestMissingSourceIsAwaited(t *testing.T) {
	f := start(t, rig.Files{"a/a.yaml": sample.ConfigMap("a", "one")})
	a := f.app("a", func(s *spec) { s.SourceRef.Name = "later" })
	assert.Contains(t, f.AwaitNotReady(a, meta.ArtifactFailedReason).Message, "GitRepository/"+f.Namespace+"/later not found")
	f.Repo().GitRepository("later")
	f.awaitApplied(a)
}
