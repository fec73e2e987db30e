package engine

import (
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/decide"
	"github.com/lockstep-gitops/lockstep/sync/internal/source"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// Board is the one piece of memory that the apps of a process share, with each other and with
// Reports: what each has rendered, and how far it is. Nothing on it needs to outlast a restart.
// The zero value is ready for use.
type Board struct {
	mu      sync.Mutex
	entries map[app.Key]*entry
	// readers are the apps that have looked at the claims since the last news, and how to wake each.
	readers     map[app.Key]func(app.Key)
	subscribers []func(app.Key)
	// followers are the apps that wait for news of one.
	followers map[app.Key]sets.Set[app.Key]
	// controllers are those that have started, by kind.
	controllers map[string]started
	// rests have the apps whose turn at a commit is put off, by source.
	rests map[snapshot.Source]*rest
}

// started is what the controller of one kind lends to the others.
type started struct {
	queue queue
	// watches are those of its apps' objects in this cluster.
	watches *cluster.Watches
}

func (b *Board) start(kind string, s started) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.controllers == nil {
		b.controllers = map[string]started{}
	}
	b.controllers[kind] = s
}

// controllerOf is zero until that controller starts, and then it reconciles all of its apps.
func (b *Board) controllerOf(key app.Key) started {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.controllers[key.Kind]
}

type entry struct {
	claim decide.Claim
	// sensitive is its record as of its last render, or nil.
	sensitive *v1alpha1.Sensitive
	// waivers are from the parent that deleted the app with the UID waiversFor.
	waivers    []decide.Waiver
	waiversFor types.UID

	// writers are the apps that it lets go first for the sake of its references.
	writers       []app.Key
	referenceNews referenceNews
	// isWriting is set from its first write until its turn is published. A release must not act on half of that.
	isWriting bool

	// underWay is zero between its turns.
	underWay  turnStart
	published published
	// latestWrites has the writes of a turn that may not be published yet.
	latestWrites Turn
	// childWrites has what its children deleted when they went.
	childWrites Turn
	// intended is the status that this process last gave the app, if any.
	intended *summary

	// inputs are what its last render read, if it has had one. dueAt is when it is up, if a commit
	// has left those alone.
	inputs *kustomize.Inputs
	dueAt  *time.Time
	// untouchedAt is the newest snapshot that is known to give the same as its last turn did.
	untouchedAt untouched
}

// A Turn is what a Report needs to know of an app's last reconciliation, besides [app.StateOf].
type Turn struct {
	// Revision is the newest that the app has rendered.
	Revision string
	// StaysAt, if set, is the older one that its status keeps: the objects are the same, and its
	// dependencies are still on their way.
	StaysAt string
	// Leaving is set if its parent is about to delete it, so that it leaves its status as it is.
	Leaving bool
	Writes  Writes
	// ChartRevision is the revision of a release's ChartRepository that it has had its turn at.
	ChartRevision string
	// HasFrozenChart is set if its HelmChart was suspended, so that it needs another turn once that is resumed.
	HasFrozenChart bool
	// Upstream has those of the sources that its artifact or its chart is generated from.
	Upstream source.Revisions
	// UntouchedAt, if set, is a later revision that it has yet to have its turn at, and at which it
	// will read just the same files.
	UntouchedAt string

	// isAtWork is set if it has ended in a wait.
	isAtWork bool
	// snapshot is the ID of the one that it was offered.
	snapshot string
	// referenceNews is the count that it had heard of when it read its references.
	referenceNews int
	// hasWritten is set for a release whose action has written all of its objects, and has yet to end.
	hasWritten bool
}

type turnStart struct {
	revision string
	at       time.Time
}

type published struct {
	Turn
	uid        types.UID
	generation int64
	// version is that of the app once its status said the same.
	version string
}

// edit calls a function with an app's entry, under the lock.
func (b *Board) edit(key app.Key, change func(*entry)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change(b.entry(key))
}

func (b *Board) entry(key app.Key) *entry {
	if b.entries == nil {
		b.entries = map[app.Key]*entry{}
	}
	if b.entries[key] == nil {
		b.entries[key] = &entry{}
	}
	return b.entries[key]
}

