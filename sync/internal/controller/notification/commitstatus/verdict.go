package commitstatus

import (
	"cmp"
	"strings"
	"unicode"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"
	"github.com/go-git/go-git/v5/plumbing"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/forge"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/notify"
)

// maxDescription is about what a forge's page shows.
const maxDescription = 400

// verdict is a Kustomization's word on a commit.
type verdict struct {
	revision string
	origin   string
	commit   string
	state    forge.State
	reason   string
	message  string
}

// verdictOf reads the verdict from the status. There is none while the outcome
// is open, as under Flux, which never posts "pending".
func verdictOf(ks *kustomizev1.Kustomization) (verdict, bool) {
	ready := kube.Current(ks, meta.ReadyCondition)
	v := verdict{reason: ready.Reason, message: ready.Message}
	switch shortfall := app.Shortfall(ks); {
	case ready.Status == metav1.ConditionTrue && shortfall != nil:
		v = verdict{state: forge.Failure, revision: ks.Status.LastAppliedRevision, reason: shortfall.Type, message: shortfall.Message}
	case ready.Status == metav1.ConditionTrue && !app.IsPruning(ks):
		v.state, v.revision = forge.Success, ks.Status.LastAppliedRevision
	case ready.Status == metav1.ConditionFalse && ready.Reason != meta.DependencyNotReadyReason:
		v.state, v.revision = forge.Failure, ks.Status.LastAttemptedRevision
	}
	if v.commit = commitOf(v.revision); v.commit == "" {
		return verdict{}, false
	}
	return v, true
}

// verdictFor is verdictOf for an app of this shard, with the commit that Flux would
// choose: the annotated one, or the one that an artifact was made from.
func (r *reconciler) verdictFor(ks *kustomizev1.Kustomization) (verdict, bool) {
	v, ok := verdictOf(ks)
	if entry := r.Snapshots.Entry(app.Source(ks)); entry.Revision == v.revision {
		v.origin = entry.OriginRevision
	}
	if v.revision == ks.Status.LastAppliedRevision {
		v.origin = ks.Status.LastAppliedOriginRevision
	}
	v.commit = cmp.Or(ks.Annotations[notify.AnnotationPrefix+"commit"], commitOf(v.origin), v.commit)
	return v, ok && plumbing.IsHash(v.commit) && r.Shard.Has(ks)
}

// commitOf takes the hash from a revision such as main@sha1:<hex>, or main/<hex>.
func commitOf(revision string) string {
	return revision[strings.LastIndexAny(revision, ":/")+1:]
}

// event is the one in which Flux would have sent the verdict.
func (v verdict) event(ks *kustomizev1.Kustomization) *notify.Event {
	e := notify.About(ks, kustomizev1.GroupVersion.WithKind(kustomizev1.KustomizationKind))
	e.Timestamp = kube.Current(ks, meta.ReadyCondition).LastTransitionTime
	e.Reason, e.Message, e.ReportingController = v.reason, v.message, "kustomize-controller"
	e.Give("revision", v.revision)
	if v.origin != "" {
		e.Give("originRevision", v.origin)
	}
	if v.state == forge.Failure {
		e.Severity = notify.Error
	} else {
		e.Give(notify.CommitStatusKey, notify.Update)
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
