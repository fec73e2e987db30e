// Package akka reconciles the kind AkkaCluster, for Akka and Apache Pekko. It
// keeps a Deployment, and asks each of its pods who is in the cluster. It only
// reads from the nodes: joining and downing are left to them.
package akka

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/reconcilers/api"
	"github.com/lockstep-gitops/lockstep/reconcilers/api/akka/v1alpha1"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/children"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/lifecycle"
)

// poll is how soon a change of membership shows if no pod changes with it.
const poll = 5 * time.Second

const (
	reasonRunning       = "Running"
	reasonStopped       = "Stopped"
	reasonDeploying     = "Deploying"
	reasonRolloutFailed = "RolloutFailed"
	reasonMoving        = "Moving"
	reasonForming       = "Forming"
	reasonUnreachable   = "MemberUnreachable"
	reasonPartitioned   = "Partitioned"
	reasonSeparate      = "SeparateClusters"
	reasonNoSplit       = "NoSplitSeen"
)

// controller is what all passes share.
type controller struct {
	children *children.Client
	live     client.Reader
	client   client.Client
}

// Register adds the controller. The namespace is the only one that the manager sees, or empty.
func Register(mgr ctrl.Manager, namespace string) error {
	trigger := &lifecycle.Trigger{}
	// The usual labels are the user's, who may select by them.
	childClient, err := children.New(mgr, children.Options{
		Labels:     labels.Set{"lockstep.gitops/kind": "AkkaCluster"},
		OwnerLabel: "lockstep.gitops/akka-cluster",
		Namespace:  namespace,
		Enqueue:    trigger.Enqueue,
	})
	if err != nil {
		return err
	}
	c := &controller{children: childClient, live: mgr.GetAPIReader(), client: client.WithFieldOwner(mgr.GetClient(), lifecycle.FieldOwner)}
	return lifecycle.Register(mgr, lifecycle.Kind[*v1alpha1.AkkaCluster]{
		New:    func() *v1alpha1.AkkaCluster { return &v1alpha1.AkkaCluster{} },
		Status: func(cluster *v1alpha1.AkkaCluster) *api.Status { return &cluster.Status.Status },
		Converger: func(cluster *v1alpha1.AkkaCluster, _ lifecycle.Checkpoint) lifecycle.Converger {
			return &pass{controller: c, cluster: cluster}
		},
		Release: func(_ context.Context, key types.NamespacedName) error {
			childClient.Forget(key)
			return nil
		},
		Poll:  poll,
		Watch: func(b *builder.Builder) { b.WatchesRawSource(trigger) },
	})
}
