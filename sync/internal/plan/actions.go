package plan

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"slices"
	"strings"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	helmrelease "helm.sh/helm/v4/pkg/release/v1"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/decide"
)

// HelmAction is what Helm would do to a release.
type HelmAction string

// The actions. Reinstall is an uninstall and an install.
const (
	NoAction  HelmAction = ""
	Install   HelmAction = "install"
	Upgrade   HelmAction = "upgrade"
	Reinstall HelmAction = "reinstall"
	Uninstall HelmAction = "uninstall"
)

func (a HelmAction) installs() bool { return a == Install || a == Reinstall }

// A Release is what a plan says of a release besides its objects. All of its text but the notes
// and the events may come from the change.
type Release struct {
	App    string
	Action HelmAction
	// Chart is name@version. From is the earlier one, if that differs. Either may be unknown.
	Chart, From string
	// Hooks are those that will run, in the order of their events.
	Hooks []Hook
	Notes []string
}

// Describe says what Helm does, with a function that quotes a chart.
func (r Release) Describe(quote func(string) string) string {
	text := cmp.Or(string(r.Action), "no new revision")
	switch {
	case r.Chart == "":
		return text
	case r.From != "":
		return text + " from " + quote(r.From) + " to " + quote(r.Chart)
	default:
		return text + " of " + quote(r.Chart)
	}
}

// A Hook is an object that Helm creates at an event.
type Hook struct {
	Event, Object string
	// Diff is empty unless the change edits it.
	Diff string
}

// actionOf compares what the controller would: the chart's name and version, the merged values and
// the post-renderers.
func (p *releasePair) actionOf(ctx context.Context) HelmAction {
	switch {
	case p.last().release.predecessor != nil:
		return Upgrade
	case p.last().release.hasSuccessor:
		return NoAction
	case p.before == nil:
		return Install
	case p.after == nil:
		return Uninstall
	case reinstallCause(p.before, p.after) != "":
		return Reinstall
	}
	was, is := p.inputs[p.before], p.inputs[p.after]
	if was == nil || is == nil || p.hasNewChart() || p.changesSecrets() ||
		!reflect.DeepEqual(p.before.release.PostRenderer, p.after.release.PostRenderer) {
		return Upgrade
	}
	before, beforeErr := was.values.Merge(ctx)
	after, err := is.values.Merge(ctx)
	if beforeErr != nil || err != nil || !reflect.DeepEqual(before, after) {
		return Upgrade
	}
	return NoAction
}

// hasNewChart goes by the name and the version, as the controller does. Both nodes have a chart.
func (p *releasePair) hasNewChart() bool {
	was, is := p.before.release, p.after.release
	// A true version has the commit, or the HelmChart's generation, in the place of [buildSuffix].
	hasNewCommit := is.origin.isTracked && was.origin.content != is.origin.content
	hasNewGeneration := len(is.origin.values.Paths) > 0 && !is.origin.hasSpecOf(was.origin)
	return was.chart.String() != is.chart.String() || hasNewCommit || hasNewGeneration
}

// reinstallCause names what no upgrade can change, if that differs between two versions of a release.
func reinstallCause(before, after *node) string {
	was, is := before.release, after.release
	// A repository's chart has the name that it is asked for by, also if it cannot be downloaded.
	chartName := func(r *release) string {
		if r.chart != nil {
			return r.chart.Name
		} else if r.origin.source.Kind == sourcev1.HelmRepositoryKind {
			return r.origin.name
		}
		return ""
	}
	switch {
	case before.sealed:
		return ""
	case was.Namespace != is.Namespace:
		return "its target namespace"
	case was.StorageNamespace != is.StorageNamespace:
		return "its storage namespace"
	case was.Name != is.Name:
		return "its name"
	case chartName(was) != "" && chartName(is) != "" && chartName(was) != chartName(is) && !is.UpgradesAnyChart:
		return "its chart's name"
	default:
		return ""
	}
}

func (n *node) isReinstalled() bool {
	return n != nil && n.release != nil && n.release.action == Reinstall
}

// isReinstalled is true of an object that an uninstall deletes, and the install after it makes again.
func (d difference) isReinstalled() bool {
	return d.node.isReinstalled() && d.before != nil && d.after != nil && !factsInGit(d.before, d.node.Key).Marked
}

// reinstalls returns a hold for each release that the change has uninstalled and installed again.
func (c *comparison) reinstalls() (holds []Hold) {
	for _, n := range c.merged.sorted() {
		if n.isReinstalled() && n.err == nil && cmp.Or(c.PruneGuard, decide.Strict) == decide.Strict {
			before := c.base.nodes[n.Key]
			why := "its release is uninstalled with all of its objects, as " + reinstallCause(before, n) + " changes"
			lost := slices.DeleteFunc(slices.Collect(maps.Values(c.itemsOf(before))), func(it *item) bool { return factsInGit(it, n.Key).Marked })
			holds = append(holds, Hold{App: c.name(n.Key), Objects: max(len(lost), 1), Why: why})
		}
	}
	return holds
}

