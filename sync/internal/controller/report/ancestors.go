package report

import (
	"slices"

	"github.com/fluxcd/pkg/apis/meta"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/decide"
)

// An ancestor is an app above one that cannot be rendered. Its change may remove that app, or give it another path.
type ancestor struct {
	name string
	// keepsIt is set if it is known to render the app still, or its child that leads there.
	keepsIt bool
}

// ancestorsOfUnrendered returns nil for an app that can be rendered.
func (s survey) ancestorsOfUnrendered(a *app.App, state app.State) (ancestors []ancestor) {
	if state.Phase != app.Failed || state.Reason != meta.ArtifactFailedReason && state.Reason != meta.BuildFailedReason {
		return nil
	}
	for key, child := range s.graph.Walk(a, app.Parents) {
		ancestors = append(ancestors, ancestor{app.Name(key, s.namespace), s.Board.Renders(key, child.Ref())})
	}
	return ancestors
}

// failsForWantOfParent is true of an app that cannot be rendered while an ancestor has yet to apply its
// change, as a suspended one has, or to prune the app.
func (as *assessment) failsForWantOfParent(o *observation) bool {
	return slices.ContainsFunc(o.ancestors, func(a ancestor) bool {
		above := as.observed[a.name]
		if above == nil || !isAwaited(as.before[a.name]) {
			return false
		}
		isPruning := (above.Wait == app.ForOtherApps || above.Wait == app.ForResume) && above.Reason != string(decide.SiblingBroken)
		return above.pause != "" || !above.seen || isPruning && !a.keepsIt
	})
}
