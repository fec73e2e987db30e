package report

import (
	"slices"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/engine"
)

// An app can have its turn at a commit before another has written or deleted what it is made from, such as
// its variables or its chart's source. To be healthy then, or to fail, says nothing of that commit.

// An input is an object that a commit has yet to reach.
type input struct {
	// id is anyInput for what a suspended app may be about to create. awaitedBy is empty for the current commit.
	id, awaitedBy string
}

const anyInput = "*"

// noteInputs notes the objects of the apps that have yet to apply a commit's change, or to prune for it.
func (as *assessment) noteInputs(observations []observation) {
	for _, o := range observations {
		a := as.before[o.name]
		isUnapplied := !o.seen || o.blocked || o.isApplying || o.pause != "" || o.Wait == app.ForResume
		if !isOwed(a) || a.State != v1alpha1.Pending || !isUnapplied && !o.deleted && o.Wait != app.ForOtherApps {
			continue
		}
		ids := o.objectIDs()
		if o.pause != "" {
			ids = append(ids, anyInput)
		}
		for _, id := range ids {
			// A failure does not wait for what may be waiting for its end.
			as.inputs[input{id, a.AwaitedBy}] = as.inputs[input{id, a.AwaitedBy}] || isUnapplied && o.outlook != hopeless
		}
	}
}

// awaitsInput reports whether an app is made from an object that its commit may yet change.
func (as *assessment) awaitsInput(a v1alpha1.App, o *observation) bool {
	if !isOwed(a) || a.State != v1alpha1.Pending || len(as.inputs) == 0 || o.Phase == app.Held {
		return false
	}
	ids := o.inputIDs()
	if o.Reason == engine.SourceNotReadyReason || o.Reason == engine.ValuesErrorReason {
		ids = append(ids, anyInput)
	}
	return slices.ContainsFunc(ids, func(id string) bool {
		isUnapplied, isOpen := as.inputs[input{id, a.AwaitedBy}]
		return isUnapplied || isOpen && o.Phase == app.Healthy
	})
}

// objectIDs returns the objects that some apps have, and those that they have last rendered.
func (s survey) objectIDs(apps []*app.App) (ids []string) {
	for _, a := range apps {
		for _, entry := range a.Status.Inventory {
			ids = append(ids, entry.ID)
		}
		if s.Shard.Has(a.Object) {
			for _, ref := range s.Board.ObjectsOf(a.Key) {
				ids = append(ids, ref.ID())
			}
		}
	}
	return ids
}
