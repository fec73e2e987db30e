package plan

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
)

const secretKind = "Secret"

// A holder names a ConfigMap or a Secret.
type holder struct {
	kind string
	types.NamespacedName
}

func holderOf(a *app.App, reference app.Reference) holder {
	return holder{reference.Kind, types.NamespacedName{Namespace: a.Namespace, Name: reference.Name}}
}

// liveNames are the keys of a holder in the cluster.
type liveNames struct {
	exists bool
	keys   []string
}

// readVariableNames reads only what the live apps refer to, so a change cannot
// use a plan to look around. The values go no further than here.
func (j *job) readVariableNames(ctx context.Context) error {
	for _, live := range j.own {
		for _, reference := range live.ReferencesFor(app.Variables) {
			h := holderOf(live, reference)
			if _, known := j.names[h]; known || j.isOffline() {
				continue
			}
			entries, err := reference.Read(ctx, j.API, live.Namespace)
			if j.confinedTo != "" && apierrors.IsForbidden(err) {
				continue // Any variable may be in there.
			} else if err != nil && !apierrors.IsNotFound(err) {
				return err
			}
			j.names[h] = liveNames{err == nil, slices.Collect(maps.Keys(entries.Data))}
		}
	}
	return nil
}

func (w *walk) collectHolders(n *node, result *kustomize.Result) {
	for _, obj := range cmp.Or(result, &kustomize.Result{}).Objects {
		if kind := obj.GetKind(); obj.GetAPIVersion() == "v1" && (kind == secretKind || kind == "ConfigMap") {
			h := holder{kind, types.NamespacedName{Namespace: obj.GetNamespace(), Name: obj.GetName()}}
			w.holders[h], w.renderers[h] = obj, n
		}
	}
}

// lacksHolder reports whether an app takes variables from something that no app has rendered so far.
func (w *walk) lacksHolder(n *node) bool {
	return slices.ContainsFunc(n.ReferencesFor(app.Variables), func(reference app.Reference) bool {
		return w.renderers[holderOf(n.App, reference)] == nil
	})
}

// variables are what a plan knows of the references that an app takes variables from.
type variables struct {
	data map[app.Reference]map[string]string
	// partial is set if one may exist of which nothing is known.
	partial bool
}

// variablesFor has the values of ConfigMaps in Git, and a stand-in for all others.
func (w *walk) variablesFor(n *node, from *tree) (variables, error) {
	v := variables{data: map[app.Reference]map[string]string{}}
	for _, reference := range n.ReferencesFor(app.Variables) {
		h := holderOf(n.App, reference)
		obj, inGit := from.holders[h]
		_, wasInGit := cmp.Or(w.base, from).holders[h]
		live, isRead := w.names[h]
		switch {
		case inGit && h.kind != secretKind:
			values, _, _ := unstructured.NestedStringMap(obj.Object, "data")
			for name, value := range values {
				if strings.HasPrefix(value, "ENC[") {
					values[name] = kustomize.StandInPrefix
				}
			}
			v.data[reference] = values
		case inGit:
			v.data[reference] = standIns(secretKeys(obj.Unstructured))
		case live.exists && !wasInGit:
			v.data[reference] = standIns(live.keys)
		case !isRead && !wasInGit:
			v.partial = true
		case !reference.Optional:
			return variables{}, fmt.Errorf("%s: there is no %s/%s", reference.Use, h.kind, h.NamespacedName)
		}
	}
	return v, nil
}

func standIns(names []string) map[string]string {
	values := make(map[string]string, len(names))
	for _, name := range names {
		values[name] = kustomize.StandInPrefix
	}
	return values
}

func secretKeys(secret *unstructured.Unstructured) (keys []string) {
	for _, field := range []string{"data", "stringData"} {
		values, _, _ := unstructured.NestedMap(secret.Object, field)
		keys = slices.AppendSeq(keys, maps.Keys(values))
	}
	return keys
}

// objectsMayHoldSecrets reports whether a live app's objects may have a Secret's value in them. That
// is so of an unknown app too.
func (j *job) objectsMayHoldSecrets(a *app.App) bool {
	return usesSecrets(a) || j.specMayHoldSecrets(a)
}

// specMayHoldSecrets reports whether a live app's spec has text into which whatever
// applied it may have put a Secret's value.
func (j *job) specMayHoldSecrets(a *app.App) bool {
	appliers := j.ancestors(a)
	if cluster.OwnerOf(a.Object) == a.Key {
		appliers = append(appliers, a)
	}
	return a.ShapesObjects && slices.ContainsFunc(appliers, usesSecrets) || j.isKnownToHoldSecrets(a)
}

// usesSecrets also goes by the app's record, which knows of values that came through a
// ConfigMap, and of those that it has used before.
func usesSecrets(a *app.App) bool {
	return a == nil || a.ReadsSecrets() || a.Checkpoint().Sensitive != nil
}

func (j *job) isKnownToHoldSecrets(a *app.App) bool {
	spec := j.tracer().Spec(a)
	return len(spec.Fields) > 0 && !spec.Assumed
}

func (j *job) tracer() app.Tracer { return app.Tracer{Graph: j.graph} }

// unnamedIn returns the test for those objects of an app's inventory that a plan may not name: all
// that come from another source's files, and those whose names may be made from a secret.
func (j *job) unnamedIn(n *node) func(cluster.Ref) bool {
	live := j.graph(n.Key)
	if live == nil || live.Source != j.source || j.tracer().Record(n.Key) == nil {
		return func(cluster.Ref) bool { return true }
	}
	secret := live.SecretNames()
	return func(ref cluster.Ref) bool {
		return slices.Contains(secret, ref.Name) || slices.Contains(secret, ref.Namespace)
	}
}
