package faults_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
)

// The repository stays within these, so that a long run keeps its pace.
const (
	maxApps    = 8
	maxObjects = 45
	// namesOfAKind is small, so that what was removed comes back.
	namesOfAKind = 4
	// guarded is the least number of removals that the prune guard may hold.
	guarded = 5
)

// An author makes random changes to a tree. Each returns its description, or
// nothing if the tree gives no occasion for it.
type author struct {
	*tree
	*rand.Rand
}

type change struct {
	weight int
	make   func(author) string
}

var changes = []change{
	{5, author.edit}, {6, author.add}, {4, author.remove}, {1, author.addMany}, {1, author.empty},
	{3, author.addApp}, {1, author.removeApp}, {1, author.depend}, {2, author.breakApp}, {8, author.slip},
	{3, author.stall}, {6, author.editPaused},
	{5, author.move}, {1, author.moveApp}, {2, author.rename}, {2, author.split}, {2, author.merge},
}

func (a author) change() string {
	var lots []change
	for _, c := range changes {
		lots = append(lots, slices.Repeat([]change{c}, c.weight)...)
	}
	for {
		if description := pick(a.Rand, lots).make(a); description != "" {
			return description
		}
	}
}

// pick returns the zero value if there is no choice.
func pick[T any](r *rand.Rand, choices []T) (choice T) {
	if len(choices) > 0 {
		choice = choices[r.IntN(len(choices))]
	}
	return choice
}

// someApp and someObject leave alone what is stuck, so that only the commit that
// breaks an app has to be red.
func (a author) someApp(keep func(string) bool) string {
	return pick(a.Rand, a.names(func(name string) bool { return !a.stuck(name) && keep(name) }))
}

func (a author) someObject(keep func(id) bool) (id, bool) {
	i := pick(a.Rand, a.ids(func(i id) bool { return i.kind != kustomization && !a.stuck(a.objects[i].owner) && keep(i) }))
	return i, i.name != ""
}

func every[T any](T) bool { return true }

func isChild(name string) bool { return name != root }

func (a author) hasSiblings(i id) bool { return len(a.ownedBy(a.objects[i].owner)) > 1 }

// canRemove reports whether an app can leave its parent and its name.
func (a author) canRemove(name string) bool {
	return isChild(name) && a.hasSiblings(appID(name)) && a.broken == ""
}

func (a author) put(i id, owner string) { a.objects[i] = object{owner, a.number} }

func (a author) reassign(i id, owner string) { a.objects[i] = object{owner, a.objects[i].edition} }

func (a author) edit() string {
	i, ok := a.someObject(func(i id) bool { return a.objects[i].edition < a.number })
	if !ok {
		return ""
	}
	a.put(i, a.objects[i].owner)
	return fmt.Sprint("edit ", i)
}

func (a author) editPaused() string {
	a.put(pausedObject, paused)
	return fmt.Sprint("edit ", pausedObject)
}

func (a author) add() string { return a.addTo(a.someApp(every)) }

func (a author) addTo(owner string) string {
	i := id{pick(a.Rand, []kind{configMap, secret, service, deployment, mirror, peering}), fmt.Sprint("object-", a.IntN(namesOfAKind))}
	if a.has(i) {
		return ""
	}
	a.put(i, owner)
	return fmt.Sprintf("add %s to %s", i, owner)
}

func (a author) addMany() string {
	owner := a.someApp(isChild)
	if owner == "" || len(a.objects)+guarded > maxObjects {
		return ""
	}
	for n := range guarded {
		a.put(id{configMap, fmt.Sprintf("many-%d-%s-%d", a.number, owner, n)}, owner)
	}
	return fmt.Sprintf("add %d ConfigMaps to %s", guarded, owner)
}

func (a author) remove() string {
	i, ok := a.someObject(a.hasSiblings)
	if !ok {
		return ""
	}
	delete(a.objects, i)
	return fmt.Sprint("remove ", i)
}

// retract removes the objects that an earlier tree lacks.
func (a author) retract(earlier *tree) (done []string) {
	for {
		i, ok := a.someObject(func(i id) bool { return !earlier.has(i) && a.hasSiblings(i) })
		if !ok {
			return done
		}
		delete(a.objects, i)
		done = append(done, fmt.Sprint("remove ", i))
	}
}

func (a author) empty() string {
	name := a.someApp(func(name string) bool { return isChild(name) && a.broken == "" && len(a.ownedBy(name)) > 0 })
	if name == "" {
		return ""
	}
	a.clear(name)
	return "empty " + name
}

func (a author) clear(name string) {
	for _, i := range a.ownedBy(name) {
		if delete(a.objects, i); i.kind == kustomization {
			a.clear(i.name)
			a.retire(i.name, "")
		}
	}
}

