package faults_test

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/lockstep-gitops/lockstep/test/internal/pods"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
)

const ignoreFile = ".sourceignore"

// An outcome is what becomes of an app that has slipped.
type outcome int

const (
	// held means that its deletions wait for a person.
	held outcome = iota
	refused
	unready
)

// A slip spoils the files of one app in a way that must cost no object its UID. The tree keeps
// all its objects, so every check goes on expecting them.
type slip struct {
	name    string
	outcome outcome
	// dropsApp is set if it is the app's parent that changes.
	dropsApp bool
	// fits says which object it can happen to.
	fits  func(t *tree, i id) bool
	spoil func(t *tree, i id, files rig.Files)
}

func anyObject(*tree, id) bool { return true }

func remoteObject(_ *tree, i id) bool { return i.kind.isRemote() }

var slips = []slip{
	{name: "delete the file of", fits: remoteObject, spoil: func(t *tree, i id, files rig.Files) {
		delete(files, t.path(i))
	}},
	{name: "drop the app of", dropsApp: true, fits: remoteObject, spoil: func(t *tree, i id, files rig.Files) {
		delete(files, t.path(appID(t.objects[i].owner)))
	}},
	{name: "empty the folder of", fits: anyObject, spoil: func(t *tree, i id, files rig.Files) {
		maps.DeleteFunc(files, func(name, _ string) bool { return path.Dir(name) == t.objects[i].owner && path.Ext(name) == ".yaml" })
	}},
	{name: "capitalise the extension of", fits: anyObject, spoil: func(t *tree, i id, files rig.Files) {
		rename(files, t.path(i), strings.TrimSuffix(t.path(i), ".yaml")+".YAML")
	}},
	{name: "ignore the file of", fits: anyObject, spoil: func(t *tree, i id, files rig.Files) {
		files[ignoreFile] = "/" + t.path(i)
	}},
	{name: "give a suspended app", fits: func(t *tree, _ id) bool { return t.suspended == paused }, spoil: func(t *tree, i id, files rig.Files) {
		rename(files, t.path(i), path.Join(paused, path.Base(t.path(i))))
	}},
	{
		name: "misspell a field of", outcome: refused,
		fits: func(_ *tree, i id) bool { return i.kind == secret || i.kind == configMap },
		spoil: func(t *tree, i id, files rig.Files) {
			files[t.path(i)] = strings.Replace(files[t.path(i)], "\ndata:", "\nData:", 1)
		},
	},
}

var badImage = slip{
	name: "give an image that never gets ready to", outcome: unready,
	fits: func(_ *tree, i id) bool { return i.kind == deployment },
	spoil: func(t *tree, i id, files rig.Files) {
		files[t.path(i)] = strings.Replace(files[t.path(i)], "shop:", pods.NeverReady+":", 1)
	},
}

// isRendered is false of an object that a slip has taken away. Its deletion is that commit's, and no later one's.
func (t *tree) isRendered(i id) bool {
	if !t.has(i) || !t.isHeld() {
		return t.has(i)
	}
	files := t.files("any")
	isInDroppedApp := t.slipped.dropsApp && t.objects[i].owner == t.broken
	return files[t.path(i)] != "" && files[ignoreFile] != "/"+t.path(i) && !isInDroppedApp
}

func rename(files rig.Files, from, to string) {
	files[to] = files[from]
	delete(files, from)
}

func (a author) slip() string { return a.slipBy(&slips[a.IntN(len(slips))]) }

func (a author) stall() string { return a.slipBy(&badImage) }

// slipBy breaks an app that has no children.
func (a author) slipBy(s *slip) string {
	i, ok := a.someObject(func(i id) bool {
		owner := a.objects[i].owner
		return isChild(owner) && owner != paused && s.fits(a.tree, i) && !slices.ContainsFunc(a.ownedBy(owner), func(i id) bool { return i.kind == kustomization })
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
	if t.slipped == nil || t.isUnready() || t.brokenAt < t.number {
		return true
	}
	ids := t.ownedBy(t.broken)
	return earlier.always(0, func(was *tree) bool {
		return was.suspended == t.suspended && slices.Equal(was.ownedBy(t.broken), ids) && was.objects[appID(t.broken)] == t.objects[appID(t.broken)]
	})
}
