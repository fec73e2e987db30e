package jet

import (
	"time"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/client"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/lifecycle"
)

// probation keeps a job that fails on its first items from being ready first.
const probation = 5 * time.Second

// A request is what to ask of the cluster about a job.
type request int

const (
	none request = iota
	suspend
	resume
	restart
	cancel
)

// step is what to do next about a job that has not ended.
type step struct {
	request request
	// handled says that the job has the state of this generation, or is now given it.
	handled bool
	verdict lifecycle.Verdict
}

func shouldRun(wanted v1alpha1.JetJobState) bool {
	return wanted == v1alpha1.JobStateRunning || wanted == v1alpha1.JobStateRestarted
}

// nextStep restarts a job, or resumes one that an error has suspended, once for each generation.
func nextStep(obj *v1alpha1.JetJob, wanted v1alpha1.JetJobState, job client.Job, clusterTime time.Time) step {
	status := &obj.Status
	isDue := status.HandledGeneration != obj.Generation || status.ReplacedExecution != 0 && status.ReplacedExecution == job.ExecutionID
	isSuspended := job.Phase == v1alpha1.JobSuspended
	switch {
	case job.Phase == v1alpha1.JobCompleting, job.Phase.IsFinal():
		return step{verdict: lifecycle.Progressing(reasonStopping, "the job's execution is ending")}
	case wanted == v1alpha1.JobStateCanceled:
		return step{cancel, true, lifecycle.Progressing(reasonStopping, "the job is being canceled")}
	case isSuspended && wanted == v1alpha1.JobStateSuspended:
		return step{none, true, lifecycle.Ready(reasonSuspended, "the job is suspended")}
	case job.SuspendedByError() && !isDue:
		return step{verdict: lifecycle.Stalled(reasonJobFailed, "%s; the job is suspended, and a change of spec.state resumes it", rootCause(status.SuspensionCause))}
	case isSuspended:
		return step{resume, true, lifecycle.Progressing(reasonStarting, "the job is being resumed")}
	case job.Phase != v1alpha1.JobRunning:
		return step{verdict: lifecycle.Progressing(reasonStarting, "the job's phase is %s", job.Phase)}
	case wanted == v1alpha1.JobStateSuspended:
		return step{suspend, true, lifecycle.Progressing(reasonStopping, "the job is being suspended")}
	case wanted == v1alpha1.JobStateRestarted && isDue:
		return step{restart, true, lifecycle.Progressing(reasonStarting, "the job is being restarted")}
	case clusterTime.Sub(job.Submitted) < probation:
		return step{none, true, lifecycle.Progressing(reasonStarting, "the job has run for less than %s", probation)}
	default:
		return step{none, true, lifecycle.Ready(reasonRunning, "the job is running")}
	}
}

// isToRunAgain reports whether a job that has ended is to be submitted anew. That takes an
// edit since it ended, or another jar for one that failed. currentDigest is empty if unknown.
func isToRunAgain(obj *v1alpha1.JetJob, currentDigest func() string) bool {
	switch status := &obj.Status; {
	case status.Phase == v1alpha1.JobCompleted, obj.Spec.State == v1alpha1.JobStateCanceled:
		return false
	case status.HandledGeneration != obj.Generation:
		return true
	case status.Canceled, status.JarDigest == "":
		return false
	default:
		digest := currentDigest()
		return digest != "" && digest != status.JarDigest
	}
}

func verdictOnEnd(run v1alpha1.JetJobRun, wanted v1alpha1.JetJobState) lifecycle.Verdict {
	switch {
	case run.Phase == v1alpha1.JobCompleted:
		return lifecycle.Ready(reasonCompleted, "the job has completed")
	case wanted == v1alpha1.JobStateCanceled:
		return lifecycle.Ready(reasonCanceled, "the job has ended, as the state asks")
	case run.Canceled:
		return lifecycle.Stalled(reasonCanceled, "somebody has canceled the job; a change of spec.state submits it again")
	default:
		return lifecycle.Stalled(reasonJobFailed, "%s", rootCause(run.FailureText))
	}
}
