package app

import (
	"cmp"
	"strings"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
)

// applyGrace is how long an apply may fail before the app has failed. Another app of the
// same commit may be about to create what it lacks.
const applyGrace = 3 * time.Second

// Phase is how an app is, in a word.
type Phase string

// The phases.
const (
	Progressing Phase = "Progressing"
	Healthy     Phase = "Healthy"
	Failed      Phase = "Failed"
	// Held is an app whose deletions wait for an approval.
	Held      Phase = "Held"
	Suspended Phase = "Suspended"
)

// Wait says which other apps a Progressing one waits for.
type Wait int

// The waits.
const (
	// NotWaiting is an app that is at work itself.
	NotWaiting Wait = iota
	ForDependencies
	// ForOtherApps is one whose deletions, or whose taking of an object, wait for others.
	ForOtherApps
	// ForResume is one that has changed or dropped a suspended object, and waits for a person to resume it.
	// It is also one that has changed a source, and waits for that source's Gate.
	ForResume
	// ForHandOver is a deleted app whose last objects are about to get new owners.
	ForHandOver
)

// State is the answer to "how is this app?".
type State struct {
	Phase Phase
	Wait  Wait
	// Reason is one word, and Message explains it. Neither holds a Secret's value.
	Reason, Message string
	// Culprit stays the same while the same thing is at fault, whatever the message's details.
	Culprit string

	// Revision is the one that the state speaks of.
	Revision string
	// Fingerprint changes with what the app is asked to be. It is empty while that is unknown.
	Fingerprint string
	// Change sums up what was written for that fingerprint, until the app is healthy.
	Change string
	// Deleted is what was deleted for it.
	Deleted v1alpha1.Deleted
	// HeldSet names the deletions that are held, also while a new commit may be about to release them.
	HeldSet string

	// IsAhead is set while an earlier change of the app is not known to be live, though a later one may be.
	IsAhead bool

	// ChangesAt, if set, is when the state changes although the status does not.
	ChangesAt time.Time
	// RetriedUntil, if set, ends the time in which a retry may still mend a failure.
	RetriedUntil time.Time
}

// IsFailure reports whether the app is not as its revision asks, and waiting will not help.
func (s State) IsFailure() bool { return s.Phase == Failed || s.Phase == Held }

// A View chooses whose standard an app is held to.
type View int

const (
	// AsLockstep asks that all of the app's own objects be healthy. A child of the same source
	// is judged by itself.
	AsLockstep View = iota
	// AsFlux goes by Ready, as pipelines built for Flux expect: only the health that the spec
	// waits for counts, and an apply has failed at its first error.
	AsFlux
)

// StateOf says how an app is. It reads nothing but the app's stored spec and status, so the
// answer is the same in every shard, on the page and on the command line.
func StateOf(a *App, view View, now time.Time) State {
	ready, progress := a.Condition(meta.ReadyCondition), a.Progress()
	s := State{Reason: ready.Reason, Message: ready.Message, Revision: a.Status.LastAttemptedRevision, Fingerprint: progress.Fingerprint, Change: progress.Change, Deleted: progress.Deleted, IsAhead: progress.IsAhead}
	if ready.Status == metav1.ConditionTrue {
		s.Revision = a.Status.LastAppliedRevision
		if last := a.Status.History.Latest(); s.Fingerprint == "" && last != nil {
			s.Fingerprint = a.Fingerprint(last.Digest)
		}
	}
	if ready.Status == metav1.ConditionFalse {
		// A status without a checkpoint says no more of what was asked than why it failed.
		s.Fingerprint = cmp.Or(s.Fingerprint, ready.Reason)
	}
	if a.Condition(v1alpha1.PruneHeldCondition).Status == metav1.ConditionTrue {
		s.HeldSet = cmp.Or(v1alpha1.HeldSet(a.Status.Conditions), "unnamed")
	}
	if s.HeldSet != "" && s.Fingerprint != "" {
		// The commit that ends a hold affects the app, even if it changes no file.
		s.Fingerprint += " " + s.HeldSet
	}
	awaitsHealth := ready.Status == metav1.ConditionUnknown || ready.Reason == meta.HealthCheckFailedReason
	isApplied := ready.Status == metav1.ConditionTrue || view == AsLockstep && awaitsHealth && progress.Health != ""

	switch {
	case a.Suspended:
		s.Phase, s.Message = Suspended, a.Condition(v1alpha1.SuspendedCondition).Message
	case a.IsDeleted():
		s = s.ofDeletion(a, ready)
	case isApplied:
		s = s.ofApplied(a, view, progress)
	case ready.Reason == v1alpha1.PruneHeldCondition && s.HeldSet != "":
		s = s.ofHold(a.Condition(v1alpha1.PruneHeldCondition)) // The release cannot go on without those deletions.
	case ready.Reason == v1alpha1.AwaitingResumeReason:
		s.Phase, s.Wait = Progressing, ForResume
	case ready.Reason == meta.DependencyNotReadyReason:
		s.Phase, s.Wait = Progressing, ForDependencies
	case ready.Status == metav1.ConditionFalse:
		since := cmp.Or(progress.Since, ready.LastTransitionTime.Time)
		s.Phase, s.Culprit, s.RetriedUntil = Failed, progress.Culprit, since.Add(a.Policy.Timeout)
		if end := since.Add(applyGrace); view == AsLockstep && ready.Reason == meta.ReconciliationFailedReason && now.Before(end) {
			s.Phase, s.ChangesAt = Progressing, end
		}
	default:
		s.Phase = Progressing
	}
	// A deletion that has failed once may only have lost its answer.
	if end := ready.LastTransitionTime.Add(applyGrace); view == AsLockstep && s.Phase == Failed && s.Reason == meta.PruneFailedReason && now.Before(end) {
		s.Phase, s.ChangesAt = Progressing, end
	}
	s.Culprit = cmp.Or(s.Culprit, s.Message)
	return s
}

