package provider

import (
	"cmp"
	"context"
	"errors"
	"strings"

	notificationv1 "github.com/fluxcd/notification-controller/api/v1beta3"
	"github.com/fluxcd/pkg/apis/meta"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/internal/forge"
)

// settings are what a Provider and its Secrets say, under Flux's keys.
type settings struct {
	address    string
	credential forge.Credential
	route      route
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
	s := settings{
		address:    cmp.Or(secret["address"], spec.Address),
		credential: forge.Credential{Token: secret["token"], App: appIn(secret)},
		headers:    secret["headers"],
		route: route{
			ca: cmp.Or(certificates["ca.crt"], certificates["caFile"]), certificate: certificates["tls.crt"], key: certificates["tls.key"],
			proxy: cmp.Or(proxy["address"], secret["proxy"], spec.Proxy), proxyUser: proxy["username"], proxyPassword: proxy["password"],
		},
	}
	// A token prevails, and keys that go unused must not make it a second account.
	if s.credential.Token == "" {
		s.credential.Username, s.credential.Password = cmp.Or(secret["username"], spec.Username), secret["password"]
	}
	return s, nil
}

func appIn(secret map[string]string) forge.App {
	return forge.App{
		ID: secret["githubAppID"], InstallationID: secret["githubAppInstallationID"],
		PrivateKey: secret["githubAppPrivateKey"], BaseURL: secret["githubAppBaseURL"],
	}
}

func readSecret(ctx context.Context, api client.Reader, namespace string, ref *meta.LocalObjectReference) (map[string]string, error) {
	var stored corev1.Secret
	if ref != nil {
		if err := api.Get(ctx, types.NamespacedName{Namespace: namespace, Name: ref.Name}, &stored); err != nil {
			return nil, err
		}
	}
	return trimmed(stored.Data), nil
}

// trimmed returns a Secret's values without the newline that editors add.
func trimmed(data map[string][]byte) map[string]string {
	values := map[string]string{}
	for key, value := range data {
		values[key] = strings.TrimSpace(string(value))
	}
	return values
}
