package engine

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
)

// headStart is how long the apps that a commit touches have the machine to themselves.
const headStart = 100 * time.Millisecond

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// prioritize lets the apps that a commit touches go before those that only have its revision
// to note. It goes by the paths that have changed, which are nil if unknown.
func (b *Board) prioritize(apps []*app.App, changesOf func(*app.App) []string, now time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	graph, first := app.GraphOf(apps), sets.New[app.Key]()
	// An app waits for its parent, its dependencies and its writers, so those come first too.
	notYetFirst := func(a *app.App) []app.Key {
		keys := app.Prerequisites(a)
		if e := b.entries[a.Key]; e != nil {
			keys = append(keys, e.writers...)
		}
		return slices.DeleteFunc(keys, first.Has)
	}
	for _, a := range apps {
		if e, changes := b.entries[a.Key], changesOf(a); changes == nil || e == nil || e.inputs == nil || slices.ContainsFunc(changes, e.inputs.Concern) {
			first.Insert(a.Key)
			for key := range graph.Walk(a, notYetFirst) {
				first.Insert(key)
			}
		}
	}
	turn := now.Add(headStart) // Even if none of these is first, an app of another kind may be.
	for _, a := range apps {
		if e := b.entries[a.Key]; e != nil {
			if e.dueAt = &turn; first.Has(a.Key) {
				e.dueAt = nil
			}
		}
	}
}

// enqueue queues apps, each for its turn. One that rests is queued when that ends.
func (b *Board) enqueue(apps []*app.App, now time.Time) {
	for _, a := range apps {
		b.enqueueOne(a.Key, now)
	}
}

func (b *Board) enqueueOne(key app.Key, now time.Time) {
	q := b.controllerOf(key).queue
	if q == nil || b.isResting(key) {
		return
	}
	ranked, hasRanks := q.(priorityqueue.PriorityQueue[reconcile.Request])
	request := reconcile.Request{NamespacedName: key.ObjectKey()}
	if turn := b.peek(key).dueAt; turn != nil && hasRanks {
		ranked.AddWithOpts(priorityqueue.AddOpts{After: max(turn.Sub(now), 0), Priority: new(handler.LowPriority)}, request)
	} else {
		q.Add(request)
	}
}
