package apply

import (
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// mark is one of Flux's controls, given as a label or an annotation.
type mark struct{ key, value string }

const markPrefix = "kustomize.toolkit.fluxcd.io/"

var (
	pruneDisabled     = mark{markPrefix + "prune", "disabled"}
	reconcileDisabled = mark{markPrefix + "reconcile", "disabled"}
	decryptDisabled   = mark{markPrefix + "decrypt", "disabled"}
	forceEnabled      = mark{markPrefix + "force", "enabled"}
	ssaIgnore         = mark{markPrefix + "ssa", "Ignore"}
	ssaIfNotPresent   = mark{markPrefix + "ssa", "IfNotPresent"}
	ssaMerge          = mark{markPrefix + "ssa", "Merge"}
)

func (m mark) on(obj *unstructured.Unstructured) bool {
	return strings.EqualFold(obj.GetLabels()[m.key], m.value) || strings.EqualFold(obj.GetAnnotations()[m.key], m.value)
}

// handsOff reports whether the object must be neither applied, pruned nor awaited.
func handsOff(obj *unstructured.Unstructured) bool {
	return reconcileDisabled.on(obj) || ssaIgnore.on(obj)
}
