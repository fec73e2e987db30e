// Package lease gives all processes that would reconcile the same objects one Lease to
// contend for, in a pod or outside.
package lease

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/deployment"
	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/flux"
	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/install"
	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/listwatch"
)

// Name returns that of a shard's Lease.
func Name(shard labels.Selector) string {
	if shard.Empty() {
		return install.Name
	}
	sum := sha256.Sum256([]byte(shard.String()))
	return fmt.Sprintf("%s-%x", install.Name, sum[:6])
}

// Of returns the Lease of an installation.
func Of(installation install.Installation) types.NamespacedName {
	return types.NamespacedName{Namespace: installation.OwnNamespace, Name: Name(installation.Scope.Shard)}
}

// Holder returns who has a Lease, or "" if it is missing, given up or expired.
func Holder(ctx context.Context, c client.Reader, key types.NamespacedName) (string, error) {
	var lease coordinationv1.Lease
	if err := c.Get(ctx, key, &lease); err != nil || lease.Spec.RenewTime == nil {
		return "", client.IgnoreNotFound(err)
	}
	if time.Since(lease.Spec.RenewTime.Time) > time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0))*time.Second {
		return "", nil
	}
	return ptr.Deref(lease.Spec.HolderIdentity, ""), nil
}

// A Locator finds the Lease that one process must hold.
type Locator struct {
	Client client.WithWatch
	Scope  install.Scope
	// Namespace is the process's own.
	Namespace string
	InPod     bool
	Identity  string
	// Poll is how often the Leases of other installations are read.
	Poll time.Duration
}

// A rival is an installation that reconciles some of the same objects.
type rival struct {
	lease     types.NamespacedName
	sameScope bool
	// leads is set if another process than this one holds the Lease.
	leads bool
}

// Locate returns the Lease. Current is the one that the process has contended for so far.
func (l Locator) Locate(ctx context.Context, current types.NamespacedName) (types.NamespacedName, error) {
	rivals, _, err := l.rivals(ctx)
	if err != nil {
		return current, err
	}
	key, found := choose(rivals, current)
	if !found {
		if key, err = l.fallback(ctx); err != nil {
			return current, err
		}
	}
	// Without the right to the Lease, the process would stand by for ever.
	if _, err := Holder(ctx, l.Client, key); err != nil {
		return current, fmt.Errorf("reading the Lease that keeps two Locksteps from writing at once: %w", err)
	}
	return key, nil
}

// AwaitMove returns once Locate may give another Lease than current, or ctx ends. That is so
// when Lockstep is installed or removed.
func (l Locator) AwaitMove(ctx context.Context, current types.NamespacedName) {
	for ctx.Err() == nil {
		rivals, version, err := l.rivals(ctx)
		key, found := choose(rivals, current)
		if err == nil && !found {
			key, err = l.fallback(ctx)
		}
		switch {
		case err == nil && key != current:
			return
		case err != nil || slices.ContainsFunc(rivals, func(r rival) bool { return r.lease != current }):
			// No Deployment changes when a Lease changes hands.
			select {
			case <-ctx.Done():
			case <-time.After(l.Poll):
			}
		case version == "":
			<-ctx.Done()
		default:
			listwatch.List{Kind: &appsv1.DeploymentList{}, Options: []client.ListOption{install.Labels}, Version: version}.AwaitEvent(ctx, l.Client)
		}
	}
}

// choose returns the Lease of the rival to contend with, if there is one. A rival that leads
// comes first, so that nothing writes beside it. One of another scope counts only from then on.
func choose(rivals []rival, current types.NamespacedName) (types.NamespacedName, bool) {
	for _, matches := range []func(rival) bool{
		func(r rival) bool { return r.leads && r.lease == current },
		func(r rival) bool { return r.leads },
		func(r rival) bool { return r.lease == current },
		func(r rival) bool { return r.sameScope },
	} {
		if i := slices.IndexFunc(rivals, matches); i >= 0 {
			return rivals[i].lease, true
		}
	}
	return types.NamespacedName{}, false
}

// rivals also returns the version of the list of Deployments, or "" if that is forbidden.
func (l Locator) rivals(ctx context.Context) (rivals []rival, version string, err error) {
	installations, version, err := install.Installations(ctx, l.Client)
	if apierrors.IsForbidden(err) {
		return nil, "", nil
	} else if err != nil {
		return nil, "", err
	}
	for _, installation := range installations {
		r := rival{lease: Of(installation), sameScope: installation.Scope.Equal(l.Scope)}
		switch {
		case l.InPod && r.sameScope && deployment.HasReplicas(installation.Deployment):
			// All pods agree on the oldest. If each gave way to the other, they would only swap.
			return []rival{r}, version, nil
		case !l.InPod && installation.Scope.Overlaps(l.Scope):
			holder, err := Holder(ctx, l.Client, r.lease)
			if err != nil && !apierrors.IsForbidden(err) {
				return nil, "", err
			}
			r.leads = holder != "" && holder != l.Identity
			rivals = append(rivals, r)
		}
	}
	return rivals, version, nil
}

// fallback is the Lease of a process without a rival. Outside a pod, the own namespace is only
// the kubeconfig's, and differs between machines. So a process that serves all namespaces takes
// it only if the Lease there is in use, and otherwise goes where an installation would.
func (l Locator) fallback(ctx context.Context) (types.NamespacedName, error) {
	own := types.NamespacedName{Namespace: l.Namespace, Name: Name(l.Scope.Shard)}
	if l.InPod || l.Scope.Namespace != "" {
		return own, nil
	}
	if holder, err := Holder(ctx, l.Client, own); holder != "" || err != nil && !apierrors.IsForbidden(err) {
		return own, err
	}
	return types.NamespacedName{Namespace: flux.Namespace, Name: own.Name}, nil
}
