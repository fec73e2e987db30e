package plan

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster/mark"
	"github.com/lockstep-gitops/lockstep/sync/internal/prune"
)

const (
	parallelRequests = 8
	// maxRehearsals bounds what one pull request can cost the API server.
	maxRehearsals = 2000
)

// holdsData also counts the kinds that may take such objects with them.
func holdsData(ref cluster.Ref) bool {
	return prune.CarriesData(ref) || ref.GVK.Kind == "StatefulSet" || ref.GVK.GroupKind() == app.Kind
}

// A rehearsal tries the differences of one plan on the cluster.
type rehearsal struct {
	*job

	// applied has the IDs in the source's inventories, and whether all values of
	// that object come from Git.
	applied map[string]bool
	// What the change itself brings, and a dry run therefore lacks.
	newNamespaces, newRoles sets.Set[string]
	definedKinds            sets.Set[schema.GroupKind]
}

// rehearse returns the effect of each difference, or nil for one that has none.
func (j *job) rehearse(ctx context.Context, differences []difference) ([]*Effect, error) {
	r := j.newRehearsal(differences)
	effects := make([]*Effect, len(differences))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelRequests)
	for i, d := range differences {
		group.Go(func() (err error) {
			var unchecked string
			switch {
			case j.isOffline():
				if d.after != nil && d.after.manifest.Incomplete {
					unchecked = incompleteNote
				}
			case d.node.isRemote():
				unchecked = "it is for another cluster, which a plan does not ask"
			case i >= maxRehearsals:
				unchecked = fmt.Sprintf("only %d objects get a dry run", maxRehearsals)
			}
			effects[i], err = r.effectOf(ctx, d, unchecked)
			return err
		})
	}
	return effects, group.Wait()
}

func (j *job) newRehearsal(differences []difference) *rehearsal {
	r := &rehearsal{job: j, applied: map[string]bool{}, newNamespaces: sets.New[string](), newRoles: sets.New[string](), definedKinds: sets.New[schema.GroupKind]()}
	for _, ks := range j.live.Own {
		if ks.Spec.KubeConfig != nil {
			continue
		}
		fromGit := len(referencesOf(ks)) == 0 && !usesSecrets(ks) && !j.maySpellSecrets(ks)
		for id := range j.inventory(&node{ks: ks}) {
			others, shared := r.applied[id]
			r.applied[id] = fromGit && (others || !shared)
		}
	}
	for _, d := range differences {
		switch kind := d.ref.GVK.Kind; {
		case d.after == nil, d.node.isRemote():
		case kind == "CustomResourceDefinition":
			group, _, _ := unstructured.NestedString(d.after.manifest.Object, "spec", "group")
			defined, _, _ := unstructured.NestedString(d.after.manifest.Object, "spec", "names", "kind")
			r.definedKinds.Insert(schema.GroupKind{Group: group, Kind: defined})
		case d.before == nil && kind == "Namespace":
			r.newNamespaces.Insert(d.ref.Name)
		case d.before == nil && (kind == "Role" || kind == "ClusterRole"):
			r.newRoles.Insert(d.ref.Name)
		}
	}
	return r
}

