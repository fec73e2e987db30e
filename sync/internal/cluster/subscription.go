package cluster

import (
	"cmp"
	"context"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
)

// subscription is one running watch and the owners that it wakes.
type subscription struct {
	view   *view
	owners sets.Set[Owner] // Guarded by Watches.mu.
	// prefixes begin the names that some of them care about. They have the same guard.
	prefixes map[Owner]string
	opened   context.Context //nolint:containedctx // Ends when the first list is in, has failed, or is late.
	stop     context.CancelFunc
}

func (w *Watches) subscribe(scope Scope) *subscription {
	ctx, stop := context.WithCancel(w.ctx)
	opened, markOpened := context.WithTimeout(ctx, openTimeout)
	s := &subscription{owners: sets.New[Owner](), prefixes: map[Owner]string{}, opened: opened, stop: stop}
	s.view = &view{
		objects: map[types.NamespacedName]versioned{},
		changed: func(name string, before, after Observation) {
			if scope.Name != "" || scope.Selector != "" {
				w.wakeConcerned(s, name)
			} else {
				w.wakeSubscribed(s, before.Owner, after.Owner, before.Release, after.Release)
			}
		},
		recovered: func() {
			markOpened()
			w.wakeAll(s)
		},
	}

	source := &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			// A list follows a gap, in which anything may have happened.
			s.view.setWatching(false)
			list, err := w.list(ctx, scope, options)
			if err != nil {
				markOpened()
			}
			return list, err
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			events, err := w.watch(ctx, scope, options)
			s.view.setWatching(err == nil)
			return events, err
		},
	}
	name := scope.GVK.String()
	reflector := cache.NewReflectorWithOptions(source, nil, s.view, cache.ReflectorOptions{Name: name, TypeDescription: name})
	w.tasks.Go(ctx, reflector.RunWithContext)
	return s
}

func (w *Watches) wakeAll(s *subscription) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for owner := range s.owners {
		w.wake(owner)
	}
}

func (w *Watches) wakeConcerned(s *subscription, name string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for owner := range s.owners {
		if strings.HasPrefix(name, s.prefixes[owner]) {
			w.wake(owner)
		}
	}
}

func (w *Watches) wakeSubscribed(s *subscription, owners ...Owner) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, owner := range owners {
		if s.owners.Has(owner) {
			w.wake(owner)
		}
	}
}

func (w *Watches) list(ctx context.Context, scope Scope, options metav1.ListOptions) (runtime.Object, error) {
	mapping, err := w.cluster.mapping(scope.GVK)
	if err != nil {
		return nil, err
	}
	if scope.isWhole() {
		return w.whole.Resource(mapping.Resource).Namespace(scope.Namespace).List(ctx, w.narrow(scope, options))
	}
	return w.metadata.Resource(mapping.Resource).Namespace(scope.Namespace).List(ctx, w.narrow(scope, options))
}

func (w *Watches) watch(ctx context.Context, scope Scope, options metav1.ListOptions) (watch.Interface, error) {
	mapping, err := w.cluster.mapping(scope.GVK)
	if err != nil {
		return nil, err
	}
	if scope.isWhole() {
		return w.whole.Resource(mapping.Resource).Namespace(scope.Namespace).Watch(ctx, w.narrow(scope, options))
	}
	return w.metadata.Resource(mapping.Resource).Namespace(scope.Namespace).Watch(ctx, w.narrow(scope, options))
}

func (w *Watches) narrow(scope Scope, options metav1.ListOptions) metav1.ListOptions {
	if scope.Name == "" {
		options.LabelSelector = cmp.Or(scope.Selector, w.ownedSelector)
	} else {
		options.FieldSelector = fields.OneTermEqualSelector(metav1.ObjectNameField, scope.Name).String()
	}
	return options
}
