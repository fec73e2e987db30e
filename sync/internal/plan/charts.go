package plan

import (
	"cmp"
	"path"
	"reflect"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

var (
	helmRelease = schema.GroupKind{Group: "helm.toolkit.fluxcd.io", Kind: "HelmRelease"}
	helmChart   = schema.GroupKind{Group: "source.toolkit.fluxcd.io", Kind: "HelmChart"}
)

// surveyRelease is for a release of the plan's own files.
func (s *survey) surveyRelease(n *node) {
	name, before := s.name(n.Key), s.base.nodes[n.Key]
	switch origin := n.release.origin; {
	case n.release.unknown != "":
		s.note(name, n.release.unknown)
	case n.err != nil && n.release.action != NoAction:
		s.note(name, "it cannot be built, with or without the change: "+n.err.Error())
	case origin.content == "" && layoutByKind(origin.source) != uploaded &&
		s.touchesSource(origin.source, func(r *reach) { r.addAll(append([]string{origin.name}, origin.values.Paths...)) }):
		s.note(name, "its chart comes from "+origin.source.String()+", which is not read here")
	}
	if n.result == nil || n.Remote {
		return
	}
	for _, child := range s.children(n) {
		if was := namesake(cmp.Or(cmp.Or(before, &node{}).result, &kustomize.Result{}).Objects, *child.manifest); was == nil || !reflect.DeepEqual(was.manifest.Object, child.manifest.Object) {
			s.note(s.name(child.Key), "a chart declares it")
		}
	}
}

// surveyOtherReleases covers those that the change removes, and the live ones of other sources that
// take their chart from the repository.
func (s *survey) surveyOtherReleases() {
	for key, n := range s.base.nodes {
		if s.merged.nodes[key] == nil && n.release != nil && n.release.unknown != "" {
			s.note(s.name(key), "it is removed, and its objects are not listed: "+n.release.unknown)
		}
	}
	for _, live := range s.apps {
		if s.base.nodes[live.Key] == nil && live.ChartRepository.IsGit() && s.touchesSource(live.ChartRepository, func(r *reach) { r.addAll(live.ChartPaths) }) {
			s.note(s.name(live.Key), "its chart may change, and another source declares it")
		}
	}
}

// surveyCharts names the HelmReleases among an app's objects that are no apps of the tree: those
// that are Flux's, those of another cluster, and those with a stand-in in a field that takes no text.
func (s *survey) surveyCharts(n *node) {
	if n.result == nil || n.sealed {
		return
	}
	before := cmp.Or(cmp.Or(s.base.nodes[n.Key], &node{}).result, &kustomize.Result{})
	for _, obj := range n.result.Objects {
		from, paths := chartOf(obj.Unstructured)
		if paths == nil {
			continue
		}
		why := "its chart is rendered only where Lockstep releases it"
		if s.Releases != nil && !n.Remote {
			if obj.GroupVersionKind().GroupKind() != helmRelease || (app.Kinds{s.Releases}).Parse(obj.Unstructured) != nil {
				continue
			}
			why = "its spec has a value of the wrong type, or needs a variable whose value is withheld"
		}
		was := namesake(before.Objects, obj)
		isEdited := was == nil || !reflect.DeepEqual(specOf(*was.manifest), specOf(obj))
		// A chart in a registry or a bucket comes with a version, which its source shows.
		if isEdited || layoutByKind(from) != uploaded && s.touchesSource(from, func(r *reach) { r.addAll(paths) }) {
			s.note(cluster.RefOf(obj.Unstructured).String(), why)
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
