package environment

import (
	"context"
	"maps"
	"time"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// The annotations of an environment's namespace, which the pull request cannot write.
const (
	// allowancesAnnotation tells the admission policy what the environment may claim.
	allowancesAnnotation = "lockstep.gitops/allowances"
	// enforcedAnnotation is set once the allowances are known to be in force.
	enforcedAnnotation = "lockstep.gitops/allowances-enforced"
	// exemptAnnotation has the commit that ran before the environment was first isolated.
	// What that commit has claimed stays until the next one.
	exemptAnnotation = "lockstep.gitops/exempt-commit"
)

// ClusterInterval is how long the answer of [Builder.PrepareCluster] is good for.
const ClusterInterval = time.Minute

// PrepareCluster sees to the admission policy, and returns what environments must know of
// the cluster. It acts as Lockstep, since the policy serves all Previews and only forbids.
func (b *Builder) PrepareCluster(ctx context.Context) (Cluster, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if time.Since(b.preparedAt) < ClusterInterval {
		return b.cluster, nil
	}
	c, err := b.as("")
	if err != nil {
		return Cluster{}, err
	}
	if err := ensurePolicy(ctx, c); err != nil {
		return Cluster{}, err
	}
	cluster, err := readCluster(ctx, c, b.namespace)
	if err == nil {
		b.cluster, b.preparedAt = cluster, time.Now()
	}
	return cluster, err
}

// Isolate brings the isolation of an environment up to date, if it has a namespace. Unlike
// Build, which includes it, it needs neither the source nor the forge.
func (b *Builder) Isolate(ctx context.Context, d Desired) error {
	lockstep, author, err := b.clients(d.Preview)
	if err != nil {
		return err
	}
	var namespace corev1.Namespace
	if err := lockstep.Get(ctx, types.NamespacedName{Name: d.name()}, &namespace); err != nil {
		return client.IgnoreNotFound(err)
	}
	if namespace.DeletionTimestamp != nil || !d.owns(&namespace) {
		return nil
	}
	return d.isolate(ctx, lockstep, author, &namespace)
}

// isolate puts the admission policy in force first, because that guards the NetworkPolicy.
func (d Desired) isolate(ctx context.Context, lockstep, author client.Client, namespace *corev1.Namespace) error {
	if err := annotate(ctx, lockstep, namespace, d.namespaceAnnotations(namespace.Annotations)); err != nil {
		return err
	}
	if metav1.HasAnnotation(namespace.ObjectMeta, enforcedAnnotation) {
		return d.ensure(ctx, author, d.networkPolicy())
	}
	if err := d.probe(ctx, lockstep); err != nil {
		return err
	}
	if err := d.ensure(ctx, author, d.networkPolicy()); err != nil {
		return err
	}
	if err := d.wakeApp(ctx, lockstep); err != nil {
		return err
	}
	revoke := d.revokeClaims
	if metav1.HasAnnotation(namespace.ObjectMeta, exemptAnnotation) {
		revoke = d.removeOtherNetworkPolicies
	}
	if err := revoke(ctx, lockstep); err != nil {
		return err
	}
	return annotate(ctx, lockstep, namespace, labels.Merge(namespace.Annotations, labels.Set{enforcedAnnotation: "true"}))
}

// namespaceAnnotations returns a namespace's annotations with the allowances of today. The
// mark that they are enforced goes whenever they change, or an exemption ends.
func (d Desired) namespaceAnnotations(current map[string]string) map[string]string {
	next := labels.Merge(current, labels.Set{allowancesAnnotation: d.allowances()})
	if _, wasIsolated := current[allowancesAnnotation]; !wasIsolated {
		next[exemptAnnotation] = d.Commit
	} else if next[exemptAnnotation] != d.Commit {
		delete(next, exemptAnnotation)
	}
	if !maps.Equal(current, next) {
		delete(next, enforcedAnnotation)
	}
	return next
}

func annotate(ctx context.Context, c client.Client, namespace *corev1.Namespace, annotations map[string]string) error {
	if maps.Equal(namespace.Annotations, annotations) {
		return nil
	}
	patch := client.MergeFrom(namespace.DeepCopy())
	namespace.Annotations = annotations
	return c.Patch(ctx, namespace, patch)
}

// wakeApp has the environment's app, if there is one yet, try again what was refused. One
// from before the isolation must also stop rendering NetworkPolicies.
func (d Desired) wakeApp(ctx context.Context, c client.Client) error {
	ks := &kustomizev1.Kustomization{ObjectMeta: d.metaInPreviewNamespace(d.name())}
	if err := c.Get(ctx, client.ObjectKeyFromObject(ks), ks); err != nil || !d.owns(ks) {
		return client.IgnoreNotFound(err)
	}
	patch := client.MergeFrom(ks.DeepCopy())
	metav1.SetMetaDataAnnotation(&ks.ObjectMeta, meta.ReconcileRequestAnnotation, time.Now().Format(time.RFC3339Nano))
	ks.Spec.Patches = dropPatches()
	return c.Patch(ctx, ks, patch)
}

// removeOtherNetworkPolicies deletes those that a pull request made before it was isolated.
func (d Desired) removeOtherNetworkPolicies(ctx context.Context, c client.Client) error {
	var policies networkingv1.NetworkPolicyList
	if err := c.List(ctx, &policies, client.InNamespace(d.name())); err != nil {
		return err
	}
	for _, policy := range policies.Items {
		if policy.Name == objectName {
			continue
		}
		// A policy is in force for as long as a finalizer keeps it.
		if err := c.Patch(ctx, &policy, client.RawPatch(types.MergePatchType, []byte(`{"metadata": {"finalizers": null}}`))); client.IgnoreNotFound(err) != nil {
			return err
		}
		if err := c.Delete(ctx, &policy); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}
