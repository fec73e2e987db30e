package engine

import (
	"slices"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/health"
)

// Lockstep asks more of some objects than Flux does. An app that it takes over, from Flux or from
// the process before it, must not fail over one that no commit has touched. So such an object is
// tolerated: it passes with a note, until its manifest changes or it has been healthy.

// inheritedRelease stands for the digest of whatever a release has, as Flux's status has none.
const inheritedRelease = "release"

// inheritedDigest is the digest of the render that an app's status was last concluded for. It is
// empty if the app has a checkpoint, whose author knew these rules and noted what it tolerates.
func inheritedDigest(a *app.App) string {
	if a.IsRelease() && a.IsReady() && a.Checkpoint().Progress.Fingerprint == "" {
		return inheritedRelease
	}
	if last := a.Status.History.Latest(); last != nil && a.Checkpoint().Progress.Fingerprint == "" {
		return last.Digest
	}
	return ""
}

// A tolerance says which objects pass although they pass only by Flux's rules.
type tolerance struct {
	// stored are those that the checkpoint names.
	stored v1alpha1.ObjectSet
	// isTakeOver is set for the first look at a render that was applied before this process began.
	isTakeOver bool
	written    []apply.Change
	ledger     apply.Ledger
}

// key names an object with its manifest, so that a change ends the tolerance even if the process
// stops before it stores that.
func (t tolerance) key(obj apply.Object) string {
	hash := t.ledger.ManifestHash(obj.Ref.ID())
	return obj.Ref.ID() + string(hash[:])
}

func (t tolerance) covers(obj apply.Object) bool {
	if !obj.Health.PassesInFlux || slices.ContainsFunc(t.written, func(change apply.Change) bool { return change.Ref == obj.Ref }) {
		return false
	}
	return t.isTakeOver || t.stored.Has(t.key(obj))
}

// among returns the set of the objects that are tolerated, and their names.
func (t tolerance) among(objects []apply.Object) (_ v1alpha1.ObjectSet, names []string) {
	var keys []string
	for _, obj := range objects {
		if t.covers(obj) {
			keys, names = append(keys, t.key(obj)), append(names, obj.Ref.String())
		}
	}
	return v1alpha1.NewObjectSet(keys...), names
}

// excusing returns a copy of objects, in which those that are excused are healthy.
func excusing(objects []apply.Object, isExcused func(apply.Object) bool) []apply.Object {
	objects = slices.Clone(objects)
	for i, obj := range objects {
		if isExcused(obj) {
			objects[i].Health = health.Verdict{State: health.Healthy}
		}
	}
	return objects
}
