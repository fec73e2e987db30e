package kustomization

import (
	"context"
	"maps"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
)

const watchSelector = meta.LabelKeyWatch + "=" + meta.LabelValueWatchEnabled

// references are the ConfigMaps and Secrets that an app reads.
func references(ks *kustomizev1.Kustomization) (refs []cluster.Ref) {
	add := func(kind, name string) {
		refs = append(refs, cluster.Ref{GVK: corev1.SchemeGroupVersion.WithKind(kind), Namespace: ks.Namespace, Name: name})
	}
	if ks.Spec.PostBuild != nil {
		for _, ref := range ks.Spec.PostBuild.SubstituteFrom {
			add(ref.Kind, ref.Name)
		}
	}
	if d := ks.Spec.Decryption; d != nil && d.SecretRef != nil {
		add("Secret", d.SecretRef.Name)
	}
	if k := ks.Spec.KubeConfig; k != nil && k.SecretRef != nil {
		add("Secret", k.SecretRef.Name)
	}
	return refs
}

// watchReferences has an app read its ConfigMaps and Secrets again if one that is
// labelled to be watched has changed. They are in this cluster, whatever the app's.
func (r *reconciler) watchReferences(ctx context.Context, owner cluster.Owner, ks *kustomizev1.Kustomization, m *memory) {
	scopes, versions := sets.New[cluster.Scope](), map[cluster.Ref]cluster.Hash{}
	for _, ref := range references(ks) {
		scope := cluster.Scope{Ref: cluster.Ref{GVK: ref.GVK, Namespace: ref.Namespace}, Selector: watchSelector}
		scopes.Insert(scope)
		r.referenceWatches.Open(ctx, owner, sets.New(scope))
		seen, _ := r.referenceWatches.Lookup(scope, ref)
		versions[ref] = seen.Fingerprint
	}
	r.referenceWatches.Retain(owner, scopes)
	if !maps.Equal(versions, m.references) {
		m.references, m.variables = versions, nil
		m.resetBackoff()
	}
}
