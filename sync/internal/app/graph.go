package app

import (
	"iter"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
)

// A Graph finds the apps that parents and dependencies name. It returns nil for one that
// does not exist.
type Graph func(Key) *App

// GraphOf returns the graph of some apps.
func GraphOf(apps []*App) Graph {
	byKey := make(map[Key]*App, len(apps))
	for _, a := range apps {
		byKey[a.Key] = a
	}
	return func(key Key) *App { return byKey[key] }
}

// Edges chooses the apps that a walk goes to from one.
type Edges func(*App) []Key

// Parents are the edges to an app's parent.
func Parents(a *App) []Key {
	if a.Parent == (Key{}) {
		return nil
	}
	return []Key{a.Parent}
}

// Dependencies are the edges to the apps that one depends on.
func Dependencies(a *App) []Key {
	keys := make([]Key, len(a.DependsOn))
	for i, dependency := range a.DependsOn {
		keys[i] = dependency.Key
	}
	return keys
}

// Prerequisites are the edges to the apps that go before one: its parent and its dependencies.
func Prerequisites(a *App) []Key { return append(Parents(a), Dependencies(a)...) }

// Walk yields each key that edges lead to, once and nearest first, with the key that led
// there. It yields the start only if a cycle leads back to it, and also yields the keys of
// apps that do not exist.
func (g Graph) Walk(start *App, edges Edges) iter.Seq2[Key, Key] {
	return func(yield func(key, from Key) bool) {
		visited := sets.New[Key]()
		for pending := []*App{start}; len(pending) > 0; pending = pending[1:] {
			for _, key := range edges(pending[0]) {
				if visited.Has(key) {
					continue
				}
				if visited.Insert(key); !yield(key, pending[0].Key) {
					return
				}
				if next := g(key); next != nil && key != start.Key {
					pending = append(pending, next)
				}
			}
		}
	}
}

// Path returns a shortest way from one app to another, with both ends, or nil if there is none.
func (g Graph) Path(start *App, goal Key, edges Edges) []Key {
	cameFrom := map[Key]Key{}
	for key, from := range g.Walk(start, edges) {
		if cameFrom[key] = from; key != goal {
			continue
		}
		path := []Key{goal, from}
		for from != start.Key {
			from = cameFrom[from]
			path = append(path, from)
		}
		slices.Reverse(path)
		return path
	}
	return nil
}

// Cycle returns the way by which an app's dependencies lead back to it, or nil.
func (g Graph) Cycle(a *App) []Key { return g.Path(a, a.Key, Dependencies) }

// DependsOn follows dependencies to any depth.
func (g Graph) DependsOn(a *App, other Key) bool { return g.Path(a, other, Dependencies) != nil }

// DescendsFrom follows parents to any depth.
func (g Graph) DescendsFrom(a *App, other Key) bool { return g.Path(a, other, Parents) != nil }

// Children are the edges to the apps in an app's inventory.
func Children(a *App) []Key { return a.ChildrenAmong(a.Objects()) }

// ChildrenAmong returns the other apps among some of an app's objects.
func (a *App) ChildrenAmong(objects []cluster.Ref) (keys []Key) {
	for _, ref := range objects {
		if key, isApp := a.Child(ref); isApp && key != a.Key {
			keys = append(keys, key)
		}
	}
	return keys
}
