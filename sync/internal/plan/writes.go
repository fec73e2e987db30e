package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/internal/crd"
	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster/mark"
	"github.com/lockstep-gitops/lockstep/sync/internal/decide"
	"github.com/lockstep-gitops/lockstep/sync/internal/redact"
)

// parallelApps is how many apps have their dry runs at a time.
const parallelApps = 4

// A dryRun tries the additions and edits of one plan on the cluster.
type dryRun struct {
	*comparison
	// applied has the IDs in the source's inventories, and whether all values of
	// that object come from Git.
	applied map[string]bool
	// What the change itself brings, and a dry run therefore lacks.
	newNamespaces, newRoles sets.Set[string]
	definedKinds            sets.Set[schema.GroupKind]
}

// planWrites returns the effects of the differences that add or edit an object.
func (c *comparison) planWrites(ctx context.Context, differences []difference) ([]Effect, []Hold, error) {
	r := c.newDryRun(differences)
	groups := byApp(differences, func(difference) bool { return true })
	effects, holds := make([][]Effect, len(groups)), make([][]Hold, len(groups))
	running, ctx := errgroup.WithContext(ctx)
	running.SetLimit(parallelApps)
	for i, group := range groups {
		running.Go(func() (err error) {
			effects[i], holds[i], err = r.effectsOf(ctx, group)
			return err
		})
	}
	err := running.Wait()
	return slices.Concat(effects...), slices.Concat(holds...), err
}

func (c *comparison) newDryRun(differences []difference) *dryRun {
	r := &dryRun{comparison: c, applied: map[string]bool{}, newNamespaces: sets.New[string](), newRoles: sets.New[string](), definedKinds: sets.New[schema.GroupKind]()}
	for _, live := range c.own {
		if live.Remote {
			continue
		}
		fromGit := c.takesAllFromGit(live)
		for _, entry := range live.Status.Inventory {
			others, shared := r.applied[entry.ID]
			r.applied[entry.ID] = fromGit && (others || !shared)
		}
	}
	for _, d := range slices.Concat(differences, r.leftUnapplied(differences)) {
		switch kind := d.ref.GVK.Kind; {
		case d.node.Remote:
		case kind == "CustomResourceDefinition":
			r.definedKinds.Insert(apply.DefinedKind(d.after.manifest.Unstructured))
		case d.before == nil && kind == "Namespace":
			r.newNamespaces.Insert(d.ref.Name)
		case d.before == nil && (kind == "Role" || kind == "ClusterRole"):
			r.newRoles.Insert(d.ref.Name)
		}
	}
	for _, n := range c.merged.nodes {
		if n.release == nil || n.Remote {
			continue
		}
		for _, crd := range n.release.definitions {
			if was := cmp.Or(cmp.Or(c.base.nodes[n.Key], &node{}).release, &release{}); diff(namesake(was.definitions, crd), &item{manifest: &crd}) != "" {
				r.definedKinds.Insert(apply.DefinedKind(crd.Unstructured))
			}
		}
		if n.release.CreatesNamespace && n.release.action.installs() {
			r.newNamespaces.Insert(n.release.Namespace)
		}
	}
	return r
}

// A trial is what the controller would decide and find of one object.
type trial struct {
	decide.Outcome
	apply.Check
	// owner is the other app that has the object now, if any.
	owner app.Key
	// recreated is the live object, if force would recreate it.
	recreated decide.Live
}

// effectsOf covers the differences of one app.
func (r *dryRun) effectsOf(ctx context.Context, group []difference) (effects []Effect, _ []Hold, _ error) {
	var asked []kustomize.Object
	owners := map[cluster.Ref]app.Key{}
	for _, d := range group {
		if d.asks {
			asked = append(asked, *d.after.manifest)
		}
		if owner := cmp.Or(d.from, r.ownerOf(d)); owner != (app.Key{}) {
			owners[d.ref] = owner
		}
	}
	trials, err := r.try(ctx, group[0].node, asked, owners)
	if err != nil {
		return nil, nil, err
	}
	r.refuseUnasked(ctx, group, trials)
	recreations := decide.Request{App: r.withLiveStatus(group[0].node.App), Live: map[string]decide.Live{}}
	for _, d := range group {
		t := trials[d.ref.ID()]
		if isPassing(t.Err) {
			return nil, nil, fmt.Errorf("the API server could not judge an object: %s", outline(t.Err))
		}
		if r.isLiveAlready(d, t) {
			continue
		}
		if !t.Exempt || t.Action == decide.Leave && !isShared(d) || d.from != (app.Key{}) {
			effects = append(effects, r.effectOf(ctx, d, t))
		}
		if t.Replaces {
			recreations.Recreated, recreations.Live[d.ref.ID()] = append(recreations.Recreated, d.ref), t.recreated
		}
	}
	holds, err := r.holdsOf(ctx, group[0].node, recreations)
	return effects, holds, err
}

