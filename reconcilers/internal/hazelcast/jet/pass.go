package jet

import (
	"context"
	"slices"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	kube "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/reconcilers/api"
	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/client"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/fleet"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/lifecycle"
)

// pass is one reconciliation of one JetJob.
type pass struct {
	*controller
	obj  *v1alpha1.JetJob
	save lifecycle.Checkpoint
}

// Converge implements lifecycle.Converger.
func (p *pass) Converge(ctx context.Context) (lifecycle.Verdict, error) {
	defer func() {
		if hasEnded(p.obj) {
			p.watcher.stop(kube.ObjectKeyFromObject(p.obj))
		}
	}()
	wanted := p.obj.Spec.State
	if hasEnded(p.obj) {
		if !isToRunAgain(p.obj, func() string { return p.currentDigest(ctx) }) {
			return verdictOnEnd(p.obj.Status.JetJobRun, wanted), nil
		}
		p.obj.Status.JetJobRun = v1alpha1.JetJobRun{Phase: v1alpha1.JobNotRunning}
	}
	hz, view, err := p.fleet.Cluster(ctx, p.cache, p.clusterKey())
	switch {
	case err != nil:
		return lifecycle.Verdict{}, err
	case isJetDisabled(hz):
		return lifecycle.Stalled(reasonJetDisabled, "Hazelcast %s needs spec.jet.enabled", hz.Name), nil
	case hz.Spec.Size() == 0 && len(view.Members) == 0:
		return p.whileStopped(hz), nil
	default:
		return p.bringTo(ctx, wanted, hz, view)
	}
}

// whileStopped records the job's fate at once, since this process may be gone when the cluster is back.
func (p *pass) whileStopped(hz *v1alpha1.Hazelcast) lifecycle.Verdict {
	switch status := &p.obj.Status; {
	case isInherited(p.obj):
	case status.ID != 0 && !persistsJobs(hz):
		recordFullStop(p.obj, p.watcher.fateOf(kube.ObjectKeyFromObject(p.obj), status.ID))
	default:
		status.Phase = v1alpha1.JobNotRunning
	}
	if hasEnded(p.obj) {
		return verdictOnEnd(p.obj.Status.JetJobRun, p.obj.Spec.State)
	}
	return lifecycle.Ready(reasonClusterStopped, "the job waits for Hazelcast %s, whose clusterSize is 0", hz.Name)
}

// Finalize implements lifecycle.Finalizer. It cancels the job, unless that goes with the members.
func (p *pass) Finalize(ctx context.Context) error {
	if hasEnded(p.obj) || !mayHaveJob(p.obj) {
		return nil
	}
	hz := &v1alpha1.Hazelcast{}
	if err := p.cache.Get(ctx, p.clusterKey(), hz); apierrors.IsNotFound(err) || hz.DeletionTimestamp != nil || isJetDisabled(hz) {
		return nil
	}
	hz, view, err := p.fleet.Cluster(ctx, p.cache, p.clusterKey())
	if err != nil || len(view.Members) == 0 && !persistsJobs(hz) {
		return err
	}
	verdict, err := p.bringTo(ctx, v1alpha1.JobStateCanceled, hz, view)
	if err != nil || verdict.IsReady() {
		return err
	}
	return lifecycle.Wait(verdict.Reason(), "%s", verdict.Message())
}

func (p *pass) clusterKey() types.NamespacedName {
	return types.NamespacedName{Namespace: p.obj.Namespace, Name: p.obj.Spec.HazelcastResourceName}
}

