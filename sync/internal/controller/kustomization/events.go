package kustomization

import (
	"context"
	"fmt"
	"strings"

	"github.com/fluxcd/pkg/apis/meta"
	corev1 "k8s.io/api/core/v1"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/notify"
)

const (
	driftFightReason   = "DriftFight"
	pruneRefusedReason = "PruneRefused"
	buildWarningReason = "BuildWarning"

	// maxEventBytes keeps the change list of a huge app from straining etcd.
	maxEventBytes = 32 << 10
)

// announceChanges tells what the pass wrote.
func (p *pass) announceChanges(ctx context.Context) {
	if changes := p.Result.Changes; len(changes) > 0 {
		lines := make([]string, len(changes))
		for i, change := range changes {
			lines[i] = change.String()
		}
		p.emit(ctx, corev1.EventTypeNormal, meta.ProgressingReason, strings.Join(lines, "\n"))
	}
	if len(p.warnings) > 0 {
		p.caution(ctx, buildWarningReason, strings.Join(p.warnings, "\n"))
	}
	for _, ref := range p.Result.Kept {
		p.caution(ctx, pruneRefusedReason, ref.String()+" is left in place: Lockstep, or the apps that it runs, would go with it")
	}
	for _, fight := range p.Result.Fights {
		p.caution(ctx, driftFightReason,
			fmt.Sprintf("%s keeps drifting, probably because of %s; repairs will slow down", fight.Ref, fight.Rival))
	}
}

// announceConditions tells of a new clash, and of a new hold.
func (p *pass) announceConditions(ctx context.Context) {
	if clash := p.changed(v1alpha1.ClashCondition); clash != nil {
		p.caution(ctx, clashReason, clash.Message)
	}
	if held := p.changed(v1alpha1.PruneHeldCondition); held != nil {
		p.emit(ctx, corev1.EventTypeWarning, v1alpha1.PruneHeldCondition, held.Message)
	}
}

// changed returns a condition if its message is new.
func (p *pass) changed(conditionType string) *metav1.Condition {
	was, is := apimeta.FindStatusCondition(p.before.Status.Conditions, conditionType), apimeta.FindStatusCondition(p.ks.Status.Conditions, conditionType)
	if is != nil && was != nil && is.Message == was.Message {
		return nil
	}
	return is
}

// announceHold takes the place of a success while deletions are held.
func (p *pass) announceHold() bool {
	held := apimeta.FindStatusCondition(p.ks.Status.Conditions, v1alpha1.PruneHeldCondition)
	if held != nil && p.changed(held.Type) == nil && p.before.Status.LastAppliedRevision != p.revision {
		p.reconciler.Events.Notify(p.ks, p.annotations(held.Type), corev1.EventTypeWarning, held.Type, held.Message)
	}
	return held != nil
}

// announceOutcome tells of a new failure, and of a success that is more than a
// commit passing by. Alerts hear of every commit, since commit statuses may be made from that.
func (p *pass) announceOutcome(ctx context.Context, result outcome) {
	was, is := kube.Current(p.before, meta.ReadyCondition), kube.Current(p.ks, meta.ReadyCondition)
	switch result.state {
	case failed, stalled:
		if was.Reason != is.Reason || was.Message != is.Message {
			p.emit(ctx, corev1.EventTypeWarning, result.reason, result.message)
		} else if p.before.Status.LastAttemptedRevision != p.revision {
			p.reconciler.Events.Notify(p.ks, p.annotations(result.reason), corev1.EventTypeWarning, result.reason, p.presentable(result.message))
		}
	case succeeded:
		if p.announceHold() {
			return
		}
		caughtUp := was.Reason == meta.DependencyNotReadyReason && p.before.Status.LastAppliedRevision != ""
		if p.restartsWaits() || was.Status != metav1.ConditionTrue && !caughtUp {
			p.emit(ctx, corev1.EventTypeNormal, result.reason, result.message)
		} else if p.before.Status.LastAppliedRevision != p.revision {
			p.reconciler.Events.Notify(p.ks, p.annotations(result.reason), corev1.EventTypeNormal, result.reason, result.message)
		}
	case deferred, progressing, blocked:
	}
}

func (p *pass) annotations(reason string) map[string]string {
	annotations := map[string]string{}
	for key, revision := range p.revisions() {
		annotations[app.Kind.Group+"/"+key] = revision
	}
	if reason == meta.ReconciliationSucceededReason {
		annotations[app.Kind.Group+"/"+notify.CommitStatusKey] = notify.Update
	}
	return annotations
}

func (p *pass) presentable(message string) string {
	return kube.Shorten(p.memory.secrets.Hide(message), maxEventBytes)
}

func (p *pass) caution(ctx context.Context, reason, message string) {
	message = p.presentable(message)
	p.reconciler.Events.Caution(p.ks, p.annotations(reason), reason, message)
	log.FromContext(ctx).Error(nil, message, "reason", reason, "revision", p.revision)
}

func (p *pass) emit(ctx context.Context, eventType, reason, message string) {
	if reason != meta.ReconciliationSucceededReason {
		message = p.presentable(message)
	}
	p.reconciler.Events.Record(p.ks, p.annotations(reason), eventType, reason, message)

	if logger := log.FromContext(ctx).WithValues("reason", reason, "revision", p.revision); eventType == corev1.EventTypeWarning {
		logger.Error(nil, message)
	} else {
		logger.Info(message)
	}
}
