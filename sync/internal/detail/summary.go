// Package detail says all that is known of one app, for `lockstep status` and the page. It names
// objects and quotes their health, and never gives a Secret's value.
package detail

import (
	"cmp"
	"slices"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	apimeta "k8s.io/apimachinery/pkg/api/meta"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
)

// A Summary is what an app's own status says.
type Summary struct {
	Phase app.Phase `json:"state"`
	// Message explains any phase but Healthy.
	Message string `json:"message,omitempty"`
	// Running is the revision whose objects are in the cluster. Failed is one that has failed, which
	// may be the same.
	Running string `json:"revision,omitempty"`
	Failed  string `json:"failedRevision,omitempty"`
	// Held names the deletions that wait for an approval, whatever else is wrong.
	Held string `json:"held,omitempty"`
	// Suspension says who has suspended it, when and why.
	Suspension string `json:"suspension,omitempty"`
}

// Summarize makes no request, if the graph makes none.
func Summarize(a *app.App, graph app.Graph, now time.Time) Summary {
	state := app.StateOf(a, app.AsLockstep, now)
	s := Summary{Phase: state.Phase, Message: state.Message, Running: lastWritten(a)}
	attempted := state.Revision
	if a.IsRelease() {
		attempted = graph.RevisionOf(a)
	}
	switch {
	case state.Phase == app.Healthy:
		s.Running, s.Message = attempted, ""
	case state.Phase == app.Suspended:
		s.Suspension = cmp.Or(state.Message, "suspended")
	case state.Message == "" && isResumedToGo(a, graph):
		s.Message = "it is resumed, and left as it is until an app above it has finished its deletions"
	case a.Progress().Health != "" && !a.IsRelease():
		s.Running = attempted // All of its objects are applied.
	}
	if state.Phase == app.Failed {
		s.Failed = attempted
	}
	if a.Has(v1alpha1.PruneHeldCondition) {
		s.Held = apimeta.FindStatusCondition(a.Status.Conditions, v1alpha1.PruneHeldCondition).Message
	}
	return s
}

// isResumedToGo explains why an app has no status for its spec.
func isResumedToGo(a *app.App, graph app.Graph) bool {
	for key := range graph.Walk(a, app.Parents) {
		if above := graph(key); above != nil && above.Checkpoint().Baseline != nil {
			return a.Has(v1alpha1.SuspendedCondition)
		}
	}
	return false
}

// lastWritten is the last revision that was applied whole. An app that waits for its health calls
// that applied only once it is healthy.
func lastWritten(a *app.App) string {
	i := slices.IndexFunc(a.Status.History, func(s meta.Snapshot) bool {
		return s.LastReconciledStatus == meta.ReconciliationSucceededReason || s.LastReconciledStatus == meta.HealthCheckFailedReason
	})
	if i >= 0 && a.Status.History[i].LastReconciledStatus == meta.HealthCheckFailedReason && !a.HasArtifact() {
		return a.Status.History[i].Metadata["revision"]
	}
	return a.Status.LastAppliedRevision
}