// bringTo finds the object's job, and takes it one step towards a state.
func (p *pass) bringTo(ctx context.Context, wanted v1alpha1.JetJobState, hz *v1alpha1.Hazelcast, view fleet.View) (lifecycle.Verdict, error) {
	if !shouldRun(wanted) {
		p.submitter.interrupt(kube.ObjectKeyFromObject(p.obj))
	}
	if !mayHaveJob(p.obj) {
		if err := p.checkNameIsFree(ctx); err != nil {
			return lifecycle.Verdict{}, err
		}
	}
	seen, err := p.observe(ctx, hz, view)
	if err != nil {
		return lifecycle.Verdict{}, err
	}
	job, err := track(p.obj, seen)
	switch {
	case err != nil:
		return lifecycle.Verdict{}, err
	case hasEnded(p.obj):
		return verdictOnEnd(p.obj.Status.JetJobRun, wanted), nil
	case job != nil:
		if !isStreaming(p.obj) {
			p.watcher.follow(kube.ObjectKeyFromObject(p.obj), job.ID, seen.members)
		}
		return p.take(ctx, nextStep(p.obj, wanted, *job, seen.cluster.Time), seen.master, *job)
	case shouldRun(wanted):
		return p.submit(ctx, hz, seen)
	default:
		return lifecycle.Ready(string(wanted), "no job is submitted while the state is %s", wanted), nil
	}
}

func (p *pass) checkNameIsFree(ctx context.Context) error {
	all, err := p.jobsOf(ctx, p.clusterKey())
	if i := slices.IndexFunc(all, func(other v1alpha1.JetJob) bool { return holdsNameAgainst(&other, p.obj) }); i >= 0 {
		if all[i].DeletionTimestamp != nil {
			return lifecycle.Wait(reasonNameTaken, "waiting for JetJob %s, which has the same job name, to go", all[i].Name)
		}
		return lifecycle.Stall(reasonNameTaken, "spec.name: the job name %q belongs to JetJob %s", p.obj.JobName(), all[i].Name)
	}
	return err
}

// take stores what a step is about to do, and then does it.
func (p *pass) take(ctx context.Context, next step, master fleet.Member, job client.Job) (lifecycle.Verdict, error) {
	if next.handled {
		p.obj.Status.HandledGeneration = p.obj.Generation
	}
	if next.request == none {
		return next.verdict, nil
	}
	if next.request == restart || next.request == resume {
		p.obj.Status.ReplacedExecution = job.ExecutionID
	}
	if err := p.save(ctx); err != nil {
		return lifecycle.Verdict{}, err
	}
	send := map[request]func(context.Context, int64) error{
		suspend: master.Client.SuspendJob, resume: master.Client.ResumeJob, restart: master.Client.RestartJob, cancel: master.Client.CancelJob,
	}[next.request]
	if err := send(ctx, job.ID); err != nil {
		return lifecycle.Verdict{}, unanswered(master, err)
	}
	return next.verdict, nil
}

// submit stores an intent, and then has the jar run in the background.
func (p *pass) submit(ctx context.Context, hz *v1alpha1.Hazelcast, seen sighting) (lifecycle.Verdict, error) {
	status := &p.obj.Status
	if status.HandledGeneration != p.obj.Generation {
		status.FailureText = ""
	} else if seen.at.Before(seen.attempt.retryAt()) {
		return lifecycle.Verdict{}, whileSubmitting(status.JetJobRun)
	}
	if !jetOf(hz).ResourceUploadEnabled {
		return lifecycle.Stalled(reasonJetDisabled, "Hazelcast %s needs spec.jet.resourceUploadEnabled", hz.Name), nil
	}
	jar, err := p.findJar(ctx, hz)
	if err != nil {
		return lifecycle.Verdict{}, err
	}
	if seen.incomplete != nil {
		return lifecycle.Verdict{}, seen.incomplete
	}

	status.Intent = &api.Intent{Fingerprint: p.obj.JobName(), Deadline: deadlineAfter(time.Now())}
	for _, job := range seen.jobs {
		status.Intent.Preexisting = append(status.Intent.Preexisting, strconv.FormatInt(job.ID, 10))
	}
	status.Phase, status.ClusterID, status.JarDigest, status.HandledGeneration = v1alpha1.JobStarting, seen.cluster.ID, jar.digest, p.obj.Generation
	if err := p.save(ctx); err != nil {
		return lifecycle.Verdict{}, err
	}
	p.submitter.start(kube.ObjectKeyFromObject(p.obj), status.Intent.Deadline.Time, submission{
		member: seen.master.Target, jar: jar, launch: client.Launch{JobName: p.obj.JobName(), MainClass: p.obj.Spec.MainClass},
	})
	return lifecycle.Verdict{}, whileSubmitting(status.JetJobRun)
}
