package backup

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kube "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/client"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/fleet"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/lifecycle"
)

const (
	reasonAwaitingTurn = "AwaitingTurn"

	// maxRequests bounds how often one backup pauses the cluster's writes.
	maxRequests = 3
)

// start asks for the backup. Members do not say which backup they report on, so a request
// whose answer is lost is made again. That costs one more folder, and harms none.
func (p *backupPass) start(ctx context.Context) error {
	status := &p.hb.Status
	if status.Requests >= maxRequests {
		fail(status, "it was cut short %d times, by a lost answer or a lost member; see the members' logs", status.Requests)
		return nil
	}
	members, err := p.readyMembers(ctx)
	if err != nil {
		return err
	}
	coordinator := members[0].Client
	if err := p.takeTurn(ctx, members); err != nil {
		return err
	}

	// A Lockstep that is told to stop must not leave the cluster passive. Each call has its own limit.
	ctx = context.WithoutCancel(ctx)
	if status.MadePassive {
		err = coordinator.MakePassive(ctx)
	}
	if err != nil {
		err = fmt.Errorf("making the cluster passive: %w", err)
	} else if err = coordinator.StartBackup(ctx); err == nil {
		status.State, status.StartTime = v1alpha1.BackupInProgress, new(metav1.NowMicro())
	} else if client.IsRefusal(err) {
		fail(status, "the request was refused: %v", err)
		err = nil
	}
	if status.MadePassive && coordinator.Activate(ctx) == nil {
		status.MadePassive = false
	}
	return err
}

// readyMembers returns all members of a whole cluster in which no backup runs.
func (p *backupPass) readyMembers(ctx context.Context) ([]fleet.Member, error) {
	hz, view, err := p.fleet.Cluster(ctx, p.client, p.clusterKey())
	if err != nil {
		return nil, err
	}
	if err := checkPersistent(hz); err != nil {
		return nil, err
	}
	members, err := view.Serving()
	if err != nil {
		return nil, err
	}
	if hz.Status.Phase != v1alpha1.PhaseRunning || hz.Status.ObservedGeneration != hz.Generation || len(members[0].State.Peers) != len(members) {
		return nil, lifecycle.Wait(fleet.ReasonAwaitingCluster, "Hazelcast %s is not running in full", hz.Name)
	}
	for _, m := range members {
		if !m.State.Backup.Enabled {
			return nil, lifecycle.Stall(fleet.ReasonNeedsEnterprise, "a backup needs Hazelcast Enterprise, and member %s has backups turned off", m.Pod)
		}
		if m.State.Backup.State.IsRunning() {
			return nil, lifecycle.Wait(reasonAwaitingTurn, "member %s is still copying an earlier backup", m.Pod)
		}
	}
	return members, nil
}

// takeTurn stores the intent, unless another HotBackup has the cluster.
func (p *backupPass) takeTurn(ctx context.Context, members []fleet.Member) error {
	// A cluster cannot become passive while partitions move. The state is asked
	// afresh, or the last backup's pause might be taken for an administrator's.
	health, err := members[0].Client.Health(ctx)
	if err != nil {
		return lifecycle.Wait(fleet.ReasonUnreachable, "member %s: %v", members[0].Pod, err)
	}
	if health.ClusterState == client.Active && !health.ClusterSafe {
		return lifecycle.Wait(fleet.ReasonAwaitingCluster, "waiting for the cluster to be safe")
	}

	p.turnLock.Lock()
	defer p.turnLock.Unlock()
	var all v1alpha1.HotBackupList
	if err := p.live.List(ctx, &all, kube.InNamespace(p.hb.Namespace)); err != nil {
		return err
	}
	for _, other := range all.Items {
		if other.Name != p.hb.Name && other.Spec.HazelcastResourceName == p.hb.Spec.HazelcastResourceName &&
			(other.Status.State.IsRunning() || other.Status.MadePassive) {
			return lifecycle.Wait(reasonAwaitingTurn, "HotBackup %s is running", other.Name)
		}
	}

	status := &p.hb.Status
	status.State, status.Members = v1alpha1.BackupNotStarted, map[string]string{}
	status.Requests++
	// A state that an administrator has chosen stays.
	status.MadePassive = health.ClusterState == client.Active
	for _, m := range members {
		status.Members[m.Pod] = m.Client.UUID
	}
	return p.save(ctx)
}
