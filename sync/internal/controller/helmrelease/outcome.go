package helmrelease

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"github.com/fluxcd/pkg/apis/meta"
	release "helm.sh/helm/v4/pkg/release/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/sync/internal/engine"
	"github.com/lockstep-gitops/lockstep/sync/internal/helm"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

// maxCause leaves room in a condition for what follows the cause.
const maxCause = 4000

// wording is how Flux's conditions and events speak of an action. Alerts match on it.
type wording struct {
	action                       helmv2.ReleaseAction
	verb, condition              string
	successReason, failureReason string
}

var wordings = map[move]wording{
	install:         {helmv2.ReleaseActionInstall, "install", helmv2.ReleasedCondition, helmv2.InstallSucceededReason, helmv2.InstallFailedReason},
	upgrade:         {helmv2.ReleaseActionUpgrade, "upgrade", helmv2.ReleasedCondition, helmv2.UpgradeSucceededReason, helmv2.UpgradeFailedReason},
	test:            {"", "test", helmv2.TestSuccessCondition, helmv2.TestSucceededReason, helmv2.TestFailedReason},
	rollBack:        {helmv2.ReleaseActionRollback, "rollback", helmv2.RemediatedCondition, helmv2.RollbackSucceededReason, helmv2.RollbackFailedReason},
	undoByUninstall: {helmv2.ReleaseActionUninstallRemediation, "uninstall remediation", helmv2.RemediatedCondition, helmv2.UninstallSucceededReason, helmv2.UninstallFailedReason},
	uninstall:       {helmv2.ReleaseActionUninstall, "uninstall", helmv2.ReleasedCondition, helmv2.UninstallSucceededReason, helmv2.UninstallFailedReason},
	finishUninstall: {helmv2.ReleaseActionUninstall, "uninstall", helmv2.ReleasedCondition, helmv2.UninstallSucceededReason, helmv2.UninstallFailedReason},
}

func (a *attempt) action() helmv2.ReleaseAction { return wordings[a.move].action }

// Finish implements engine.Installation.
func (in *installation) Finish(err error) {
	in.attempt.hasEnded, in.attempt.err, in.stored.history = true, err, nil
}

// conclude records an attempt that has ended, from what it has left in the storage.
func (in *installation) conclude(ctx context.Context, s engine.Situation) error {
	a := in.attempt
	if a == nil || !a.hasEnded {
		return nil
	}
	if err := in.read(ctx, s, in.stored.release.Identity); err != nil {
		return err
	}
	in.attempt = nil
	newest := in.stored.history.Newest
	// A pending one has lost its storage on the way, and is unlocked next.
	hasStored := in.stored.isMadeBy(s.App.Key) && newest.Number > a.after
	subject := in.subjectOf(a, hasStored)
	isSettled := a.err == nil
	switch a.move {
	case install, upgrade:
		in.Status.LastAttemptedReleaseActionDuration = &metav1.Duration{Duration: s.Now.Sub(a.started).Round(time.Millisecond)}
		if isSettled = hasStored; hasStored {
			in.record(ctx, a.action(), a.intent.chart.ociDigest)
		}
	case rollBack:
		if isSettled = hasStored; hasStored {
			in.record(ctx, a.action(), "")
		}
	case test:
		isSettled = !helm.IsPassing(a.err) && in.recordTests(newest) || a.err == nil
	default:
		if a.err == nil && a.move == uninstall {
			in.Status.History, in.Status.StorageNamespace = nil, ""
		}
	}
	if errors.Is(a.err, engine.ErrReplaced) || a.err != nil && s.App.IsDeleted() && !a.isFinal {
		return nil // It has not failed by itself.
	}
	in.tell(a, subject)
	if isPassing := helm.IsPassing(a.err); isPassing || !isSettled {
		standing := in.failure()
		if isPassing {
			standing.Reason = meta.ReconciliationFailedReason // That fails a commit only if it lasts.
		}
		in.Status.Failures++
		in.setBack(s, a.move, standing)
		return nil
	}
	in.setback = setback{}
	if f := (facts{release: &in.HelmRelease}); a.err != nil && a.move != rollBack && (a.move != test || !f.ignoresTests()) {
		in.Status.Failures++
		f.remediation().IncrementFailureCount(&in.HelmRelease)
		in.failedAt = s.Now
	}
	return nil
}

// subjectOf is "release ns/name.v2 with chart name@version".
func (in *installation) subjectOf(a *attempt, hasStored bool) string {
	switch latest, newest := in.Status.History.Latest(), in.stored.history.Newest; {
	case hasStored:
		return fmt.Sprintf("release %s.v%d with chart %s@%s", in.stored.release, newest.Number, newest.Chart.Name, newest.Chart.Version)
	case a.move == install, a.move == upgrade:
		return fmt.Sprintf("release %s with chart %s", in.stored.release, a.intent.chart)
	case latest != nil:
		return subjectOf(latest)
	default:
		return "release " + in.stored.release.String()
	}
}

func subjectOf(entry *helmv2.Snapshot) string {
	return fmt.Sprintf("release %s with chart %s", entry.FullReleaseName(), entry.VersionedChartName())
}

