package cluster

import (
	"context"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"

	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

// openTimeout bounds the wait for a new watch's first list. Work goes on
// without it, at the price of some requests.
const openTimeout = 3 * time.Second

// Scope is what one watch covers: one named object, or, without a name, all
// objects of the kind that carry owner labels.
type Scope struct {
	Ref

	// Selector, if set, takes the place of the owner labels.
	Selector string
	// EveryVersion tells of each change, and of nothing but the metadata.
	EveryVersion bool
}

// isWhole reports whether the watch gets more than metadata.
func (s Scope) isWhole() bool { return hasStatus(s.GVK) && !s.EveryVersion }

// Owned is the scope of the applied objects of a kind.
func Owned(gvk schema.GroupVersionKind) Scope { return Scope{Ref: Ref{GVK: gvk}} }

// Watches are shared by all owners, and run as Lockstep itself while some owner
// needs them. They grant nobody anything: an owner consults them only about
// objects that its own identity has applied or read.
//
// Nil Watches, which a plan has, know nothing.
type Watches struct {
	cluster       *Cluster
	whole         dynamic.Interface
	metadata      metadata.Interface
	ownedSelector string

	tasks *kube.Tasks
	wake  func(Owner)
	ctx   context.Context //nolint:containedctx // Watches outlive the call that opens them.

	mu      sync.Mutex
	running map[Scope]*subscription
	scopes  map[Owner]sets.Set[Scope]
}

// NewWatches returns watches that run as tasks until ctx ends. ownedSelector, from
// [OwnedSelector], is for the scopes that have neither a name nor a selector. wake must not block.
func NewWatches(ctx context.Context, c *Cluster, tasks *kube.Tasks, ownedSelector string, wake func(Owner)) (*Watches, error) {
	whole, err := dynamic.NewForConfigAndClient(c.config, c.http)
	if err != nil {
		return nil, fmt.Errorf("making the watch client: %w", err)
	}
	meta, err := metadata.NewForConfigAndClient(c.config, c.http)
	if err != nil {
		return nil, fmt.Errorf("making the metadata client: %w", err)
	}
	return &Watches{
		cluster: c, whole: whole, metadata: meta, ownedSelector: ownedSelector, tasks: tasks, wake: wake, ctx: ctx,
		running: map[Scope]*subscription{}, scopes: map[Owner]sets.Set[Scope]{},
	}, nil
}

// Open subscribes an owner to scopes. It returns once each watch has listed or
// failed to, which for one that already runs is at once.
func (w *Watches) Open(ctx context.Context, owner Owner, scopes sets.Set[Scope]) {
	if w == nil {
		return
	}
	var opening []*subscription
	w.mu.Lock()
	for scope := range scopes {
		if w.running[scope] == nil {
			w.running[scope] = w.subscribe(scope)
		}
		if w.scopes[owner] == nil {
			w.scopes[owner] = sets.New[Scope]()
		}
		w.scopes[owner].Insert(scope)
		w.running[scope].owners.Insert(owner)
		opening = append(opening, w.running[scope])
	}
	w.mu.Unlock()

	for _, s := range opening {
		select {
		case <-s.opened.Done():
		case <-ctx.Done():
		}
	}
}

// Narrow has a scope with a selector wake an owner only for the objects whose names have a prefix. It
// follows [Watches.Open].
func (w *Watches) Narrow(owner Owner, scope Scope, prefix string) {
	if w == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if s := w.running[scope]; s != nil {
		s.prefixes[owner] = prefix
	}
}

// Retain ends an owner's other subscriptions, and the watches left without one.
func (w *Watches) Retain(owner Owner, keep sets.Set[Scope]) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for scope := range w.scopes[owner].Difference(keep) {
		w.scopes[owner].Delete(scope)
		delete(w.running[scope].prefixes, owner)
		if s := w.running[scope]; s.owners.Delete(owner).Len() == 0 {
			s.stop()
			delete(w.running, scope)
		}
	}
	if w.scopes[owner].Len() == 0 {
		delete(w.scopes, owner)
	}
}

// Lookup tells what the watch of a scope knows of an object.
func (w *Watches) Lookup(scope Scope, ref Ref) (Observation, Presence) {
	if v := w.view(scope); v != nil {
		return v.lookup(ref.key())
	}
	return Observation{}, Unknown
}

// Record hands the answer to a request on an applied object to its watch.
func (w *Watches) Record(ref Ref, obj *unstructured.Unstructured, o Observation) {
	if v := w.view(Owned(ref.GVK)); v != nil {
		v.record(ref.key(), versioned{Observation: o, version: obj.GetResourceVersion()})
	}
}

// Forget frees what is remembered of an applied object that is gone for good.
func (w *Watches) Forget(ref Ref) {
	if v := w.view(Owned(ref.GVK)); v != nil {
		v.forget(ref.key())
	}
}

func (w *Watches) view(scope Scope) *view {
	if w == nil {
		return nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if s := w.running[scope]; s != nil {
		return s.view
	}
	return nil
}
