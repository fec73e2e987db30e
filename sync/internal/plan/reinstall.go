package plan

import (
	"cmp"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lockstep-gitops/lockstep/sync/internal/decide"
)

// reinstalls returns a hold for each HelmRelease that a change has uninstalled and installed again.
// It would lose all of its objects.
func (c *comparison) reinstalls(differences []difference) (holds []Hold) {
	for _, d := range differences {
		isEdited := d.before != nil && d.after != nil && d.before.manifest != nil && d.after.manifest != nil
		if !isEdited || d.ref.GVK.GroupKind() != helmRelease || d.node.Policy.Unguarded || cmp.Or(c.PruneGuard, decide.Strict) != decide.Strict {
			continue
		}
		if changed := reinstallCause(d.before.manifest.Unstructured, d.after.manifest.Unstructured); changed != "" {
			holds = append(holds, Hold{App: d.name(), Objects: 1, Why: "its release is uninstalled with all of its objects, as " + changed + " changes"})
		}
	}
	return holds
}

// reinstallCause names what no upgrade can change, if that differs between two versions of a HelmRelease.
func reinstallCause(before, after *unstructured.Unstructured) string {
	text := func(obj *unstructured.Unstructured, path string) string {
		value, _, _ := unstructured.NestedString(obj.Object, strings.Split(path, ".")...)
		return value
	}
	namespaceDiffers := func(path string) bool {
		return cmp.Or(text(before, path), before.GetNamespace()) != cmp.Or(text(after, path), after.GetNamespace())
	}
	name := func(obj *unstructured.Unstructured) string {
		return cmp.Or(text(obj, "spec.releaseName"), strings.TrimPrefix(text(obj, "spec.targetNamespace")+"-"+obj.GetName(), "-"))
	}
	// Of a chart in Git, or behind a chartRef, the spec does not give the name.
	isNamed := func(obj *unstructured.Unstructured) bool {
		return text(obj, "spec.chart.spec.sourceRef.kind") == "HelmRepository"
	}
	const chart = "spec.chart.spec.chart"
	switch {
	case namespaceDiffers("spec.targetNamespace"):
		return "its target namespace"
	case namespaceDiffers("spec.storageNamespace"):
		return "its storage namespace"
	case name(before) != name(after):
		return "its name"
	case isNamed(before) && isNamed(after) && text(before, chart) != text(after, chart) && text(after, "spec.upgrade.chartNameChangeStrategy") != "InPlaceUpdate":
		return "its chart's name"
	default:
		return ""
	}
}
