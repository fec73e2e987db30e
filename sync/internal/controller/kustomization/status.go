package kustomization

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

// report stores the outcome in one status patch, or in none if it is no news.
func (p *pass) report(ctx context.Context, result outcome) error {
	if result.state == deferred {
		return nil
	}
	p.memory.restartWaits = p.restartsWaits()
	p.announceChanges(ctx)
	p.count()

	p.setStatus(result)
	p.ks.Status.LastHandledReconcileAt = p.memory.requestedAt
	if p.isNews() && p.digest != "" && result.state != progressing {
		p.ks.Status.History.Upsert(p.digest, time.Now(), time.Since(p.started), result.reason, p.revisions())
	}
	if err := p.draft.Save(ctx); err != nil {
		return err
	}
	p.announceConditions(ctx)
	p.announceOutcome(ctx, result)
	p.memory.restartWaits = false
	return nil
}

// revisions is the metadata of an entry in the history, and of an event.
func (p *pass) revisions() map[string]string {
	revisions := map[string]string{"revision": p.revision, "originRevision": p.origin}
	maps.DeleteFunc(revisions, func(_, revision string) bool { return revision == "" })
	return revisions
}

func (p *pass) setStatus(result outcome) {
	ks := p.ks
	// It is empty while there is no source, so that a failure of that kind is
	// never laid at the door of a commit.
	ks.Status.LastAttemptedRevision = p.revision
	if len(p.Inventory) > 0 || ks.Status.Inventory != nil || result.state == succeeded {
		ks.Status.Inventory = p.Inventory.Stored()
	}
	if result.state != stalled {
		kube.Remove(ks, meta.StalledCondition)
	}
	if result.state != progressing && result.state != failed || p.restartsWaits() || p.movedOn(result) {
		kube.Remove(ks, meta.ReconcilingCondition)
	}

	message := result.message
	if result.state != succeeded {
		message = p.memory.secrets.Hide(message)
	}
	ready := metav1.ConditionFalse
	switch result.state {
	case progressing:
		ready = metav1.ConditionUnknown
		kube.Set(ks, meta.ReconcilingCondition, metav1.ConditionTrue, meta.ProgressingReason, message)
	case failed:
		kube.Set(ks, meta.ReconcilingCondition, metav1.ConditionTrue, meta.ProgressingWithRetryReason, "Retrying after "+result.reason)
	case stalled:
		kube.Set(ks, meta.StalledCondition, metav1.ConditionTrue, result.reason, message)
		ks.Status.ObservedGeneration = ks.Generation
	case succeeded:
		ready = metav1.ConditionTrue
		ks.Status.ObservedGeneration, ks.Status.LastAppliedRevision, ks.Status.LastAppliedOriginRevision = ks.Generation, p.revision, p.origin
	case blocked, deferred:
	}
	kube.Set(ks, meta.ReadyCondition, ready, result.reason, message)
	p.reconciler.intents.note(ks)
}

// waitStart returns when the present wait began. That is stored as the
// transition time of Reconciling, so a restart does not move a deadline. A wait
// that has already failed with timeoutReason stays failed until it is over.
func (p *pass) waitStart(timeoutReason string) time.Time {
	reconciling := kube.Current(p.before, meta.ReconcilingCondition)
	ready := kube.Current(p.before, meta.ReadyCondition)
	if p.restartsWaits() || reconciling.Status == "" || ready.Status == metav1.ConditionFalse && ready.Reason != timeoutReason {
		return time.Now()
	}
	return reconciling.LastTransitionTime.Time
}

// movedOn reports whether a wait begins with this outcome, after a failure or
// for a new spec.
func (p *pass) movedOn(result outcome) bool {
	ready := kube.Current(p.before, meta.ReadyCondition).Status
	return ready == "" || result.state == progressing && ready == metav1.ConditionFalse
}

// restartsWaits reports whether objects deserve their full timeout again. A
// commit that leaves them alone does not earn that, and neither does a repair.
func (p *pass) restartsWaits() bool {
	return p.memory.restartWaits || slices.ContainsFunc(p.Result.Changes, func(c apply.Change) bool { return !c.Repair })
}

// isNews reports whether the pass did or concluded something that the one
// before it had not.
func (p *pass) isNews() bool {
	was, is := kube.Current(p.before, meta.ReadyCondition), kube.Current(p.ks, meta.ReadyCondition)
	return p.restartsWaits() || was.Reason != is.Reason ||
		p.before.Status.LastAttemptedRevision != p.revision ||
		p.ks.Status.History.Len() > 0 && p.ks.Status.History.Latest().Digest != p.digest
}