// releaseOf is for two versions of a release, of which one may be nil. It reports whether there is
// something to say.
func (c *comparison) releaseOf(before, after *node) (Release, bool) {
	last := cmp.Or(after, before)
	before = cmp.Or(before, last.release.predecessor)
	r := Release{App: c.name(last.Key), Action: last.release.action, Notes: last.release.notes}
	if last.release.chart != nil {
		r.Chart = last.release.chart.String()
	}
	if before != nil && before.release.chart != nil && before.release.chart.String() != r.Chart {
		r.From = before.release.chart.String()
	}
	if r.Action == Uninstall || r.Action == Reinstall {
		r.Hooks = hooksOf(nil, before, last.release.Uninstall, helmrelease.HookPreDelete, helmrelease.HookPostDelete)
	}
	switch r.Action {
	case Install, Reinstall:
		r.Hooks = append(r.Hooks, hooksOf(before, after, last.release.Install, helmrelease.HookPreInstall, helmrelease.HookPostInstall, helmrelease.HookTest)...)
	case Upgrade:
		r.Hooks = hooksOf(before, after, last.release.Upgrade, helmrelease.HookPreUpgrade, helmrelease.HookPostUpgrade, helmrelease.HookTest)
	default:
		if turnsTestsOn(before, after) {
			r.Hooks = hooksOf(before, after, ActionSpec{}, helmrelease.HookTest)
		}
	}
	isKnown := after == nil && !before.release.hasSuccessor || after != nil && after.result != nil && after.invalid == nil
	return r, isKnown && (r.Action != NoAction || len(r.Notes)+len(r.Hooks) > 0)
}

// turnsTestsOn reports whether the present revision gets tested, with no upgrade. Either node may be nil.
func turnsTestsOn(before, after *node) bool {
	return before != nil && after != nil && !before.release.IsTested && after.release.IsTested
}

// hooksOf returns a node's hooks for some events, compared with those of an earlier one, which may be nil.
func hooksOf(before, n *node, options ActionSpec, events ...helmrelease.HookEvent) (hooks []Hook) {
	for _, event := range events {
		for i, obj := range n.release.hooks {
			runs := event == helmrelease.HookTest && n.release.RunsTest(obj.GetName()) || event != helmrelease.HookTest && !options.SkipsHooks
			if !runs || !slices.Contains(eventsOf(obj), event) {
				continue
			}
			hook := Hook{Event: string(event), Object: cluster.RefOf(obj.Unstructured).String()}
			isShown := slices.ContainsFunc(hooks, func(h Hook) bool { return h.Object == hook.Object })
			if before != nil && before.result != nil && !isShown {
				hook.Diff = diff(namesake(before.release.hooks, obj), &item{manifest: &n.release.hooks[i]})
			}
			hooks = append(hooks, hook)
		}
	}
	return hooks
}

func eventsOf(hook kustomize.Object) (events []helmrelease.HookEvent) {
	for event := range strings.SplitSeq(hook.GetAnnotations()[helmrelease.HookAnnotation], ",") {
		// Helm 2 called a test so.
		event = strings.TrimSuffix(strings.ToLower(strings.TrimSpace(event)), "-success")
		events = append(events, helmrelease.HookEvent(event))
	}
	return events
}

// namesake returns the item of the object among some that has another's identity, or nil.
func namesake(objects []kustomize.Object, other kustomize.Object) *item {
	for i, obj := range objects {
		if cluster.RefOf(obj.Unstructured).ID() == cluster.RefOf(other.Unstructured).ID() {
			return &item{manifest: &objects[i]}
		}
	}
	return nil
}

// definitionEffects covers a chart's folder crds. Helm creates those that are missing, replaces the
// others only if it is asked to, and deletes none.
func (c *comparison) definitionEffects(before, after *node) (effects []Effect) {
	if after == nil || after.result == nil || after.release.action == NoAction {
		return nil
	}
	before = cmp.Or(before, after.release.predecessor)
	replaces := after.release.action == Upgrade && after.release.Upgrade.ReplacesCRDs || after.release.action != Upgrade && after.release.Install.ReplacesCRDs
	for i, crd := range after.release.definitions {
		var was *item
		if before != nil {
			was = namesake(before.release.definitions, crd)
		}
		effect := Effect{Action: Create, App: c.name(after.Key), Object: crd.GetKind() + "/" + crd.GetName(), Diff: diff(was, &item{manifest: &after.release.definitions[i]})}
		if was != nil || !after.Remote && c.isServed(crd) {
			effect.Action = Change
		}
		if effect.Diff != "" && (effect.Action == Create || replaces) {
			effects = append(effects, effect)
		}
	}
	return effects
}

func (j *job) isServed(crd kustomize.Object) bool {
	if j.isOffline() {
		return false
	}
	_, err := j.Cluster.Namespaced(apply.DefinedKind(crd.Unstructured).WithVersion(""))
	return err == nil
}
