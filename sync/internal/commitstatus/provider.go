package commitstatus

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	notificationv1 "github.com/fluxcd/notification-controller/api/v1beta3"
	"github.com/fluxcd/pkg/apis/meta"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/internal/forge"
)

// unsupported says what a Provider uses that Lockstep does not implement.
func unsupported(provider *notificationv1.Provider) string {
	switch spec := provider.Spec; {
	case spec.Type != notificationv1.GiteaProvider:
		return "spec.type " + spec.Type
	case spec.CommitStatusExpr != "":
		return "spec.commitStatusExpr"
	case spec.ServiceAccountName != "":
		return "spec.serviceAccountName"
	default:
		return ""
	}
}

// secret holds a Secret's values without the newline that editors add.
type secret map[string]string

func readSecret(ctx context.Context, api client.Reader, namespace string, ref *meta.LocalObjectReference) (secret, error) {
	values := secret{}
	if ref == nil {
		return values, nil
	}
	var stored corev1.Secret
	if err := api.Get(ctx, types.NamespacedName{Namespace: namespace, Name: ref.Name}, &stored); err != nil {
		return nil, err
	}
	for key, value := range stored.Data {
		values[key] = strings.TrimSpace(string(value))
	}
	return values, nil
}

// connect returns a Provider's repository, and the transport to close after use.
// It reads the Secrets each time, so a rotated token works at once.
func connect(ctx context.Context, api client.Reader, provider *notificationv1.Provider) (forge.Repository, *http.Transport, error) {
	spec := provider.Spec
	credentials, credentialsErr := readSecret(ctx, api, provider.Namespace, spec.SecretRef)
	certificates, certificatesErr := readSecret(ctx, api, provider.Namespace, spec.CertSecretRef)
	proxy, proxyErr := readSecret(ctx, api, provider.Namespace, spec.ProxySecretRef)
	if err := errors.Join(credentialsErr, certificatesErr, proxyErr); err != nil {
		return nil, nil, err
	}
	token := cmp.Or(credentials["token"], credentials["password"])
	if token == "" {
		return nil, nil, errors.New("spec.secretRef must name a Secret with the key token or password")
	}

	tlsConfig, err := newTLSConfig(certificates)
	if err != nil {
		return nil, nil, fmt.Errorf("spec.certSecretRef: %w", err)
	}
	transport := &http.Transport{TLSClientConfig: tlsConfig, Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true}
	if address := cmp.Or(proxy["address"], credentials["proxy"], spec.Proxy); address != "" {
		proxyURL, err := url.Parse(address)
		if err != nil || proxyURL.Host == "" {
			return nil, nil, errors.New("the proxy's address is no URL")
		}
		if proxy["username"] != "" {
			proxyURL.User = url.UserPassword(proxy["username"], proxy["password"])
		}
		transport.Proxy = http.ProxyURL(proxyURL)
	}

	httpClient := &http.Client{
		Transport: transport,
		Timeout:   provider.GetTimeout(),
		// A redirect would turn a POST into a GET, which would pass for success.
		CheckRedirect: func(next *http.Request, via []*http.Request) error {
			if next.Method != via[0].Method || len(via) > 3 {
				return http.ErrUseLastResponse
			}
			return nil
		},
	}
	repository, err := forge.NewGitea(cmp.Or(credentials["address"], spec.Address), token, httpClient)
	return repository, transport, err
}

func newTLSConfig(certificates secret) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if ca := cmp.Or(certificates["ca.crt"], certificates["caFile"]); ca != "" {
		var err error
		if config.RootCAs, err = x509.SystemCertPool(); err != nil {
			config.RootCAs = x509.NewCertPool()
		}
		if !config.RootCAs.AppendCertsFromPEM([]byte(ca)) {
			return nil, errors.New("ca.crt holds no PEM certificate")
		}
	}
	if certificates["tls.crt"] != "" || certificates["tls.key"] != "" {
		pair, err := tls.X509KeyPair([]byte(certificates["tls.crt"]), []byte(certificates["tls.key"]))
		if err != nil {
			return nil, fmt.Errorf("tls.crt and tls.key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
