// Package listwatch waits for a list of objects to change.
package listwatch

import (
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const watchRetry = 5 * time.Second

// A List is the objects of one kind, as they were at one version.
type List struct {
	// Kind is an empty list of that kind.
	Kind    client.ObjectList
	Options []client.ListOption
	Version string
	// Names, if there are any, are those of the only objects that count.
	Names []string
}

// AwaitEvent returns at the first change since the list's version, or after a pause if the
// watch fails.
func (l List) AwaitEvent(ctx context.Context, c client.WithWatch) {
	watcher, err := watchtools.NewRetryWatcherWithContext(ctx, l.Version, &toolscache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			watcher, err := c.Watch(ctx, l.Kind, append(slices.Clone(l.Options), &client.ListOptions{Raw: &options})...)
			if err != nil && ctx.Err() != nil {
				return watch.NewEmptyWatch(), nil //nolint:nilerr // The end of the wait would be logged as a failure.
			}
			return watcher, err
		},
	})
	if err == nil {
		defer watcher.Stop()
		for event := range watcher.ResultChan() {
			if obj, ok := event.Object.(metav1.Object); ok && (len(l.Names) == 0 || slices.Contains(l.Names, obj.GetName())) {
				return
			}
		}
	}
	select {
	case <-ctx.Done():
	case <-time.After(watchRetry):
	}
}