// retire takes an app out, and has its dependants depend on its successor, if any.
func (a author) retire(name, successor string) {
	delete(a.apps, name)
	delete(a.objects, appID(name))
	for _, dependant := range a.names(func(other string) bool { return a.apps[other].dependsOn == name }) {
		a.setDependency(dependant, successor)
	}
}

func (a author) setDependency(name, dependency string) {
	spec := a.apps[name]
	spec.dependsOn = dependency
	a.apps[name] = spec
	if a.has(appID(name)) {
		a.put(appID(name), a.parent(name))
	}
}

func (a author) freeName() string {
	for {
		if name := fmt.Sprintf("app-%c", 'a'+a.IntN(2*maxApps)); !a.has(appID(name)) {
			return name
		}
	}
}

func (a author) newApp() string {
	if len(a.apps) >= maxApps {
		return ""
	}
	name, spec := a.freeName(), app{wait: a.IntN(3) == 0}
	for _, other := range a.apps {
		spec.rank = max(spec.rank, other.rank+1)
	}
	if a.IntN(2) == 0 {
		spec.dependsOn = a.someApp(isChild)
	}
	a.put(appID(name), a.someApp(func(parent string) bool { return !a.apps[parent].wait }))
	a.apps[name] = spec
	return name
}

func (a author) addApp() string {
	name := a.newApp()
	if name == "" {
		return ""
	}
	a.put(id{configMap, fmt.Sprintf("first-%d-%s", a.number, name)}, name)
	a.addTo(name)
	a.addTo(name)
	return fmt.Sprintf("add %s to %s", name, a.parent(name))
}

func (a author) removeApp() string {
	name := a.someApp(func(name string) bool { return a.canRemove(name) && len(a.apps) > 3 })
	if name == "" {
		return ""
	}
	a.clear(name)
	a.retire(name, "")
	return "remove " + name
}

func (a author) depend() string {
	name := a.someApp(func(name string) bool { return isChild(name) && a.broken == "" })
	if name == "" {
		return ""
	}
	dependency := a.someApp(func(other string) bool { return a.apps[other].rank < a.apps[name].rank })
	a.setDependency(name, dependency)
	return fmt.Sprintf("have %s depend on %s", name, dependency)
}

func (a author) breakApp() string {
	name := a.someApp(isChild)
	if name == "" || a.broken != "" {
		return ""
	}
	a.broken, a.brokenAt = name, a.number
	return "break " + name
}

func (a author) mend() (description string) {
	description, a.broken, a.slipped = "mend "+a.broken, "", nil
	return description
}

func (a author) move() string {
	i, ok := a.someObject(a.hasSiblings)
	from := a.objects[i].owner
	to := a.someApp(func(name string) bool { return name != from })
	if !ok || to == "" {
		return ""
	}
	a.reassign(i, to)
	return fmt.Sprintf("move %s from %s to %s", i, from, to)
}

// otherParent returns another app that could be the parent of this one, and so of its children.
func (a author) otherParent(name, except string) string {
	return a.someApp(func(other string) bool {
		return other != except && !a.apps[other].wait && a.apps[other].rank < a.apps[name].rank
	})
}

func (a author) moveApp() string {
	name := a.someApp(a.canRemove)
	from := a.parent(name)
	to := a.otherParent(name, from)
	if to == "" {
		return ""
	}
	a.reassign(appID(name), to)
	return fmt.Sprintf("move %s from %s to %s", name, from, to)
}

func (a author) rename() string {
	from, to := a.someApp(a.canRemove), a.freeName()
	if from == "" {
		return ""
	}
	a.apps[to] = a.apps[from]
	a.put(appID(to), a.parent(from))
	a.transferAll(from, to)
	return fmt.Sprintf("rename %s to %s", from, to)
}

func (a author) merge() string {
	from := a.someApp(a.canRemove)
	to := a.otherParent(from, "")
	if to == "" {
		return ""
	}
	a.transferAll(from, to)
	return fmt.Sprintf("merge %s into %s", from, to)
}

func (a author) transferAll(from, to string) {
	for _, i := range a.ownedBy(from) {
		a.reassign(i, to)
	}
	a.retire(from, to)
}

func (a author) split() string {
	from := a.someApp(every)
	plain := slices.DeleteFunc(a.ownedBy(from), func(i id) bool { return i.kind == kustomization })
	if len(plain) < 2 {
		return ""
	}
	to := a.newApp()
	if to == "" {
		return ""
	}
	for _, i := range plain[:len(plain)/2] {
		a.reassign(i, to)
	}
	return fmt.Sprintf("split %s off %s", to, from)
}
