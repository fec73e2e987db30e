package jet

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/client"
)

func TestEachStateIsAskedForOnce(t *testing.T) {
	running := client.Job{Phase: v1alpha1.JobRunning, ExecutionID: 7}
	suspended := client.Job{Phase: v1alpha1.JobSuspended, ExecutionID: 7, SuspensionCause: "Requested by user"}
	broken := client.Job{Phase: v1alpha1.JobSuspended, ExecutionID: 7, SuspensionCause: "boom"}
	edited, handled := objectWith(1, v1alpha1.JetJobRun{}), objectWith(2, v1alpha1.JetJobRun{})
	asked := func(execution int64) *v1alpha1.JetJob {
		return objectWith(2, v1alpha1.JetJobRun{ReplacedExecution: execution})
	}
	for name, c := range map[string]struct {
		obj     *v1alpha1.JetJob
		wanted  v1alpha1.JetJobState
		job     client.Job
		request request
		reason  string
	}{
		"running":                {edited, v1alpha1.JobStateRunning, running, none, reasonRunning},
		"only just submitted":    {handled, v1alpha1.JobStateRunning, client.Job{Phase: v1alpha1.JobRunning, Submitted: now}, none, reasonStarting},
		"to restart":             {edited, v1alpha1.JobStateRestarted, running, restart, reasonStarting},
		"restart never arrived":  {asked(7), v1alpha1.JobStateRestarted, running, restart, reasonStarting},
		"restart is under way":   {asked(7), v1alpha1.JobStateRestarted, client.Job{Phase: v1alpha1.JobCompleting, ExecutionID: 7}, none, reasonStopping},
		"restarted":              {asked(6), v1alpha1.JobStateRestarted, running, none, reasonRunning},
		"resumed from outside":   {handled, v1alpha1.JobStateSuspended, running, suspend, reasonStopping},
		"suspended from outside": {handled, v1alpha1.JobStateRunning, suspended, resume, reasonStarting},
		"suspended by an error":  {asked(6), v1alpha1.JobStateRunning, broken, none, reasonJobFailed},
		"edited after an error":  {edited, v1alpha1.JobStateRestarted, broken, resume, reasonStarting},
		"too early to suspend":   {edited, v1alpha1.JobStateSuspended, client.Job{Phase: v1alpha1.JobStarting}, none, reasonStarting},
		"canceled in suspension": {edited, v1alpha1.JobStateCanceled, suspended, cancel, reasonStopping},
	} {
		next := nextStep(c.obj, c.wanted, c.job, now)
		assert.Equal(t, c.request, next.request, name)
		assert.Equal(t, c.reason, next.verdict.Reason(), name)
	}
}

func TestAJobThatHasEndedRunsAgainOnlyAfterAChange(t *testing.T) {
	completed := v1alpha1.JetJobRun{Phase: v1alpha1.JobCompleted, JarDigest: "a"}
	failed := v1alpha1.JetJobRun{Phase: v1alpha1.JobExecutionFailed, JarDigest: "a"}
	canceled := v1alpha1.JetJobRun{Phase: v1alpha1.JobExecutionFailed, JarDigest: "a", Canceled: true}
	for name, c := range map[string]struct {
		obj    *v1alpha1.JetJob
		digest string
		want   bool
	}{
		"completed, whatever changes": {objectWith(1, completed), "b", false},
		"failed":                      {objectWith(2, failed), "a", false},
		"failed, and edited":          {objectWith(1, failed), "a", true},
		"failed, with another jar":    {objectWith(2, failed), "b", true},
		"failed, with no jar":         {objectWith(2, failed), "", false},
		"canceled from outside":       {objectWith(2, canceled), "b", false},
		"canceled, and edited":        {objectWith(1, canceled), "a", true},
	} {
		assert.Equal(t, c.want, isToRunAgain(c.obj, func() string { return c.digest }), name)
	}
}

func TestATraceGivesItsRootCauseAndNoCredentials(t *testing.T) {
	const frames = "\n\tat a.B.c(B.java:1)\n\t... 7 more\n"
	for trace, want := range map[string]string{
		"java.lang.Error: alone" + frames: "java.lang.Error: alone",
		"In a tasklet" + frames + strings.Repeat("Caused by: a.B: between"+frames, 20) + "Caused by: a.B: two\nlines" + frames: "a.B: two",
		"In a tasklet" + frames + "Caused by: a.B: two\nlines" + frames:                                                        "a.B: two lines",
		"no https://ci:p@ss@host/a?token=pass and jdbc:sqlserver://db;password=pass here":                                      "no https://***@host/a?*** and jdbc:sqlserver://db;*** here",
	} {
		assert.Equal(t, want, rootCause(abridge(trace)))
	}
}
