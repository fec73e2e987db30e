// Package mark reads Flux's controls from an object's labels, annotations and spec.suspend.
package mark

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
)

// Prefix begins the key of every mark.
const Prefix = "kustomize.toolkit.fluxcd.io/"

// A Mark is a label or an annotation.
type Mark struct{ Key, Value string }

// The marks.
var (
	PruneDisabled     = Mark{Prefix + "prune", "disabled"}
	ReconcileDisabled = Mark{Prefix + "reconcile", "disabled"}
	DecryptDisabled   = Mark{Prefix + "decrypt", "disabled"}
	ForceEnabled      = Mark{Prefix + "force", "enabled"}
	Ignore            = Mark{Prefix + "ssa", "Ignore"}
	IfNotPresent      = Mark{Prefix + "ssa", "IfNotPresent"}
	Merge             = Mark{Prefix + "ssa", "Merge"}
)

// On reports whether an object has the mark.
func (m Mark) On(obj metav1.Object) bool {
	return strings.EqualFold(obj.GetLabels()[m.Key], m.Value) || strings.EqualFold(obj.GetAnnotations()[m.Key], m.Value)
}

// String gives the mark as it is written in a manifest.
func (m Mark) String() string { return m.Key + ": " + m.Value }

// HandsOff reports whether an object must be neither applied, pruned nor awaited.
func HandsOff(obj metav1.Object) bool { return ReconcileDisabled.On(obj) || Ignore.On(obj) }

// Spared reports whether a mark keeps an object from being pruned.
func Spared(obj metav1.Object) bool { return PruneDisabled.On(obj) || HandsOff(obj) }

// Disposable reports whether an object may be deleted without an approval. One that is only ever
// created would keep the annotation after Git has dropped it.
func Disposable(obj metav1.Object) bool {
	return obj.GetAnnotations()[v1alpha1.DisposableAnnotation] == "true" && !IfNotPresent.On(obj)
}

// Pruned reports whether it is an app's parent that deletes it. The UID keeps a copy of the
// annotation from counting for another object.
func Pruned(obj metav1.Object) bool {
	return obj.GetAnnotations()[v1alpha1.PrunedAnnotation] == string(obj.GetUID())
}

// IgnoresUnknownFields reports whether an object is to be applied without the fields that its kind lacks.
func IgnoresUnknownFields(obj metav1.Object) bool {
	return obj.GetAnnotations()[v1alpha1.UnknownFieldsAnnotation] == "ignore"
}

// HasPublicNames reports whether an object may have a secret value in its name, or in another field
// that Lockstep publishes.
func HasPublicNames(obj metav1.Object) bool {
	return obj.GetAnnotations()[v1alpha1.PublicNamesAnnotation] == "true"
}

// HelmGroup begins the keys of a release's labels.
const HelmGroup = "helm.toolkit.fluxcd.io"

// ReleaseNameAnnotation is what Helm puts on the objects of a release's manifest.
const ReleaseNameAnnotation = "meta.helm.sh/release-name"

// DriftDetectionDisabled exempts one of a release's objects.
var DriftDetectionDisabled = Mark{HelmGroup + "/driftDetection", "disabled"}

// IsPartOfRelease is false of a release's hooks, and of the CRDs in its folder crds.
func IsPartOfRelease(obj metav1.Object) bool {
	return obj.GetAnnotations()[ReleaseNameAnnotation] != ""
}

// KeptByHelm reports whether an object with a release's labels outlasts that release.
func KeptByHelm(obj metav1.Object) bool {
	return !IsPartOfRelease(obj) || strings.EqualFold(strings.TrimSpace(obj.GetAnnotations()["helm.sh/resource-policy"]), "keep")
}
