package plan

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
)

const secretKind = "Secret"

// A holder names a ConfigMap or a Secret.
type holder struct {
	kind string
	types.NamespacedName
}

func holderOf(ks *kustomizev1.Kustomization, ref kustomizev1.SubstituteReference) holder {
	return holder{ref.Kind, types.NamespacedName{Namespace: ks.Namespace, Name: ref.Name}}
}

func referencesOf(ks *kustomizev1.Kustomization) []kustomizev1.SubstituteReference {
	return cmp.Or(ks.Spec.PostBuild, &kustomizev1.PostBuild{}).SubstituteFrom
}

// liveNames are the keys of a holder in the cluster.
type liveNames struct {
	exists bool
	keys   []string
}

// readVariableNames reads only what the live apps refer to, so a change cannot
// use a plan to look around. The values go no further than here.
func (j *job) readVariableNames(ctx context.Context) error {
	for _, ks := range j.live.Own {
		for _, ref := range referencesOf(ks) {
			h := holderOf(ks, ref)
			if _, known := j.names[h]; known || j.isOffline() {
				continue
			}
			var secret corev1.Secret
			var configMap corev1.ConfigMap
			var err error
			if h.kind == secretKind {
				err = j.API.Get(ctx, h.NamespacedName, &secret)
			} else {
				err = j.API.Get(ctx, h.NamespacedName, &configMap)
			}
			if err != nil && !apierrors.IsNotFound(err) {
				return err
			}
			j.names[h] = liveNames{err == nil, slices.AppendSeq(slices.Collect(maps.Keys(secret.Data)), maps.Keys(configMap.Data))}
		}
	}
	return nil
}

func (w *walk) collectHolders(result *kustomize.Result) {
	for _, obj := range cmp.Or(result, &kustomize.Result{}).Objects {
		if kind := obj.GetKind(); obj.GetAPIVersion() == "v1" && (kind == secretKind || kind == "ConfigMap") {
			w.holders[holder{kind, types.NamespacedName{Namespace: obj.GetNamespace(), Name: obj.GetName()}}] = obj
		}
	}
}

// substitutionFor merges an app's variables as the controller does. It has the
// values of the spec and of ConfigMaps in Git, and withholds all others.
func (w *walk) substitutionFor(n *node, from *tree) (*kustomize.Substitution, error) {
	if n.ks.Spec.PostBuild == nil {
		return nil, nil
	}
	const unknown = kustomize.StandInPrefix
	s := &kustomize.Substitution{Variables: map[string]string{}, Always: n.ks.GetSubstituteStrategy() == kustomizev1.SubstituteStrategyAlways}
	for _, ref := range referencesOf(n.ks) {
		h := holderOf(n.ks, ref)
		obj, inGit := from.holders[h]
		_, wasInGit := cmp.Or(w.base, from).holders[h]
		live, isRead := w.names[h]
		switch {
		case inGit && h.kind != secretKind:
			values, _, _ := unstructured.NestedStringMap(obj.Object, "data")
			maps.Copy(s.Variables, values)
			for name, value := range values {
				if strings.HasPrefix(value, "ENC[") {
					s.Variables[name] = unknown
				}
			}
		case inGit:
			for _, name := range secretKeys(obj.Unstructured) {
				s.Variables[name] = unknown
			}
		case live.exists && !wasInGit:
			for _, name := range live.keys {
				s.Variables[name] = unknown
			}
		case !isRead && !wasInGit:
			s.WithholdUndefined = true
		case !ref.Optional:
			return nil, fmt.Errorf("spec.postBuild.substituteFrom: there is no %s/%s", h.kind, h.NamespacedName)
		}
	}
	maps.Copy(s.Variables, n.ks.Spec.PostBuild.Substitute)
	for _, name := range slices.Sorted(maps.Keys(s.Variables)) {
		// This also finds a value that was itself made from a stand-in.
		if strings.Contains(s.Variables[name], unknown) {
			s.Withheld = append(s.Withheld, name)
		}
	}
	return s, nil
}

// secretFields are where a Secret's manifest has its values.
var secretFields = []string{"data", "stringData"}

func secretKeys(secret *unstructured.Unstructured) (keys []string) {
	for _, field := range secretFields {
		values, _, _ := unstructured.NestedMap(secret.Object, field)
		keys = slices.AppendSeq(keys, maps.Keys(values))
	}
	return keys
}

// maySpellSecrets reports whether a live app's spec has text into which whatever
// applied it may have put a Secret's value.
func (j *job) maySpellSecrets(ks *kustomizev1.Kustomization) bool {
	spec := ks.Spec
	hasText := len(spec.Patches)+len(spec.Images) > 0 || spec.CommonMetadata != nil || spec.NamePrefix+spec.NameSuffix+spec.TargetNamespace != "" ||
		spec.PostBuild != nil && len(spec.PostBuild.Substitute) > 0
	return hasText && j.inheritsSecrets(ks)
}

func (j *job) inheritsSecrets(ks *kustomizev1.Kustomization) bool {
	appliers := j.ancestors(ks)
	if len(appliers) == 0 && ks.Labels[cluster.OwnerNameLabel] != "" {
		appliers = append(appliers, ks)
	}
	return slices.ContainsFunc(appliers, usesSecrets)
}

// usesSecrets holds for an unknown app too.
func usesSecrets(ks *kustomizev1.Kustomization) bool {
	return ks == nil || ks.Spec.Decryption != nil ||
		slices.ContainsFunc(referencesOf(ks), func(ref kustomizev1.SubstituteReference) bool { return ref.Kind == secretKind })
}
