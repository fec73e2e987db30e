package akka

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/akka/v1alpha1"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/lifecycle"
)

const (
	// defaultReplicas is the CRD's.
	defaultReplicas = 1
	// sizeOwner holds the count that was taken over, so that an apply without one leaves it.
	sizeOwner = "lockstep-take-over"
	// clientSideApply is the field manager of a plain `kubectl apply`.
	clientSideApply = "kubectl-client-side-apply"
)

// keepSize copies the count of a Deployment that is being taken over into a spec that gives none.
// That Deployment is another operator's, or was left running by an earlier object of this name.
func (p *pass) keepSize(ctx context.Context, current *appsv1.Deployment) error {
	if current == nil || *current.Spec.Replicas == defaultReplicas || *p.cluster.Spec.Replicas != defaultReplicas || p.hasApplied(current) {
		return nil
	}
	// The cache has no managed fields, and may be from before the patch below.
	var latest v1alpha1.AkkaCluster
	if err := p.live.Get(ctx, client.ObjectKeyFromObject(p.cluster), &latest); err != nil {
		return err
	}
	if latest.Generation != p.cluster.Generation {
		return lifecycle.ErrNotKnownYet
	}
	if givesReplicas(&latest.ObjectMeta) {
		return nil
	}
	patch := client.MergeFromWithOptions(latest.DeepCopy(), client.MergeFromWithOptimisticLock{})
	latest.Spec.Replicas = new(*current.Spec.Replicas)
	if err := p.client.Patch(ctx, &latest, patch, client.FieldOwner(sizeOwner)); err != nil {
		return staleIfConflict(fmt.Errorf("copying the Deployment's replicas to the spec: %w", err))
	}
	return lifecycle.ErrNotKnownYet
}

// hasApplied reports whether Lockstep has applied a Deployment for this very object.
func (p *pass) hasApplied(deployment *appsv1.Deployment) bool {
	return metav1.IsControlledBy(deployment, p.cluster) && p.children.LabelsOf(p.cluster).AsSelector().Matches(labels.Set(deployment.Labels))
}

// givesReplicas tells a count that somebody has given from the default. That has no manager, unless
// a client-side apply has created the object, and then the manifest that kubectl stored tells.
func givesReplicas(cluster *metav1.ObjectMeta) bool {
	var manifest v1alpha1.AkkaCluster
	err := json.Unmarshal([]byte(cluster.Annotations[corev1.LastAppliedConfigAnnotation]), &manifest)
	kubectlGaveNone := err == nil && manifest.Spec.Replicas == nil
	return slices.ContainsFunc(cluster.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return managesReplicas(entry) && (entry.Manager != clientSideApply || !kubectlGaveNone)
	})
}

func managesReplicas(entry metav1.ManagedFieldsEntry) bool {
	var fields fieldpath.Set
	return entry.FieldsV1 != nil && fields.FromJSON(bytes.NewReader(entry.FieldsV1.GetRawBytes())) == nil &&
		fields.Has(fieldpath.MakePathOrDie("spec", "replicas"))
}
