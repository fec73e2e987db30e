package apply

import (
	"cmp"
	"context"
	"maps"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/sync/internal/decide"
)

// Weigh adds to a request's facts those that only the guard asks for, and that cost requests:
// which kind a CRD defines, and whether an object owns a volume claim or a StatefulSet.
func (a Applier) Weigh(ctx context.Context, w decide.World, r decide.Request) (map[string]decide.Live, error) {
	atStake, mayOwnStorage := decide.AtStake(w, r)
	var owners sets.Set[string]
	if len(mayOwnStorage) > 0 {
		var err error
		if owners, err = a.Client.StorageOwners(ctx, mayOwnStorage); err != nil {
			return nil, err
		}
	}
	weighed := maps.Collect(maps.All(r.Live))
	for _, ref := range atStake {
		facts := weighed[ref.ID()]
		if facts.OwnsStorage = owners.Has(ref.ID()); decide.IsDefinition(ref) {
			facts.Defines = cmp.Or(a.Client.DefinedKind(ref.Name), facts.Defines)
		}
		weighed[ref.ID()] = facts
	}
	return weighed, nil
}
