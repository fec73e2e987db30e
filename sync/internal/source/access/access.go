// Package access turns what a HelmRepository or an OCIRepository names into the credentials and
// settings that reach its server.
package access

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/fluxcd/pkg/runtime/secrets"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"oras.land/oras-go/v2/registry/remote/auth"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/internal/identity"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/chart"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/oci"
	"github.com/lockstep-gitops/lockstep/sync/internal/web"
)

// A Reader gives a source the credentials that it has now.
type Reader struct {
	// API has the Secrets and the service accounts.
	API client.Reader
	// Cloud is nil for a plan. A source that needs it then fails with [identity.ErrNoCloud].
	Cloud identity.Cloud
}

// Index returns the access for a HelmRepository that has an index. As in Flux, its provider has no effect.
func (r Reader) Index(ctx context.Context, source *sourcev1.HelmRepository) (chart.Access, error) {
	entries, secretErr := r.secret(ctx, source.Namespace, source.Spec.SecretRef)
	tls, tlsErr := r.tls(ctx, source.Namespace, source.Spec.CertSecretRef)
	if err := cmp.Or(secretErr, tlsErr); err != nil {
		return chart.Access{}, err
	}
	access := chart.Access{Username: string(entries[secrets.KeyUsername]), Password: string(entries[secrets.KeyPassword]), PassCredentials: source.Spec.PassCredentials}
	if (access.Username == "") != (access.Password == "") {
		return chart.Access{}, fmt.Errorf("the Secret '%s' needs both username and password", source.Spec.SecretRef.Name)
	}
	access.TLS = cmp.Or(tls, web.TLSFromSecret(entries)) // Flux still takes them from there too.
	return access, nil
}

// ChartRegistry returns the access for a HelmRepository of the type oci, whose registry is at a host.
func (r Reader) ChartRegistry(ctx context.Context, source *sourcev1.HelmRepository, host string) (_ oci.Access, err error) {
	spec := source.Spec
	access := oci.Access{Insecure: spec.Insecure}
	if access.Keychain, err = r.keychain(ctx, source.Namespace, spec.SecretRef); err != nil {
		return oci.Access{}, err
	}
	if access.TLS, err = r.tls(ctx, source.Namespace, spec.CertSecretRef); err != nil {
		return oci.Access{}, err
	}
	if spec.SecretRef != nil || !identity.IsCloud(spec.Provider) {
		return access, nil
	}
	return r.logIn(ctx, access, identity.Source{Request: identity.Request{Namespace: source.Namespace}, Provider: spec.Provider, CannotNameAccount: true}, host)
}

// Registry returns the access for the spec of an OCIRepository, whose registry is at a host.
// A pull Secret comes before a cloud identity.
func (r Reader) Registry(ctx context.Context, namespace string, spec sourcev1.OCIRepositorySpec, host string) (_ oci.Access, err error) {
	access := oci.Access{Insecure: spec.Insecure}
	access.SkipVerify = spec.Insecure && spec.CertSecretRef == nil
	if access.Keychain, err = r.keychain(ctx, namespace, spec.SecretRef); err != nil {
		return oci.Access{}, err
	}
	if spec.ServiceAccountName != "" {
		ofAccount, err := r.accountKeychain(ctx, types.NamespacedName{Namespace: namespace, Name: spec.ServiceAccountName})
		if err != nil {
			return oci.Access{}, err
		}
		access.Keychain = append(access.Keychain, ofAccount...)
	}
	if access.TLS, err = r.tls(ctx, namespace, spec.CertSecretRef); err != nil {
		return oci.Access{}, err
	}
	proxy, err := r.secret(ctx, namespace, spec.ProxySecretRef)
	if err != nil {
		return oci.Access{}, err
	}
	if access.Proxy = web.ProxyFromSecret(proxy); spec.ProxySecretRef != nil && access.Proxy.Address == "" {
		return oci.Access{}, errors.New("the proxy's Secret lacks the key address")
	}
	if spec.SecretRef != nil || len(access.Keychain) > 0 || !identity.IsCloud(spec.Provider) {
		return access, nil
	}
	request := identity.Request{Namespace: namespace, ServiceAccount: spec.ServiceAccountName}
	return r.logIn(ctx, access, identity.Source{Request: request, Provider: spec.Provider, Proxy: access.Proxy}, host)
}

// logIn adds a cloud's login, which is sent over verified TLS only.
func (r Reader) logIn(ctx context.Context, access oci.Access, source identity.Source, host string) (oci.Access, error) {
	if r.Cloud == nil {
		return oci.Access{}, fmt.Errorf("spec.provider %s: %w", source.Provider, identity.ErrNoCloud)
	}
	login, err := r.Cloud.Registry(ctx, source, host)
	if err != nil {
		return oci.Access{}, fmt.Errorf("spec.provider %s: %w", source.Provider, err)
	}
	access.Insecure, access.SkipVerify = false, false
	access.Keychain = oci.KeychainOfHost(host, auth.Credential{Username: login.Username, Password: login.Password})
	return access, nil
}

// secret returns the entries of a Secret, and none for a nil reference.
func (r Reader) secret(ctx context.Context, namespace string, ref *meta.LocalObjectReference) (map[string][]byte, error) {
	var secret corev1.Secret
	if ref != nil {
		key := types.NamespacedName{Namespace: namespace, Name: ref.Name}
		if err := r.API.Get(ctx, key, &secret); err != nil {
			return nil, fmt.Errorf("failed to get secret '%s': %w", key, err)
		}
	}
	return secret.Data, nil
}

// tls reads the Secret that a certSecretRef names.
func (r Reader) tls(ctx context.Context, namespace string, ref *meta.LocalObjectReference) (web.TLS, error) {
	entries, err := r.secret(ctx, namespace, ref)
	tls := web.TLSFromSecret(entries)
	if err == nil && ref != nil && tls == (web.TLS{}) {
		err = fmt.Errorf("the Secret '%s' has neither ca.crt nor tls.crt and tls.key", ref.Name)
	}
	return tls, err
}

// keychain reads a pull Secret.
func (r Reader) keychain(ctx context.Context, namespace string, ref *meta.LocalObjectReference) (oci.Keychain, error) {
	entries, err := r.secret(ctx, namespace, ref)
	if err != nil || ref == nil {
		return nil, err
	}
	keychain, err := oci.KeychainFromSecret(entries)
	if err != nil {
		return nil, fmt.Errorf("the Secret '%s': %w", ref.Name, err)
	}
	return keychain, nil
}

// accountKeychain reads the pull Secrets of a service account. Like the kubelet, it passes over
// one that does not exist.
func (r Reader) accountKeychain(ctx context.Context, key types.NamespacedName) (all oci.Keychain, _ error) {
	var account corev1.ServiceAccount
	if err := r.API.Get(ctx, key, &account); err != nil {
		return nil, fmt.Errorf("failed to get service account '%s': %w", key, err)
	}
	for _, ref := range account.ImagePullSecrets {
		keychain, err := r.keychain(ctx, key.Namespace, &meta.LocalObjectReference{Name: ref.Name})
		if err != nil && !apierrors.IsNotFound(err) {
			return nil, err
		}
		all = append(all, keychain...)
	}
	return all, nil
}
