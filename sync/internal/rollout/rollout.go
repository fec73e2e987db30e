// Package rollout carries how each app is getting on with a commit, from the
// controller that applies it to the one that reports on it. Flux's status has
// no place for some of that, and mixes an app's health with its children's.
package rollout

import (
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Stage is how far an app has got.
type Stage int

// The stages.
const (
	// Unsettled is an app that is being applied, or has time left to get healthy.
	Unsettled Stage = iota
	Healthy
	Failed
)

// HeldPrefix begins the Cause of an app whose deletions wait for an approval.
const HeldPrefix = "Held "

// Progress is how one app stands at one revision.
type Progress struct {
	Revision string
	// Fingerprint changes with what the app is asked to be: its spec and its
	// objects or, if it cannot be rendered, the files that were read.
	Fingerprint string
	Stage       Stage
	// Blocked is set while its dependencies keep it from the revision.
	Blocked bool
	// AwaitsOthers is set while its deletions wait for other apps.
	AwaitsOthers bool
	// Leaving is set, with Revision alone, if its parent is about to delete it.
	Leaving bool
	// Cause says why it is not healthy. It holds no Secret's value.
	Cause string
	// Patience is until when a failure may pass, if the app was healthy before.
	Patience time.Time
	// Change says what was written since the fingerprint changed, and WrittenAt when that
	// began. Objects has a line for each of the first writes.
	Change, Objects string
	WrittenAt       time.Time
}

// Board holds each app's latest Progress. The zero value is ready for use.
type Board struct {
	mu          sync.RWMutex
	apps        map[types.NamespacedName]entry
	subscribers []func(types.NamespacedName)
}

type entry struct {
	Progress
	uid        types.UID
	generation int64
	// version is that of the Kustomization once its status said the same.
	version string
}

// Publish records a Kustomization's progress, which its stored version reflects.
func (b *Board) Publish(ks client.Object, version string, progress Progress) {
	key, next := client.ObjectKeyFromObject(ks), entry{progress, ks.GetUID(), ks.GetGeneration(), version}
	b.mu.Lock()
	last := b.apps[key]
	if b.apps == nil {
		b.apps = map[types.NamespacedName]entry{}
	}
	b.apps[key] = next
	subscribers := slices.Clone(b.subscribers)
	b.mu.Unlock()

	if last != next {
		for _, notify := range subscribers {
			notify(key)
		}
	}
}

// Withdraw forgets an app.
func (b *Board) Withdraw(key types.NamespacedName) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.apps, key)
}

// Of returns the progress of a cached Kustomization, once the cache has caught up
// with it. By then the cache also has the children that the app applied.
func (b *Board) Of(ks client.Object) (Progress, bool) {
	b.mu.RLock()
	e := b.apps[client.ObjectKeyFromObject(ks)]
	b.mu.RUnlock()
	order, err := resourceversion.CompareResourceVersion(ks.GetResourceVersion(), e.version)
	return e.Progress, e.uid == ks.GetUID() && e.generation == ks.GetGeneration() && (err != nil || order >= 0)
}

// Subscribe calls notify for each app that has news. notify must not block.
func (b *Board) Subscribe(notify func(app types.NamespacedName)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.subscribers = append(b.subscribers, notify)
}
