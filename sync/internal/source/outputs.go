package source

import (
	"maps"
	"sync"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/generator"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// A Generated artifact is one that a generator has made, or has failed to.
type Generated struct {
	*generator.Result
	// Stored is what the ExternalArtifact's status says of the files. It is zero if there are none.
	Stored meta.Artifact
	// Labels are those that a pathPattern has captured.
	Labels map[string]string
}

// Snapshot is zero for an artifact that has failed.
func (g Generated) Snapshot() snapshot.Snapshot {
	return snapshot.Snapshot{Files: g.Files, Revision: g.Stored.Revision, OriginRevision: g.Stored.Metadata[snapshot.OriginRevisionKey], Digest: g.Stored.Digest}
}

// ID differs whenever the revision, the files or the failure do. It is empty for the zero value.
func (g Generated) ID() string {
	switch {
	case g.Result == nil:
		return ""
	case g.Err != nil:
		return g.Err.Error() + " " + g.InputDigest
	default:
		return g.Snapshot().ID()
	}
}

// HasFailed is false for the zero value.
func (g Generated) HasFailed() bool { return g.Result != nil && g.Err != nil }

// ChangesSince lists the paths at which two artifacts differ. It is nil if they are many, or unknown.
func (g Generated) ChangesSince(earlier Generated, most int) []string {
	if g.Stored.Digest == "" || earlier.Stored.Digest == "" {
		return nil
	}
	return g.Files.ChangesSince(earlier.Files, most)
}

// An Output is all that one generator has made of one state of its sources. It never changes.
type Output struct {
	// Version is that of the [GeneratorInputs].
	Version string
	// Artifacts are by name. Err says why it is unknown which there should be.
	Artifacts map[string]Generated
	Err       error
	// Since is when this process first had the version.
	Since time.Time
}

func (o Output) equals(other Output) bool {
	return o.Version == other.Version && (o.Err == nil) == (other.Err == nil) &&
		maps.EqualFunc(o.Artifacts, other.Artifacts, func(a, b Generated) bool { return a.ID() == b.ID() })
}

// Outputs holds the newest Output of each generator. The artifacts of one commit are published
// together, so an object on its way between two of them is always in one. The zero value is ready for use.
type Outputs struct {
	mu          sync.RWMutex
	byGenerator map[types.NamespacedName]Output
	subscribers []func(namespace string, before, after Output)
}

// Of is zero for a generator that has published nothing.
func (o *Outputs) Of(key types.NamespacedName) Output {
	o.mu.RLock()
	defer o.mu.RUnlock()
	return o.byGenerator[key]
}

// Publish replaces a generator's output. The zero Output withdraws it.
func (o *Outputs) Publish(key types.NamespacedName, next Output) {
	o.mu.Lock()
	if o.byGenerator == nil {
		o.byGenerator = map[types.NamespacedName]Output{}
	}
	last, subscribers := o.byGenerator[key], o.subscribers
	if o.byGenerator[key] = next; next.Version == "" {
		delete(o.byGenerator, key)
	}
	o.mu.Unlock()
	if !last.equals(next) {
		for _, notify := range subscribers {
			notify(key.Namespace, last, next)
		}
	}
}

// Subscribe calls notify for each output that changes. notify must not block. Nil Outputs never call it.
func (o *Outputs) Subscribe(notify func(namespace string, before, after Output)) {
	if o == nil {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.subscribers = append(o.subscribers, notify)
}
