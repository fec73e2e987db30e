// Package gitrepo reaches the repository that a GitRepository names.
package gitrepo

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/fluxcd/pkg/runtime/secrets"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/internal/forge/provider"
	"github.com/lockstep-gitops/lockstep/sync/internal/identity"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/git"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/git/remote"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
	"github.com/lockstep-gitops/lockstep/sync/internal/web"
)

const defaultTimeout = time.Minute

var (
	// ErrSecret means that a source's Secret cannot be read.
	ErrSecret = errors.New("failed to get secret")
	// ErrProvider means that a source's Secret does not suit its provider.
	ErrProvider = errors.New("invalid provider configuration")
)

// Access has what all controllers share to reach repositories.
type Access struct {
	Mirrors   *git.Mirrors
	Secrets   client.Reader
	Providers *provider.Pool
	// Cloud is nil in a command.
	Cloud identity.Cloud
	// Sources is the manager's cache. With Snapshots it gives what a source includes.
	Sources   client.Reader
	Snapshots *snapshot.Registry
	// Gates is nil in a cluster that does not serve them.
	Gates client.Reader
}

// WithTimeout bounds the work on a source's repository.
func WithTimeout(ctx context.Context, source *sourcev1.GitRepository) (context.Context, context.CancelFunc) {
	timeout := defaultTimeout
	if source.Spec.Timeout != nil {
		timeout = source.Spec.Timeout.Duration
	}
	return context.WithTimeoutCause(ctx, timeout, fmt.Errorf("timed out after %s", timeout))
}

// Ref returns what a source follows.
func Ref(source *sourcev1.GitRepository) remote.Ref {
	ref := source.Spec.Reference
	if ref == nil {
		return remote.Ref{}
	}
	return remote.Ref{Commit: ref.Commit, Name: ref.Name, Tag: ref.Tag, SemVer: ref.SemVer, Branch: ref.Branch}
}

// Remote returns a source's repository, with the credentials that it has now.
func (a Access) Remote(ctx context.Context, source *sourcev1.GitRepository) (*remote.Remote, error) {
	url, err := remote.ParseURL(source.Spec.URL)
	if err != nil {
		return nil, err
	}
	secret, secretErr := a.Secret(ctx, source.Namespace, source.Spec.SecretRef)
	proxy, proxyErr := a.Secret(ctx, source.Namespace, source.Spec.ProxySecretRef)
	if err := errors.Join(secretErr, proxyErr); err != nil {
		return nil, err
	}
	value := func(key string) string { return string(secret[key]) }
	tls := web.TLSFromSecret(secret)
	c := remote.Credentials{
		Username: value(secrets.KeyUsername), Password: value(secrets.KeyPassword), BearerToken: value(secrets.KeyBearerToken),
		CA: tls.CA, ClientCert: tls.Certificate, ClientKey: tls.Key,
		Identity: value(secrets.KeySSHPrivateKey), KnownHosts: value(secrets.KeySSHKnownHosts),
		Proxy: web.ProxyFromSecret(proxy),
	}
	switch asApp := source.GetProvider() == sourcev1.GitProviderGitHub; {
	case source.Spec.ProxySecretRef != nil && c.Proxy.Address == "":
		return nil, fmt.Errorf("%w: the proxy's Secret lacks the key address", remote.ErrInvalidCredentials)
	case asApp != (value(secrets.KeyGitHubAppID) != ""):
		return nil, fmt.Errorf("%w: spec.provider github and a Secret with githubAppID need each other", ErrProvider)
	case identity.IsCloud(source.Spec.Provider):
		if err := a.logInToCloud(ctx, source, url, &c); err != nil {
			return nil, fmt.Errorf("%w: spec.provider %s: %w", remote.ErrInvalidCredentials, source.Spec.Provider, err)
		}
	case asApp:
		c.Username, c.BearerToken = remote.AppUsername, ""
		c.Issuer = strings.Join([]string{
			value(secrets.KeyGitHubAppID), value(secrets.KeyGitHubAppInstallationID), value(secrets.KeyGitHubAppBaseURL), value(secrets.KeyGitHubAppPrivateKey),
		}, " ")
		defer kube.ReleaseWorkerIfSlow(ctx)() // As a rule the token is cached.
		if c.Password, err = a.Providers.AppToken(ctx, url.String(), secret, proxy); err != nil {
			return nil, fmt.Errorf("%w: %w", remote.ErrInvalidCredentials, err)
		}
	}
	return remote.New(url, c)
}

// logInToCloud replaces the login of some credentials.
func (a Access) logInToCloud(ctx context.Context, source *sourcev1.GitRepository, url remote.URL, c *remote.Credentials) error {
	if a.Cloud == nil {
		return identity.ErrNoCloud
	}
	defer kube.ReleaseWorkerIfSlow(ctx)() // As a rule the token is cached.
	request := identity.Request{Namespace: source.Namespace, ServiceAccount: source.Spec.ServiceAccountName}
	login, err := a.Cloud.Git(ctx, identity.Source{Request: request, Provider: source.Spec.Provider, Proxy: c.Proxy}, url.String())
	c.Username, c.Password, c.BearerToken = login.Username, login.Password, login.BearerToken
	c.Issuer = fmt.Sprintf("%s:%s/%s", source.Spec.Provider, login.Subject.Namespace, login.Subject.ServiceAccount)
	return err
}

// Secret returns the entries of a Secret, and none for a nil reference.
func (a Access) Secret(ctx context.Context, namespace string, ref *meta.LocalObjectReference) (map[string][]byte, error) {
	var secret corev1.Secret
	if ref != nil {
		key := types.NamespacedName{Namespace: namespace, Name: ref.Name}
		if err := a.Secrets.Get(ctx, key, &secret); err != nil {
			return nil, fmt.Errorf("%w '%s': %w", ErrSecret, key, err)
		}
	}
	return secret.Data, nil
}

// OpenHistory opens a source's repository for more than the commit that it follows.
func (a Access) OpenHistory(ctx context.Context, source *sourcev1.GitRepository) (*git.History, error) {
	repository, err := a.Remote(ctx, source)
	if err != nil {
		return nil, err
	}
	return a.Mirrors.OpenHistory(repository)
}