// ofApplied looks past Ready, which says nothing of deletions, clashes or marks, nor of
// health unless the spec waits for it.
func (s State) ofApplied(a *App, view View, progress v1alpha1.Progress) State {
	health := a.Condition(meta.HealthyCondition)
	switch {
	case view == AsFlux:
		health.Status = metav1.ConditionTrue
	case progress.Health != "" && health.Status != "" && health.Status != metav1.ConditionTrue:
		health.Status, health.Message = progress.Health, cmp.Or(progress.HealthCause, health.Message)
	}
	held, pending, clash := a.Condition(v1alpha1.PruneHeldCondition), a.Condition(v1alpha1.PrunePendingCondition), a.Condition(v1alpha1.ClashCondition)
	live := a.Condition(v1alpha1.LiveCondition)
	// A hand-over is the new owner's work, so that wait does not count here.
	wait := waitOf(pending)
	if wait == ForOtherApps && s.Fingerprint != "" {
		// A prune that is under way concerns every commit that finds it so.
		s.Fingerprint += " " + s.Revision
	}

	switch {
	case health.Status == metav1.ConditionFalse:
		s.Phase, s.Reason, s.Message, s.Culprit = Failed, meta.HealthCheckFailedReason, health.Message, progress.Culprit
	case live.Status == metav1.ConditionFalse && held.Status != metav1.ConditionTrue:
		s.Phase, s.Reason, s.Message = Failed, live.Reason, live.Message
	case wait == ForOtherApps, wait == ForResume:
		s.Phase, s.Wait, s.Reason, s.Message = Progressing, wait, pending.Reason, pending.Message
	case progress.AwaitsOthers:
		s.Phase, s.Wait, s.Reason, s.Message = Progressing, ForOtherApps, meta.ProgressingReason, "waiting to learn what may be deleted or taken over"
	case held.Status == metav1.ConditionTrue:
		s = s.ofHold(held)
	case clash.Reason == v1alpha1.OtherValuesReason:
		s.Phase, s.Reason, s.Message = Failed, clash.Type, clash.Message
	case health.Status == metav1.ConditionUnknown:
		s.Phase, s.Reason, s.Message = Progressing, meta.ProgressingReason, health.Message
	case live.Reason == v1alpha1.AwaitingResumeReason, live.Reason == v1alpha1.AwaitingGateReason:
		s.Phase, s.Wait, s.Reason, s.Message = Progressing, ForResume, live.Reason, live.Message
	case live.Status == metav1.ConditionUnknown:
		s.Phase, s.Reason, s.Message = Progressing, live.Reason, live.Message
	default:
		s.Phase = Healthy
	}
	return s
}

// ofDeletion is the state of a deleted app that has yet to delete its objects.
func (s State) ofDeletion(a *App, ready metav1.Condition) State {
	held, pending := a.Condition(v1alpha1.PruneHeldCondition), a.Condition(v1alpha1.PrunePendingCondition)
	s.Phase, s.Message = Progressing, strings.TrimSuffix("being deleted: "+ready.Message, ": ")
	switch {
	case ready.Reason == meta.PruneFailedReason:
		s.Phase, s.Message = Failed, ready.Message
	case held.Status == metav1.ConditionTrue && a.Progress().AwaitsOthers:
		s.Wait = ForOtherApps // The hold is of an earlier commit, and may not come back.
	case held.Status == metav1.ConditionTrue:
		s = s.ofHold(held)
	default:
		s.Wait = waitOf(pending)
	}
	return s
}

// waitOf reads the condition PrunePending.
func waitOf(pending metav1.Condition) Wait {
	switch {
	case pending.Status != metav1.ConditionTrue:
		return NotWaiting
	case pending.Reason == v1alpha1.HandOverReason:
		return ForHandOver
	case pending.Reason == v1alpha1.AwaitingResumeReason:
		return ForResume
	default:
		return ForOtherApps
	}
}

func (s State) ofHold(held metav1.Condition) State {
	s.Phase, s.Reason, s.Message, s.Culprit = Held, held.Type, held.Message, s.HeldSet
	return s
}
