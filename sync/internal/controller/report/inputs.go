package report

import (
	"slices"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
)

// An app can have its turn at a commit before another has changed or deleted what it is made from, such as
// its variables or its chart's source. To be healthy then says nothing of that commit.

// An unwritten object may yet be changed or deleted for a commit.
type unwritten struct {
	// awaitedBy is empty for the current commit.
	id, awaitedBy string
}

// noteUnwritten notes the objects of the apps that have yet to carry out a commit's change.
func (as *assessment) noteUnwritten(observations []observation) {
	for _, o := range observations {
		a := as.before[o.name]
		hasWritten := o.seen && !o.blocked && !o.isApplying && !o.deleted && o.pause == "" && o.Wait != app.ForOtherApps
		if hasWritten || !isOwed(a) || a.State != v1alpha1.Pending {
			continue
		}
		for _, writer := range o.speaksFor {
			for _, entry := range writer.Status.Inventory {
				as.unwritten.Insert(unwritten{entry.ID, a.AwaitedBy})
			}
		}
	}
}

// awaitsInput reports whether an app is made from an object that its commit may yet change.
func (as *assessment) awaitsInput(a v1alpha1.App, o *observation) bool {
	return isOwed(a) && a.State == v1alpha1.Pending && len(as.unwritten) > 0 && len(o.speaksFor) > 0 &&
		slices.ContainsFunc(o.speaksFor[0].InputIDs(), func(id string) bool { return as.unwritten.Has(unwritten{id, a.AwaitedBy}) })
}
