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

// Finalizer is Flux's, so that either program can finalize an object that the other has
// reconciled.
const Finalizer = "finalizers.fluxcd.io"

// FieldManager writes Lockstep's own kinds, and what they make.
const FieldManager = "lockstep"

// Object is a resource with conditions.
type Object interface {
	client.Object
	GetConditions() []metav1.Condition
	SetConditions([]metav1.Condition)
}

// A StatusWriter reads objects of one kind from the manager's cache and writes their status.
// It never returns a version older than its own last write: acting on an outdated inventory
// would lose track of objects.
type StatusWriter[T Object] struct {
	client    client.Client
	shard     Shard
	newObject func() T

	mu      sync.Mutex
	written map[types.NamespacedName]T
	// unconfirmed has the objects whose last write failed, and may yet have taken effect.
	unconfirmed sets.Set[types.NamespacedName]
}

// NewStatusWriter returns a StatusWriter that writes as the given field manager.
func NewStatusWriter[T Object](c client.Client, fieldManager string, shard Shard, newObject func() T) *StatusWriter[T] {
	return &StatusWriter[T]{
		client:      client.WithFieldOwner(c, fieldManager),
		shard:       shard,
		newObject:   newObject,
		written:     map[types.NamespacedName]T{},
		unconfirmed: sets.New[types.NamespacedName](),
	}
}

// A WorkingCopy is a copy of an object whose status may be edited and saved.
type WorkingCopy[T Object] struct {
	Object T

	writer  *StatusWriter[T]
	saved   T
	version string
}

// Open returns a working copy of the newest known version of an object. An object of another
// shard is not found.
func (w *StatusWriter[T]) Open(ctx context.Context, key types.NamespacedName) (*WorkingCopy[T], error) {
	obj := w.newObject()
	err := w.client.Get(ctx, key, obj)
	if err == nil && !w.shard.Has(obj) {
		err = apierrors.NewNotFound(schema.GroupResource{}, key.Name)
	}
	if w.takeUnconfirmed(key) && err == nil {
		// An empty patch is answered with what is stored, which the cache may still lack.
		_, err = w.patchStatus(ctx, key, []byte("{}"))
	}

	w.mu.Lock()
	defer w.mu.Unlock()
	if written, ok := w.written[key]; ok && err == nil && isNewer(written, obj) {
		obj = written
	} else {
		delete(w.written, key)
	}
	if err != nil {
		return nil, err
	}
	return &WorkingCopy[T]{Object: deepCopy(obj), writer: w, saved: obj, version: obj.GetResourceVersion()}, nil
}

func (w *StatusWriter[T]) remember(obj T) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.written[client.ObjectKeyFromObject(obj)] = obj
}

func (w *StatusWriter[T]) takeUnconfirmed(key types.NamespacedName) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	defer w.unconfirmed.Delete(key)
	return w.unconfirmed.Has(key)
}

// patchStatus puts the answer in a new object: it may carry a newer spec than the one that
// the working copy's status describes.
func (w *StatusWriter[T]) patchStatus(ctx context.Context, key types.NamespacedName, patch []byte) (T, error) {
	answer := w.newObject()
	answer.SetNamespace(key.Namespace)
	answer.SetName(key.Name)
	err := w.client.Status().Patch(ctx, answer, client.RawPatch(types.MergePatchType, patch))

	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case err == nil:
		w.written[key] = answer
	case !apierrors.IsNotFound(err):
		w.unconfirmed.Insert(key)
	}
	return answer, err
}

// Save patches the status, if it changed since the copy was opened or saved.
func (c *WorkingCopy[T]) Save(ctx context.Context) error {
	patch, err := client.MergeFrom(c.saved).Data(c.Object)
	if err != nil || string(patch) == "{}" {
		return err
	}
	answer, err := c.writer.patchStatus(ctx, client.ObjectKeyFromObject(c.Object), patch)
	if err != nil {
		return fmt.Errorf("saving status: %w", err)
	}
	c.saved, c.version = deepCopy(c.Object), answer.GetResourceVersion()
	return nil
}

// Saved is the object as it was opened or last saved. Nobody may edit it.
func (c *WorkingCopy[T]) Saved() T { return c.saved }

// Version is the resource version that has the status as it was last saved.
func (c *WorkingCopy[T]) Version() string { return c.version }

// AddFinalizer stores the finalizer unless it is there. Call it before Save.
func (c *WorkingCopy[T]) AddFinalizer(ctx context.Context) error {
	return c.editFinalizers(ctx, controllerutil.AddFinalizer)
}

// RemoveFinalizer lets the object go. The copy is of no use afterwards.
func (c *WorkingCopy[T]) RemoveFinalizer(ctx context.Context) error {
	return client.IgnoreNotFound(c.editFinalizers(ctx, controllerutil.RemoveFinalizer))
}

func (c *WorkingCopy[T]) editFinalizers(ctx context.Context, edit func(client.Object, string) bool) error {
	edited := deepCopy(c.saved)
	if !edit(edited, Finalizer) {
		return nil
	}
	// A merge patch replaces the whole list, so the lock protects the
	// finalizers of others.
	patch := client.MergeFromWithOptions(c.saved, client.MergeFromWithOptimisticLock{})
	if err := c.writer.client.Patch(ctx, edited, patch); err != nil {
		return fmt.Errorf("saving finalizers: %w", err)
	}
	c.writer.remember(edited)
	return nil
}

// DropFinalizer removes the finalizer that Flux puts on a kind for which Lockstep needs none.
func DropFinalizer(ctx context.Context, c client.Client, obj client.Object) error {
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
