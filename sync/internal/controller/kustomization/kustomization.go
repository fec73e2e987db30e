// Package kustomization makes Flux's Kustomization a kind of app. It knows the spec and the
// status. The engine does all that is the same for every kind.
package kustomization

import (
	"cmp"
	"slices"
	"strconv"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// Kind is the Kustomization.
type Kind struct {
	// ServesReleases is set in a process that knows the HelmRelease as a kind of app.
	ServesReleases bool
}

var _ app.Kind = Kind{}

// GroupVersionKind implements app.Kind.
func (Kind) GroupVersionKind() schema.GroupVersionKind {
	return kustomizev1.GroupVersion.WithKind(kustomizev1.KustomizationKind)
}

// Controller implements app.Kind.
func (Kind) Controller() string { return "kustomize-controller" }

// New implements app.Kind.
func (Kind) New() kube.Object { return &kustomizev1.Kustomization{} }

// NewList implements app.Kind.
func (Kind) NewList() client.ObjectList { return &kustomizev1.KustomizationList{} }

func typed(obj client.Object) *kustomizev1.Kustomization {
	return obj.(*kustomizev1.Kustomization) //nolint:forcetypeassert // A Kind gets only what it has made.
}

// Describe implements app.Kind.
func (k Kind) Describe(obj client.Object) *app.App {
	ks := typed(obj)
	spec := &ks.Spec
	keyOf := func(namespace, name string) app.Key {
		return app.Key{Kind: kustomizev1.KustomizationKind, Namespace: cmp.Or(namespace, ks.Namespace), Name: name}
	}
	a := &app.App{
		Key:            keyOf("", ks.Name),
		Object:         ks,
		Source:         snapshot.Source{Kind: spec.SourceRef.Kind, NamespacedName: keyOf(spec.SourceRef.Namespace, spec.SourceRef.Name).ObjectKey()},
		Path:           spec.Path,
		References:     referencesOf(spec),
		Remote:         spec.KubeConfig != nil,
		ServesReleases: k.ServesReleases,
		Suspended:      spec.Suspend,
		ShapesObjects: len(spec.Patches)+len(spec.Images) > 0 || spec.CommonMetadata != nil ||
			spec.NamePrefix+spec.NameSuffix+spec.TargetNamespace != "" || spec.PostBuild != nil && len(spec.PostBuild.Substitute) > 0,
		ValueFields: valueFields,
		Policy:      policyOf(ks),
		Status:      statusOf(&ks.Status),
	}
	if spec.Decryption != nil {
		a.Decrypts, a.DecryptionAccount = true, spec.Decryption.ServiceAccountName
	}
	if owner := cluster.OwnerOf(ks); owner != a.Key {
		a.Parent = owner
	}
	for _, dependency := range spec.DependsOn {
		a.DependsOn = append(a.DependsOn, app.Dependency{Key: keyOf(dependency.Namespace, dependency.Name), ReadyExpr: dependency.ReadyExpr})
	}
	return a
}

func policyOf(ks *kustomizev1.Kustomization) app.Policy {
	spec := &ks.Spec
	policy := app.Policy{
		ServiceAccount: spec.ServiceAccountName, Force: spec.Force, Prune: spec.Prune, Unguarded: isEnvironment(ks),
		Wait: spec.Wait, HealthChecks: spec.HealthChecks, HealthRules: spec.HealthCheckExprs,
		Interval: spec.Interval.Duration, RetryInterval: ks.GetRetryInterval(), Timeout: ks.GetTimeout(),
	}
	for _, rule := range spec.Ignore {
		policy.Ignore = append(policy.Ignore, app.IgnoreRule(rule))
	}
	switch deletion := ks.GetDeletionPolicy(); {
	case deletion == kustomizev1.DeletionPolicyWaitForTermination:
		policy.Deletion = app.DeleteAndWait
	case deletion == kustomizev1.DeletionPolicyDelete, deletion == kustomizev1.DeletionPolicyMirrorPrune && spec.Prune:
		policy.Deletion = app.Delete
	}
	return policy
}

// isEnvironment is true of a Kustomization that a Preview has made and confined to a pull
// request's namespace. A label alone proves nothing.
func isEnvironment(ks *kustomizev1.Kustomization) bool {
	return slices.ContainsFunc(ks.OwnerReferences, func(owner metav1.OwnerReference) bool {
		number, err := strconv.Atoi(ks.Labels[v1alpha1.PullRequestLabel])
		name := v1alpha1.EnvironmentName(owner.Name, number)
		return err == nil && owner.APIVersion == v1alpha1.GroupVersion.String() && owner.Kind == "Preview" &&
			ks.Name == name && ks.Spec.ServiceAccountName == name && ks.Spec.TargetNamespace == name
	})
}

func referencesOf(spec *kustomizev1.KustomizationSpec) (references []app.Reference) {
	if d := spec.Decryption; d != nil && d.SecretRef != nil {
		references = append(references, app.Reference{Kind: "Secret", Name: d.SecretRef.Name, Use: app.DecryptionKeys})
	}
	if spec.PostBuild != nil {
		for _, ref := range spec.PostBuild.SubstituteFrom {
			references = append(references, app.Reference{Kind: ref.Kind, Name: ref.Name, Use: app.Variables, Optional: ref.Optional})
		}
	}
	return append(references, app.KubeconfigReferences(spec.KubeConfig)...)
}

// OfFolder returns an app that applies a folder of a source, for when the real one is not
// known. It may have keys, so what is encrypted is no error.
func OfFolder(source snapshot.Source, name, dir string) *app.App {
	return Kind{}.Describe(&kustomizev1.Kustomization{
		ObjectMeta: metav1.ObjectMeta{Namespace: source.Namespace, Name: name},
		Spec: kustomizev1.KustomizationSpec{
			SourceRef:  kustomizev1.CrossNamespaceSourceReference{Kind: source.Kind, Name: source.Name},
			Decryption: &kustomizev1.Decryption{},
			Path:       dir, Prune: true,
		},
	})
}
