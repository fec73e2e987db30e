package report

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/engine"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// An observation is all that is known of one app at the newest commit.
type observation struct {
	app.State
	name       string
	generation int64
	deleted    bool
	// seen is false until the app has had its turn at the commit. Its state is then of another.
	seen bool
	// blocked is set while its dependencies keep it from the commit, and outlook says how that will end.
	blocked bool
	outlook outlook
	writes  engine.Writes
}

// outlook is how a wait for dependencies will end. The gravest comes last.
type outlook int

const (
	// over means that the app is about to notice.
	over outlook = iota
	open
	hopeless
)

// A survey looks at the apps of one source.
type survey struct {
	Options
	// namespace is the Report's.
	namespace string
	source    snapshot.Source
	revision  string
	apps      []*app.App
	graph     app.Graph
	now       time.Time
}

// observations are in the order of the apps' names, and the deleted apps come last.
func (s survey) observations(ctx context.Context) []observation {
	var living, deleted []observation
	unmet := s.unmetDependencies(ctx)
	for _, a := range s.apps {
		if !s.Tenancy.Uses(a, s.source) {
			continue
		}
		switch o, isLeaving := s.observe(a); {
		case o.deleted && (!a.HasFinalizer() || o.Wait == app.ForHandOver):
			// It is done, or the new owners speak for what is left.
		case o.deleted:
			deleted = append(deleted, o)
		case isLeaving && !s.isSettled(s.graph(a.Parent)):
			// Its parent speaks for it. Once that has settled, it is to stay after all.
		default:
			if o.blocked {
				o.outlook = s.outlookOf(a, unmet)
			}
			living = append(living, o)
		}
	}
	byName := func(a, b observation) int { return cmp.Compare(a.name, b.name) }
	slices.SortFunc(living, byName)
	slices.SortFunc(deleted, byName)
	return append(living, deleted...)
}

// observe takes an app's state from its status, in whichever shard it is. The board only says
// sooner that an app of this shard has had its turn, and what it wrote.
func (s survey) observe(a *app.App) (_ observation, isLeaving bool) {
	o := observation{State: app.StateOf(a, app.AsLockstep, s.now), name: app.Name(a.Key, s.namespace), generation: a.Generation(), deleted: a.IsDeleted()}
	o.seen, o.blocked = o.Revision == s.revision && o.Fingerprint != "", o.Wait == app.ForDependencies
	switch {
	case o.deleted:
		// It renders nothing, but a hold concerns every commit that finds it so.
		if o.seen, o.Fingerprint, o.Change = true, "", ""; o.Phase == app.Held {
			o.Fingerprint = s.revision
		}
	case s.Shard.Has(a.Object):
		progress, known := s.Board.Of(a)
		if !known || progress.Revision != s.revision || progress.Leaving {
			o.seen = false
			return o, known && progress.Revision == s.revision
		}
		if progress.StaysAt != "" && o.Revision == progress.StaysAt {
			o.seen, o.blocked = o.Fingerprint != "", true
		}
		o.writes, o.Change = progress.Writes, cmp.Or(o.Change, progress.Writes.Summary)
	}
	return o, false
}

func (s survey) isSettled(a *app.App) bool {
	if a == nil {
		return false
	}
	o, _ := s.observe(a)
	return o.seen && o.Phase == app.Healthy
}

// unmetDependencies returns the edges from a blocked app to the dependencies that block it.
func (s survey) unmetDependencies(ctx context.Context) app.Edges {
	known := map[app.Key][]app.Key{}
	return func(a *app.App) []app.Key {
		keys, isKnown := known[a.Key]
		if isKnown {
			return keys
		}
		for _, dependency := range a.DependsOn {
			found := s.graph(dependency.Key)
			if found == nil {
				keys = append(keys, dependency.Key)
			} else if met, _ := s.Tenancy.IsMet(ctx, a, s.revisionFor(a), dependency, found); !met {
				keys = append(keys, dependency.Key)
			}
		}
		known[a.Key] = keys
		return keys
	}
}

// revisionFor is the revision that an app is going to.
func (s survey) revisionFor(a *app.App) string {
	if a.Source == s.source {
		return s.revision
	}
	return a.Status.LastAttemptedRevision
}

// outlookOf follows the dependencies down, since a blocked app says the same whether they
// are on their way or have failed.
func (s survey) outlookOf(blocked *app.App, unmet app.Edges) outlook {
	throughBlocked := func(a *app.App) []app.Key {
		if a != blocked && (s.isOnItsWay(a) || a.Condition(meta.ReadyCondition).Reason != meta.DependencyNotReadyReason) {
			return nil
		}
		return unmet(a)
	}
	result := over
	for key := range s.graph.Walk(blocked, throughBlocked) {
		switch dependency := s.graph(key); {
		case dependency == nil, dependency.Suspended, dependency.IsReadyFor(s.source, s.revision):
			return hopeless // It is as ready as it will get.
		case s.isOnItsWay(dependency):
		case dependency.Condition(meta.ReadyCondition).Reason != meta.DependencyNotReadyReason, s.graph.Path(dependency, key, throughBlocked) != nil:
			return hopeless // It has failed, or waits for itself.
		}
		result = open
	}
	return result
}

func (s survey) isOnItsWay(a *app.App) bool {
	o, _ := s.observe(a)
	return a.Condition(meta.ReadyCondition).Status != metav1.ConditionFalse || s.Tenancy.Uses(a, s.source) && !o.seen
}
