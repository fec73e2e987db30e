package engine

import (
	"errors"
	"fmt"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/source"
)

// phase is how far a reconciliation got.
type phase int

const (
	// deferred leaves the status as it is: that still holds, and a wake-up is on its way.
	deferred phase = iota
	progressing
	blocked // By a dependency.
	failed
	stalled // Only a new spec can help.
	succeeded
)

// An outcome is what the condition Ready will say.
type outcome struct {
	phase           phase
	reason, message string
	// stalledReason, if set, is that of the condition Stalled.
	stalledReason string
	// culprit is the first object at fault, if the failure is about objects.
	culprit string
	// retry asks to come back after a backoff, as no watch may announce the cure.
	retry bool
	// wakeAt is a deadline, or the time of the next poll.
	wakeAt time.Time
}

func failure(reason string, err error) outcome {
	o := outcome{phase: failed, reason: reason, message: err.Error(), retry: true}
	if first, ok := errors.AsType[*apply.ObjectError](err); ok {
		o.culprit = first.Ref.String()
	}
	return o
}

func stall(reason string, err error) outcome {
	return outcome{phase: stalled, reason: reason, message: fmt.Sprint(err)}
}

func progress(message string, wakeAt time.Time) outcome {
	return outcome{phase: progressing, reason: meta.ProgressingReason, message: message, wakeAt: wakeAt}
}

// awaitSource is the outcome for an app whose source has no files.
func awaitSource(a *app.App, offer source.Offer) outcome {
	switch offer.Availability {
	case source.Failing, source.NotFound:
		return outcome{phase: failed, reason: meta.ArtifactFailedReason, message: offer.Problem}
	case source.Fetching:
		return progress("Waiting for the first fetch of "+a.Named().String(), time.Time{})
	default:
		return outcome{phase: deferred}
	}
}

// briefWaitGrace is how long a new revision's Ready waits for the other apps to render, so
// that as a rule it comes after the deletions, as in Flux.
const briefWaitGrace = 5 * time.Second

// afterApply is the outcome for an app whose objects are all applied.
func afterApply(j job, r result, now time.Time) outcome {
	isNew := j.app.Status.LastAppliedRevision != r.revision || j.app.Status.ObservedGeneration != j.app.Generation()
	graceEnds := r.prune.waitingSince.Add(briefWaitGrace)
	var o outcome
	switch awaited := r.health.awaited; {
	case awaited.status == metav1.ConditionFalse:
		o = outcome{phase: failed, reason: meta.HealthCheckFailedReason, message: awaited.message}
	case awaited.status == metav1.ConditionUnknown:
		o = progress(fmt.Sprintf("Running health checks for revision %s with a timeout of %s", r.named(), j.app.Policy.Timeout), time.Time{})
	case r.waitsBriefly() && isNew && now.Before(graceEnds):
		o = progress("Waiting to learn what may be deleted or taken over at "+j.offer.Revision, graceEnds)
	default:
		o = outcome{phase: succeeded, reason: meta.ReconciliationSucceededReason, message: "Applied revision: " + r.named()}
	}
	o.wakeAt = kube.Earliest(o.wakeAt, r.prune.wakeAt)
	return o
}

// waitsBriefly is true while other apps are about to say what they render, or trailers are being read.
func (r result) waitsBriefly() bool {
	return r.prune.blocker != nil && r.prune.blocker.Brief || r.apply.isUndecided()
}
