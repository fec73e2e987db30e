package apply

import (
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

// Ledger remembers, by ID, what was last found or made right. An object whose
// manifest, identity and live fingerprint still match its entry needs no
// request. Losing the ledger costs only requests.
type Ledger map[string]entry

type entry struct {
	hash cluster.Hash
	user string
	// manifest is the last that reached the object, or nil.
	manifest []byte
	live     cluster.Observation
	// exempt is set if a mark tells Lockstep to leave the object alone.
	exempt bool
	// marked is zero unless that mark was set by hand.
	marked Marked
	// unwatched is set if the object lacks the owner's labels, so that its
	// changes wake nobody.
	unwatched bool
	// yielded is set if the object is left to another app, and differs if that
	// applies something else.
	yielded, differs bool
	// mayWrite is set if a dry run of a yielded object was allowed.
	mayWrite bool
	// unchecked is set if the object was taken as it is. missing is set if a release's object was not
	// there, and drifted if it differed.
	unchecked, missing, drifted bool
	repairs                     repairs
	// left are the fields that other controllers keep. contests are by [LeftField.contestKey].
	left       []LeftField
	contests   map[string]contest
	autoscaler autoscaler
}

// Doubt has every object verified again. All that stays is which manifests were applied.
func (l Ledger) Doubt() {
	for id, e := range l {
		if l[id] = (entry{user: e.user, manifest: e.manifest}); e.manifest == nil || e.exempt {
			delete(l, id)
		}
	}
}

// Sweep drops the entries that no watch keeps true. The next pass reads those
// objects again, and makes again the Jobs that their TTL has removed.
func (l Ledger) Sweep() {
	maps.DeleteFunc(l, func(_ string, e entry) bool { return e.unwatched || e.live.Spent() })
}

// ManifestHash identifies the manifest that an object was last compared with. It is zero for
// an object that the ledger lacks.
func (l Ledger) ManifestHash(id string) cluster.Hash { return l[id].hash }

// Retain drops the entries of all other objects.
func (l Ledger) Retain(objects cluster.Inventory) {
	maps.DeleteFunc(l, func(id string, _ entry) bool {
		_, kept := objects[id]
		return !kept
	})
}

// has reports whether an object's very manifest was last found or made right.
func (l Ledger) has(d desired) bool {
	clusterWide := d.ref
	clusterWide.Namespace = ""
	return l[d.ref.ID()].hash == d.hash || l[clusterWide.ID()].hash == d.hash
}

// Generation is the one that an object was last seen with.
func (l Ledger) Generation(id string) int64 { return l[id].live.Generation }

// ActiveSpec is the one that an object was last seen with.
func (l Ledger) ActiveSpec(id string) (_ cluster.Hash, isSuspended bool) {
	return l[id].live.ActiveSpec, l[id].live.Suspended
}

// IsSpared reports whether an object was last seen with a mark against pruning.
func (l Ledger) IsSpared(id string) bool { return l[id].live.Spared }

func (l Ledger) uids() sets.Set[types.UID] {
	uids := sets.New[types.UID]()
	for _, e := range l {
		uids.Insert(e.live.UID)
	}
	return uids
}

// Contested returns the IDs of the objects that are left to other apps, and that this one
// has proved it may write.
func (l Ledger) Contested() sets.Set[string] {
	ids := sets.New[string]()
	for id, e := range l {
		if e.yielded && e.mayWrite {
			ids.Insert(id)
		}
	}
	return ids
}

// The first repairs of an object are immediate. If it keeps drifting, another
// controller wants it different, and each repair waits twice as long as the last.
const (
	freeRepairs = 5
	firstPause  = time.Second
	maxPause    = 5 * time.Minute
	// calmPeriod after a pause ends a fight.
	calmPeriod = time.Minute
)

// repairs counts the recent repairs of one object.
type repairs struct {
	count int
	// backoff says when the next may be made.
	backoff kube.Backoff
}

func (r repairs) plusOne(now time.Time) repairs {
	if now.Sub(r.backoff.At) > calmPeriod {
		r = repairs{}
	}
	if r.count+1 < freeRepairs {
		return repairs{r.count + 1, kube.Backoff{At: now}}
	}
	return repairs{r.count + 1, r.backoff.Next(now, firstPause, maxPause)}
}
