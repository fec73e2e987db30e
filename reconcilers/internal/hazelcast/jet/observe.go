package jet

import (
	"context"
	"slices"
	"time"

	"k8s.io/utils/ptr"
	kube "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/client"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/fleet"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/lifecycle"
)

// A sighting is all that is known about the jobs of one name. The jobs are asked for last,
// so they include the result of whatever is said here to have ended.
type sighting struct {
	at time.Time
	// watchedSince is when this process began to watch the cluster.
	watchedSince time.Time
	// fate is that of the object's job, should its members have stopped.
	fate fate
	// attempt is this process's latest for the object, or zero.
	attempt attempt
	// mayBeInMain is asked only when the request of an intent is overdue.
	mayBeInMain bool

	members []fleet.Member
	master  fleet.Member
	cluster client.Metadata
	// incomplete is nil if the cluster is whole and settled, so that a job which it does
	// not list is not there. Otherwise it says what is awaited.
	incomplete error
	jobs       []client.Job
}

func (p *pass) observe(ctx context.Context, hz *v1alpha1.Hazelcast, view fleet.View) (sighting, error) {
	key := kube.ObjectKeyFromObject(p.obj)
	seen := sighting{at: time.Now(), watchedSince: view.Since, fate: p.watcher.fateOf(key, p.obj.Status.ID), attempt: p.submitter.latest(key)}
	members, missing := view.Serving()
	if seen.incomplete = missing; missing == nil && !isWhole(hz, members) {
		seen.incomplete = lifecycle.Wait(fleet.ReasonAwaitingCluster, "Hazelcast %s is not running in full", hz.Name)
	}
	i := slices.IndexFunc(members, func(m fleet.Member) bool { return m.State.Master })
	if i < 0 {
		return sighting{}, lifecycle.Wait(fleet.ReasonAwaitingCluster, "Hazelcast %s has no master that is ready and answers", hz.Name)
	}
	seen.members, seen.master = members, members[i]

	if err := seen.listJobs(ctx, p.obj.JobName()); err != nil || !isOverdue(p.obj, seen) {
		return seen, err
	}
	for _, m := range members {
		mayBe, err := m.Client.MayBeInMain(ctx)
		if err != nil {
			return sighting{}, unanswered(m, err)
		}
		seen.mayBeInMain = seen.mayBeInMain || mayBe
	}
	err := seen.listJobs(ctx, p.obj.JobName())
	return seen, err
}

func (s *sighting) listJobs(ctx context.Context, name string) (err error) {
	if s.cluster, err = s.master.Client.Metadata(ctx); err == nil {
		s.jobs, err = s.master.Client.Jobs(ctx, name)
	}
	if err != nil {
		return unanswered(s.master, err)
	}
	return nil
}

// isWhole reports whether these members are all of one active cluster that is as its spec asks.
func isWhole(hz *v1alpha1.Hazelcast, members []fleet.Member) bool {
	isApart := func(m fleet.Member) bool {
		return len(m.State.Peers) != len(members) || m.State.ClusterState != client.Active
	}
	return hz.Status.Phase == v1alpha1.PhaseRunning && hz.Status.ObservedGeneration == hz.Generation &&
		len(members) == int(hz.Spec.Size()) && !slices.ContainsFunc(members, isApart)
}

func unanswered(m fleet.Member, err error) error {
	return lifecycle.Wait(fleet.ReasonUnreachable, "member %s: %v", m.Pod, err)
}

func jetOf(hz *v1alpha1.Hazelcast) v1alpha1.Jet { return ptr.Deref(hz.Spec.Jet, v1alpha1.Jet{}) }

func isJetDisabled(hz *v1alpha1.Hazelcast) bool { return !ptr.Deref(jetOf(hz).Enabled, true) }

// persistsJobs reports whether a cluster's jobs outlast a full restart.
func persistsJobs(hz *v1alpha1.Hazelcast) bool {
	return ptr.Deref(jetOf(hz).Instance, v1alpha1.JetInstance{}).LosslessRestartEnabled
}
