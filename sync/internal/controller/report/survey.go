package report

import (
	"cmp"
	"context"
	"slices"
	"time"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/decide"
	"github.com/lockstep-gitops/lockstep/sync/internal/engine"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// An observation is all that is known of one app at the newest commit.
type observation struct {
	app.State
	// parent is empty if there is none.
	name, parent string
	// pause says why the app takes no commits, if it does not.
	pause      string
	generation int64
	deleted    bool
	// seen is false until the app has had its turn at the commit. Its state is then of another.
	seen bool
	// isUntouched is set in place of seen if the app will read the same files at its turn.
	isUntouched bool
	// stuckAt, if set, is from when it counts as stuck in its turn at an earlier commit.
	stuckAt time.Time
	// isApplying is set while it may have more to write.
	isApplying bool
	// blocked is set while its dependencies keep it from the commit, and outlook says how that will end.
	blocked bool
	outlook outlook
	// isHeldByOther is set if its deletions are held only because another app cannot be built.
	isHeldByOther bool
	// approval is the held set that a person has approved last.
	approval string
	// ancestors is set if it cannot be rendered.
	ancestors []ancestor
	writes    engine.Writes
	// inputIDs lists what the app is made from. objectIDs lists its objects, and those of the apps beneath it that
	// it is about to delete.
	inputIDs, objectIDs func() []string
	// isAboveLeaving reports whether one of those apps has a name.
	isAboveLeaving func(name string) bool
}

// A survey looks at the apps that get a Report's commits.
type survey struct {
	Options
	// namespace is the Report's.
	namespace string
	// sources begin with the Report's own, which is at commit.
	sources []followedSource
	commit  string
	// apps are those of all sources, and own those of the followed ones.
	apps, own []*app.App
	graph     app.Graph
	// frozenCharts are the suspended HelmCharts, which take no commit's change to a chart's files.
	frozenCharts sets.Set[snapshot.Source]
	now          time.Time
}

func (s survey) of(apps []*app.App) survey {
	s.apps, s.graph = apps, app.GraphOf(apps)
	s.own = slices.DeleteFunc(slices.Clone(apps), func(a *app.App) bool { return s.sourceOf(a) == nil })
	return s
}

func (o Options) findFrozenCharts(ctx context.Context, apps []*app.App) sets.Set[snapshot.Source] {
	frozen := sets.New[snapshot.Source]()
	for _, a := range apps {
		var chart sourcev1.HelmChart
		if o.HasHelmCharts && a.ChartRepository.IsGit() && o.Cache.Get(ctx, a.Chart.NamespacedName, &chart, client.UnsafeDisableDeepCopy) == nil && chart.Spec.Suspend {
			frozen.Insert(a.Chart)
		}
	}
	return frozen
}

// sourceOf returns nil for an app that the Report does not judge.
func (s survey) sourceOf(a *app.App) *followedSource {
	for i := range s.sources {
		if s.Tenancy.Uses(a, s.sources[i].Source) {
			return &s.sources[i]
		}
	}
	// A commit that changes a chart or an artifact answers for its apps, whichever source they follow.
	for i := range s.sources {
		isMadeFrom := a.ChartRepository == s.sources[i].Source || slices.Contains(a.Lineage.Sources, s.sources[i].Source)
		if isMadeFrom && s.Tenancy.CheckSource(a) == nil && s.Shard.Has(a.Object) {
			return &s.sources[i]
		}
	}
	return nil
}

func (s survey) pauseOf(a *app.App) string {
	switch {
	case a.Suspended:
		return "it is " + cmp.Or(a.Condition(v1alpha1.SuspendedCondition).Message, "suspended")
	case a.Lineage.IsDisabled:
		return "its ArtifactGenerator is disabled"
	case s.frozenCharts.Has(a.Chart):
		return "its HelmChart is suspended"
	default:
		return s.sourceOf(a).pause
	}
}

func (s survey) hasPausedApps() bool {
	return slices.ContainsFunc(s.own, func(a *app.App) bool { return s.pauseOf(a) != "" })
}

// observations are in the order of the apps' names, and the deleted apps come last.
func (s survey) observations(ctx context.Context) []observation {
	living, deleted := make([]observation, 0, len(s.own)), []observation(nil)
	waits, leaving := newWaits(ctx, s), map[app.Key][]*app.App{}
	for _, a := range s.own {
		o, isLeaving := s.observe(a)
		o.ancestors = s.ancestorsOfUnrendered(a, o.State)
		o.inputIDs, o.objectIDs = a.InputIDs, func() []string { return s.objectIDs(append(leaving[a.Key], a)) }
		o.isAboveLeaving = func(name string) bool {
			return slices.ContainsFunc(leaving[a.Key], func(below *app.App) bool { return app.Name(below.Key, s.namespace) == name })
		}
		switch {
		case o.deleted && (!a.HasFinalizer() || o.Wait == app.ForHandOver):
			// It is done, or the new owners speak for what is left.
		case o.deleted:
			deleted = append(deleted, o)
		case isLeaving && !s.isSettled(s.graph(a.Parent)):
			// Its parent speaks for it. Once that has settled, it is to stay after all.
			for above := range s.graph.Walk(a, app.Parents) {
				leaving[above] = append(leaving[above], a)
			}
		default:
			if o.blocked {
				o.outlook = waits.outlookOf(a)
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
	o := observation{State: app.StateOf(a, app.AsLockstep, s.now), name: app.Name(a.Key, s.namespace), generation: a.Generation(), deleted: a.IsDeleted(), isApplying: a.IsApplying()}
	followed := s.sourceOf(a)
	if followed == nil {
		return o, false
	}
	if o.pause = s.pauseOf(a); a.Parent != (app.Key{}) {
		o.parent = app.Name(a.Parent, s.namespace)
	}
	o.isHeldByOther = o.Phase == app.Held && a.Condition(v1alpha1.PruneHeldCondition).Reason == string(decide.SiblingBroken)
	o.Wait, o.approval = s.waitOf(a, o.Wait), a.Object.GetAnnotations()[v1alpha1.ApprovalAnnotation]
	revision := followed.revision
	o.seen, o.blocked = revision != "" && o.Revision == revision && o.Fingerprint != "", o.Wait == app.ForDependencies
	switch {
	case o.deleted:
		// It renders nothing, but a commit may end its hold.
		o.seen, o.Fingerprint, o.Change = o.HeldSet == "" || o.Revision == revision, o.HeldSet, ""
	case s.Shard.Has(a.Object):
		o, isLeaving = s.withTurn(o, a, followed)
	case a.IsRelease():
		o.seen = revision != "" && s.graph.RevisionOf(a) == revision && o.Fingerprint != ""
	}
	if o.HeldSet != "" && o.Wait == app.ForOtherApps {
		o.seen = false // It has yet to learn whether the commit ends its hold.
	}
	return o, isLeaving
}

// withTurn adds what the board knows of an app of this shard.
func (s survey) withTurn(o observation, a *app.App, followed *followedSource) (_ observation, isLeaving bool) {
	revision := followed.revision
	turn, known := s.Board.Of(a)
	if a.Source != followed.Source {
		turn.Revision, turn.Leaving = cmp.Or(turn.Upstream.Of(followed.Source), turn.ChartRevision), false
	}
	if !known || turn.Revision != revision || turn.Leaving {
		o.seen, o.isUntouched = false, known && revision != "" && turn.UntouchedAt == revision && a.Source == followed.Source
		if since, isBehind := s.Board.BehindSince(a.Key, revision); isBehind && a.Source == followed.Source {
			o.stuckAt = since.Add(stuckAfter)
		}
		return o, known && turn.Revision == revision
	}
	if a.IsRelease() || a.Source != followed.Source {
		o.seen = o.Fingerprint != "" && !turn.HasFrozenChart
	} else if turn.StaysAt != "" && o.Revision == turn.StaysAt {
		o.seen, o.blocked = o.Fingerprint != "", true
	}
	// The status of a failure has its own account of the writes. Any that only the board knows of came after that failure.
	if o.writes = turn.Writes; !o.IsFailure() {
		o.Change = cmp.Or(o.Change, turn.Writes.Summary)
	}
	return o, false
}

// waitOf corrects the wait of an app whose prune has yet to notice that nothing is suspended any more.
func (s survey) waitOf(a *app.App, stored app.Wait) app.Wait {
	if stored == app.ForResume && a.Has(v1alpha1.PrunePendingCondition) && !slices.ContainsFunc(s.apps, func(other *app.App) bool { return other.Suspended }) {
		return app.ForOtherApps
	}
	return stored
}

func (s survey) isSettled(a *app.App) bool {
	if a == nil {
		return false
	}
	o, _ := s.observe(a)
	return o.seen && o.Phase == app.Healthy
}

// releaseMoved keeps an app from counting as deleted that has only come under another Report or source.
func (s survey) releaseMoved(status *v1alpha1.ReportStatus) {
	for i := range status.Apps {
		if record := &status.Apps[i]; record.MustStay {
			a := s.graph(app.ParseName(record.Name, s.namespace))
			record.MustStay = a == nil || s.sourceOf(a) != nil
		}
	}
}
