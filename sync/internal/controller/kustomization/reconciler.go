package kustomization

import (
	"context"
	"time"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/handover"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/rollout"
)

// The backoff for a status or finalizer that cannot be stored.
const (
	firstSaveRetry = 50 * time.Millisecond
	maxSaveRetry   = 30 * time.Second
)

type draft = kube.Draft[*kustomizev1.Kustomization]

type reconciler struct {
	Options

	cache   client.Reader
	api     client.Reader
	keeper  *kube.Keeper[*kustomizev1.Kustomization]
	targets *targets
	claims  *handover.Registry
	order   *precedence
	intents intents
	// referenceWatches are on the ConfigMaps and Secrets that apps read.
	referenceWatches *cluster.Watches

	memories kube.Memories[memory]
}

// Reconcile runs one pass. It returns an error only if it cannot store the
// outcome; every other failure is an outcome.
func (r *reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	d, err := r.keeper.Open(ctx, req.NamespacedName)
	if apierrors.IsNotFound(err) {
		r.forget(req.NamespacedName)
		return reconcile.Result{}, nil
	} else if err != nil {
		return reconcile.Result{}, err
	}

	var wakeAt time.Time
	switch ks := d.Object; {
	case r.Observe:
		wakeAt, err = r.observe(ctx, d)
	case !ks.DeletionTimestamp.IsZero():
		wakeAt, err = r.finalize(ctx, d)
	case ks.Spec.Suspend:
		err = r.suspend(ctx, d)
	default:
		wakeAt, err = r.sync(ctx, d)
	}
	switch {
	case apierrors.IsConflict(err):
		return reconcile.Result{RequeueAfter: firstSaveRetry}, nil
	case err != nil:
		return reconcile.Result{}, err
	default:
		// The queue only ever raises a priority, so an app must rest at the lowest.
		result := kube.RequeueAt(wakeAt)
		result.Priority = new(handler.LowPriority)
		return result, nil
	}
}

func (r *reconciler) suspend(ctx context.Context, d *draft) error {
	r.forget(client.ObjectKeyFromObject(d.Object))
	if err := d.AddFinalizer(ctx); err != nil {
		return err
	}
	d.Object.Status.ObservedGeneration = d.Object.Generation
	return d.Save(ctx)
}

func (r *reconciler) sync(ctx context.Context, d *draft) (time.Time, error) {
	if err := d.AddFinalizer(ctx); err != nil {
		return time.Time{}, err
	}
	p, err := r.newPass(d)
	if err != nil {
		return time.Time{}, err
	}
	r.watchReferences(ctx, p.Owner, p.ks, p.memory)
	result := p.run(ctx)
	if ctx.Err() != nil {
		// Lockstep is stopping, which says nothing about the commit.
		return time.Time{}, nil //nolint:nilerr // The next process starts over.
	}
	// What was written counts even if the status cannot be stored.
	var progress rollout.Progress
	if result.state != deferred {
		var wakeAt time.Time
		progress, wakeAt = p.follow(ctx, result)
		result.wakeAt = kube.Earliest(result.wakeAt, wakeAt)
	}
	if err := p.report(ctx, result); err != nil {
		return time.Time{}, err
	}
	p.confirmClaim(result)
	if p.leaving {
		r.Board.Publish(p.ks, d.Version(), rollout.Progress{Revision: p.offered, Leaving: true})
	} else if result.state != deferred {
		r.Board.Publish(p.ks, d.Version(), progress)
		r.order.passed(p.Owner, p.memory.renders.Inputs())
	}
	if p.Watches != nil {
		p.Watches.Retain(p.Owner, p.Inventory.Scopes().Union(p.memory.checkedScopes()))
	}
	return p.memory.schedule(p.ks, result, p.Result.RepairAt, time.Now()), nil
}

func (r *reconciler) newPass(d *draft) (*pass, error) {
	ks := d.Object
	inventory, err := apply.ReadInventory(ks.Status.Inventory)
	if err != nil {
		return nil, err
	}
	requestedAt, _ := meta.ReconcileAnnotationValue(ks.Annotations)
	p := &pass{
		reconciler: r,
		draft:      d,
		ks:         ks,
		before:     ks.DeepCopy(),
		memory:     r.memories.Of(ks, func() *memory { return newMemory(ks) }),
		started:    time.Now(),
	}
	p.memory.begin(ks, requestedAt, p.started)
	p.Pass = apply.Pass{
		Owner:            client.ObjectKeyFromObject(ks),
		Ledger:           p.memory.ledger,
		Inventory:        inventory,
		WriteAhead:       p.writeAhead,
		OverrideManagers: r.OverrideManagers,
	}
	if ks.Spec.KubeConfig == nil {
		p.Guard = &r.Guard
	}
	return p, nil
}

func (r *reconciler) forget(key types.NamespacedName) {
	r.targets.release(key)
	r.referenceWatches.Retain(key, nil)
	r.Board.Withdraw(key)
	r.claims.Withdraw(key)
	r.order.forget(key)
	r.intents.forget(key)
	dropSeries(key)
	r.memories.Forget(key)
}
