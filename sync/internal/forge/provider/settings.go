package provider

import (
	"bytes"
	"cmp"
	"context"
	"errors"

	notificationv1 "github.com/fluxcd/notification-controller/api/v1beta3"
	"github.com/fluxcd/pkg/apis/meta"
	"github.com/fluxcd/pkg/runtime/secrets"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/internal/forge"
	"github.com/lockstep-gitops/lockstep/sync/internal/web"
)

// settings are what a Provider and its Secrets say, under Flux's keys.
type settings struct {
	address    string
	credential forge.Credential
	transport  transportConfig
	headers    string
}

func readSettings(ctx context.Context, api client.Reader, provider *notificationv1.Provider) (settings, error) {
	spec := provider.Spec
	secret, secretErr := readSecret(ctx, api, provider.Namespace, spec.SecretRef)
	certificates, certificatesErr := readSecret(ctx, api, provider.Namespace, spec.CertSecretRef)
	proxy, proxyErr := readSecret(ctx, api, provider.Namespace, spec.ProxySecretRef)
	if err := errors.Join(secretErr, certificatesErr, proxyErr); err != nil {
		return settings{}, err
	}
	value := func(key string) string { return string(secret[key]) }
	s := settings{
		address:    cmp.Or(value(secrets.KeyAddress), spec.Address),
		credential: forge.Credential{Token: value(secrets.KeyToken), App: appFromSecret(secret)},
		headers:    value("headers"),
		transport:  transportConfig{web.TLSFromSecret(certificates), web.ProxyFromSecret(proxy)},
	}
	s.transport.proxy.Address = cmp.Or(s.transport.proxy.Address, value("proxy"), spec.Proxy)
	// A token prevails, and keys that go unused must not make it a second account.
	if s.credential.Token == "" {
		s.credential.Username, s.credential.Password = cmp.Or(value(secrets.KeyUsername), spec.Username), value(secrets.KeyPassword)
	}
	return s, nil
}

func appFromSecret(data map[string][]byte) forge.App {
	return forge.App{
		ID: string(data[secrets.KeyGitHubAppID]), InstallationID: string(data[secrets.KeyGitHubAppInstallationID]),
		PrivateKey: string(data[secrets.KeyGitHubAppPrivateKey]), BaseURL: string(data[secrets.KeyGitHubAppBaseURL]),
	}
}

func readSecret(ctx context.Context, api client.Reader, namespace string, ref *meta.LocalObjectReference) (map[string][]byte, error) {
	var stored corev1.Secret
	if ref != nil {
		if err := api.Get(ctx, types.NamespacedName{Namespace: namespace, Name: ref.Name}, &stored); err != nil {
			return nil, err
		}
	}
	return trimmed(stored.Data), nil
}

// trimmed returns a Secret's values without the newline that editors add.
func trimmed(data map[string][]byte) map[string][]byte {
	values := map[string][]byte{}
	for key, value := range data {
		values[key] = bytes.TrimSpace(value)
	}
	return values
}
