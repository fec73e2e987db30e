package jet

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/reconcilers/api"
	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/client"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/lifecycle"
)

var now = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// objectWith returns a JetJob of generation 2.
func objectWith(handled int64, run v1alpha1.JetJobRun) *v1alpha1.JetJob {
	return &v1alpha1.JetJob{ObjectMeta: metav1.ObjectMeta{Generation: 2}, Status: v1alpha1.JetJobStatus{JetJobRun: run, HandledGeneration: handled}}
}

func TestAJobIsSubmittedOnlyIfThereIsCertainlyNone(t *testing.T) {
	longAgo, justNow := now.Add(-time.Hour), now.Add(-time.Second)
	// Jobs were submitted in the order of their ids.
	job := func(id int64, phase v1alpha1.JetJobPhase) client.Job {
		listed := client.Job{ID: id, Phase: phase, Submitted: time.Unix(id, 0)}
		if phase.IsFinal() {
			listed.Completed = now
		}
		return listed
	}
	old, running, done := job(1, v1alpha1.JobCompleted), job(2, v1alpha1.JobRunning), job(2, v1alpha1.JobCompleted)
	fresh := objectWith(0, v1alpha1.JetJobRun{})
	bound := objectWith(2, v1alpha1.JetJobRun{ID: 2, Phase: v1alpha1.JobRunning, ClusterID: "a"})
	streaming, suspended, ending := bound.DeepCopy(), bound.DeepCopy(), bound.DeepCopy()
	streaming.Annotations = map[string]string{streamingAnnotation: "true"}
	suspended.Spec.State, suspended.Status.Phase = v1alpha1.JobStateSuspended, v1alpha1.JobSuspended
	ending.Status.Phase = v1alpha1.JobCompleting
	intending := objectWith(2, v1alpha1.JetJobRun{Phase: v1alpha1.JobStarting, ClusterID: "a"})
	intending.Status.Intent = &api.Intent{Preexisting: []string{"1"}, Deadline: metav1.NewTime(longAgo)}
	inherited := func(id int64, phase v1alpha1.JetJobPhase) *v1alpha1.JetJob {
		return objectWith(0, v1alpha1.JetJobRun{ID: id, Phase: phase})
	}
	attempted := func(o outcome, ended time.Time) attempt { return attempt{deadline: longAgo, outcome: o, ended: ended} }
	restarted, apart := client.Metadata{ID: "b"}, lifecycle.Wait("Apart", "apart")

	// waits stands for an error. NotRunning without an id is what lets a job be submitted.
	const waits v1alpha1.JetJobPhase = "waits"
	for name, c := range map[string]struct {
		obj   *v1alpha1.JetJob
		seen  sighting
		id    int64
		phase v1alpha1.JetJobPhase
	}{
		"new, beside an old result":   {fresh, sighting{jobs: []client.Job{old}}, 0, v1alpha1.JobNotRunning},
		"restored without its status": {fresh, sighting{jobs: []client.Job{old, running}}, 2, v1alpha1.JobRunning},

		"completed":                    {bound, sighting{jobs: []client.Job{old, done}}, 2, v1alpha1.JobCompleted},
		"failed, with no cause yet":    {bound, sighting{jobs: []client.Job{{ID: 2, Phase: v1alpha1.JobExecutionFailed}}}, 2, v1alpha1.JobCompleting},
		"gone in a full restart":       {bound, sighting{cluster: restarted, fate: unfinished}, 0, v1alpha1.JobNotRunning},
		"gone while Lockstep was away": {bound, sighting{cluster: restarted, fate: unseen}, 2, v1alpha1.JobFailed},
		"gone just after it completed": {bound, sighting{cluster: restarted, fate: completed}, 2, v1alpha1.JobCompleted},
		"gone, and declared streaming": {streaming, sighting{cluster: restarted}, 0, v1alpha1.JobNotRunning},
		"gone while suspended":         {suspended, sighting{cluster: restarted}, 0, v1alpha1.JobNotRunning},
		"gone as it was ending":        {ending, sighting{cluster: restarted, fate: unfinished}, 2, v1alpha1.JobFailed},
		"gone before it was ever seen": {intending, sighting{cluster: restarted}, 0, v1alpha1.JobFailed},
		"not in a part of a cluster":   {bound, sighting{cluster: restarted, incomplete: apart}, 2, waits},
		"forgotten, maybe completed":   {bound, sighting{}, 2, v1alpha1.JobFailed},
		"restored after full restart":  {bound, sighting{cluster: restarted, jobs: []client.Job{running}}, 2, v1alpha1.JobRunning},

		"lost answer, job completed":    {intending, sighting{jobs: []client.Job{old, done}}, 2, v1alpha1.JobCompleted},
		"lost answer, nothing came":     {intending, sighting{jobs: []client.Job{old}}, 0, v1alpha1.JobNotRunning},
		"lost answer, main still runs":  {intending, sighting{mayBeInMain: true}, 0, waits},
		"lost answer, just restarted":   {intending, sighting{watchedSince: justNow}, 0, waits},
		"lost answer, just now":         {intending, sighting{attempt: attempted(unknown, justNow)}, 0, waits},
		"lost answer, a member is away": {intending, sighting{incomplete: apart}, 0, waits},
		"under way":                     {intending, sighting{attempt: attempted(underWay, time.Time{})}, 0, waits},
		"main gave no job":              {intending, sighting{attempt: attempted(returned, justNow)}, 0, v1alpha1.JobFailed},
		"main threw after submitting":   {intending, sighting{attempt: attempted(returned, justNow), jobs: []client.Job{running}}, 2, v1alpha1.JobRunning},
		"answer to an earlier intent":   {intending, sighting{attempt: attempt{outcome: returned, ended: justNow}}, 0, waits},
		"download failed":               {intending, sighting{attempt: attempted(notRun, justNow)}, 0, v1alpha1.JobNotRunning},

		"operator's, with no id yet":       {inherited(0, v1alpha1.JobStarting), sighting{jobs: []client.Job{old, done}}, 2, v1alpha1.JobCompleted},
		"operator's, with an older id":     {inherited(1, v1alpha1.JobCompleted), sighting{jobs: []client.Job{running, old}}, 2, v1alpha1.JobRunning},
		"operator's, completed long ago":   {inherited(1, v1alpha1.JobCompleted), sighting{}, 1, v1alpha1.JobCompleted},
		"operator's, with an unknown fate": {inherited(1, v1alpha1.JobRunning), sighting{}, 1, v1alpha1.JobFailed},
	} {
		obj := c.obj.DeepCopy()
		if c.seen.at = now; c.seen.cluster.ID == "" {
			c.seen.cluster.ID = "a"
		}
		if _, err := track(obj, c.seen); c.phase == waits {
			assert.Error(t, err, name)
			assert.Equal(t, c.obj.Status.JetJobRun, obj.Status.JetJobRun, name)
			assert.Equal(t, c.obj.Status.Intent != nil, obj.Status.Intent != nil, name)
		} else if assert.NoError(t, err, name) {
			assert.Equal(t, c.phase, obj.Status.Phase, name)
			assert.Equal(t, c.id, obj.Status.ID, name)
			assert.Nil(t, obj.Status.Intent, name)
			assert.False(t, isInherited(obj), name)
		}
	}
}

func TestAnotherJarDoesNotRepeatAJobThatMayHaveCompleted(t *testing.T) {
	for _, clusterID := range []string{"a", "restarted"} {
		obj := objectWith(2, v1alpha1.JetJobRun{ID: 2, Phase: v1alpha1.JobRunning, ClusterID: "a", JarDigest: "old"})
		_, err := track(obj, sighting{cluster: client.Metadata{ID: clusterID}})
		require.NoError(t, err)
		assert.Contains(t, obj.Status.FailureText, "may have completed", clusterID)
		assert.False(t, isToRunAgain(obj, func() string { return "new" }), clusterID)
	}
}
