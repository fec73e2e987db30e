package report

import (
	"context"

	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
)

// outlook is how an app's wait for its dependencies will end. A blocked app's status says the
// same whether they are on their way or have failed.
type outlook int

const (
	// ended means that they are ready, and the app is about to notice.
	ended outlook = iota
	open
	hopeless
)

// waits follows the dependencies of blocked apps down, and looks at each app once.
type waits struct {
	survey
	// isMet evaluates one dependency of an app.
	isMet func(a *app.App, d app.Dependency, found *app.App) bool
	known map[app.Key]wait
}

// A wait is what one app waits for.
type wait struct {
	// blockedBy are the unmet dependencies that are blocked themselves.
	blockedBy []app.Key
	// outlook is that of its unmet dependencies, without what is beneath those.
	outlook outlook
}

func newWaits(ctx context.Context, s survey) waits {
	return waits{survey: s, known: map[app.Key]wait{}, isMet: func(a *app.App, d app.Dependency, found *app.App) bool {
		met, _ := s.Tenancy.IsMet(ctx, a, s.revisionFor(a), d, found)
		return met
	}}
}

// revisionFor is the revision that an app is going to.
func (s survey) revisionFor(a *app.App) string {
	if followed := s.sourceOf(a); followed != nil && followed.revision != "" && (a.IsRelease() || a.Source == followed.Source) {
		return followed.revision
	}
	return a.Status.LastAttemptedRevision
}

func (w waits) outlookOf(blocked *app.App) outlook {
	blockedBy := func(a *app.App) []app.Key { return w.of(a).blockedBy }
	result := w.of(blocked).outlook
	for key := range w.graph.Walk(blocked, blockedBy) {
		result = max(result, w.of(w.graph(key)).outlook)
	}
	return result
}

func (w waits) of(a *app.App) wait {
	found, isKnown := w.known[a.Key]
	if isKnown {
		return found
	}
	for _, d := range a.DependsOn {
		switch dependency := w.graph(d.Key); {
		case dependency != nil && w.isMet(a, d, dependency):
		case dependency == nil, dependency.Suspended, dependency.IsReadyFor(a.Source, w.revisionFor(a)):
			found.outlook = hopeless // It is as ready as it will get.
		case w.isOnItsWay(dependency):
			found.outlook = max(found.outlook, open)
		case dependency.Condition(meta.ReadyCondition).Reason == meta.DependencyNotReadyReason && w.graph.Cycle(dependency) == nil:
			found.outlook, found.blockedBy = max(found.outlook, open), append(found.blockedBy, d.Key)
		default:
			found.outlook = hopeless
		}
	}
	w.known[a.Key] = found
	return found
}

func (s survey) isOnItsWay(a *app.App) bool {
	o, _ := s.observe(a)
	return a.Condition(meta.ReadyCondition).Status != metav1.ConditionFalse || s.sourceOf(a) != nil && !o.seen
}