// peek returns a copy of an app's entry, which is zero if it has none.
func (b *Board) peek(key app.Key) entry {
	b.mu.Lock()
	defer b.mu.Unlock()
	return ptr.Deref(b.entries[key], entry{})
}

func (b *Board) withdraw(key app.Key) {
	b.mu.Lock()
	delete(b.entries, key)
	for _, r := range b.rests {
		r.apps.Delete(key)
		r.busy.Delete(key)
	}
	delete(b.readers, key)
	b.mu.Unlock()
	b.wakeReaders()
}

func (b *Board) claim(key app.Key, claim decide.Claim) {
	var isNews bool
	b.edit(key, func(e *entry) { isNews, e.claim = e.claim != claim, claim })
	if isNews {
		b.wakeReaders()
	}
}

func (b *Board) claimOf(key app.Key) decide.Claim { return b.peek(key).claim }

func (b *Board) shareSensitive(key app.Key, record *v1alpha1.Sensitive) {
	b.edit(key, func(e *entry) { e.sensitive = record })
}

func (b *Board) sensitiveOf(key app.Key) *v1alpha1.Sensitive { return b.peek(key).sensitive }

// read returns all claims as of one moment. Read one by one, they could miss an object on its
// way between two apps. The reader is woken at the next news.
func (b *Board) read(reader *app.App, wake func(app.Key)) world {
	b.rouse(b.restingWithoutClaim()...) // The reader may have to wait for any of those.
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.readers == nil {
		b.readers = map[app.Key]func(app.Key){}
	}
	b.readers[reader.Key] = wake
	w := world{World: decide.World{Claims: make(map[app.Key]decide.Claim, len(b.entries))}}
	for key, e := range b.entries {
		if claim, isCarried := e.carriedClaim(); isCarried {
			w.Claims[key] = claim
		} else if e.claim.UID != "" {
			w.Claims[key] = e.claim
		}
		if key == reader.Key && e.waiversFor == reader.Object.GetUID() {
			w.waivers = e.waivers
		}
	}
	return w
}

// wakeReaders is for any news of a claim or an app.
func (b *Board) wakeReaders() {
	b.mu.Lock()
	readers := b.readers
	b.readers = nil
	b.mu.Unlock()
	for key, wake := range readers {
		wake(key)
	}
}

// passWaivers gives a decision's waivers to the children that it deletes.
func (b *Board) passWaivers(parent *app.App, w world, decision decide.Decision) {
	for _, d := range decision.Deletions {
		key, isApp := parent.Child(d.Ref)
		if child := w.graph(key); isApp && len(decision.Waivers) > 0 && child != nil && child.Source == parent.Source && !w.Elsewhere.Has(key) {
			b.edit(key, func(e *entry) { e.waivers, e.waiversFor = decision.Waivers, child.Object.GetUID() })
		}
	}
}

// noteWrites comes before a status is stored. A Report may see that status before the turn is
// published, and must not describe it by the writes of the turn before.
func (b *Board) noteWrites(key app.Key, revision string, writes Writes) {
	b.edit(key, func(e *entry) { e.latestWrites = Turn{Revision: revision, Writes: writes} })
}

// noteChildWrites adds a deleted app's writes to those of the nearest app above it that stays.
func (b *Board) noteChildWrites(graph app.Graph, child *app.App, revision, objects string) {
	for key := range graph.Walk(child, app.Parents) {
		if above := graph(key); objects != "" && above != nil && !above.IsDeleted() {
			b.edit(key, func(e *entry) {
				if e.childWrites.Revision != revision {
					e.childWrites = Turn{Revision: revision}
				}
				if strings.Count(e.childWrites.Writes.Objects, "\n") < maxListed {
					e.childWrites.Writes.Objects += "\n" + objects
				}
			})
			return
		}
	}
}

