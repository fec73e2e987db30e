package engine

import (
	"context"
	"fmt"
	"strings"

	eventv1 "github.com/fluxcd/pkg/apis/event/v1beta1"
	"github.com/fluxcd/pkg/apis/meta"
	corev1 "k8s.io/api/core/v1"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/decide"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

const (
	driftFightReason   = "DriftFight"
	fieldLeftReason    = "FieldLeft"
	dryRunFailedReason = "DryRunFailed"
	pruneRefusedReason = "PruneRefused"
	buildWarningReason = "BuildWarning"
	// maxEventBytes keeps the change list of a huge app from straining etcd.
	maxEventBytes = 32 << 10
)

type severity int

const (
	info severity = iota
	// warning is no failure, and so makes no commit status red.
	warning
	fault
)

// A notice is an event that is yet to be emitted.
type notice struct {
	severity        severity
	reason, message string
	// isRepeat is set if only the revision is new. Alerts hear of every commit, since commit
	// statuses may be made from that, but the cluster gets no Event.
	isRepeat bool
}

// eventsOfWrites tell of what was done to objects.
func eventsOfWrites(r result) (events []notice) {
	var lines []string
	for _, change := range r.changes() {
		lines = append(lines, change.String())
	}
	if len(lines) > 0 {
		events = append(events, notice{severity: info, reason: meta.ProgressingReason, message: strings.Join(lines, "\n")})
	}
	warn := func(reason, message string) {
		events = append(events, notice{severity: warning, reason: reason, message: message})
	}
	if len(r.render.warnings) > 0 {
		warn(buildWarningReason, strings.Join(r.render.warnings, "\n"))
	}
	if len(r.apply.unknownFields) > 0 {
		warn(unknownFieldReason, unknownFieldsWarning(r.apply.unknownFields))
	}
	if len(r.apply.published) > 0 {
		warn(publishedReason, publishedWarning(r.apply.published))
	}
	for _, ref := range r.prune.essential {
		warn(pruneRefusedReason, ref.String()+" is left in place: Lockstep, or the apps that it runs, would go with it")
	}
	for _, fight := range r.apply.Fights {
		warn(driftFightReason, fmt.Sprintf("%s keeps drifting, probably because of %s; repairs will slow down", fight.Ref, fight.Rival))
	}
	var left []string
	for _, field := range r.apply.Left {
		if field.IsNew {
			left = append(left, field.String())
		}
	}
	if len(left) > 0 {
		warn(fieldLeftReason, "Git's values of these fields have no effect until a commit changes them; remove them from Git:\n"+strings.Join(left, "\n"))
	}
	if len(r.apply.Excused) > 0 {
		warn(dryRunFailedReason, "These objects need no write, but a change to them would fail:\n"+strings.Join(r.apply.Excused, "\n"))
	}
	return events
}

// eventsOfStatus tell of a new clash, hold or failure, and of a success that is more than a
// commit passing by.
func eventsOfStatus(before, after *app.App, r result) (events []notice) {
	// find returns a condition, and whether its message is new.
	find := func(conditionType string) (*metav1.Condition, bool) {
		was, is := apimeta.FindStatusCondition(before.Status.Conditions, conditionType), apimeta.FindStatusCondition(after.Status.Conditions, conditionType)
		return is, is != nil && (was == nil || was.Message != is.Message)
	}
	if clash, isNew := find(v1alpha1.ClashCondition); isNew {
		events = append(events, notice{severity: warning, reason: string(decide.Clash), message: clash.Message})
	}
	held, isNewHold := find(v1alpha1.PruneHeldCondition)
	if live, isNew := find(v1alpha1.LiveCondition); held == nil && live != nil && live.Status == metav1.ConditionFalse {
		held, isNewHold = &metav1.Condition{Type: live.Reason, Message: live.Message}, isNew // It is told as a hold is.
	}
	isNewSuccess := r.phase == succeeded && before.Status.LastAppliedRevision != r.revision
	if isNewHold || held != nil && isNewSuccess {
		events = append(events, notice{fault, held.Type, held.Message, !isNewHold})
	}

	switch was, is := before.Condition(meta.ReadyCondition), after.Condition(meta.ReadyCondition); {
	case r.release.isTold:
	case r.phase == failed, r.phase == stalled:
		if isNew := was.Reason != is.Reason || was.Message != is.Message; isNew || before.Status.LastAttemptedRevision != r.revision {
			events = append(events, notice{fault, r.reason, r.message, !isNew})
		}
	case r.phase == succeeded && held == nil:
		caughtUp := was.Reason == meta.DependencyNotReadyReason && before.Status.LastAppliedRevision != ""
		if isNew := r.resetsTimeouts || was.Status != metav1.ConditionTrue && !caughtUp; isNew || isNewSuccess {
			events = append(events, notice{info, r.reason, r.message, !isNew})
		}
	}
	return events
}

// recordRepairs keeps who had changed what, for `lockstep status` and the page. Alerts have heard of the writes.
func (e *engine) recordRepairs(a *app.App, r result) {
	var lines []string
	for _, repair := range r.apply.Repairs {
		lines = append(lines, repair.String())
	}
	if len(lines) > 0 {
		e.Events.Kubernetes.Event(a.Object, corev1.EventTypeNormal, v1alpha1.DriftRepairedReason, r.secrets.Hide(kube.Enumerate(lines)))
	}
}

// remind says that a failure or a hold lasts, so that Alertmanager hears of it after a restart.
func (e *engine) remind(a *app.App, r result) {
	var lasting []notice
	if held := apimeta.FindStatusCondition(a.Status.Conditions, v1alpha1.PruneHeldCondition); held != nil {
		lasting = append(lasting, notice{reason: held.Type, message: held.Message})
	}
	if r.phase == failed || r.phase == stalled {
		lasting = append(lasting, notice{reason: r.reason, message: r.message})
	}
	for _, ev := range lasting {
		e.Events.Remind(a.Object, e.eventAnnotations(r), ev.reason, kube.Shorten(r.secrets.Hide(ev.message), maxEventBytes))
	}
}

func (e *engine) eventAnnotations(r result) map[string]string {
	annotations := map[string]string{}
	metadata := r.release.Metadata
	if e.Installer == nil {
		metadata = r.revisions()
	}
	for key, revision := range metadata {
		annotations[e.kind.GroupVersionKind().Group+"/"+key] = revision
	}
	return annotations
}

// emit records and logs events about a result, without the values of Secrets.
func (e *engine) emit(ctx context.Context, a *app.App, r result, events []notice) {
	prefix := e.kind.GroupVersionKind().Group + "/"
	for _, ev := range events {
		annotations := e.eventAnnotations(r)
		if ev.reason == meta.ReconciliationSucceededReason {
			annotations[prefix+eventv1.MetaCommitStatusKey] = eventv1.MetaCommitStatusUpdateValue
		} else {
			ev.message = kube.Shorten(r.secrets.Hide(ev.message), maxEventBytes)
		}
		eventType := corev1.EventTypeWarning
		if ev.severity == info {
			eventType = corev1.EventTypeNormal
		}

		switch {
		case ev.isRepeat:
			e.Events.Notify(a.Object, annotations, eventType, ev.reason, ev.message)
			continue
		case ev.severity == warning:
			e.Events.RecordWarning(a.Object, annotations, ev.reason, ev.message)
		default:
			e.Events.Record(a.Object, annotations, eventType, ev.reason, ev.message)
		}
		if logger := log.FromContext(ctx).WithValues("reason", ev.reason, "revision", r.revision); ev.severity == info {
			logger.Info(ev.message)
		} else {
			logger.Error(nil, ev.message)
		}
	}
}
