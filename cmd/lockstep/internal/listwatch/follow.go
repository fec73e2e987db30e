package listwatch

import (
	"context"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// gatherTime lets many changes make one look.
	gatherTime = 200 * time.Millisecond
	// reconnectPause is also how often an account that may list but not watch looks.
	reconnectPause = 2 * time.Second
)

// A Scope is some objects of one kind.
type Scope struct {
	Kind    schema.GroupVersionKind
	Options []client.ListOption
	// IsOptional is set if they do not count for an account that may not watch them.
	IsOptional bool
}

// A Look reads the cluster. It may ask for the next at a time, if no change comes first.
type Look func(context.Context) (done bool, next time.Time, _ error)

// Follow calls look at once, and again after each change within some scopes, until it is done or fails.
func Follow(ctx context.Context, c client.WithWatch, scopes []Scope, look Look) error {
	var watches sync.WaitGroup
	defer watches.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	changed := make(chan struct{}, 1)
	for isFirst := true; ; isFirst = false {
		done, next, err := look(ctx)
		if done || err != nil {
			return err
		}
		for _, scope := range scopes {
			if isFirst {
				watches.Go(func() { scope.watch(ctx, c, changed) })
			}
		}
		var due <-chan time.Time
		if !next.IsZero() {
			due = time.After(time.Until(next))
		}
		<-time.After(gatherTime) // Changes that come together cost one look.
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-changed:
		case <-due:
		}
	}
}

// watch also signals at each try to connect, since something may have changed before.
func (s Scope) watch(ctx context.Context, c client.WithWatch, changed chan<- struct{}) {
	signal := func() {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	_ = wait.PollUntilContextCancel(ctx, reconnectPause, true, func(ctx context.Context) (bool, error) { // It fails only when ctx ends.
		var list metav1.PartialObjectMetadataList
		list.SetGroupVersionKind(s.Kind.GroupVersion().WithKind(s.Kind.Kind + "List"))
		watcher, err := c.Watch(ctx, &list, s.Options...)
		if apimeta.IsNoMatchError(err) || s.IsOptional && apierrors.IsForbidden(err) {
			return true, nil
		}
		if signal(); err == nil {
			defer watcher.Stop()
			for range watcher.ResultChan() {
				signal()
			}
		}
		return false, nil
	})
}
