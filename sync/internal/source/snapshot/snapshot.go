// Package snapshot carries immutable file trees from the controllers that
// fetch them to the controllers that read them.
package snapshot

import (
	"strings"
	"sync"
	"time"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/files"
)

const (
	// keptRevisions bounds what Revisions returns.
	keptRevisions = 256
	// maxChanges bounds the paths of a Change.
	maxChanges = 200
)

// Source names a source of any of Flux's kinds.
type Source struct {
	Kind string
	types.NamespacedName
}

// Git names a GitRepository.
func Git(key types.NamespacedName) Source { return Source{sourcev1.GitRepositoryKind, key} }

// String gives Kind/namespace/name.
func (s Source) String() string { return s.Kind + "/" + s.NamespacedName.String() }

// IsGit reports whether the source is a GitRepository.
func (s Source) IsGit() bool { return s.Kind == sourcev1.GitRepositoryKind }

// Snapshot is the content of a source at one revision.
type Snapshot struct {
	Files *files.FS
	// Revision has Flux's form, such as main@sha1:<hex>.
	Revision string
	// Parent is the hash of the commit's first parent, where that is known.
	Parent string
	// OriginRevision is the commit that an OCI artifact was made from, if it says.
	OriginRevision string
	// Digest differs whenever Files does, also within one revision.
	Digest string
}

// ID differs whenever the revision or the files do.
func (s Snapshot) ID() string { return strings.TrimSpace(s.Revision + " " + s.Digest) }

// A Change is the step from one snapshot of a source to the next.
type Change struct {
	// From and To are their IDs, and Revision is that of the second.
	From, To, Revision string
	// Paths are all at which a build can find a difference. They are nil if many, or unknown.
	Paths []string
}

// Entry is what is known of a source. It has a snapshot, a problem, or both.
type Entry struct {
	Snapshot
	// UID keeps a source that was made again from serving its predecessor's files.
	UID types.UID
	// Problem says why the source cannot serve its present spec, or why another controller's
	// artifact cannot be used. It completes a sentence that begins with the source's name.
	Problem string
	// Missing is set if the problem is that the source does not exist.
	Missing bool
	// Generation is that of the spec which the snapshot, or else the problem, answers. It is zero
	// for a GitRepository, and while nothing is answered.
	Generation int64
	// BuiltFrom is the revision of a chart's GitRepository, or the settings of its HelmRepository, that the
	// snapshot or the problem answers. It is empty for any other source, and where that cannot be known.
	BuiltFrom string
	// Since is when this process got the revision.
	Since time.Time
}

// Registry holds the current snapshot of each source. The zero value is ready
// for use.
type Registry struct {
	mu      sync.RWMutex
	entries map[Source]Entry
	// revisions are the latest of each source, oldest first.
	revisions   map[Source][]seenRevision
	changes     map[Source]Change
	subscribers []func(Source)
}

// A seenRevision has the origin revision of an OCI artifact.
type seenRevision struct{ revision, origin string }

// Publish makes s the source's current snapshot.
func (r *Registry) Publish(source Source, uid types.UID, s Snapshot) {
	changes := r.changesTo(source, s)
	r.update(source, uid, func(e *Entry) { e.Snapshot, e.Problem, e.Missing, r.changes[source] = s, "", false, changes })
}

// Answer replaces all that is known of a source whose entries name a generation.
func (r *Registry) Answer(source Source, answer Entry) {
	changes := r.changesTo(source, answer.Snapshot)
	r.update(source, answer.UID, func(e *Entry) {
		answer.Since = e.Since
		*e, r.changes[source] = answer, changes
	})
}

func (r *Registry) changesTo(source Source, s Snapshot) Change {
	last := r.Entry(source)
	change := Change{From: last.ID(), To: s.ID(), Revision: s.Revision}
	if last.Files != nil && s.Files != nil {
		change.Paths = s.Files.VisibleChangesSince(last.Files, maxChanges)
	}
	return change
}

// Fail records a source's problem. Its snapshot stays.
func (r *Registry) Fail(source Source, uid types.UID, problem string) {
	r.update(source, uid, func(e *Entry) { e.Problem, e.Missing = problem, false })
}

// Miss notes that a source does not exist. Its snapshot stays.
func (r *Registry) Miss(source Source) {
	r.update(source, r.Entry(source).UID, func(e *Entry) { e.Problem, e.Missing = "not found", true })
}

// update notifies the subscribers if the edit changes anything.
func (r *Registry) update(source Source, uid types.UID, edit func(*Entry)) {
	r.mu.Lock()
	last := r.entries[source]
	next := last
	if last.UID != uid {
		next = Entry{UID: uid}
	}
	if r.entries == nil {
		r.entries, r.revisions, r.changes = map[Source]Entry{}, map[Source][]seenRevision{}, map[Source]Change{}
	}
	edit(&next)
	if earlier := r.revisions[source]; next.Revision != last.Revision {
		r.revisions[source] = append(earlier[max(0, len(earlier)-keptRevisions):], seenRevision{next.Revision, next.OriginRevision})
		next.Since = time.Now()
	}
	r.entries[source] = next
	subscribers := r.subscribers
	r.mu.Unlock()

	if last.Files = next.Files; last != next {
		for _, notify := range subscribers {
			notify(source)
		}
	}
}

// Delete forgets a source.
func (r *Registry) Delete(source Source) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.entries, source)
	delete(r.revisions, source)
	delete(r.changes, source)
}

// Revisions returns the latest that this process has seen of a source, oldest first.
func (r *Registry) Revisions(source Source) (revisions []string) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	for _, seen := range r.revisions[source] {
		revisions = append(revisions, seen.revision)
	}
	return revisions
}

// LastChange is the step to the last snapshot that was published.
func (r *Registry) LastChange(source Source) Change {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.changes[source]
}

// Entry is zero for a source of which nothing is known yet.
func (r *Registry) Entry(source Source) Entry {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.entries[source]
}

// Current returns the snapshot that a GitRepository published last.
func (r *Registry) Current(repository *sourcev1.GitRepository) (Snapshot, bool) {
	e := r.Entry(Git(types.NamespacedName{Namespace: repository.Namespace, Name: repository.Name}))
	if e.UID != repository.UID || e.Files == nil {
		return Snapshot{}, false
	}
	return e.Snapshot, true
}

// Subscribe calls notify for each source whose entry changes. notify must not block.
func (r *Registry) Subscribe(notify func(Source)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.subscribers = append(r.subscribers, notify)
}
