package plan_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

const (
	// The repository stays within these, so that a long run keeps its pace.
	minApps    = 3
	maxApps    = 7
	maxObjects = 60
	// many is enough for an app to lose most of its objects, and at least ten.
	many             = 12
	changesPerCommit = 3
)

// An author makes random commits. It avoids only what has no one right outcome, such as
// two apps that reach for an object at once.
type author struct {
	tree
	*rand.Rand

	// deck has the changes that are yet to come in this round, so that even a short run
	// has every kind.
	deck   []change
	serial int
	// gone are the objects that have left Git, and may come back.
	gone []string
	// touched are the objects that the present commit has changed, and wasBroken the apps
	// that were broken before it.
	touched, wasBroken sets.Set[string]
}

// A change returns its description, or nothing if the tree gives no occasion for it.
type change func(*author) string

var changes = []change{
	(*author).add, (*author).add, (*author).addMany, (*author).bringBack, (*author).edit, (*author).edit,
	(*author).remove, (*author).remove, (*author).removeMost, (*author).empty, (*author).spare, (*author).removeSpared,
	(*author).move, (*author).move, (*author).clash, (*author).endClash,
	(*author).addApp, (*author).addApp, (*author).dropApp, (*author).renameApp, (*author).togglePrune,
	(*author).breakApp, (*author).mendApp, (*author).mendApp,
}

func newAuthor(seed uint64) *author {
	a := &author{tree: tree{root: {prunes: true, objects: map[string]object{}}}, Rand: rand.New(rand.NewPCG(seed, 0)), touched: sets.New[string]()}
	for range minApps + 1 {
		a.addApp()
	}
	a.addMany()
	return a
}

// commit changes the tree, and says how.
func (a *author) commit() string {
	a.touched, a.wasBroken = sets.New[string](), sets.New(a.apps(a.isBroken)...)
	var done []string
	for len(done) < changesPerCommit {
		if len(a.deck) == 0 {
			a.deck = slices.Clone(changes)
			a.Shuffle(len(a.deck), func(i, j int) { a.deck[i], a.deck[j] = a.deck[j], a.deck[i] })
		}
		if description := a.deck[0](a); description != "" {
			done = append(done, description)
		}
		a.deck = a.deck[1:]
	}
	return strings.Join(done, "; ")
}

// pick returns the zero value if there is no choice.
func pick[T any](r *rand.Rand, choices []T) (choice T) {
	if len(choices) > 0 {
		choice = choices[r.IntN(len(choices))]
	}
	return choice
}

func (a *author) newName(kind string) string {
	a.serial++
	return fmt.Sprint(kind, "-", a.serial)
}

func (a *author) isBroken(name string) bool { return a.tree[name].broken }

func (a *author) isLeaf(name string) bool { return name != root && len(a.children(name)) == 0 }

func (a *author) isContested(object string) bool { return len(a.renderers(object)) > 1 }

// someApp leaves alone one that is broken.
func (a *author) someApp(keep func(name string) bool) string {
	return pick(a.Rand, a.apps(func(name string) bool { return !a.isBroken(name) && keep(name) }))
}

func anyApp(string) bool { return true }

// isSettled holds if this commit has changed no object of an app or beneath it, and
// none of those apps is broken or in a clash.
func (a *author) isSettled(name string) bool {
	return !slices.ContainsFunc(a.subtree(name), func(name string) bool {
		objects := slices.Collect(maps.Keys(a.tree[name].objects))
		return a.isBroken(name) || a.wasBroken.Has(name) || a.touched.HasAny(objects...) || slices.ContainsFunc(objects, a.isContested)
	})
}

// A place is an object in an app.
type place struct{ app, name string }

func (p place) String() string { return p.name + " in " + p.app }

// touch chooses an object that this commit has not changed, and that no broken app has.
func (a *author) touch(keep func(place) bool) (p place, ok bool) {
	var places []place
	for _, app := range a.apps(anyApp) {
		for _, name := range slices.Sorted(maps.Keys(a.tree[app].objects)) {
			if p := (place{app, name}); !a.touched.Has(name) && !slices.ContainsFunc(a.renderers(name), a.isBroken) && keep(p) {
				places = append(places, p)
			}
		}
	}
	p = pick(a.Rand, places)
	a.touched.Insert(p.name)
	return p, p.name != ""
}

func anyPlace(place) bool { return true }

func (a *author) isUncontested(p place) bool { return !a.isContested(p.name) }

func (a *author) at(p place) object { return a.tree[p.app].objects[p.name] }

func (a *author) put(p place, o object) {
	a.tree[p.app].objects[p.name] = o
	a.touched.Insert(p.name)
}

func (a *author) drop(p place) {
	delete(a.tree[p.app].objects, p.name)
	if a.touched.Insert(p.name); len(a.renderers(p.name)) == 0 {
		a.gone = append(a.gone, p.name)
	}
}

func (a *author) fill(app string, count int) string {
	total := count
	for _, other := range a.tree {
		total += len(other.objects)
	}
	if app == "" || total > maxObjects {
		return ""
	}
	for range count {
		a.put(place{app, a.newName("map")}, object{})
	}
	return fmt.Sprintf("add %d to %s", count, app)
}

func (a *author) add() string { return a.fill(a.someApp(anyApp), 1) }

