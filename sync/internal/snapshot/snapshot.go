// Package snapshot carries immutable file trees from the controllers that
// fetch them to the controllers that read them.
package snapshot

import (
	"io/fs"
	"sync"

	"k8s.io/apimachinery/pkg/types"
)

// Snapshot is the content of a source at one revision.
type Snapshot struct {
	// Files never changes and is safe for concurrent use.
	Files fs.FS
	// Revision has Flux's form, such as main@sha1:<hex>.
	Revision string
	// Digest differs whenever Files does, also within one revision.
	Digest string
}

// Registry holds the current snapshot of each source. The zero value is ready
// for use.
type Registry struct {
	mu          sync.RWMutex
	current     map[types.NamespacedName]published
	subscribers []func(source types.NamespacedName)
}

// published remembers the source's UID, so that a source made again under the
// same name never serves the files of its predecessor.
type published struct {
	uid      types.UID
	snapshot Snapshot
}

// Publish makes s the source's current snapshot, and tells the subscribers if
// it is a new one.
func (r *Registry) Publish(source types.NamespacedName, uid types.UID, s Snapshot) {
	r.mu.Lock()
	old := r.current[source]
	if r.current == nil {
		r.current = map[types.NamespacedName]published{}
	}
	r.current[source] = published{uid, s}
	subscribers := r.subscribers
	r.mu.Unlock()

	if old.uid == uid && old.snapshot.Revision == s.Revision && old.snapshot.Digest == s.Digest {
		return
	}
	for _, notify := range subscribers {
		notify(source)
	}
}

// Withdraw forgets a source.
func (r *Registry) Withdraw(source types.NamespacedName) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.current, source)
}

// Current returns the snapshot that the source with this UID published last.
func (r *Registry) Current(source types.NamespacedName, uid types.UID) (Snapshot, bool) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	if p, ok := r.current[source]; ok && p.uid == uid {
		return p.snapshot, true
	}
	return Snapshot{}, false
}

// Subscribe calls notify for each new snapshot. notify must not block.
func (r *Registry) Subscribe(notify func(source types.NamespacedName)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.subscribers = append(r.subscribers, notify)
}
