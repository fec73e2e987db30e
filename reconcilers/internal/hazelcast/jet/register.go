// Package jet reconciles JetJob, which runs a jar's job on a cluster.
//
// A cluster gives no id in answer to a submission, and runs the jar each time that it is
// asked. So an intent is stored first, and the job is then found by its name.
package jet

import (
	"cmp"
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	kube "sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	"github.com/lockstep-gitops/lockstep/reconcilers/api"
	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/config"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/fleet"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/lifecycle"
)

// poll is how soon the failure of a job shows.
const poll = 5 * time.Second

const (
	reasonRunning        = "Running"
	reasonCompleted      = "Completed"
	reasonSuspended      = "Suspended"
	reasonCanceled       = "Canceled"
	reasonClusterStopped = "ClusterStopped"
	reasonAwaitingJar    = "AwaitingReference"
	reasonSubmitting     = "Submitting"
	reasonUnconfirmed    = "SubmissionUnconfirmed"
	reasonStarting       = "Starting"
	reasonStopping       = "Stopping"
	reasonJobFailed      = "JobFailed"
	reasonNotSubmitted   = "NotSubmitted"
	reasonJetDisabled    = "JetDisabled"
	reasonNameTaken      = "NameTaken"
	reasonUnsupported    = "UnsupportedField"
)

// Options configure the controller.
type Options struct {
	// NoDownloads stalls a JetJob with a remoteURL.
	NoDownloads bool
	// Namespace is the only one that the manager sees, or empty.
	Namespace string
}

// controller is what all passes share.
type controller struct {
	Options

	fleet       *fleet.Fleet
	cache, live kube.Reader
	submitter   *submitter
	watcher     *watcher
}

// Register adds the controller, and has JetJobs deleted with their Hazelcast.
func Register(mgr ctrl.Manager, members *fleet.Fleet, options Options) error {
	trigger, tasks := &lifecycle.Trigger{}, newBackground()
	c := &controller{
		Options: options, fleet: members, cache: mgr.GetClient(), live: mgr.GetAPIReader(), submitter: newSubmitter(tasks, trigger.Enqueue),
		watcher: &watcher{background: tasks, wake: trigger.Enqueue, watches: map[types.NamespacedName]*watch{}},
	}
	members.Contributors = append(members.Contributors, fleet.Contributor{
		Kind: &v1alpha1.JetJob{}, Dependents: c.dependents,
		// A job has no part in the configuration.
		Clusters: func(kube.Object) []string { return nil },
		Add:      func(context.Context, *v1alpha1.Hazelcast, fleet.View, *config.Live) error { return nil },
	})
	return cmp.Or(mgr.Add(tasks), lifecycle.Register(mgr, lifecycle.Kind[*v1alpha1.JetJob]{
		New:    func() *v1alpha1.JetJob { return &v1alpha1.JetJob{} },
		Status: func(obj *v1alpha1.JetJob) *api.Status { return &obj.Status.Status },
		Converger: func(obj *v1alpha1.JetJob, save lifecycle.Checkpoint) lifecycle.Converger {
			return &pass{c, obj, save}
		},
		Release:             c.release,
		InheritedFinalizers: fleet.OperatorFinalizers,
		Poll:                poll,
		Watch: func(b *builder.Builder) {
			b.WatchesRawSource(trigger)
			b.Watches(&v1alpha1.Hazelcast{}, handler.EnqueueRequestsFromMapFunc(c.requestsFor))
		},
	}))
}

func (c *controller) release(_ context.Context, key types.NamespacedName) error {
	c.submitter.forget(key)
	c.watcher.forget(key)
	return nil
}

// jobsOf returns the JetJobs of a cluster.
func (c *controller) jobsOf(ctx context.Context, cluster types.NamespacedName) ([]v1alpha1.JetJob, error) {
	var list v1alpha1.JetJobList
	err := c.cache.List(ctx, &list, kube.InNamespace(cluster.Namespace))
	return slices.DeleteFunc(list.Items, func(obj v1alpha1.JetJob) bool { return obj.Spec.HazelcastResourceName != cluster.Name }), err
}

func (c *controller) dependents(ctx context.Context, hz *v1alpha1.Hazelcast) ([]kube.Object, error) {
	all, err := c.jobsOf(ctx, kube.ObjectKeyFromObject(hz))
	var dependents []kube.Object
	for i := range all {
		if all[i].DeletionTimestamp == nil {
			dependents = append(dependents, &all[i])
		}
	}
	return dependents, err
}

func (c *controller) requestsFor(ctx context.Context, hz kube.Object) []ctrl.Request {
	all, _ := c.jobsOf(ctx, kube.ObjectKeyFromObject(hz)) // The next poll makes up for a failure.
	requests := make([]ctrl.Request, len(all))
	for i := range all {
		requests[i].NamespacedName = kube.ObjectKeyFromObject(&all[i])
	}
	return requests
}
