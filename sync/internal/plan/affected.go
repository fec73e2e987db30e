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
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// An Impact is what one state of the files does to the state before.
type Impact struct {
	// Apps are those whose objects or spec differ.
	Apps []app.Key
	// FormerOwners are the other apps that still have an object which it deletes.
	FormerOwners []app.Key
	// Removed are those of the Apps that it does not have.
	Removed []app.Key
	// Resumed are the apps that Git suspends in the state before, and not in this one.
	Resumed []app.Key
}

// A State is one commit's files, as each of the sources that get it has them.
type State map[snapshot.Source]fs.FS

// Affected renders successive states of the live source, and of others that get the same commits.
// It returns the impact of each state but the first. Suspended apps are rendered too.
//
// isConcerned is false for a live app that reads the same files in all states. Such an app is left
// out, unless another can change its spec or its variables.
func (p *Planner) Affected(ctx context.Context, live Live, isConcerned func(*app.App) bool, states []State) ([]Impact, error) {
	getsCommits := func(a *app.App) bool {
		sources := append([]snapshot.Source{a.Source, a.ChartRepository}, a.Lineage.Sources...)
		return !a.IsDeleted() && slices.ContainsFunc(sources, func(source snapshot.Source) bool { return states[0][source] != nil })
	}
	releases := slices.DeleteFunc(slices.Clone(live.Apps), func(a *app.App) bool { return !a.IsRelease() || !getsCommits(a) })
	live.Apps = slices.DeleteFunc(slices.Clone(live.Apps), (*app.App).IsRelease)
	j, own := p.newJob(live), map[app.Key]*app.App{}
	for _, a := range slices.Concat(live.Apps, releases) {
		if j.liveInputs.Insert(a.Lineage.Sources...); getsCommits(a) && p.CheckSource(a) == nil && !a.IsRelease() {
			own[a.Key] = j.graph(a.Key)
		}
	}
	grow := func(state State, base, like *tree) *tree {
		j.state = state
		t := j.grow(ctx, state[live.Source], base, like)
		w := &walk{job: j, tree: t, like: t}
		for _, release := range releases {
			if release.Lineage.IsGenerated() {
				_, _ = w.filesOf(ctx, release.Chart) // The tree keeps the chart, or why there is none.
			}
		}
		return t
	}
	j.own, j.rendersSuspended = withinReach(own, isConcerned), true
	last := grow(states[0], nil, cmp.Or(p.base, &tree{}))
	before := last.digests(states[0], releases)
	impacts, dropped := make([]Impact, len(states)-1), make([][]cluster.Ref, len(states)-1)
	for i, state := range states[1:] {
		next := grow(state, last, last)
		after := next.digests(state, releases)
		impacts[i], dropped[i] = impactOf(last, next, before, after)
		impacts[i].Resumed = resumedIn(last, next, releases)
		last, before = next, after
	}
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	for i := range impacts {
		// An object that is deleted before its move is done is still with its former app.
		deleted := slices.DeleteFunc(dropped[i], last.renders)
		for key, a := range own {
			if !a.Remote && slices.ContainsFunc(deleted, a.Lists) && !slices.Contains(impacts[i].Apps, key) {
				impacts[i].FormerOwners = append(impacts[i].FormerOwners, key)
			}
		}
		slices.SortFunc(impacts[i].Apps, app.Key.Compare)
		slices.SortFunc(impacts[i].FormerOwners, app.Key.Compare)
	}
	p.base = last
	return impacts, nil
}

// impactOf compares two trees by their digests. It also returns the objects that the second drops.
func impactOf(last, next *tree, before, after map[app.Key][sha256.Size]byte) (impact Impact, dropped []cluster.Ref) {
	for key := range sets.KeySet(before).Union(sets.KeySet(after)) {
		if before[key] != after[key] || specsDiffer(last.nodes[key], next.nodes[key]) {
			impact.Apps, dropped = append(impact.Apps, key), append(dropped, next.droppedFrom(last.nodes[key])...)
		}
		if next.nodes[key] == nil && key.Kind != cluster.ReleaseKind {
			impact.Removed = append(impact.Removed, key)
		}
	}
	return impact, dropped
}

// resumedIn lists the apps of the second tree, and the live releases, that only the first tree suspends,
// or whose chart's source it does.
func resumedIn(last, next *tree, releases []*app.App) (resumed []app.Key) {
	was, is := last.suspensions(), next.suspensions()
	isResumed := func(id string) bool {
		isSuspended, isInGit := is[id]
		return was[id] && isInGit && !isSuspended
	}
	apps := slices.Clone(releases)
	for _, n := range next.nodes {
		apps = append(apps, n.App)
	}
	for _, a := range apps {
		if isResumed(a.Ref().ID()) || !a.Suspended && slices.ContainsFunc(a.InputIDs(), isResumed) {
			resumed = append(resumed, a.Key)
		}
	}
	slices.SortFunc(resumed, app.Key.Compare)
	return resumed
}

// suspensions says by ID whether Git suspends each app and each source.
func (t *tree) suspensions() map[string]bool {
	found := map[string]bool{}
	for _, n := range t.nodes {
		if n.lastValid == nil || n.Remote {
			continue
		}
		for _, obj := range n.lastValid.Objects {
			if cluster.HasActiveSpec(obj.GroupVersionKind()) {
				found[cluster.RefOf(obj.Unstructured).ID()] = specOf(obj)["suspend"] == true
			}
		}
	}
	return found
}

// droppedFrom returns the objects that an app had in another tree, and that no app has in this one.
func (t *tree) droppedFrom(was *node) []cluster.Ref {
	if was == nil || was.Remote || t.nodes[was.Key] != nil && t.nodes[was.Key].problem() != nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(was.objects.Refs()), func(ref cluster.Ref) bool {
		// As a rule the app has kept it, which spares asking all others.
		return t.nodes[was.Key] != nil && t.nodes[was.Key].objects.Has(ref) || t.renders(ref)
	})
}

func (t *tree) renders(ref cluster.Ref) bool {
	for _, n := range t.nodes {
		if !n.Remote && n.objects.Has(ref) {
			return true
		}
	}
	return false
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
func (t *tree) digests(state State, releases []*app.App) map[app.Key][sha256.Size]byte {
	digests := make(map[app.Key][sha256.Size]byte, len(t.nodes))
	for key, n := range t.nodes {
		text := fmt.Appendln(nil, n.digest, n.problem(), n.folder)
		if n.files == nil {
			text = fmt.Appendln(text, t.artifacts.identify(n.Source))
		}
		if n.problem() != nil || slices.ContainsFunc(n.result.Objects, func(obj kustomize.Object) bool { return obj.Incomplete }) {
			text = fmt.Appendln(text, n.renders.Inputs().Digest())
			text = t.appendHolders(text, n, sets.New[holder]())
		}
		digests[key] = sha256.Sum256(text)
	}
	for key, inputs := range t.releaseInputs(state, releases) {
		digests[key] = sha256.Sum256([]byte(inputs))
	}
	for _, release := range releases {
		digests[release.Key] = sha256.Sum256(fmt.Appendln(nil, digests[release.Key], t.artifacts.identify(release.Chart)))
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
	if before == nil || after == nil || before.manifest == nil || after.manifest == nil {
		return false
	}
	return !reflect.DeepEqual(activeSpec(*before.manifest), activeSpec(*after.manifest))
}

// activeSpec leaves out whether an object is suspended.
func activeSpec(obj kustomize.Object) map[string]any {
	spec := maps.Clone(specOf(obj))
	delete(spec, "suspend")
	return spec
}