// beginTurn notes that an app is at work on a revision, until the result is called.
func (b *Board) beginTurn(key app.Key, revision string, now time.Time) (end func()) {
	b.edit(key, func(e *entry) { e.underWay = turnStart{revision, now} })
	return func() { b.edit(key, func(e *entry) { e.underWay = turnStart{} }) }
}

// BehindSince returns when an app began the turn that it is in, if that is at another revision.
func (b *Board) BehindSince(key app.Key, revision string) (_ time.Time, isBehind bool) {
	turn := b.peek(key).underWay
	return turn.at, turn.revision != "" && turn.revision != revision
}

// publish notes that an app has had its turn, and has a version whose status says what came of it.
func (b *Board) publish(a *app.App, version string, turn Turn, inputs kustomize.Inputs) {
	next := published{turn, a.Object.GetUID(), a.Generation(), version}
	var subscribers []func(app.Key)
	b.edit(a.Key, func(e *entry) {
		if e.published != next {
			subscribers = b.subscribers
		}
		e.published, e.inputs, e.dueAt, e.untouchedAt = next, &inputs, nil, untouched{}
		if r := b.rests[a.Source]; r != nil && !turn.isAtWork {
			r.busy.Delete(a.Key)
		}
	})
	b.rouse(a.Key) // If it rests, this turn began before the commit.
	for _, notify := range subscribers {
		notify(a.Key)
	}
}

// Of returns the last turn of a cached app, once the cache has the status that goes with it. A
// turn no longer counts once another app has written to its references.
func (b *Board) Of(a *app.App) (Turn, bool) {
	e := b.peek(a.Key)
	p := e.published
	if e.latestWrites.Revision == p.Revision {
		p.Writes = e.latestWrites.Writes
	}
	if e.childWrites.Revision == p.Revision && p.Writes.Objects != "" {
		p.Writes.Objects += e.childWrites.Writes.Objects
	}
	p.UntouchedAt = e.untouchedAt.revision
	order, err := resourceversion.CompareResourceVersion(a.Object.GetResourceVersion(), p.version)
	return p.Turn, e.hasTurnOf(a) && (err != nil || order >= 0)
}

// hasTurnOf reports whether the last turn was with an app's present spec and references.
func (e *entry) hasTurnOf(a *app.App) bool {
	p := &e.published
	return p.uid == a.Object.GetUID() && p.generation == a.Generation() && p.referenceNews == e.referenceNews.count
}

// InputsOf returns what an app has read of the files, and at which revision. That is empty
// unless it has had a turn with its present spec, and for an artifact, which has other paths.
func (b *Board) InputsOf(a *app.App) (revision string, _ kustomize.Inputs) {
	e := b.peek(a.Key)
	if p := e.published; p.uid != a.Object.GetUID() || p.generation != a.Generation() || a.Lineage.IsGenerated() || e.inputs == nil || e.claim.Objects == nil || e.claim.Error != "" {
		return "", kustomize.Inputs{}
	} else if !strings.HasPrefix(e.claim.Snapshot, p.Revision) {
		return "", kustomize.Inputs{} // It has rendered the next one already.
	}
	return e.published.Revision, *e.inputs
}

// ObjectsOf returns the objects of an app's last render that succeeded.
func (b *Board) ObjectsOf(key app.Key) []cluster.Ref { return b.peek(key).claim.Objects.Refs() }

// Renders reports whether an object is among those.
func (b *Board) Renders(key app.Key, ref cluster.Ref) bool { return b.peek(key).claim.Objects.Has(ref) }

// Subscribe calls notify for each app whose turn brings news. notify must not block.
func (b *Board) Subscribe(notify func(app.Key)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.subscribers = append(b.subscribers, notify)
}

func (b *Board) intend(key app.Key, status summary) {
	b.edit(key, func(e *entry) { e.intended = &status })
}

// isOverwritten reports whether a status has become another than this process gave the app.
// A request of a former leader, sent before it was paused, can land after ours.
func (b *Board) isOverwritten(was, is *app.App) bool {
	intended, now := b.peek(is.Key).intended, summarize(is.Status)
	return intended != nil && now != summarize(was.Status) && now != *intended
}
