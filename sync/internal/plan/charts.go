package plan

import (
	"cmp"
	"path"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

var (
	helmRelease = schema.GroupKind{Group: "helm.toolkit.fluxcd.io", Kind: "HelmRelease"}
	helmChart   = schema.GroupKind{Group: "source.toolkit.fluxcd.io", Kind: "HelmChart"}
)

// surveyCharts names the objects of an app that take a Helm chart from the repository.
func (s *survey) surveyCharts(n *node) {
	if n.result == nil || n.sealed {
		return
	}
	for _, obj := range n.result.Objects {
		from, paths := chartOf(obj.Unstructured)
		// A chart in a registry or a bucket comes with a version, which the object shows.
		if paths != nil && layoutByKind(from) != uploaded && s.touchesSource(from, func(r *reach) { r.addAll(paths) }) {
			s.note(cluster.RefOf(obj.Unstructured).String(), "its chart may change, and charts are not rendered")
		}
	}
}

// chartOf returns the source of an object's chart, and the paths that it names there. The paths
// are nil if the object has no chart.
func chartOf(obj *unstructured.Unstructured) (_ snapshot.Source, paths []string) {
	var spec, ref map[string]any
	switch obj.GroupVersionKind().GroupKind() {
	case helmRelease:
		spec, _, _ = unstructured.NestedMap(obj.Object, "spec", "chart", "spec")
		ref, _, _ = unstructured.NestedMap(obj.Object, "spec", "chartRef")
	case helmChart:
		spec, _, _ = unstructured.NestedMap(obj.Object, "spec")
	default:
		return snapshot.Source{}, nil
	}
	if ref == nil {
		ref, _, _ = unstructured.NestedMap(spec, "sourceRef")
	}
	text := func(fields map[string]any, name string) string {
		value, _ := fields[name].(string)
		return value
	}
	paths, _, _ = unstructured.NestedStringSlice(spec, "valuesFiles")
	key := types.NamespacedName{Namespace: cmp.Or(text(ref, "namespace"), obj.GetNamespace()), Name: text(ref, "name")}
	return snapshot.Source{Kind: text(ref, "kind"), NamespacedName: key}, append(paths, text(spec, "chart"))
}

func (r *reach) addAll(paths []string) {
	for _, name := range paths {
		r.add(path.Join(".", path.Clean("/"+name)))
	}
}