// tell sets an attempt's condition and queues its event. The condition of a failure begins with
// the cause, because a forge shows only the beginning.
func (in *installation) tell(a *attempt, subject string) {
	w := wordings[a.move]
	if a.err == nil {
		message := fmt.Sprintf("Helm %s succeeded for %s", w.verb, subject)
		in.events = append(in.events, engine.Event{Reason: w.successReason, Message: message})
		if w.action == helmv2.ReleaseActionUninstall {
			in.setCondition(w.condition, metav1.ConditionFalse, w.successReason, message)
		} else {
			in.setCondition(w.condition, metav1.ConditionTrue, w.successReason, message)
		}
		return
	}
	cause := kube.Shorten(strings.ReplaceAll(a.err.Error(), "\n", "; "), maxCause)
	if a.chart != nil && a.step.Action.Writes {
		cause += suffixHint(a.intent.chart, a.step.Objects)
	}
	failed := fmt.Sprintf("Helm %s failed for %s", w.verb, subject)
	in.events = append(in.events, engine.Event{IsFailure: true, Reason: w.failureReason, Message: failed + ": " + cause})
	in.setCondition(w.condition, metav1.ConditionFalse, w.failureReason, cause+" ("+failed+")")
}

// recordTests reports whether one of them has failed.
func (in *installation) recordTests(tested *helm.Revision) bool {
	latest := in.Status.History.Latest()
	if tested == nil || !latest.Targets(tested.Name, tested.Namespace, tested.Number) {
		return false
	}
	results := map[string]*helmv2.TestHookStatus{}
	for _, hook := range tested.Tests {
		if isChosenTest(in.GetTest(), hook.Name) {
			run := hook.LastRun
			results[hook.Name] = &helmv2.TestHookStatus{LastStarted: asStored(run.StartedAt), LastCompleted: asStored(run.CompletedAt), Phase: run.Phase.String()}
		}
	}
	latest.SetTestHooks(results)
	return latest.HasTestInPhase(release.HookPhaseFailed.String())
}

// succeed is for a release that is as its spec asks, by whichever way it got there.
func (in *installation) succeed() engine.Standing {
	latest := in.Status.History.Latest()
	in.Status.ClearFailures()
	in.Status.ObservedPostRenderersDigest, in.Status.ObservedCommonMetadataDigest = in.intent.postRenderers, in.intent.commonMetadata
	in.Status.StorageNamespace, in.rendered = in.stored.release.StorageNamespace, nil
	in.removeConditions(helmv2.RemediatedCondition)
	if !in.GetTest().Enable || !latest.HasBeenTested() {
		in.removeConditions(helmv2.TestSuccessCondition)
	}
	if released := in.condition(helmv2.ReleasedCondition); released == nil || released.Status != metav1.ConditionTrue {
		w := wordings[upgrade]
		if latest.Action == helmv2.ReleaseActionInstall || latest.Version == 1 {
			w = wordings[install]
		}
		in.setCondition(w.condition, metav1.ConditionTrue, w.successReason, fmt.Sprintf("Helm %s succeeded for %s", w.verb, subjectOf(latest)))
	}
	told := in.condition(helmv2.ReleasedCondition)
	if tested := in.condition(helmv2.TestSuccessCondition); tested != nil && tested.Status == metav1.ConditionTrue {
		told = tested
	}
	return engine.Standing{State: engine.Released, Reason: told.Reason, Message: told.Message}
}

// failure has the first cause, and then what a remediation has made of it.
func (in *installation) failure() engine.Standing {
	standing := engine.Standing{State: engine.ActionFailed}
	var messages []string
	for _, conditionType := range []string{helmv2.ReleasedCondition, helmv2.TestSuccessCondition, helmv2.RemediatedCondition} {
		if c := in.condition(conditionType); c != nil && (c.Status == metav1.ConditionFalse || conditionType == helmv2.RemediatedCondition) {
			standing.Reason, messages = c.Reason, append(messages, c.Message)
		}
	}
	standing.Reason, standing.Message = cmp.Or(standing.Reason, meta.ReconciliationFailedReason), cmp.Or(strings.Join(messages, ". "), "the last attempt has failed")
	return standing
}

// NoteDrift implements engine.Installation.
func (in *installation) NoteDrift(drifted, repaired []string) (events []engine.Event) {
	if len(repaired) > 0 {
		events = append(events, engine.Event{Reason: "DriftCorrected", Message: "Repaired the drift of " + in.stored.release.String() + ":\n" + strings.Join(repaired, "\n")})
	}
	switch was := in.condition(helmv2.DriftedCondition); {
	case !in.GetDriftDetection().MustDetectChanges():
		in.removeConditions(helmv2.DriftedCondition)
	case len(drifted) == 0:
		in.setCondition(helmv2.DriftedCondition, metav1.ConditionFalse, helmv2.NoDriftDetectedReason, "The objects are as the release has them")
	default:
		message := "These differ from the release: " + kube.Enumerate(drifted)
		if was == nil || was.Message != message {
			events = append(events, engine.Event{IsWarning: true, Reason: helmv2.DriftDetectedReason, Message: message})
		}
		in.setCondition(helmv2.DriftedCondition, metav1.ConditionTrue, helmv2.DriftDetectedReason, message)
	}
	return events
}

// metadata goes with events, under Flux's keys.
func (in *installation) metadata() map[string]string {
	if in.intent == nil {
		return nil
	}
	c := in.intent.chart
	metadata := map[string]string{"revision": c.version, "token": in.intent.config, "app-version": c.appVersion, "oci-digest": c.ociDigest}
	maps.DeleteFunc(metadata, func(_, value string) bool { return value == "" })
	return metadata
}
