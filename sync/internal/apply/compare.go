package apply

import (
	"context"
	"maps"
)

// Compare says what applying a set, and pruning if that is on, would write. It
// writes nothing.
func (p *Pass) Compare(ctx context.Context, set *Set, prune bool) (differences []string) {
	p.readOnly = true
	stale := maps.Clone(p.Inventory)
	for _, objects := range set.stages {
		steps := p.stepsFor(ctx, objects)
		inParallel(pick(steps, verify), func(s *step) { s.err = p.verify(ctx, s) })
		p.book(steps)
		for _, s := range steps {
			if difference := s.difference(stale); difference != "" {
				differences = append(differences, difference)
			}
			delete(stale, s.id)
		}
	}
	for _, id := range stale.ordered() {
		if live, err := p.Client.GetAnyVersion(ctx, stale[id]); err == nil && prune && p.mayDelete(live) && !p.Guard.Keeps(live) {
			differences = append(differences, "would delete "+stale[id].String())
		}
	}
	return differences
}

func (s *step) difference(inventory Inventory) string {
	switch _, listed := inventory[s.id]; {
	case s.err != nil:
		return "would fail on " + s.explain()
	case s.action == write && s.live == nil:
		return "would create " + s.ref.String()
	case s.action == write:
		return "would change " + s.ref.String()
	case !listed && !s.entry.exempt:
		return "would add " + s.ref.String() + " to the inventory"
	default:
		return ""
	}
}
