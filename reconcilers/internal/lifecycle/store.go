package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A store writes one pass's changes to an object. Every write carries the
// resource version, so nothing decided from a stale object is ever stored.
type store[T client.Object] struct {
	loop *loop[T]
	obj  T
	// stored is the object as the API server last showed it.
	stored T
	// current is set once a status write has proved that obj was not stale.
	current bool
	// failed is the error of a status write. It ends the pass's writing, or the
	// final report would store an intent or an id after its lock was let go.
	failed error
	// withholdsMessages is set if the status may not quote the object's values.
	withholdsMessages bool
}

func newStore[T client.Object](l *loop[T], obj T) *store[T] {
	return &store[T]{loop: l, obj: obj, stored: clone(obj)}
}

func (s *store[T]) setFinalizers(ctx context.Context, finalizers []string) error {
	if slices.Equal(s.obj.GetFinalizers(), finalizers) {
		return nil
	}
	s.obj.SetFinalizers(finalizers)
	if err := s.commit(func(obj T, patch client.Patch) error { return s.loop.client.Patch(ctx, obj, patch) }); err != nil {
		return fmt.Errorf("storing the finalizer: %w", err)
	}
	return nil
}

// saveStatus writes the status if it has changed.
func (s *store[T]) saveStatus(ctx context.Context) error {
	if s.withholdMessages(); s.failed != nil || equality.Semantic.DeepEqual(s.stored, s.obj) {
		return s.failed
	}
	write := func(obj T, patch client.Patch) error { return s.loop.client.Status().Patch(ctx, obj, patch) }
	err := s.commit(write)
	if apierrors.IsConflict(err) && s.current && s.catchUp(ctx) {
		err = s.commit(write)
	}
	if err != nil {
		s.failed = fmt.Errorf("storing the status: %w", err)
	}
	s.current = err == nil
	return s.failed
}

func (s *store[T]) checkpoint(ctx context.Context) error {
	if err := s.saveStatus(ctx); err != nil || s.current {
		return err
	}
	latest := s.loop.kind.New()
	if err := s.loop.live.Get(ctx, client.ObjectKeyFromObject(s.obj), latest); err != nil {
		return err
	}
	if s.current = latest.GetResourceVersion() == s.obj.GetResourceVersion(); !s.current {
		s.failed = apierrors.NewConflict(schema.GroupResource{}, s.obj.GetName(), errors.New("the cache is behind"))
	}
	return s.failed
}

// catchUp moves on to the latest resource version if the loop's status is still
// the one that this pass stored. An annotation or a deletion that arrives during
// a request to create then doesn't cost the id in the answer.
func (s *store[T]) catchUp(ctx context.Context) bool {
	kind := s.loop.kind
	latest := kind.New()
	if err := s.loop.live.Get(ctx, client.ObjectKeyFromObject(s.obj), latest); err != nil {
		return false
	}
	if latest.GetUID() != s.obj.GetUID() || !equality.Semantic.DeepEqual(kind.Status(latest), kind.Status(s.stored)) {
		return false
	}
	s.stored.SetResourceVersion(latest.GetResourceVersion())
	return true
}

// commit sends a copy, so that the answer doesn't overwrite what the pass is
// still working on.
func (s *store[T]) commit(write func(T, client.Patch) error) error {
	written := clone(s.obj)
	if err := write(written, client.MergeFromWithOptions(s.stored, client.MergeFromWithOptimisticLock{})); err != nil {
		return err
	}
	s.obj.SetResourceVersion(written.GetResourceVersion())
	s.stored = clone(s.obj)
	return nil
}

func clone[T client.Object](obj T) T {
	copied, _ := obj.DeepCopyObject().(T)
	return copied
}
