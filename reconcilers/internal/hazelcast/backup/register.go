// Package backup reconciles HotBackup, which has the members copy their persisted
// data on their own volumes, and CronHotBackup, which makes HotBackups on a schedule.
package backup

import (
	"errors"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/reconcilers/api"
	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/fleet"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/lifecycle"
)

const reasonUnsupported = "UnsupportedField"

// controller is what the passes of both kinds share.
type controller struct {
	fleet  *fleet.Fleet
	client client.Client
	live   client.Reader
	// alarm wakes a CronHotBackup when its next backup is due.
	alarm *lifecycle.Trigger

	// turnLock is held from seeing that no backup of a cluster runs to storing that one does.
	turnLock sync.Mutex
}

// Register adds the controllers.
func Register(mgr ctrl.Manager, members *fleet.Fleet) error {
	c := &controller{
		fleet: members, alarm: &lifecycle.Trigger{},
		client: client.WithFieldOwner(mgr.GetClient(), lifecycle.FieldOwner), live: mgr.GetAPIReader(),
	}
	backups := lifecycle.NewNamespaceWaker(c.client, &v1alpha1.HotBackupList{})
	schedules := lifecycle.NewNamespaceWaker(c.client, &v1alpha1.CronHotBackupList{})
	members.Listen(func(cluster types.NamespacedName, _ fleet.Change) { backups.Enqueue(cluster.Namespace) })
	return errors.Join(
		lifecycle.Register(mgr, lifecycle.Kind[*v1alpha1.HotBackup]{
			New:    func() *v1alpha1.HotBackup { return &v1alpha1.HotBackup{} },
			Status: func(hb *v1alpha1.HotBackup) *api.Status { return &hb.Status.Status },
			Converger: func(hb *v1alpha1.HotBackup, save lifecycle.Checkpoint) lifecycle.Converger {
				return &backupPass{c, hb, save}
			},
			MirrorStatus:        mirrorStatus,
			InheritedFinalizers: fleet.OperatorFinalizers,
			Watch:               backups.Watch(&v1alpha1.Hazelcast{}),
		}),
		lifecycle.Register(mgr, lifecycle.Kind[*v1alpha1.CronHotBackup]{
			New:    func() *v1alpha1.CronHotBackup { return &v1alpha1.CronHotBackup{} },
			Status: func(cron *v1alpha1.CronHotBackup) *api.Status { return &cron.Status.Status },
			Converger: func(cron *v1alpha1.CronHotBackup, save lifecycle.Checkpoint) lifecycle.Converger {
				return &cronPass{c, cron, save}
			},
			InheritedFinalizers: fleet.OperatorFinalizers,
			Watch: func(b *builder.Builder) {
				schedules.Watch(&v1alpha1.Hazelcast{})(b.WatchesRawSource(c.alarm).Owns(&v1alpha1.HotBackup{}))
			},
		}),
	)
}

// checkSupported takes the path of the spec in its object.
func checkSupported(path string, spec v1alpha1.HotBackupSpec) error {
	if spec.BucketURI != "" {
		return lifecycle.Stall(reasonUnsupported, "%s.bucketURI: Lockstep does not run the Platform Operator's sidecar agent, and makes local backups only", path)
	}
	return nil
}

func checkPersistent(hz *v1alpha1.Hazelcast) error {
	if hz.Spec.Persistence == nil {
		return lifecycle.Stall(fleet.ReasonNeedsEnterprise, "a backup needs Hazelcast Enterprise, with spec.persistence on Hazelcast %s", hz.Name)
	}
	return nil
}
