package apply

import (
	"slices"
	"strings"

	ssautils "github.com/fluxcd/pkg/ssa/utils"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// A Guard keeps a repository from harming the Lockstep that applies it, as one that
// has Flux's gotk-components.yaml would. A nil Guard allows everything.
type Guard struct {
	// Namespace is Lockstep's own.
	Namespace string
	// Definitions names Lockstep's CRDs.
	Definitions []string
	// Replaced names the controllers of Flux whose work Lockstep does.
	Replaced []string
}

// revives reports whether applying an object would start a replaced controller.
func (g *Guard) revives(obj *unstructured.Unstructured) bool {
	labels := obj.GetLabels()
	return g != nil && obj.GetKind() == "Deployment" && labels["app.kubernetes.io/part-of"] == "flux" &&
		(slices.Contains(g.Replaced, obj.GetName()) || slices.Contains(g.Replaced, labels["app.kubernetes.io/component"]))
}

// Keeps reports whether deleting an object would end Lockstep, or take every app with it.
func (g *Guard) Keeps(live *unstructured.Unstructured) bool {
	switch name := live.GetName(); {
	case g == nil:
		return false
	case ssautils.IsCRD(live):
		return strings.HasSuffix(name, ".toolkit.fluxcd.io") || slices.Contains(g.Definitions, name)
	case ssautils.IsNamespace(live):
		return name == g.Namespace
	case live.GetKind() == "ClusterRoleBinding":
		return name == "lockstep-"+g.Namespace
	default:
		return name == "lockstep" && live.GetNamespace() == g.Namespace && (live.GetKind() == "Deployment" || live.GetKind() == "ServiceAccount")
	}
}
