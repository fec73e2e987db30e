package decide

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/generator"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// World is all apps at one moment.
type World struct {
	Apps []*app.App
	// Claims are those of the apps that have rendered something.
	Claims map[app.Key]Claim
	// Elsewhere has the apps that will make no claim, though they are not suspended: those of
	// another shard, and those that may not use their source.
	Elsewhere sets.Set[app.Key]
	Sources   map[snapshot.Source]Source
	// Artifacts are those of the apps that get their source's commits through one.
	Artifacts map[app.Key]Artifact
	Guard     Guard
	Now       time.Time
	// Tenancy says which account each app acts as.
	Tenancy app.Tenancy

	index *index
}

// A Source is what decisions need to know of a source. Only Follows is set for one that has no files.
type Source struct {
	// Snapshot is the ID of its newest.
	Snapshot string
	// Revisions are its latest, oldest first.
	Revisions []string
	// Follows is equal for sources of the same repository and ref, and empty if that is unknown.
	Follows string
}

// An Artifact is what a generator has made of a source for an app.
type Artifact struct {
	// Snapshot is the ID of its newest. It is empty while the generator has yet to catch up.
	Snapshot string
	View     generator.View
}

// Revision is the newest, or empty.
func (s Source) Revision() string {
	if len(s.Revisions) == 0 {
		return ""
	}
	return s.Revisions[len(s.Revisions)-1]
}

// Inputs tell which of the source's files a render has read.
type Inputs interface {
	Read(name string) bool
}

// precedes reports whether the source is known to have had one revision before another.
// One that it has not had lately is older than those that it has.
func (s Source) precedes(earlier, later string) bool {
	for _, revision := range slices.Backward(s.Revisions) {
		if revision == earlier || revision == later {
			return revision != earlier
		}
	}
	return false
}

// A Claim is what an app renders from one snapshot, and how far it has got with that. An
// app makes it before it applies or waits for anything, and no app deletes until all have
// made theirs. What it points to never changes.
type Claim struct {
	// UID, Generation and Snapshot say what was rendered.
	UID        types.UID
	Generation int64
	Snapshot   string
	// Since is the revision at which the app's spec, or what its render reads or yields, last changed.
	Since string
	// Server is the address of its cluster, if known.
	Server string

	// Objects and Inputs are those of the last render that succeeded.
	Objects *cluster.RefSet
	Inputs  Inputs
	// Dropped are those that it had before this snapshot and would delete, less the ones that
	// are marked, disposable or held already. They stay listed once they are deleted.
	Dropped *cluster.RefSet
	// Error says why this one did not. It holds no Secret's value.
	Error string
	// Permanent is set if only another commit or spec can mend the error.
	Permanent bool
	// Missing is the ConfigMap or Secret for want of which it failed, or zero.
	Missing cluster.Ref

	// Unapplied is set while applying the app, or its dependencies, may yet change what some
	// app renders.
	Unapplied bool
	// Blocked is set while it waits for a dependency, and Failing while its apply fails.
	Blocked, Failing bool
	// AppliedVersion is the app's resource version once its objects were applied. A cache that
	// has that version has the child apps too.
	AppliedVersion string

	// Pruning is set while it has objects to delete. Allowed is set once no other app is in doubt
	// and the guard holds none of them.
	Pruning, Allowed bool
	// Contested has the IDs of the objects that it leaves to others, and has proved that it
	// may write. It is nil until a render has been applied.
	Contested *sets.Set[string]
}
