package plan

import (
	"reflect"
	"slices"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
)

// keepGate leaves out what a rollback will not do to the Gate that makes it: delete it, or change its spec.
func (j *job) keepGate(differences []difference) []difference {
	i := slices.IndexFunc(differences, func(d difference) bool {
		isGate := d.ref.GVK.GroupKind() == v1alpha1.GroupVersion.WithKind("Gate").GroupKind()
		return isGate && !d.node.Remote && d.before != nil && d.ref.Namespace == j.keptGate.Namespace && d.ref.Name == j.keptGate.Name
	})
	if i < 0 {
		return differences
	}
	if d := &differences[i]; d.after != nil && d.before.manifest != nil {
		kept := *d.after.manifest
		kept.Unstructured = kept.DeepCopy()
		kept.Object["spec"] = d.before.manifest.Object["spec"]
		if !reflect.DeepEqual(kept.Object, d.before.manifest.Object) {
			d.after = &item{ref: d.ref, manifest: &kept}
			return differences
		}
	}
	return slices.Delete(differences, i, i+1)
}
