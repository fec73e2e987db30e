package apply

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
)

// keepRules leaves a Gate's spec as it is while the commit that is applied is one that the Gate has
// rolled back to. That commit's rules might let through what waits for the present ones.
func (a Applier) keepRules(s *step) {
	var gate v1alpha1.Gate
	if s.ref.GVK.GroupKind() != v1alpha1.GroupVersion.WithKind("Gate").GroupKind() || runtime.DefaultUnstructuredConverter.FromUnstructured(s.live.Object, &gate) != nil {
		return
	}
	isRestoration := func(o v1alpha1.Admission) bool {
		return o.Commit == a.History.Commit && o.Reason == v1alpha1.RolledBack
	}
	admitted := gate.Status.Admitted
	// The source may have yet to follow the Gate to a later commit.
	if s.keepsRules = isRestoration(admitted) || admitted.Commit != a.History.Commit && slices.ContainsFunc(gate.Status.Overrides, isRestoration); !s.keepsRules {
		return
	}
	manifest := decodeManifest(s.manifest)
	manifest["spec"], _, _ = unstructured.NestedMap(s.live.Object, "spec")
	if !a.ownersOf(s).applied.Has(specSuspend) {
		assign(manifest, specSuspend, nil) // A suspension by hand stays that person's.
	}
	s.manifest = encode(manifest)
}
