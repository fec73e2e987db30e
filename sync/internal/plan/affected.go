package plan

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
)

// Affected renders successive states of a source's files. For each but the first, it names the apps
// whose objects or spec differ from the state before. Suspended apps are rendered too.
//
// isConcerned is false for a live app that reads the same files in all states. Such an app is left
// out, unless another can change its spec or its variables.
func (p *Planner) Affected(ctx context.Context, live Live, isConcerned func(*app.App) bool, states []fs.FS) ([][]app.Key, error) {
	j := p.newJob(live)
	j.own, j.rendersSuspended = withinReach(j.own, isConcerned), true
	last := j.grow(ctx, states[0], nil, cmp.Or(p.base, &tree{}))
	before := last.digests()
	affected := make([][]app.Key, len(states)-1)
	for i, files := range states[1:] {
		next := j.grow(ctx, files, last, last)
		after := next.digests()
		for key := range sets.KeySet(before).Union(sets.KeySet(after)) {
			if before[key] != after[key] || specsDiffer(last.nodes[key], next.nodes[key]) {
				affected[i] = append(affected[i], key)
			}
		}
		slices.SortFunc(affected[i], app.Key.Compare)
		last, before = next, after
	}
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	p.base = last
	return affected, nil
}

// withinReach returns the concerned apps, and all that they apply or give variables to, at any depth.
func withinReach(apps map[app.Key]*app.App, isConcerned func(*app.App) bool) map[app.Key]*app.App {
	var queue []*app.App
	children, readers := map[app.Key][]*app.App{}, map[string][]*app.App{}
	for _, a := range apps {
		if children[a.Parent] = append(children[a.Parent], a); isConcerned(a) {
			queue = append(queue, a)
		}
		for _, reference := range a.ReferencesFor(app.Variables) {
			id := reference.Ref(a.Namespace).ID()
			readers[id] = append(readers[id], a)
		}
	}
	reached := map[app.Key]*app.App{}
	for ; len(queue) > 0; queue = queue[1:] {
		if a := queue[0]; reached[a.Key] == nil {
			reached[a.Key], queue = a, append(queue, children[a.Key]...)
			for _, entry := range a.Status.Inventory {
				queue = append(queue, readers[entry.ID]...)
			}
		}
	}
	return reached
}

// digests identify what each app is asked to be. Where a plan cannot know that, they go by all
// that it is made of.
func (t *tree) digests() map[app.Key][sha256.Size]byte {
	digests := make(map[app.Key][sha256.Size]byte, len(t.nodes))
	for key, n := range t.nodes {
		text := fmt.Appendln(nil, n.digest, n.problem(), n.folder)
		if n.problem() != nil || slices.ContainsFunc(n.result.Objects, func(obj kustomize.Object) bool { return obj.Incomplete }) {
			text = fmt.Appendln(text, n.renders.Inputs().Digest())
			text = t.appendHolders(text, n, sets.New[holder]())
		}
		digests[key] = sha256.Sum256(text)
	}
	return digests
}

// appendHolders adds the objects in Git that an app takes variables from. One that has a stand-in
// itself changes with those of the app that renders it.
func (t *tree) appendHolders(text []byte, n *node, seen sets.Set[holder]) []byte {
	for _, reference := range n.ReferencesFor(app.Variables) {
		h := holderOf(n.App, reference)
		if source, inGit := t.holders[h]; inGit && !seen.Has(h) {
			if text = fmt.Appendln(text, source.Object); source.Incomplete {
				text = t.appendHolders(text, t.renderers[h], seen.Insert(h))
			}
		}
	}
	return text
}

// specsDiffer compares an app's specs in two states, if both come from Git. To suspend or resume
// an app is no change to what it is asked to be.
func specsDiffer(before, after *node) bool {
	if before.manifest == nil || after.manifest == nil {
		return false
	}
	specOf := func(n *node) map[string]any {
		spec, _ := n.manifest.Object["spec"].(map[string]any)
		spec = maps.Clone(spec)
		delete(spec, "suspend")
		return spec
	}
	return !reflect.DeepEqual(specOf(before), specOf(after))
}