// holdsOf says whether what force would recreate needs an approval.
func (r *dryRun) holdsOf(ctx context.Context, n *node, request decide.Request) (_ []Hold, err error) {
	if len(request.Recreated) == 0 {
		return nil, nil
	}
	if request.Live, err = r.weigh(ctx, n, request); err != nil {
		return nil, err
	}
	if b := decide.Decide(r.world(), request).Blocker; b != nil {
		return []Hold{r.holdOf(n.Key, b)}, nil
	}
	return nil, nil
}

// isLiveAlready is for an object with no earlier render to compare with, as in an app that is
// mended or comes from another source. Its dry run tells whether it changes, unless that would
// let a pull request test its guess at a secret.
func (r *dryRun) isLiveAlready(d difference, t trial) bool {
	isOnlyListed := d.before != nil && d.before.manifest == nil && d.from == (app.Key{})
	isUnchanged := t.Exists && !t.Writes && t.Err == nil && t.Action != decide.Leave
	live := r.graph(d.node.Key)
	return isOnlyListed && isUnchanged && !redact.HoldsSecret(d.after.manifest.Object) && live != nil && r.takesAllFromGit(live)
}

// takesAllFromGit reports whether no value of a live app's objects comes from the cluster.
func (j *job) takesAllFromGit(live *app.App) bool {
	return len(live.ReferencesFor(app.Variables, app.Values)) == 0 && !j.objectsMayHoldSecrets(live)
}

// try takes objects as far as the controller would before it writes. Known are the owners that
// the trees tell of, which go before those in the cluster.
func (r *dryRun) try(ctx context.Context, n *node, objects []kustomize.Object, known map[cluster.Ref]app.Key) (map[string]trial, error) {
	var applier apply.Applier
	var batches []*apply.Batch
	owners := map[cluster.Ref]app.Key{}
	if len(objects) > 0 {
		set, setErr := apply.NewSet(n.App, objects, r.Apply)
		var err error
		if applier, err = r.applierOf(n); cmp.Or(setErr, err) != nil {
			return nil, cmp.Or(setErr, err)
		}
		set = applier.CheckFields(ctx, set, r.toleranceOf(n)).Set
		for stage := range apply.StageCount {
			batches = append(batches, applier.Prepare(ctx, set, stage))
			maps.Copy(owners, applier.Read(ctx, batches[stage]))
		}
	}
	var decision decide.Decision
	if maps.Copy(owners, known); len(owners) > 0 {
		decision = decide.Decide(r.world(), decide.ForOwned(n.App, owners))
	}

	trials := map[string]trial{}
	for ref, owner := range owners {
		trials[ref.ID()] = trial{Outcome: decision.Objects[ref.ID()], owner: owner}
	}
	for _, batch := range batches {
		applier.DryRun(ctx, batch, decision)
		recreations := batch.Recreations()
		for _, check := range batch.Checks() {
			t := trials[check.Ref.ID()]
			t.Check, t.recreated = check, recreations[check.Ref]
			trials[check.Ref.ID()] = t
		}
	}
	return trials, nil
}

// ownerOf returns the other app of the tree that would have an object which one adds. Of two
// that add it at once, the first stands for whichever is quicker.
func (r *dryRun) ownerOf(d difference) app.Key {
	if d.before != nil {
		return app.Key{}
	}
	renderers := r.renderersOf(d)
	hadIt := func(n *node) bool { return cmp.Or(r.base.nodes[n.Key], &node{}).objects.Has(d.ref) }
	if len(renderers) == 0 {
		return app.Key{}
	} else if keeper := renderers[max(0, slices.IndexFunc(renderers, hadIt))]; keeper != d.node {
		return keeper.Key
	}
	return app.Key{}
}

// isShared is true of an object that apps may have in common without a clash.
func isShared(d difference) bool {
	return mark.IfNotPresent.On(d.after.manifest) || mark.HandsOff(d.after.manifest)
}

func (r *dryRun) effectOf(ctx context.Context, d difference, t trial) Effect {
	effect := Effect{App: r.name(d.node.Key), Object: d.ref.String(), Diff: diff(d.before, d.after), Unchecked: cmp.Or(d.unchecked, r.offlineNote(d), r.departureNote(d))}
	fromGit, applied := r.applied[d.ref.ID()]
	switch {
	case t.Action == decide.Leave && t.Err == nil && !isShared(d):
		return r.clashOf(d, t)
	case d.from != app.Key{}, t.Action == decide.Move, t.Action == decide.Apply && applied && d.before == nil:
		effect.Action, effect.Other = Move, r.name(t.owner)
	case d.before != nil:
		effect.Action = Change
	case t.Exists && !applied:
		effect.Action = TakeOver
	default:
		effect.Action = Create
	}

	if t.Replaces || effect.Action == Change && d.isReinstalled() {
		effect.Action, effect.HoldsData = Recreate, holdsData(d.ref)
	} else if t.Err != nil {
		if effect.Unchecked, t.Check = r.excuse(ctx, d, t.Check); effect.Unchecked == "" {
			effect.Action, effect.Diff = Reject, ""
			effect.Problem = d.after.manifest.File + ": " + explain(d, t.Check, fromGit)
		}
	}
	return effect
}

