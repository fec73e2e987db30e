// Package fleet is where the Hazelcast controllers meet. The cluster's controller
// says which members there are and what configuration is stored; the others add
// their part to that configuration, and reach the members through a [View].
//
// Each member is watched by a goroutine of its own, so no reconciliation waits
// for one that cannot be reached.
package fleet

import (
	"context"
	"crypto/tls"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/config"
)

// Target is a running container that should hold a member.
type Target struct {
	Pod, IP string
	// StartID tells one start of the container from the next.
	StartID string
	// Ready is true if the pod is ready and not being deleted.
	Ready       bool
	ClusterName string
	// Security is nil without TLS.
	Security *tls.Config
}

// Change says how much of a cluster's View is new.
type Change int

const (
	// StateChanged is any change in what a member reports.
	StateChanged Change = iota
	// MembershipChanged is a change in who can be reached, or in the stored configuration.
	MembershipChanged
)

// Fleet is safe for concurrent use once its listeners and contributors are in place.
type Fleet struct {
	// Contributors add to each cluster's configuration, in this order.
	Contributors []Contributor

	listeners []func(types.NamespacedName, Change)
	ctx       context.Context
	stop      context.CancelFunc
	running   sync.WaitGroup

	mu       sync.Mutex
	clusters map[types.NamespacedName]*cluster
}

type cluster struct {
	since    time.Time
	stored   *config.Live
	monitors map[string]*monitor // By pod.
}

// New returns a fleet, which must be added to the manager.
func New() *Fleet {
	ctx, stop := context.WithCancel(context.Background())
	return &Fleet{ctx: ctx, stop: stop, clusters: map[types.NamespacedName]*cluster{}}
}

// Start implements manager.Runnable. It ends all watching when ctx ends.
func (f *Fleet) Start(ctx context.Context) error {
	<-ctx.Done()
	f.mu.Lock()
	f.stop()
	f.mu.Unlock()
	f.running.Wait()
	return nil
}

// Listen registers a function to call at each change. It must not block.
func (f *Fleet) Listen(listener func(types.NamespacedName, Change)) {
	f.listeners = append(f.listeners, listener)
}

func (f *Fleet) notify(key types.NamespacedName, change Change) {
	for _, listener := range f.listeners {
		listener(key, change)
	}
}

// Track watches exactly these members of a cluster from now on.
func (f *Fleet) Track(key types.NamespacedName, targets []Target) {
	if f.track(key, targets) {
		f.notify(key, MembershipChanged)
	}
}

func (f *Fleet) track(key types.NamespacedName, targets []Target) (changed bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	c := f.clusters[key]
	if changed = c == nil; changed {
		c = &cluster{since: time.Now()}
		f.clusters[key] = c
	}
	former := c.monitors
	c.monitors = make(map[string]*monitor, len(targets))
	for _, target := range targets {
		if m := former[target.Pod]; m != nil && m.canServe(target) {
			changed = changed || m.member.Ready != target.Ready
			m.member.Target, c.monitors[target.Pod] = target, m
			delete(former, target.Pod)
		} else if f.ctx.Err() == nil {
			c.monitors[target.Pod], changed = f.startMonitor(key, target), true
		}
	}
	for _, m := range former {
		m.stop()
	}
	return changed || len(former) > 0
}

// Stored records what a tracked cluster's members would start with now.
func (f *Fleet) Stored(key types.NamespacedName, live *config.Live) {
	f.mu.Lock()
	c := f.clusters[key]
	changed := c != nil && (c.stored == nil || !config.Equal(c.stored, live))
	if changed {
		c.stored = live
	}
	f.mu.Unlock()
	if changed {
		f.notify(key, MembershipChanged)
	}
}

// Forget stops watching a cluster that is gone.
func (f *Fleet) Forget(key types.NamespacedName) {
	f.track(key, nil)
	f.mu.Lock()
	delete(f.clusters, key)
	f.mu.Unlock()
	f.notify(key, MembershipChanged)
}

// View returns what is known of a cluster. It reports false until the cluster's
// controller has looked at it.
func (f *Fleet) View(key types.NamespacedName) (View, bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	c := f.clusters[key]
	if c == nil || c.stored == nil {
		return View{}, false
	}
	view := View{Since: c.since, Stored: c.stored}
	for _, pod := range slices.Sorted(maps.Keys(c.monitors)) {
		view.Members = append(view.Members, c.monitors[pod].member)
	}
	return view, true
}
