package apply

import (
	"context"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/health"
)

// Survey gives the health of what earlier passes applied, from the watches
// alone. It serves while the newest commit cannot be applied. Watched is false
// if the watches do not cover everything. Unaccounted is true if they lack an
// object that this process never applied, which may be missing or just exempt.
func (p *Pass) Survey(ctx context.Context) (objects []Object, unaccounted, watched bool) {
	p.Watches.Open(ctx, p.Owner, p.Inventory.Scopes())
	for _, id := range p.Inventory.ordered() {
		ref := p.Inventory[id]
		last, applied := p.Ledger[id]
		switch seen, presence := p.Watches.Lookup(cluster.Owned(ref.GVK), ref); {
		case last.exempt:
		case presence == cluster.Unknown:
			return nil, false, false
		case presence == cluster.Present && seen.Owner == p.Owner:
			objects = append(objects, Object{Ref: ref, Health: seen.Health})
		case presence == cluster.Absent && applied:
			objects = append(objects, Object{Ref: ref, Health: health.Verdict{State: health.Progressing, Message: "not found"}})
		case presence == cluster.Absent:
			unaccounted = true
		}
	}
	return objects, unaccounted, true
}

// Scopes are the watches that cover the inventory.
func (inv Inventory) Scopes() sets.Set[cluster.Scope] {
	scopes := sets.New[cluster.Scope]()
	for _, ref := range inv {
		scopes.Insert(cluster.Owned(ref.GVK))
	}
	return scopes
}
