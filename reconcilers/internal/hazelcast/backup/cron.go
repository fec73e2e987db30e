package backup

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/fleet"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/lifecycle"
)

const (
	reasonScheduled       = "Scheduled"
	reasonSuspended       = "Suspended"
	reasonOverdue         = "Overdue"
	reasonInvalidSchedule = "InvalidSchedule"
	reasonRefused         = "ChildRefused"
)

// cronPass is one reconciliation of one CronHotBackup.
type cronPass struct {
	*controller
	cron *v1alpha1.CronHotBackup
	save lifecycle.Checkpoint
}

// Converge implements lifecycle.Converger.
func (p *cronPass) Converge(ctx context.Context) (lifecycle.Verdict, error) {
	var all v1alpha1.HotBackupList
	var clusters v1alpha1.HazelcastList
	here := client.InNamespace(p.cron.Namespace)
	if err := cmp.Or(p.client.List(ctx, &all, here), p.client.List(ctx, &clusters, here, client.UnsafeDisableDeepCopy)); err != nil {
		return lifecycle.Verdict{}, err
	}
	backups := slices.DeleteFunc(all.Items, func(hb v1alpha1.HotBackup) bool { return !metav1.IsControlledBy(&hb, p.cron) })
	slices.SortFunc(backups, func(a, b v1alpha1.HotBackup) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	if p.cron.Status.ObservedGeneration != p.cron.Generation {
		p.cron.Status.LastFailure = "" // The change may be its cure.
	}
	p.cron.Status = withHistory(p.cron.Status, backups)
	if err := p.prune(ctx, backups, clusters.Items); err != nil {
		return lifecycle.Verdict{}, err
	}

	due, err := nextDue(p.cron.Spec.Schedule, cmp.Or(p.cron.Status.LastScheduleTime, &p.cron.CreationTimestamp).Time)
	if err != nil {
		return lifecycle.Stalled(reasonInvalidSchedule, "spec.schedule: %v", err), nil
	}
	if p.cron.Spec.Suspend {
		return lifecycle.Ready(reasonSuspended, "no backup is made, as spec.suspend asks"), nil
	}
	if err := p.checkTemplate(clusters.Items); err != nil {
		return lifecycle.Verdict{}, err
	}
	err = p.runIfDue(ctx, due, backups)
	if failure := p.cron.Status.LastFailure; failure != "" && err == nil {
		return lifecycle.Stalled(reasonFailed, "the latest backup has failed: %s", failure), nil
	}
	return lifecycle.Ready(reasonScheduled, "backups are made at %s", p.cron.Spec.Schedule), err
}

// Finalize implements lifecycle.Finalizer, so that the HotBackups stay if the CRD is deleted.
func (*cronPass) Finalize(context.Context) error { return nil }

func (p *cronPass) checkTemplate(clusters []v1alpha1.Hazelcast) error {
	spec := p.cron.Spec.HotBackupTemplate.Spec
	if err := checkSupported("spec.hotBackupTemplate.spec", spec); err != nil {
		return err
	}
	for _, hz := range clusters {
		if hz.Name == spec.HazelcastResourceName {
			return checkPersistent(&hz)
		}
	}
	return lifecycle.Wait(fleet.ReasonAwaitingCluster, "Hazelcast %s does not exist", spec.HazelcastResourceName)
}

// runIfDue makes one backup for all the times that have passed, once the last has ended.
func (p *cronPass) runIfDue(ctx context.Context, due time.Time, backups []v1alpha1.HotBackup) error {
	if wait := time.Until(due); wait > 0 {
		p.alarm.EnqueueAfter(client.ObjectKeyFromObject(p.cron), wait)
		return nil
	}
	template := p.cron.Spec.HotBackupTemplate
	for _, hb := range backups {
		switch state := hb.Status.State; {
		case state.IsFinished(), hb.Spec != template.Spec: // One of an earlier template may never end.
		case state == v1alpha1.BackupPending:
			return lifecycle.Wait(reasonOverdue, "the next backup is due, and HotBackup %s is yet to start: %s", hb.Name, hb.Status.Message)
		default:
			return nil
		}
	}

	if err := p.save(ctx); err != nil {
		return err
	}
	hb := &v1alpha1.HotBackup{Spec: template.Spec, ObjectMeta: metav1.ObjectMeta{
		Namespace: p.cron.Namespace, Name: backupName(p.cron.Name, due), Labels: template.Metadata.Labels, Annotations: template.Metadata.Annotations,
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(p.cron, v1alpha1.GroupVersion.WithKind("CronHotBackup"))},
	}}
	switch err := p.client.Create(ctx, hb); {
	case apierrors.IsInvalid(err):
		return lifecycle.Stall(reasonRefused, "spec.hotBackupTemplate: %v", err)
	case client.IgnoreAlreadyExists(err) != nil:
		return fmt.Errorf("making HotBackup %s: %w", hb.Name, err)
	}
	p.cron.Status.LastScheduleTime = new(metav1.Now().Rfc3339Copy())
	return nil
}

// prune deletes objects only: nothing but the operator's agent reaches the members' folders.
func (p *cronPass) prune(ctx context.Context, backups []v1alpha1.HotBackup, clusters []v1alpha1.Hazelcast) error {
	restoredFrom := sets.New[string]()
	for _, hz := range clusters {
		if persistence := hz.Spec.Persistence; persistence != nil {
			restoredFrom.Insert(persistence.Restore.HotBackupResourceName)
		}
	}
	for _, hb := range surplus(p.cron.Spec, backups, restoredFrom) {
		// The status must have what the backup tells, and the limits must be the present ones.
		if err := p.save(ctx); err != nil {
			return err
		}
		if err := p.client.Delete(ctx, &hb, client.Preconditions{UID: &hb.UID}); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("deleting HotBackup %s: %w", hb.Name, err)
		}
	}
	return nil
}
