package lease

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// NewLock returns the lock for a manager's election. While it stands by, it logs who leads.
func NewLock(config *rest.Config, key types.NamespacedName, identity string, renewDeadline time.Duration) (resourcelock.Interface, error) {
	config = rest.AddUserAgent(rest.CopyConfig(config), "leader-election")
	// One request that hangs must not cost the Lease.
	config.Timeout = max(renewDeadline/2, time.Second)
	clients, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	return &lock{namespaces: clients.CoreV1().Namespaces(), LeaseLock: &resourcelock.LeaseLock{
		LeaseMeta:  metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name},
		Client:     clients.CoordinationV1(),
		LockConfig: resourcelock.ResourceLockConfig{Identity: identity},
	}}, nil
}

type lock struct {
	*resourcelock.LeaseLock
	namespaces corev1client.NamespaceInterface
	// existed is set once the Lease has been read or made.
	existed   bool
	announced string
}

// Get logs each new leader but this process.
func (l *lock) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	record, raw, err := l.LeaseLock.Get(ctx)
	if err != nil {
		return nil, nil, err
	}
	if leader := record.HolderIdentity; leader != l.announced && leader != "" && leader != l.Identity() {
		log.Log.Info("Standing by, because another Lockstep leads", "leader", leader, "lease", l.Describe())
	}
	l.existed, l.announced = true, record.HolderIdentity
	return record, raw, nil
}

// Create makes the namespace too, which `install --crds-only` does not. It does not bring back
// one that somebody has deleted since.
func (l *lock) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	err := l.LeaseLock.Create(ctx, record)
	if apierrors.IsNotFound(err) && !l.existed {
		_, err = l.namespaces.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: l.LeaseMeta.Namespace}}, metav1.CreateOptions{})
		if client.IgnoreAlreadyExists(err) == nil {
			err = l.LeaseLock.Create(ctx, record)
		}
	}
	l.existed = l.existed || err == nil
	return err
}
