package kustomization

import (
	"slices"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
)

// A preview environment's admission policy refuses a HelmRelease that could act outside of it, as
// most that are written for production could. This file edits them so that they pass. It confines
// nothing itself, so a field of the wrong type is left for the API server to refuse.

// fields is a map of a manifest. Reading from and deleting in a nil one does nothing.
type fields map[string]any

func asFields(value any) fields {
	found, _ := value.(map[string]any)
	return found
}

func (f fields) at(key string) fields { return asFields(f[key]) }

func (f fields) text(key string) string {
	found, _ := f[key].(string)
	return found
}

// An environment is what releases are fitted to.
type environment struct {
	*kustomizev1.Kustomization

	// declared has Kind/name of the objects in its folder.
	declared sets.Set[string]
}

// fitReleases returns an environment's render with its HelmReleases fitted. The given one is the
// cache's, and stays as it is.
func fitReleases(ks *kustomizev1.Kustomization, built *kustomize.Result) (*kustomize.Result, error) {
	isRelease := func(obj kustomize.Object) bool {
		return obj.GetKind() == helmv2.HelmReleaseKind && obj.GroupVersionKind().Group == helmv2.GroupVersion.Group && fields(obj.Object).at("spec") != nil
	}
	if !slices.ContainsFunc(built.Objects, isRelease) {
		return built, nil
	}
	env, fitted := environment{ks, sets.New[string]()}, *built
	for _, obj := range built.Objects {
		env.declared.Insert(obj.GetKind() + "/" + obj.GetName())
	}
	// What the environment's patches drop from its folder, they drop from a chart too.
	postRenderer, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&helmv2.PostRenderer{Kustomize: &helmv2.Kustomize{Patches: ks.Spec.Patches}})
	if err != nil {
		return nil, err
	}
	fitted.Objects = slices.Clone(built.Objects)
	for i, obj := range fitted.Objects {
		if !isRelease(obj) {
			continue
		}
		release := obj.DeepCopy()
		spec := fields(release.Object).at("spec")
		fitTarget(spec, release.GetName())
		env.fitChart(spec)
		env.fitDependencies(spec)
		if others, isList := spec["postRenderers"].([]any); isList || spec["postRenderers"] == nil {
			spec["postRenderers"] = append(others, runtime.DeepCopyJSON(postRenderer))
		}
		fitted.Objects[i].Unstructured = release
	}
	return &fitted, nil
}

// fitTarget has a release act as the environment's account, on its namespace alone.
func fitTarget(spec fields, name string) {
	const maxReleaseName = 53
	// Other manifests may know the release's objects by its name.
	if target := spec.text("targetNamespace"); target != "" && spec.text("releaseName") == "" && len(target+"-"+name) <= maxReleaseName {
		spec["releaseName"] = target + "-" + name
	}
	spec["serviceAccountName"] = v1alpha1.EnvironmentAccount
	for _, key := range []string{"kubeConfig", "targetNamespace", "storageNamespace"} {
		delete(spec, key)
	}
	delete(spec.at("install"), "createNamespace")
	for _, key := range []string{"install", "upgrade"} {
		if spec[key] == nil {
			spec[key] = map[string]any{}
		}
		if action := spec.at(key); action != nil {
			action["crds"] = string(helmv2.Skip)
		}
	}
}

func (e environment) fitChart(spec fields) {
	delete(spec.at("chart"), "metadata")
	template := spec.at("chart").at("spec")
	from := template.at("sourceRef")
	for _, ref := range []fields{from, spec.at("chartRef")} {
		if e.declared.Has(ref.text("kind") + "/" + ref.text("name")) {
			delete(ref, "namespace")
		}
	}
	if from.text("kind") == sourcev1.GitRepositoryKind && from.text("name") == e.Annotations[v1alpha1.PreviewSourceAnnotation] &&
		slices.Contains([]string{"", e.Namespace}, from.text("namespace")) {
		from["namespace"], from["name"] = e.Namespace, e.Spec.SourceRef.Name
		// Each push is to be seen, also one that leaves the chart's version alone.
		template["reconcileStrategy"] = sourcev1.ReconcileStrategyRevision
	}
}

// fitDependencies keeps those that are in the environment too.
func (e environment) fitDependencies(spec fields) {
	all, isList := spec["dependsOn"].([]any)
	if !isList {
		return
	}
	kept := []any{}
	for _, dependency := range all {
		if d := asFields(dependency); e.declared.Has(helmv2.HelmReleaseKind + "/" + d.text("name")) {
			delete(d, "namespace")
			kept = append(kept, dependency)
		}
	}
	spec["dependsOn"] = kept
}
