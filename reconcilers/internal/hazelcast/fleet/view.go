package fleet

import (
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
	member "github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/client"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/config"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/lifecycle"
)

// The reasons that several kinds give.
const (
	ReasonAwaitingCluster = "AwaitingCluster"
	ReasonUnreachable     = "MemberUnreachable"
	ReasonPersisting      = "Persisting"
	ReasonNeedsEnterprise = "NeedsEnterprise"
)

// OperatorFinalizers are those of the Hazelcast Platform Operator.
var OperatorFinalizers = []string{"hazelcast.com/finalizer", "hazelcast.com/wan-replicated-map"}

// View is a cluster at one moment. Nothing in it may be edited.
type View struct {
	// Since is when this process began to watch.
	Since   time.Time
	Stored  *config.Live
	Members []Member
}

// Member is what a target last said.
type Member struct {
	Target
	// Tried is false until the first attempt to reach it has ended.
	Tried bool
	// Client is nil while the member doesn't answer, and Problem then says why.
	Client  *member.Client
	Problem string
	// NotAuthenticated is set if the problem is [member.ErrNotAuthenticated].
	NotAuthenticated bool
	State            member.State
	// Syncs has the latest event of each recent WAN sync, the newest last.
	Syncs []member.SyncEvent
	// Drops has when each WAN publisher last dropped a change, in milliseconds, by its id.
	Drops map[string]int64
}

// Member returns the member in a pod.
func (v View) Member(pod string) (Member, bool) {
	i := slices.IndexFunc(v.Members, func(m Member) bool { return m.Pod == pod })
	if i < 0 {
		return Member{}, false
	}
	return v.Members[i], true
}

// Serving returns the members in ready pods that answer. The error, which is
// made by [lifecycle.Wait], says that there are none or that one is missing.
func (v View) Serving() ([]Member, error) {
	var serving []Member
	var missing error
	for _, m := range v.Members {
		if m.Ready && m.Client != nil {
			serving = append(serving, m)
		} else if m.Ready && missing == nil {
			missing = lifecycle.Wait(ReasonUnreachable, "member %s: %s", m.Pod, m.Problem)
		}
	}
	if missing == nil && len(serving) == 0 {
		missing = lifecycle.Wait(ReasonAwaitingCluster, "the cluster has no ready member")
	}
	return serving, missing
}

// A Contributor is a kind whose objects have a part in a cluster's configuration.
type Contributor struct {
	// Kind is an empty object. Every change to one counts, its status included.
	Kind client.Object
	// Clusters names the Hazelcasts, in the object's namespace, that it bears on.
	Clusters func(client.Object) []string
	// Add writes the part of all the kind's objects into next. An error holds up
	// the whole cluster, so an object at fault keeps what is stored instead.
	Add func(ctx context.Context, hz *v1alpha1.Hazelcast, view View, next *config.Live) error
	// Dependents, if set, lists the objects that are deleted with the cluster.
	Dependents func(context.Context, *v1alpha1.Hazelcast) ([]client.Object, error)
}

// StateOf words a verdict as the Platform Operator's status does.
func StateOf(obj client.Object, verdict lifecycle.Verdict) v1alpha1.State {
	switch {
	case obj.GetDeletionTimestamp() != nil:
		return v1alpha1.StateTerminating
	case verdict.IsReady():
		return v1alpha1.StateSuccess
	case verdict.IsStalled():
		return v1alpha1.StateFailed
	case verdict.Reason() == ReasonPersisting:
		return v1alpha1.StatePersisting
	default:
		return v1alpha1.StatePending
	}
}

// Cluster returns a Hazelcast and its view. If there is none yet, the error is
// one for the lifecycle to act on.
func (f *Fleet) Cluster(ctx context.Context, cache client.Reader, key types.NamespacedName) (*v1alpha1.Hazelcast, View, error) {
	hz := &v1alpha1.Hazelcast{}
	err := cache.Get(ctx, key, hz)
	view, tracked := f.View(key)
	switch {
	case apierrors.IsNotFound(err), err == nil && hz.DeletionTimestamp != nil:
		return nil, View{}, lifecycle.Wait(ReasonAwaitingCluster, "Hazelcast %s does not exist, or is being deleted", key.Name)
	case err == nil && (!tracked || view.WarmingUp()):
		return nil, View{}, lifecycle.ErrNotKnownYet
	default:
		return hz, view, err
	}
}

// WarmingUp reports whether a ready member has not been contacted yet, as just after this
// process has started. A verdict reached then would turn a healthy object unready.
func (v View) WarmingUp() bool {
	return slices.ContainsFunc(v.Members, func(m Member) bool { return m.Ready && !m.Tried })
}
