// Package cluster reconciles the kind Hazelcast: the objects that run its
// members, their status, and each restart or change of size.
package cluster

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/cache"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	"github.com/lockstep-gitops/lockstep/reconcilers/api"
	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/children"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/fleet"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/netpolicy"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/lifecycle"
)

// poll is how soon a change shows that nothing watches: in a Secret or ConfigMap
// of the user's, or in the cluster's safety.
const poll = 5 * time.Second

const (
	reasonRunning        = "Running"
	reasonStopped        = "Stopped"
	reasonStopping       = "Stopping"
	reasonScaling        = "Scaling"
	reasonRolling        = "Rolling"
	reasonMoving         = "Moving"
	reasonForming        = "Forming"
	reasonFailing        = "MemberFailing"
	reasonAwaitingInput  = "AwaitingReference"
	reasonInvalidInput   = "InvalidReference"
	reasonAwaitingLB     = "AwaitingLoadBalancer"
	reasonUnsupported    = "UnsupportedField"
	reasonNeedsFullStop  = "FullRestartNeeded"
	reasonExecutorDiffer = "ExecutorDiffers"
)

// Options configure the controller.
type Options struct {
	// Namespace is the only one that the manager sees, or empty.
	Namespace string
	// NoNodeDiscovery denies members the right to read Nodes.
	NoNodeDiscovery bool
}

// controller is what all passes share.
type controller struct {
	Options

	fleet    *fleet.Fleet
	children *children.Client
	// live reads the user's Secrets and ConfigMaps, which no cache holds.
	live          client.Reader
	client        client.Client
	nodeAddresses *cache.Expiring
	policies      *netpolicy.Reader
	openShift     bool
}

// Register adds the controller. The fleet must have its contributors.
func Register(mgr ctrl.Manager, members *fleet.Fleet, options Options) error {
	trigger := &lifecycle.Trigger{}
	// These are the Platform Operator's labels. A StatefulSet's selector cannot
	// change, so no other would do for a cluster that it made.
	childClient, err := children.New(mgr, children.Options{
		Labels:     labels.Set{"app.kubernetes.io/name": "hazelcast", "app.kubernetes.io/managed-by": "hazelcast-platform-operator"},
		OwnerLabel: "app.kubernetes.io/instance",
		Namespace:  options.Namespace,
		Enqueue:    trigger.Enqueue,
	})
	if err != nil {
		return err
	}
	members.Listen(func(key types.NamespacedName, _ fleet.Change) {
		if _, tracked := members.View(key); tracked {
			trigger.Enqueue(key)
		}
	})
	c := &controller{
		Options: options, fleet: members, children: childClient, nodeAddresses: cache.NewExpiring(), policies: netpolicy.NewReader(mgr),
		live: mgr.GetAPIReader(), client: client.WithFieldOwner(mgr.GetClient(), lifecycle.FieldOwner),
	}
	if c.openShift, err = isOpenShift(mgr.GetRESTMapper()); err != nil {
		return err
	}
	return lifecycle.Register(mgr, lifecycle.Kind[*v1alpha1.Hazelcast]{
		New:    func() *v1alpha1.Hazelcast { return &v1alpha1.Hazelcast{} },
		Status: func(hz *v1alpha1.Hazelcast) *api.Status { return &hz.Status.Status },
		Converger: func(hz *v1alpha1.Hazelcast, _ lifecycle.Checkpoint) lifecycle.Converger {
			return &pass{controller: c, hz: hz}
		},
		MirrorStatus:        mirrorStatus,
		Release:             c.release,
		InheritedFinalizers: fleet.OperatorFinalizers,
		Poll:                poll,
		Watch: func(b *builder.Builder) {
			b.WatchesRawSource(trigger)
			for _, contributor := range members.Contributors {
				b.Watches(contributor.Kind, enqueueClustersOf(contributor))
			}
		},
	})
}

func (c *controller) release(_ context.Context, key types.NamespacedName) error {
	c.fleet.Forget(key)
	c.children.Forget(key)
	return nil
}

func enqueueClustersOf(contributor fleet.Contributor) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(_ context.Context, obj client.Object) []ctrl.Request {
		var requests []ctrl.Request
		for _, name := range contributor.Clusters(obj) {
			requests = append(requests, ctrl.Request{NamespacedName: types.NamespacedName{Namespace: obj.GetNamespace(), Name: name}})
		}
		return requests
	})
}

func mirrorStatus(hz *v1alpha1.Hazelcast, verdict lifecycle.Verdict) {
	hz.Status.Message = verdict.Message()
	switch {
	case hz.DeletionTimestamp != nil:
		hz.Status.Phase = v1alpha1.PhaseTerminating
	case verdict.IsReady():
		hz.Status.Phase = v1alpha1.PhaseRunning
	case verdict.IsStalled():
		hz.Status.Phase = v1alpha1.PhaseFailed
	default:
		hz.Status.Phase = v1alpha1.PhasePending
	}
}