// clashOf says whether the values differ, which makes the commit red, unless that would let a
// pull request test its guess at a secret.
func (r *dryRun) clashOf(d difference, t trial) Effect {
	effect := Effect{Action: Clash, App: r.name(d.node.Key), Object: d.ref.String(), Other: r.name(t.owner)}
	switch {
	case !t.Exists:
	case d.after.manifest.Incomplete, redact.HoldsSecret(d.after.manifest.Object), r.objectsMayHoldSecrets(r.graph(t.owner)), r.isEditedBy(t.owner, d):
		if theirs := r.itemsOf(r.merged.nodes[t.owner])[d.ref.ID()]; theirs == nil || r.merged.nodes[t.owner].sealed || theirs.manifest == nil || !reflect.DeepEqual(theirs.manifest.Object, d.after.manifest.Object) {
			effect.Unchecked = "the commit will be red if the two give it other values"
		}
	case t.Differs:
		effect.Problem = fmt.Sprintf("%s: %s renders it too, and keeps it with other values", d.after.manifest.File, effect.Other)
	}
	return effect
}

// isEditedBy reports whether the change also edits another app's manifest of an object, so that
// the live one says nothing of what it will be.
func (r *dryRun) isEditedBy(other app.Key, d difference) bool {
	was, is := r.itemsOf(r.base.nodes[other])[d.ref.ID()], r.itemsOf(r.merged.nodes[other])[d.ref.ID()]
	return !reflect.DeepEqual(was, is)
}

func (r *dryRun) offlineNote(d difference) string {
	if r.isOffline() && d.after.manifest.Incomplete {
		return d.node.incompleteNote()
	}
	return ""
}

func (n *node) incompleteNote() string {
	if n.release != nil {
		return standInNote
	}
	return incompleteNote
}

// departureNote is for an app that changes to another source.
func (r *dryRun) departureNote(d difference) string {
	if key, isApp := d.node.Child(d.ref); isApp && r.base.nodes[key] != nil && r.merged.foreign[key] != nil {
		return "its objects will come from " + r.merged.foreign[key].Source.String() + ", which is not rendered here"
	}
	return ""
}

// excuse says why a refusal may not happen to the real apply. If there is no such
// reason, it returns the refusal that stands.
func (r *dryRun) excuse(ctx context.Context, d difference, check apply.Check) (string, apply.Check) {
	role, _, _ := unstructured.NestedString(d.after.manifest.Object, "roleRef", "name")
	lacking := apierrors.IsNotFound(check.Err) || apierrors.IsForbidden(check.Err)
	unknown, hasUnknown := errors.AsType[*apply.UnknownFieldsError](check.Err)
	unserved, isUnserved := errors.AsType[*crd.UnservedError](check.Err)
	switch {
	case isUnserved && r.definedKinds.HasAny(unserved.Served...):
		return "its operator may come with this change", check
	case isUnserved, hasUnknown && (!unknown.ByCluster || !r.definedKinds.Has(d.ref.GVK.GroupKind())):
		return "", check
	case d.after.manifest.Incomplete && !apierrors.IsForbidden(check.Err) && !apimeta.IsNoMatchError(check.Err):
		return d.node.incompleteNote(), check
	case r.definedKinds.Has(d.ref.GVK.GroupKind()):
		return "its definition comes with this change", check
	case apierrors.IsNotFound(check.Err) && r.newRoles.Has(role):
		return "its role comes with this change", check
	case !lacking || !r.newNamespaces.Has(d.ref.Namespace):
		return "", check
	}
	// Whether an object is valid does not depend on its namespace.
	elsewhere := *d.after.manifest
	elsewhere.Unstructured = elsewhere.DeepCopy()
	elsewhere.SetNamespace(r.source.Namespace)
	trials, _ := r.try(ctx, d.node, []kustomize.Object{elsewhere}, nil) // It has got this far once.
	if again := trials[cluster.RefOf(elsewhere.Unstructured).ID()]; !again.Exists && !elsewhere.Incomplete && isMalformed(again.Err) {
		return "", again.Check
	}
	return "its namespace comes with this change", check
}

func isMalformed(err error) bool {
	return apierrors.IsInvalid(err) && !strings.Contains(err.Error(), "is forbidden") ||
		err != nil && strings.Contains(err.Error(), "failed to create typed patch object")
}

// isPassing is true of an error that is about the way to the API server, or its load.
func isPassing(err error) bool {
	_, unreachable := errors.AsType[*url.Error](err)
	return unreachable || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled) ||
		apierrors.IsTooManyRequests(err) || apierrors.IsServiceUnavailable(err) || apierrors.IsTimeout(err) || apierrors.IsServerTimeout(err)
}