// effectOf returns nil if nothing would happen. It asks the cluster unless there is a
// reason to leave the object unchecked.
func (r *rehearsal) effectOf(ctx context.Context, d difference, unchecked string) (*Effect, error) {
	effect := &Effect{App: app.Name(d.node.key(), r.live.Source.Namespace), Object: d.ref.String()}
	if d.after == nil {
		effect.Action = Abandon
		if d.prunes && !r.isSpared(ctx, d, unchecked == "" && !r.isOffline()) {
			effect.Action, effect.HoldsData = Delete, holdsData(d.ref)
		}
		return effect, nil
	}

	switch {
	case d.rival != nil:
		effect.Action, effect.Other = Clash, app.Name(d.rival.key(), r.live.Source.Namespace)
		return effect, nil
	case d.from != nil:
		effect.Action, effect.Other = Move, app.Name(d.from.key(), r.live.Source.Namespace)
	case d.before != nil:
		effect.Action = Change
	default:
		effect.Action = Create
	}
	effect.Diff = diff(d.before, d.after)
	if effect.Unchecked = unchecked; unchecked != "" || r.isOffline() {
		return effect, nil
	}
	result := r.try(ctx, d, *d.after.manifest)
	fromGit, applied := r.applied[d.ref.ID()]
	switch {
	case result.Exempt && d.from == nil:
		return nil, nil
	case isPassing(result.Err):
		return nil, fmt.Errorf("the API server could not judge an object: %s", outline(result.Err))
	case result.Err == nil && result.Exists && d.before == nil && !applied:
		effect.Action = TakeOver
	case result.Replaced:
		effect.Action, effect.HoldsData = Recreate, holdsData(d.ref)
	case result.Err == nil:
	default:
		if effect.Unchecked, result = r.excuse(ctx, d, result); effect.Unchecked == "" {
			effect.Action, effect.Diff = Reject, ""
			effect.Problem = d.after.manifest.File + ": " + explain(d, result, fromGit)
		}
	}
	return effect, nil
}

func (r *rehearsal) try(ctx context.Context, d difference, manifest kustomize.Object) apply.Rehearsal {
	policy := app.Policy(d.node.ks)
	policy.Guard = r.Guard
	return apply.Rehearse(ctx, d.client, d.node.key(), manifest, policy)
}

func (r *rehearsal) isSpared(ctx context.Context, d difference, mayAsk bool) bool {
	if _, applied := r.applied[d.ref.ID()]; applied && mayAsk {
		if live, err := d.client.GetAnyVersion(ctx, d.ref); err == nil {
			return mark.Spared(live) || r.Guard.Keeps(live)
		}
	}
	return d.before.manifest != nil && mark.Spared(d.before.manifest.Unstructured)
}

// excuse says why a refusal may not happen to the real apply. If there is no such
// reason, it returns the refusal that stands.
func (r *rehearsal) excuse(ctx context.Context, d difference, result apply.Rehearsal) (string, apply.Rehearsal) {
	role, _, _ := unstructured.NestedString(d.after.manifest.Object, "roleRef", "name")
	lacking := apierrors.IsNotFound(result.Err) || apierrors.IsForbidden(result.Err)
	switch {
	case d.after.manifest.Incomplete && !apierrors.IsForbidden(result.Err) && !apimeta.IsNoMatchError(result.Err):
		return incompleteNote, result
	case r.definedKinds.Has(d.ref.GVK.GroupKind()):
		return "its definition comes with this change", result
	case apierrors.IsNotFound(result.Err) && r.newRoles.Has(role):
		return "its role comes with this change", result
	case !lacking || !r.newNamespaces.Has(d.ref.Namespace):
		return "", result
	}
	// Whether an object is valid does not depend on its namespace.
	elsewhere := *d.after.manifest
	elsewhere.Unstructured = elsewhere.DeepCopy()
	elsewhere.SetNamespace(r.live.Source.Namespace)
	if again := r.try(ctx, d, elsewhere); !again.Exists && !elsewhere.Incomplete && isMalformed(again.Err) {
		return "", again
	}
	return "its namespace comes with this change", result
}

func isMalformed(err error) bool {
	return apierrors.IsInvalid(err) && !strings.Contains(err.Error(), "is forbidden") ||
		err != nil && strings.Contains(err.Error(), "failed to create typed patch object")
}

// isPassing holds for an error that is about the way to the API server, or its load.
func isPassing(err error) bool {
	_, unreachable := errors.AsType[*url.Error](err)
	return unreachable || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled) ||
		apierrors.IsTooManyRequests(err) || apierrors.IsServiceUnavailable(err) || apierrors.IsTimeout(err) || apierrors.IsServerTimeout(err)
}
