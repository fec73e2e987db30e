package jet

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/client"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/lifecycle"
)

// quietPeriod is how long a request that has no answer needs to show: by then it has
// made a job, or a member is in its main method.
const quietPeriod = 15 * time.Second

// streamingAnnotation, set to "true", declares that a job never completes.
const streamingAnnotation = "lockstep.gitops/streaming"

func isStreaming(obj *v1alpha1.JetJob) bool { return obj.Annotations[streamingAnnotation] == "true" }

// isInherited reports whether the status is the Platform Operator's account of a submission.
func isInherited(obj *v1alpha1.JetJob) bool {
	status := &obj.Status
	return status.HandledGeneration == 0 && (status.ID != 0 || status.Phase != "" && status.Phase != v1alpha1.JobNotRunning)
}

// mayHaveJob is false only if no job in the cluster can be the object's own.
func mayHaveJob(obj *v1alpha1.JetJob) bool {
	return obj.Status.ID != 0 || obj.Status.Intent != nil || isInherited(obj)
}

// hasEnded does not take the Platform Operator's word, which may be about an older job of the name.
func hasEnded(obj *v1alpha1.JetJob) bool { return obj.Status.Phase.IsFinal() && !isInherited(obj) }

// holdsNameAgainst leaves a job's name to the object that has submitted it, or else to the oldest.
func holdsNameAgainst(other, obj *v1alpha1.JetJob) bool {
	if other.Name == obj.Name || other.JobName() != obj.JobName() {
		return false
	}
	return mayHaveJob(other) || cmp.Or(other.CreationTimestamp.Compare(obj.CreationTimestamp.Time), cmp.Compare(other.Name, obj.Name)) < 0
}

// track brings the status up to date with a sighting. It returns the object's job, or nil if
// there is certainly none. While neither is known, the error says what is awaited.
func track(obj *v1alpha1.JetJob, seen sighting) (*client.Job, error) {
	status := &obj.Status
	job := identify(obj, seen.jobs)
	if job == nil {
		if err := explainAbsence(obj, seen); err != nil {
			return nil, err
		}
	}
	if isInherited(obj) || job != nil && status.HandledGeneration == 0 {
		// The state that the spec has now is not news to a job that was there before.
		status.HandledGeneration = obj.Generation
	}
	status.Intent = nil
	if job != nil {
		record(&status.JetJobRun, *job, seen.cluster.ID)
	}
	return job, nil
}

// identify picks the object's job from those of its name, of which at most one has not ended.
func identify(obj *v1alpha1.JetJob, jobs []client.Job) *client.Job {
	status := &obj.Status
	isOwn := func(job client.Job) bool {
		switch {
		case isInherited(obj):
			return true
		case status.Intent != nil:
			return !slices.Contains(status.Intent.Preexisting, strconv.FormatInt(job.ID, 10))
		default:
			// A job that has not ended is adopted, as when the object was restored without its status.
			return job.ID == status.ID || !job.Phase.IsFinal()
		}
	}
	var newest *client.Job
	for i, job := range jobs {
		if isOwn(job) && (newest == nil || job.Submitted.After(newest.Submitted)) {
			newest = &jobs[i]
		}
	}
	return newest
}

func record(run *v1alpha1.JetJobRun, job client.Job, clusterID string) {
	run.ID, run.Phase, run.ClusterID, run.Canceled = job.ID, job.Phase, clusterID, job.Canceled
	run.FailureText, run.SuspensionCause = abridge(job.FailureText), abridge(job.SuspensionCause)
	run.SubmissionTime, run.CompletionTime = new(metav1.NewTime(job.Submitted).Rfc3339Copy()), nil
	if !job.Completed.IsZero() {
		run.CompletionTime = new(metav1.NewTime(job.Completed).Rfc3339Copy())
	} else if job.Phase.IsFinal() {
		run.Phase = v1alpha1.JobCompleting // Its result, with the cause, is yet to be recorded.
	}
}

