package rig

import (
	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	notificationv1 "github.com/fluxcd/notification-controller/api/v1beta3"
	fluxmeta "github.com/fluxcd/pkg/apis/meta"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/test/internal/forges"
)

// App creates a pruning Kustomization of the folder with its name, which applies
// into the test's namespace.
func (r *Rig) App(source, name string, adjust ...func(*kustomizev1.KustomizationSpec)) *kustomizev1.Kustomization {
	r.t.Helper()
	ks := &kustomizev1.Kustomization{ObjectMeta: r.Meta(name), Spec: kustomizev1.KustomizationSpec{
		SourceRef:       kustomizev1.CrossNamespaceSourceReference{Kind: "GitRepository", Name: source},
		Interval:        metav1.Duration{Duration: Interval},
		Path:            "./" + name,
		Prune:           true,
		TargetNamespace: r.Namespace,
	}}
	for _, change := range adjust {
		change(&ks.Spec)
	}
	r.Create(ks)
	return ks
}

// Provider creates a Provider that reaches the repository at an address: its URL,
// or that of a proxy.
func (p *Repo) Provider(name, address string) {
	p.rig.t.Helper()
	p.rig.provider(name, notificationv1.GiteaProvider, address, p.Secret)
}

// FakeForge starts a fake forge, and creates a Provider for it.
func (r *Rig) FakeForge(provider string, kind forges.Kind) *forges.Forge {
	r.t.Helper()
	fake := forges.Start(kind)
	r.t.Cleanup(fake.Close)
	r.Create(&corev1.Secret{ObjectMeta: r.Meta(provider), StringData: fake.Secret})
	r.provider(provider, fake.Type, fake.Address, provider)
	return fake
}

func (r *Rig) provider(name, forgeType, address, secret string) {
	r.t.Helper()
	r.Create(&notificationv1.Provider{ObjectMeta: r.Meta(name), Spec: notificationv1.ProviderSpec{
		Type: forgeType, Address: address, SecretRef: &fluxmeta.LocalObjectReference{Name: secret},
	}})
}
