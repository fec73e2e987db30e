package apply

import (
	"slices"
	"strings"

	ssautils "github.com/fluxcd/pkg/ssa/utils"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
)

const fluxNamespace = "flux-system"

// A Guard keeps a repository from harming the Lockstep that applies it, as one that
// has Flux's gotk-components.yaml would. A nil Guard allows everything.
type Guard struct {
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
func (g *Guard) revives(obj *unstructured.Unstructured) bool {
	return g != nil && obj.GetKind() == "Deployment" && isPartOfFlux(obj) && slices.Contains(g.Replaced, obj.GetName()) &&
		(obj.GetNamespace() == g.Namespace || obj.GetNamespace() == fluxNamespace)
}

// Keeps reports whether deleting an object would end Lockstep, or take every app with it.
func (g *Guard) Keeps(live *unstructured.Unstructured) bool {
	switch name := live.GetName(); {
	case g == nil:
		return false
	case ssautils.IsCRD(live):
		return strings.HasSuffix(name, ".fluxcd.io") || slices.Contains(g.Definitions, name)
	case ssautils.IsNamespace(live):
		return name == g.Namespace || name == fluxNamespace || isPartOfFlux(live)
	case live.GetKind() == "ClusterRoleBinding":
		return name == "lockstep-"+g.Namespace
	default:
		return name == "lockstep" && live.GetNamespace() == g.Namespace && slices.Contains([]string{"Deployment", "ServiceAccount", "ResourceQuota"}, live.GetKind())
	}
}

// mayKeep is false if an object's name alone shows that Keeps is.
func (g *Guard) mayKeep(ref cluster.Ref) bool {
	var named unstructured.Unstructured
	named.SetGroupVersionKind(ref.GVK)
	named.SetNamespace(ref.Namespace)
	named.SetName(ref.Name)
	return ssautils.IsNamespace(&named) || g.Keeps(&named)
}