// explainAbsence records why the cluster lists no job of the object's.
func explainAbsence(obj *v1alpha1.JetJob, seen sighting) error {
	status := &obj.Status
	isAttempted := status.Intent != nil && seen.attempt.deadline.Equal(status.Intent.Deadline.Time)
	switch {
	case !mayHaveJob(obj):
		status.Phase = v1alpha1.JobNotRunning
	case isAttempted && seen.attempt.outcome == underWay:
		return whileSubmitting(status.JetJobRun)
	case isAttempted && seen.attempt.outcome == notRun:
		status.Phase, status.FailureText = v1alpha1.JobNotRunning, abridge(seen.attempt.cause)
	case isInherited(obj) && status.Phase.IsFinal():
		status.FailureText = abridge(status.FailureText)
	case seen.incomplete != nil:
		return seen.incomplete
	case status.ClusterID != "" && status.ClusterID != seen.cluster.ID:
		recordFullStop(obj, seen.fate)
	case status.Intent == nil:
		recordUnknownEnd(&status.JetJobRun, "the cluster no longer knows the job")
	case isAttempted && seen.attempt.outcome == returned:
		status.Phase, status.FailureText = v1alpha1.JobFailed, abridge(cmp.Or(seen.attempt.cause, "the jar's main method returned without submitting a job"))
	case isOverdue(obj, seen) && !seen.mayBeInMain:
		status.Phase = v1alpha1.JobNotRunning
	default:
		if seen.mayBeInMain {
			status.Intent.Deadline = deadlineAfter(seen.at)
		}
		return lifecycle.Wait(reasonUnconfirmed, "the request to run the jar has no answer; waiting for its job, or for the members to be in no main method")
	}
	return nil
}

// recordFullStop is for a job that has gone with all members. A cluster does not tell a batch
// job from a streaming one, so it is to be submitted again only if it was seen to be unfinished
// then, was suspended, or is declared never to complete.
func recordFullStop(obj *v1alpha1.JetJob, witnessed fate) {
	switch run := &obj.Status.JetJobRun; {
	case witnessed == completed:
		run.Phase = v1alpha1.JobCompleted
	case witnessed == unfinished && run.Phase != v1alpha1.JobCompleting, isStreaming(obj),
		run.Phase == v1alpha1.JobSuspended && obj.Spec.State == v1alpha1.JobStateSuspended:
		*run = v1alpha1.JetJobRun{Phase: v1alpha1.JobNotRunning}
	default:
		recordUnknownEnd(run, "all members stopped before Lockstep saw what became of the job")
	}
}

// recordUnknownEnd drops the digest, so that another jar does not run the job again unasked.
func recordUnknownEnd(run *v1alpha1.JetJobRun, cause string) {
	run.Phase, run.JarDigest = v1alpha1.JobFailed, ""
	run.FailureText = cause + ", which may have completed; a change of spec.state submits it again"
}

func deadlineAfter(now time.Time) metav1.Time {
	return metav1.NewTime(now.Add(quietPeriod)).Rfc3339Copy()
}

// isOverdue reports whether a whole cluster has had time to show the result of an intent, and
// lists none. The request may have been sent until its attempt ended, or the process before this one.
func isOverdue(obj *v1alpha1.JetJob, seen sighting) bool {
	intent := obj.Status.Intent
	return intent != nil && seen.incomplete == nil && identify(obj, seen.jobs) == nil && seen.attempt.outcome != underWay &&
		seen.at.After(intent.Deadline.Time) && seen.at.Sub(seen.watchedSince) > quietPeriod && seen.at.Sub(seen.attempt.ended) > quietPeriod
}

// whileSubmitting keeps to the last failure during a retry, so that a commit does not flicker.
func whileSubmitting(run v1alpha1.JetJobRun) error {
	if run.FailureText != "" {
		return lifecycle.Stall(reasonNotSubmitted, "%s", run.FailureText)
	}
	return lifecycle.Wait(reasonSubmitting, "waiting for the jar's main method to submit the job")
}
