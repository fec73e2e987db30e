package apply

import (
	"cmp"
	"context"
	"maps"

	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/decide"
)

// Weigh adds to a request's facts those that only the guard asks for, and that cost requests:
// which kind a CRD defines, and whether an object owns a volume claim or a StatefulSet.
func (a Applier) Weigh(ctx context.Context, stakes decide.Stakes, live map[string]decide.Live) (map[string]decide.Live, error) {
	var owners cluster.StorageOwners
	if len(stakes.MayOwnStorage) > 0 {
		var err error
		if owners, err = a.Client.FindStorageOwners(ctx, stakes.MayOwnStorage); err != nil {
			return nil, err
		}
	}
	weighed := maps.Collect(maps.All(live))
	for _, ref := range stakes.All {
		facts := weighed[ref.ID()]
		facts.OwnsStorage = owners.IDs.Has(ref.ID()) && !stakes.IsInventoried(ref) || stakes.IsPresumedToOwnStorage(ref, !owners.IsIncomplete)
		if decide.IsDefinition(ref) {
			facts.Defines = cmp.Or(a.Client.DefinedKind(ref.Name), facts.Defines)
		}
		weighed[ref.ID()] = facts
	}
	return weighed, nil
}
