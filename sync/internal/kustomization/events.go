package kustomization

import (
	"context"
	"fmt"
	"strings"

	"github.com/fluxcd/pkg/apis/meta"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/notice"
	"github.com/lockstep-gitops/lockstep/sync/internal/record"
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
		p.emit(ctx, corev1.EventTypeWarning, buildWarningReason, strings.Join(p.warnings, "\n"))
	}
	for _, ref := range p.Result.Kept {
		p.emit(ctx, corev1.EventTypeWarning, pruneRefusedReason, ref.String()+" is left in place: Lockstep, or the apps that it runs, would go with it")
	}
	for _, fight := range p.Result.Fights {
		p.emit(ctx, corev1.EventTypeWarning, driftFightReason,
			fmt.Sprintf("%s keeps drifting, probably because of %s; repairs will slow down", fight.Ref, fight.Rival))
	}
}

// announceOutcome tells of a new failure, and of a success that is more than a
// commit passing by.
func (p *pass) announceOutcome(ctx context.Context, result outcome) {
	was, is := record.Current(p.before, meta.ReadyCondition), record.Current(p.ks, meta.ReadyCondition)
	switch result.state {
	case failed, stalled:
		if was.Reason != is.Reason || was.Message != is.Message {
			p.emit(ctx, corev1.EventTypeWarning, result.reason, result.message)
		}
	case succeeded:
		caughtUp := was.Reason == meta.DependencyNotReadyReason && p.before.Status.LastAppliedRevision != ""
		if p.restartsWaits() || was.Status != metav1.ConditionTrue && !caughtUp {
			p.emit(ctx, corev1.EventTypeNormal, result.reason, result.message)
		} else if p.before.Status.LastAppliedRevision != p.revision {
			// Whoever turns events into commit statuses needs one for each commit.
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
		annotations[app.Kind.Group+"/"+notice.CommitStatusKey] = notice.Update
	}
	return annotations
}

func (p *pass) emit(ctx context.Context, eventType, reason, message string) {
	if reason != meta.ReconciliationSucceededReason {
		message = record.Shorten(p.memory.secrets.Hide(message), maxEventBytes)
	}
	p.reconciler.Events.Record(p.ks, p.annotations(reason), eventType, reason, message)

	if logger := log.FromContext(ctx).WithValues("reason", reason, "revision", p.revision); eventType == corev1.EventTypeWarning {
		logger.Error(nil, message)
	} else {
		logger.Info(message)
	}
}
