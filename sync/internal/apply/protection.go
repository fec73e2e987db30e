package apply

import (
	"slices"
	"strings"

	ssautils "github.com/fluxcd/pkg/ssa/utils"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
)

const fluxNamespace = "flux-system"

// A Protection keeps a repository from harming the Lockstep that applies it, as one that
// has Flux's gotk-components.yaml would. A nil Protection allows everything.
type Protection struct {
	// Namespace is Lockstep's own.
	Namespace string
	// Definitions names Lockstep's CRDs.
	Definitions []string
	// Replaced names the Deployments of Flux whose work Lockstep does.
	Replaced []string
}

func isPartOfFlux(obj *unstructured.Unstructured) bool {
	return obj.GetLabels()["app.kubernetes.io/part-of"] == "flux"
}

// revives reports whether applying an object would start a replaced controller.
func (p *Protection) revives(obj *unstructured.Unstructured) bool {
	return p != nil && obj.GetKind() == "Deployment" && isPartOfFlux(obj) && slices.Contains(p.Replaced, obj.GetName()) &&
		(obj.GetNamespace() == p.Namespace || obj.GetNamespace() == fluxNamespace)
}

// hasMarked reports whether an object is one of those that `lockstep adopt` marks. Flux's manifests
// are not meant to reach them.
func (p *Protection) hasMarked(live *unstructured.Unstructured) bool {
	return p != nil && isPartOfFlux(live) && slices.Contains([]string{"Deployment", "Service"}, live.GetKind())
}

// Keeps reports whether deleting an object would end Lockstep, or take every app with it.
func (p *Protection) Keeps(live *unstructured.Unstructured) bool {
	switch name := live.GetName(); {
	case p == nil:
		return false
	case ssautils.IsCRD(live):
		return strings.HasSuffix(name, ".fluxcd.io") || slices.Contains(p.Definitions, name)
	case ssautils.IsNamespace(live):
		return name == p.Namespace || name == fluxNamespace || isPartOfFlux(live)
	case live.GetKind() == "ClusterRoleBinding":
		return name == "lockstep-"+p.Namespace
	default:
		return name == "lockstep" && live.GetNamespace() == p.Namespace && slices.Contains([]string{"Deployment", "ServiceAccount", "ResourceQuota"}, live.GetKind())
	}
}

// mayKeep is false if an object's name alone shows that Keeps is.
func (p *Protection) mayKeep(ref cluster.Ref) bool {
	var named unstructured.Unstructured
	named.SetGroupVersionKind(ref.GVK)
	named.SetNamespace(ref.Namespace)
	named.SetName(ref.Name)
	return ssautils.IsNamespace(&named) || p.Keeps(&named)
}
