package overview

import (
	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/listwatch"
	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
)

// These are the kinds of app, and of what else a listing has.
var (
	KustomizationKind = kustomizev1.GroupVersion.WithKind(kustomizev1.KustomizationKind)
	ReleaseKind       = helmv2.GroupVersion.WithKind(helmv2.HelmReleaseKind)
	GitRepositoryKind = sourcev1.GroupVersion.WithKind(sourcev1.GitRepositoryKind)
	GateKind          = v1alpha1.GroupVersion.WithKind(gateKind)
)

// Scopes are what to watch to learn that a listing of a namespace, or of all, is out of date. more
// are further kinds, which an account need not be let to read.
func Scopes(namespace string, more ...schema.GroupVersionKind) (scopes []listwatch.Scope) {
	within := []client.ListOption{client.InNamespace(namespace)}
	for _, kind := range []schema.GroupVersionKind{KustomizationKind, GitRepositoryKind, v1alpha1.GroupVersion.WithKind(reportKind)} {
		scopes = append(scopes, listwatch.Scope{Kind: kind, Options: within})
	}
	for _, kind := range append(more, ReleaseKind, sourcev1.GroupVersion.WithKind(sourcev1.OCIRepositoryKind)) {
		scopes = append(scopes, listwatch.Scope{Kind: kind, Options: within, IsOptional: true})
	}
	return scopes
}

// WideScopes are those of a listing after [Listing.Widen].
func WideScopes(namespace string) []listwatch.Scope {
	if namespace == "" {
		return Scopes("")
	}
	return append(Scopes(namespace), listwatch.Scope{Kind: KustomizationKind, IsOptional: true}, listwatch.Scope{Kind: ReleaseKind, IsOptional: true})
}
