package commitstatus

import (
	"cmp"
	"strings"
	"time"
	"unicode"

	eventv1 "github.com/fluxcd/pkg/apis/event/v1beta1"
	"github.com/fluxcd/pkg/apis/meta"
	"github.com/go-git/go-git/v5/plumbing"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/forge"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/notify"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// maxDescription is about what a forge's page shows.
const maxDescription = 400

// verdict is an app's word on a commit.
type verdict struct {
	revision string
	origin   string
	commit   string
	state    forge.State
	reason   string
	message  string
	// controller is the one of Flux that would have sent it.
	controller string
}

// verdictOf is the app's state as Flux sees it. There is none while the outcome is open, since
// Flux never posts "pending".
func verdictOf(a *app.App, now time.Time) (verdict, bool) {
	state := app.StateOf(a, app.AsFlux, now)
	v := verdict{state: forge.Failure, revision: state.Revision, commit: commitOf(state.Revision), reason: state.Reason, message: state.Message}
	if state.Phase == app.Healthy {
		v.state = forge.Success
	}
	if v.commit == "" || state.Phase != app.Healthy && !state.IsFailure() {
		return verdict{}, false
	}
	return v, true
}

// verdictFor is verdictOf for an app of this shard, with the commit that Flux would
// choose: the annotated one, or the one that an artifact was made from.
func (r *reconciler) verdictFor(a *app.App) (verdict, bool) {
	v, ok := verdictOf(a, time.Now())
	if ok {
		v.controller = r.Apps.Kinds.Of(a.Key).Controller()
	}
	// The status has the origin of a revision only once that has succeeded.
	if v.origin = r.Snapshots.OriginOf(a.Source, v.revision); v.revision == a.Status.LastAppliedRevision {
		v.origin = cmp.Or(a.Status.LastAppliedOriginRevision, v.origin)
	}
	v.commit = cmp.Or(a.Object.GetAnnotations()[notify.AnnotationPrefix+"commit"], snapshot.OriginCommit(v.origin), v.commit)
	return v, ok && plumbing.IsHash(v.commit) && r.Shard.Has(a.Object)
}

// commitOf takes the hash from a revision such as main@sha1:<hex>, or main/<hex>.
func commitOf(revision string) string {
	return revision[strings.LastIndexAny(revision, ":/")+1:]
}

// event is the one in which Flux would have sent the verdict.
func (v verdict) event(a *app.App) *notify.Event {
	e := notify.NewEvent(a.Object, a.Ref().GVK)
	e.Timestamp = a.Condition(meta.ReadyCondition).LastTransitionTime
	e.Reason, e.Message, e.ReportingController = v.reason, v.message, v.controller
	e.SetMetadata("revision", v.revision)
	if v.origin != "" {
		e.SetMetadata("originRevision", v.origin)
	}
	if v.state == forge.Failure {
		e.Severity = eventv1.EventSeverityError
	} else {
		e.SetMetadata(eventv1.MetaCommitStatusKey, eventv1.MetaCommitStatusUpdateValue)
	}
	return &e
}

// headline words a verdict as Flux does.
func (v verdict) headline(clusterName string) string {
	if clusterName == "" {
		return words(v.reason)
	}
	return words(v.reason) + " on " + clusterName
}

// description is the headline, and the cause of a failure.
func (v verdict) description(clusterName string) string {
	description := v.headline(clusterName)
	if v.state == forge.Failure {
		description += ": " + strings.Join(strings.Fields(strings.ReplaceAll(v.message, "\n", "; ")), " ")
	}
	return kube.Shorten(description, maxDescription)
}

// words turns BuildFailed into "build failed".
func words(reason string) string {
	var out strings.Builder
	for i, r := range reason {
		if i > 0 && unicode.IsUpper(r) {
			out.WriteByte(' ')
		}
		out.WriteRune(unicode.ToLower(r))
	}
	return out.String()
}
