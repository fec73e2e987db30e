package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/client"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/lifecycle"
)

const (
	reasonActivating = "Activating"

	// defaultValidationSeconds is how long members wait for each other before they give up.
	defaultValidationSeconds = 120
)

var restoreStates = map[string]v1alpha1.RestoreState{
	"IN_PROGRESS": v1alpha1.RestoreInProgress,
	"SUCCEEDED":   v1alpha1.RestoreSucceeded,
	"FAILED":      v1alpha1.RestoreFailed,
}

// reconcileRecovery follows the loading of persisted data, and takes the two steps
// that members leave to an administrator.
func (p *pass) reconcileRecovery(ctx context.Context) error {
	if p.hz.Spec.Persistence == nil {
		p.hz.Status.Restore = nil
		return nil
	}
	p.hz.Status.Restore = cmp.Or(p.hz.Status.Restore, &v1alpha1.RestoreStatus{})
	status := p.hz.Status.Restore
	answering := p.pods.where(func(s memberPod) bool { return s.member.Client != nil && !s.isTerminating() })
	if len(answering) == 0 {
		*status = v1alpha1.RestoreStatus{State: v1alpha1.RestoreUnknown, ActiveSince: status.ActiveSince}
		return nil
	}
	// The master coordinates the recovery.
	master := answering[max(0, slices.IndexFunc(answering, func(s memberPod) bool { return s.member.State.Master }))]
	recovery := master.member.State.Recovery
	status.State = cmp.Or(restoreStates[recovery.Status], v1alpha1.RestoreUnknown)
	status.RemainingValidationTime = max(0, recovery.RemainingValidationMillis/1000)
	status.RemainingDataLoadTime = max(0, recovery.RemainingDataLoadMillis/1000)

	switch status.State {
	case v1alpha1.RestoreSucceeded:
		return p.activateOnce(ctx, master)
	case v1alpha1.RestoreInProgress, v1alpha1.RestoreFailed:
		return p.actIfStuck(ctx, master)
	default:
		return nil
	}
}

// actIfStuck takes the spec's start-up action, but only once the recovery cannot succeed,
// because the action gives up data.
func (p *pass) actIfStuck(ctx context.Context, master memberPod) error {
	spec := p.hz.Spec.Persistence
	patience := time.Duration(cmp.Or(spec.DataRecoveryTimeout, defaultValidationSeconds)) * time.Second / 2
	loading := func(m client.MemberRecovery) bool { return m.Status == "LOAD_IN_PROGRESS" }
	if spec.StartupAction == "" || slices.ContainsFunc(p.pods, memberPod.ready) ||
		slices.ContainsFunc(master.member.State.Recovery.Members, loading) || time.Since(master.running().StartedAt.Time) < patience {
		return nil
	}
	act := master.member.Client.PartialStart
	if spec.StartupAction == v1alpha1.ForceStart {
		act = master.member.Client.ForceStart
	}
	if err := act(ctx); err != nil {
		return fmt.Errorf("spec.persistence.startupAction %s on %s: %w", spec.StartupAction, master.pod.Name, err)
	}
	ctrl.LoggerFrom(ctx).Info("Took the start-up action", "action", spec.StartupAction)
	return lifecycle.Wait(string(spec.StartupAction), "the recovery was stuck, and has been ended by spec.persistence.startupAction")
}

// activateOnce wakes a cluster that came back passive, as one does from a backup.
// One that somebody has made passive since is left so.
func (p *pass) activateOnce(ctx context.Context, master memberPod) error {
	if p.pods.whyIncomplete(p.hz.Spec.Size()) != "" {
		return nil
	}
	oldest := slices.MinFunc(p.pods, func(a, b memberPod) int { return a.running().StartedAt.Compare(b.running().StartedAt.Time) })
	started, status := &oldest.running().StartedAt, p.hz.Status.Restore
	switch {
	case master.member.State.ClusterState != client.Passive:
		status.ActiveSince = new(metav1.NewTime(started.Time))
		return nil
	case started.Equal(status.ActiveSince):
		return nil
	}
	if err := master.member.Client.Activate(ctx); err != nil {
		return fmt.Errorf("activating the cluster after its restore: %w", err)
	}
	return lifecycle.Wait(reasonActivating, "the cluster was passive after its restore, and has been activated")
}
