package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	kube "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/client"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/fleet"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/lifecycle"
)

const (
	reasonCopying   = "Copying"
	reasonCompleted = "Completed"
	reasonFailed    = "BackupFailed"

	// stateAge is more than the second for which a member repeats its last state. Until
	// then, it may still tell of the backup before.
	stateAge = 1500 * time.Millisecond
)

// backupPass is one reconciliation of one HotBackup.
type backupPass struct {
	*controller
	hb   *v1alpha1.HotBackup
	save lifecycle.Checkpoint
}

// Converge implements lifecycle.Converger.
func (p *backupPass) Converge(ctx context.Context) (lifecycle.Verdict, error) {
	status := &p.hb.Status
	if err := p.reactivate(ctx); err != nil {
		return lifecycle.Verdict{}, err
	}
	var err error
	switch byOperator := status.Requests == 0; {
	case status.State.IsFinished() && byOperator:
	case status.State.IsRunning() && byOperator:
		fail(status, "it was started by another operator, which kept no record of it")
	case status.State == v1alpha1.BackupInProgress:
		err = p.follow(ctx)
	case status.State == v1alpha1.BackupNotStarted:
		status.State = v1alpha1.BackupPending // Its answer was lost, and others need not wait for the next request.
		fallthrough
	default:
		if err = checkSupported("spec", p.hb.Spec); err == nil && !status.State.IsFinished() {
			err = p.start(ctx)
		}
	}

	switch status.State {
	case v1alpha1.BackupSuccess:
		return lifecycle.Ready(reasonCompleted, "every member has its backup"), err
	case v1alpha1.BackupFailure:
		return lifecycle.Stalled(reasonFailed, "the backup has failed: %s", status.Message), err
	default:
		return lifecycle.Progressing(reasonCopying, "the members are copying their data"), err
	}
}

// mirrorStatus leaves the message of a finished backup, which is its only record.
func mirrorStatus(hb *v1alpha1.HotBackup, verdict lifecycle.Verdict) {
	if status := &hb.Status; !status.State.IsFinished() {
		status.State, status.Message = cmp.Or(status.State, v1alpha1.BackupPending), verdict.Message()
	}
}

// Finalize implements lifecycle.Finalizer. The members go on copying, and keep their folders.
func (p *backupPass) Finalize(ctx context.Context) error { return p.reactivate(ctx) }

func (p *backupPass) clusterKey() types.NamespacedName {
	return types.NamespacedName{Namespace: p.hb.Namespace, Name: p.hb.Spec.HazelcastResourceName}
}

// runningMembers returns none if the cluster is gone.
func (p *backupPass) runningMembers(ctx context.Context) (fleet.View, error) {
	var hz v1alpha1.Hazelcast
	if err := p.client.Get(ctx, p.clusterKey(), &hz); err != nil || hz.DeletionTimestamp != nil {
		return fleet.View{}, kube.IgnoreNotFound(err)
	}
	_, view, err := p.fleet.Cluster(ctx, p.client, p.clusterKey())
	return view, err
}

// reactivate undoes what an earlier pass could not. A cluster that has stopped
// meanwhile is activated when it has loaded its data.
func (p *backupPass) reactivate(ctx context.Context) error {
	if !p.hb.Status.MadePassive {
		return nil
	}
	view, err := p.runningMembers(ctx)
	if err != nil {
		return err
	}
	if err := p.save(ctx); err != nil {
		return err
	}
	if len(view.Members) > 0 {
		err = errors.New("no member answers")
		if i := slices.IndexFunc(view.Members, func(m fleet.Member) bool { return m.Client != nil }); i >= 0 {
			err = view.Members[i].Client.Activate(ctx)
		}
		if err != nil {
			return lifecycle.Wait(fleet.ReasonUnreachable, "the cluster was made passive for the backup, and is yet to be activated: %v", err)
		}
	}
	p.hb.Status.MadePassive = false
	return nil
}

// follow asks the members afresh: the fleet's view may be from before the request.
func (p *backupPass) follow(ctx context.Context) error {
	status := &p.hb.Status
	if status.StartTime != nil && time.Since(status.StartTime.Time).Abs() < stateAge {
		return nil
	}
	view, err := p.runningMembers(ctx)
	if err != nil {
		return err
	}
	reports := map[string]report{}
	for _, m := range view.Members {
		reports[m.Pod] = reportOf(ctx, m)
	}
	return judge(status, reports)
}

func reportOf(ctx context.Context, m fleet.Member) report {
	if m.Client == nil {
		return report{problem: m.Problem}
	}
	state, err := m.Client.State(ctx)
	if err != nil {
		return report{problem: err.Error()}
	}
	return report{uuid: m.Client.UUID, backup: state.Backup}
}

// A report is what the member in a pod says, or why it says nothing.
type report struct {
	uuid    string
	backup  client.Backup
	problem string
}

// judge ends a backup once one member has failed, or all have succeeded. One that has lost
// a member, as in a roll, starts over. The error says what is awaited.
func judge(status *v1alpha1.HotBackupStatus, reports map[string]report) (silence error) {
	var folder string
	done := true
	for _, pod := range slices.Sorted(maps.Keys(status.Members)) {
		switch r, running := reports[pod]; {
		case running && r.uuid == "":
			done, silence = false, lifecycle.Wait(fleet.ReasonUnreachable, "member %s: %s", pod, r.problem)
		case r.uuid != status.Members[pod]:
			status.State = v1alpha1.BackupPending
			return lifecycle.Wait(fleet.ReasonAwaitingCluster, "member %s was lost before the backup had ended, so it will be asked for again", pod)
		case r.backup.State.IsRunning():
			done = false
		case r.backup.State == client.BackupSucceeded:
			folder = r.backup.Folder
		default:
			fail(status, "member %s reports %s; see its log", pod, r.backup.State)
			return nil
		}
	}
	if done {
		status.State, status.Message = v1alpha1.BackupSuccess, "every member has its backup under "+folder
	}
	return silence
}

func fail(status *v1alpha1.HotBackupStatus, format string, args ...any) {
	status.State, status.Message = v1alpha1.BackupFailure, fmt.Sprintf(format, args...)
}
