package apply

import (
	"context"

	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/health"
)

// Survey gives the health of an inventory's objects from the watches alone. It serves while
// the newest commit cannot be applied. Watched is false if the watches do not cover everything.
// Unaccounted is true if they lack an object that this process never applied, which may be
// missing or just exempt.
func (a Applier) Survey(ctx context.Context, inventory cluster.Inventory) (objects []Object, unaccounted, watched bool) {
	a.Watches.Open(ctx, a.Owner, inventory.Scopes())
	for _, id := range inventory.IDs() {
		ref := inventory[id]
		last, applied := a.Ledger[id]
		switch seen, presence := a.Watches.Lookup(cluster.Owned(ref.GVK), ref); {
		case last.exempt:
		case presence == cluster.Unknown:
			return nil, false, false
		case presence == cluster.Present && (seen.Owner == a.Owner || seen.Release == a.Owner):
			objects = append(objects, Object{Ref: ref, Health: seen.Health})
		case presence == cluster.Absent && applied:
			objects = append(objects, Object{Ref: ref, Health: health.Verdict{State: health.Progressing, Message: "not found"}})
		case presence == cluster.Absent:
			unaccounted = true
		}
	}
	return objects, unaccounted, true
}
