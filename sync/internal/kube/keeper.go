// Package kube has what every controller needs: status writing, conditions, events,
// shards, backoff and workers.
package kube

import (
	"context"
	"fmt"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

// Finalizer is Flux's, so that either program can release what the other holds.
const Finalizer = "finalizers.fluxcd.io"

// FieldManager writes Lockstep's own kinds, and what they make.
const FieldManager = "lockstep"

// Object is a resource with conditions.
type Object interface {
	client.Object
	GetConditions() []metav1.Condition
	SetConditions([]metav1.Condition)
}

// Keeper reads objects of one kind from the manager's cache and writes their
// status. It never returns a version older than its own last write: acting on
// an outdated inventory would lose track of objects.
type Keeper[T Object] struct {
	client    client.Client
	shard     Shard
	newObject func() T

	mu      sync.Mutex
	written map[types.NamespacedName]T
	// unsure has the objects whose last write failed, and may yet have taken effect.
	unsure sets.Set[types.NamespacedName]
}

// NewKeeper returns a Keeper that writes as the given field manager.
func NewKeeper[T Object](c client.Client, fieldManager string, shard Shard, newObject func() T) *Keeper[T] {
	return &Keeper[T]{
		client:    client.WithFieldOwner(c, fieldManager),
		shard:     shard,
		newObject: newObject,
		written:   map[types.NamespacedName]T{},
		unsure:    sets.New[types.NamespacedName](),
	}
}

// Draft is a copy of an object whose status may be edited and saved.
type Draft[T Object] struct {
	Object T

	keeper  *Keeper[T]
	saved   T
	version string
}

// Open returns a draft of the newest known version of an object. One of another
// shard is not found.
func (k *Keeper[T]) Open(ctx context.Context, key types.NamespacedName) (*Draft[T], error) {
	obj := k.newObject()
	err := k.client.Get(ctx, key, obj)
	if err == nil && !k.shard.Has(obj) {
		err = apierrors.NewNotFound(schema.GroupResource{}, key.Name)
	}
	if k.takeDoubt(key) && err == nil {
		// An empty patch is answered with what is stored, which the cache may still lack.
		_, err = k.patchStatus(ctx, key, []byte("{}"))
	}

	k.mu.Lock()
	defer k.mu.Unlock()
	if written, ok := k.written[key]; ok && err == nil && isNewer(written, obj) {
		obj = written
	} else {
		delete(k.written, key)
	}
	if err != nil {
		return nil, err
	}
	return &Draft[T]{Object: deepCopy(obj), keeper: k, saved: obj, version: obj.GetResourceVersion()}, nil
}

func (k *Keeper[T]) remember(obj T) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.written[client.ObjectKeyFromObject(obj)] = obj
}

func (k *Keeper[T]) takeDoubt(key types.NamespacedName) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	defer k.unsure.Delete(key)
	return k.unsure.Has(key)
}

// patchStatus puts the answer in a new object: it may carry a newer spec than the
// one that a draft's status describes.
func (k *Keeper[T]) patchStatus(ctx context.Context, key types.NamespacedName, patch []byte) (T, error) {
	answer := k.newObject()
	answer.SetNamespace(key.Namespace)
	answer.SetName(key.Name)
	err := k.client.Status().Patch(ctx, answer, client.RawPatch(types.MergePatchType, patch))

	k.mu.Lock()
	defer k.mu.Unlock()
	switch {
	case err == nil:
		k.written[key] = answer
	case !apierrors.IsNotFound(err):
		k.unsure.Insert(key)
	}
	return answer, err
}

// Save patches the status, if it changed since the draft was opened or saved.
func (d *Draft[T]) Save(ctx context.Context) error {
	patch, err := client.MergeFrom(d.saved).Data(d.Object)
	if err != nil || string(patch) == "{}" {
		return err
	}
	answer, err := d.keeper.patchStatus(ctx, client.ObjectKeyFromObject(d.Object), patch)
	if err != nil {
		return fmt.Errorf("saving status: %w", err)
	}
	d.saved, d.version = deepCopy(d.Object), answer.GetResourceVersion()
	return nil
}

// Saved is the object as it was opened or last saved. Nobody may edit it.
func (d *Draft[T]) Saved() T { return d.saved }

// Version is the resource version that has the status as it was last saved.
func (d *Draft[T]) Version() string { return d.version }

// AddFinalizer stores the finalizer unless it is there. Call it before Save.
func (d *Draft[T]) AddFinalizer(ctx context.Context) error {
	return d.editFinalizers(ctx, controllerutil.AddFinalizer)
}

// RemoveFinalizer lets the object go. The draft is of no use afterwards.
func (d *Draft[T]) RemoveFinalizer(ctx context.Context) error {
	return client.IgnoreNotFound(d.editFinalizers(ctx, controllerutil.RemoveFinalizer))
}

func (d *Draft[T]) editFinalizers(ctx context.Context, edit func(client.Object, string) bool) error {
	edited := deepCopy(d.saved)
	if !edit(edited, Finalizer) {
		return nil
	}
	// A merge patch replaces the whole list, so the lock protects the
	// finalizers of others.
	patch := client.MergeFromWithOptions(d.saved, client.MergeFromWithOptimisticLock{})
	if err := d.keeper.client.Patch(ctx, edited, patch); err != nil {
		return fmt.Errorf("saving finalizers: %w", err)
	}
	d.keeper.remember(edited)
	return nil
}

// Release removes the finalizer that Flux puts on a kind for which Lockstep needs none.
func Release(ctx context.Context, c client.Client, obj client.Object) error {
	patch := client.MergeFromWithOptions(deepCopy(obj), client.MergeFromWithOptimisticLock{})
	if !controllerutil.RemoveFinalizer(obj, Finalizer) {
		return nil
	}
	return client.IgnoreNotFound(c.Patch(ctx, obj, patch))
}

func isNewer(a, b client.Object) bool {
	order, err := resourceversion.CompareResourceVersion(a.GetResourceVersion(), b.GetResourceVersion())
	return err == nil && order > 0
}

func deepCopy[T client.Object](obj T) T {
	return obj.DeepCopyObject().(T) //nolint:forcetypeassert // A copy has the type of its original.
}
