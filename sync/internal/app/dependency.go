package app

import (
	"cmp"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// DependencyKeys names the apps that one depends on.
func DependencyKeys(ks *kustomizev1.Kustomization) []types.NamespacedName {
	keys := make([]types.NamespacedName, len(ks.Spec.DependsOn))
	for i, dependency := range ks.Spec.DependsOn {
		keys[i] = types.NamespacedName{Namespace: cmp.Or(dependency.Namespace, ks.Namespace), Name: dependency.Name}
	}
	return keys
}

// IsReady reports whether an app is Ready at its generation.
func IsReady(ks *kustomizev1.Kustomization) bool {
	if ks.Status.ObservedGeneration != ks.Generation {
		return false
	}
	if ks.Spec.Suspend {
		// Suspending makes a new generation and leaves the conditions as they were.
		return apimeta.IsStatusConditionTrue(ks.Status.Conditions, meta.ReadyCondition)
	}
	return kube.Current(ks, meta.ReadyCondition).Status == metav1.ConditionTrue
}

// IsReadyFor applies Flux's rule for the dependency of an app that is to go to a
// revision of a source: it must be Ready and, if it shares the source, at that
// revision.
func IsReadyFor(dependency *kustomizev1.Kustomization, source snapshot.Source, revision string) bool {
	return IsReady(dependency) && (Source(dependency) != source || dependency.Status.LastAppliedRevision == revision)
}