func (a *author) addMany() string { return a.fill(a.someApp(anyApp), many) }

// bringBack adds what has left of late, which is often still in the cluster.
func (a *author) bringBack() string {
	p := place{a.someApp(anyApp), pick(a.Rand, a.gone[max(len(a.gone)-3, 0):])}
	if p.name == "" || a.touched.Has(p.name) || len(a.renderers(p.name)) > 0 {
		return ""
	}
	a.put(p, object{})
	return fmt.Sprint("bring back ", p)
}

// alter changes one of the objects that keep accepts.
func (a *author) alter(verb string, keep func(place) bool, do func(place)) string {
	p, ok := a.touch(keep)
	if !ok {
		return ""
	}
	do(p)
	return fmt.Sprint(verb, " ", p)
}

func (a *author) edit() string {
	return a.alter("edit", anyPlace, func(p place) { a.put(p, object{a.at(p).value + 1, a.at(p).spared}) })
}

func (a *author) spare() string {
	return a.alter("toggle the mark of", anyPlace, func(p place) { a.put(p, object{a.at(p).value, !a.at(p).spared}) })
}

func (a *author) remove() string { return a.alter("remove", anyPlace, a.drop) }

func (a *author) removeSpared() string {
	return a.alter("remove the marked", func(p place) bool { return a.at(p).spared }, a.drop)
}

func (a *author) endClash() string {
	return a.alter("remove the contested", func(p place) bool { return a.isContested(p.name) }, a.drop)
}

// copyTo gives another app an object, half of the time with another value.
func (a *author) copyTo(verb string, then func(place)) string {
	to := a.someApp(anyApp)
	return a.alter(verb+" to "+to+":", func(p place) bool { return p.app != to && a.isUncontested(p) }, func(p place) {
		a.put(place{to, p.name}, object{a.at(p).value + a.IntN(2), a.at(p).spared})
		then(p)
	})
}

func (a *author) move() string { return a.copyTo("move", a.drop) }

func (a *author) clash() string { return a.copyTo("copy", func(place) {}) }

// keepOnly removes all but some of an app's objects.
func (a *author) keepOnly(app string, count int) {
	for _, name := range slices.Sorted(maps.Keys(a.tree[app].objects))[count:] {
		a.drop(place{app, name})
	}
}

// removeMost takes from 9 to all objects, so that the guard's limits are met from both sides.
func (a *author) removeMost() string {
	const least = 9
	app := a.someApp(func(name string) bool { return len(a.tree[name].objects) > least && a.isSettled(name) })
	if app == "" {
		return ""
	}
	had := len(a.tree[app].objects)
	kept := a.IntN(had - least + 1)
	a.keepOnly(app, kept)
	return fmt.Sprintf("keep %d of %d in %s", kept, had, app)
}

func (a *author) empty() string {
	app := a.someApp(func(name string) bool { return a.isLeaf(name) && len(a.tree[name].objects) > 0 && a.isSettled(name) })
	if app == "" {
		return ""
	}
	a.keepOnly(app, 0)
	return "empty " + app
}

// addApp puts no child under an app that does not prune, which would leave it behind
// without its folder.
func (a *author) addApp() string {
	if len(a.tree) >= maxApps {
		return ""
	}
	name, parent := a.newName("app"), a.someApp(func(name string) bool { return a.tree[name].prunes })
	a.tree[name] = &app{parent: parent, prunes: a.IntN(4) > 0, objects: map[string]object{}}
	a.fill(name, 2)
	return fmt.Sprintf("add %s to %s", name, parent)
}

func (a *author) dropApp() string {
	app := a.someApp(func(name string) bool { return len(a.tree)-len(a.subtree(name)) >= minApps && a.isSettled(name) })
	if app == "" {
		return ""
	}
	for _, name := range a.subtree(app) {
		a.keepOnly(name, 0)
		delete(a.tree, name)
	}
	return "drop " + app
}

func (a *author) renameApp() string {
	from := a.someApp(func(name string) bool { return name != root && a.isSettled(name) })
	if from == "" {
		return ""
	}
	to := a.newName("app")
	for _, child := range a.children(from) {
		a.tree[child].parent = to
	}
	a.tree[to] = a.tree[from]
	delete(a.tree, from)
	a.touched.Insert(slices.Collect(maps.Keys(a.tree[to].objects))...)
	return fmt.Sprintf("rename %s to %s", from, to)
}

func (a *author) togglePrune() string {
	app := a.someApp(a.isLeaf)
	if app == "" {
		return ""
	}
	a.tree[app].prunes = !a.tree[app].prunes
	return fmt.Sprintf("set prune to %t in %s", a.tree[app].prunes, app)
}

func (a *author) breakApp() string {
	app := a.someApp(func(name string) bool { return a.isLeaf(name) && a.isSettled(name) })
	if app == "" || len(a.apps(a.isBroken)) > 0 {
		return ""
	}
	a.tree[app].broken = true
	return "break " + app
}

func (a *author) mendApp() string {
	app := pick(a.Rand, a.apps(func(name string) bool { return a.isBroken(name) && a.wasBroken.Has(name) }))
	if app == "" {
		return ""
	}
	a.tree[app].broken = false
	return "mend " + app
}
