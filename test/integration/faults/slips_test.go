package faults_test

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/lockstep-gitops/lockstep/test/internal/rig"
)

// paused is an app that stays suspended.
const paused = "paused"

// A slip spoils the files of one app in a way that must cost no object its UID. The tree keeps
// all its objects, so every check goes on expecting them.
type slip struct {
	name string
	// fits says which object it can happen to.
	fits  func(t *tree, i id) bool
	spoil func(t *tree, i id, files rig.Files)
}

func anyObject(*tree, id) bool { return true }

var slips = []slip{
	{"delete the file of", func(_ *tree, i id) bool { return i.kind.isRemote() }, func(t *tree, i id, files rig.Files) {
		delete(files, t.path(i))
	}},
	{"drop the app of", func(_ *tree, i id) bool { return i.kind.isRemote() }, func(t *tree, i id, files rig.Files) {
		delete(files, t.path(appID(t.objects[i].owner)))
	}},
	{"empty the folder of", anyObject, func(t *tree, i id, files rig.Files) {
		maps.DeleteFunc(files, func(name, _ string) bool { return path.Dir(name) == t.objects[i].owner && path.Ext(name) == ".yaml" })
	}},
	{"capitalise the extension of", anyObject, func(t *tree, i id, files rig.Files) {
		rename(files, t.path(i), strings.TrimSuffix(t.path(i), ".yaml")+".YAML")
	}},
	{"ignore the file of", anyObject, func(t *tree, i id, files rig.Files) {
		files[".sourceignore"] = "/" + t.path(i)
	}},
	{"give a suspended app", anyObject, func(t *tree, i id, files rig.Files) {
		rename(files, t.path(i), path.Join(paused, path.Base(t.path(i))))
	}},
	{"misspell a field of", func(_ *tree, i id) bool { return i.kind == secret || i.kind == configMap }, func(t *tree, i id, files rig.Files) {
		files[t.path(i)] = strings.Replace(files[t.path(i)], "\ndata:", "\nData:", 1)
	}},
}

func rename(files rig.Files, from, to string) {
	files[to] = files[from]
	delete(files, from)
}

// slip breaks an app that has no children.
func (a author) slip() string {
	s := &slips[a.IntN(len(slips))]
	i, ok := a.someObject(func(i id) bool {
		owner := a.objects[i].owner
		return isChild(owner) && s.fits(a.tree, i) && !slices.ContainsFunc(a.ownedBy(owner), func(i id) bool { return i.kind == kustomization })
	})
	if !ok || a.broken != "" {
		return ""
	}
	a.broken, a.brokenAt, a.slipped, a.victim = a.objects[i].owner, a.number, s, i
	return fmt.Sprintf("slip: %s %s", s.name, i)
}

// isSettledIn reports whether the app of a new slip is the same in some earlier commits. If Lockstep
// had yet to apply what the slip takes away, it could not miss it.
func (t *tree) isSettledIn(earlier history) bool {
	if t.slipped == nil || t.brokenAt < t.number {
		return true
	}
	ids := t.ownedBy(t.broken)
	return earlier.always(0, func(was *tree) bool {
		return slices.Equal(was.ownedBy(t.broken), ids) && was.objects[appID(t.broken)] == t.objects[appID(t.broken)]
	})
}
