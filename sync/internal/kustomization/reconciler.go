package kustomization

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/record"
)

// The backoff for a status or finalizer that cannot be stored.
const (
	firstSaveRetry = 50 * time.Millisecond
	maxSaveRetry   = 30 * time.Second
)

type draft = record.Draft[*kustomizev1.Kustomization]

type reconciler struct {
	Options

	cache   client.Reader
	api     client.Reader
	keeper  *record.Keeper[*kustomizev1.Kustomization]
	cluster *cluster.Cluster
	watches *cluster.Watches

	mu       sync.Mutex
	memories map[types.NamespacedName]*memory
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
	case err != nil, wakeAt.IsZero():
		return reconcile.Result{}, err
	default:
		return reconcile.Result{RequeueAfter: max(time.Until(wakeAt), time.Millisecond)}, nil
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
	result := p.run(ctx)
	if ctx.Err() != nil {
		// Lockstep is stopping, which says nothing about the commit.
		return time.Time{}, nil //nolint:nilerr // The next process starts over.
	}
	if err := p.report(ctx, result); err != nil {
		return time.Time{}, err
	}
	r.watches.Retain(p.Owner, p.Inventory.Scopes().Union(p.memory.checkedScopes()))
	return p.memory.schedule(p.ks, result, p.Result.RepairAt, time.Now()), nil
}

func (r *reconciler) newPass(d *draft) (*pass, error) {
	ks := d.Object
	inventory, err := apply.ReadInventory(ks.Status.Inventory)
	if err != nil {
		return nil, err
	}
	identity, err := r.cluster.As(r.user(ks))
	if err != nil {
		return nil, err
	}
	requestedAt, _ := meta.ReconcileAnnotationValue(ks.Annotations)
	p := &pass{
		reconciler: r,
		draft:      d,
		ks:         ks,
		before:     ks.DeepCopy(),
		memory:     r.recall(ks),
		started:    time.Now(),
	}
	p.memory.begin(ks, requestedAt, p.started)
	p.Pass = apply.Pass{
		Owner:            client.ObjectKeyFromObject(ks),
		Client:           identity,
		Watches:          r.watches,
		Ledger:           p.memory.ledger,
		Inventory:        inventory,
		WriteAhead:       p.writeAhead,
		OverrideManagers: r.OverrideManagers,
	}
	return p, nil
}

// serviceAccount is the account to impersonate, or empty.
func (r *reconciler) serviceAccount(ks *kustomizev1.Kustomization) string {
	return cmp.Or(ks.Spec.ServiceAccountName, r.DefaultServiceAccount)
}

func (r *reconciler) user(ks *kustomizev1.Kustomization) string {
	if account := r.serviceAccount(ks); account != "" {
		return fmt.Sprintf("system:serviceaccount:%s:%s", ks.Namespace, account)
	}
	return ""
}

// recall returns the memory of a Kustomization. The queue hands a key to one
// worker at a time, so the memory itself needs no lock.
func (r *reconciler) recall(ks *kustomizev1.Kustomization) *memory {
	r.mu.Lock()
	defer r.mu.Unlock()
	key := client.ObjectKeyFromObject(ks)
	if m := r.memories[key]; m != nil && m.uid == ks.UID {
		return m
	}
	if r.memories == nil {
		r.memories = map[types.NamespacedName]*memory{}
	}
	r.memories[key] = newMemory(ks)
	return r.memories[key]
}

func (r *reconciler) forget(key types.NamespacedName) {
	r.watches.Retain(key, nil)
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.memories, key)
}
