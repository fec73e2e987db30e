// Package origin reaches the repository that a GitRepository names.
package origin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/internal/git"
	"github.com/lockstep-gitops/lockstep/sync/internal/git/remote"
)

const defaultTimeout = time.Minute

// ErrSecret means that a source's Secret cannot be read.
var ErrSecret = errors.New("failed to get secret")

// Origins has what all controllers share to reach repositories.
type Origins struct {
	Mirrors *git.Mirrors
	Secrets client.Reader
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
func (o Origins) Remote(ctx context.Context, source *sourcev1.GitRepository) (*remote.Remote, error) {
	url, err := remote.ParseURL(source.Spec.URL)
	if err != nil {
		return nil, err
	}
	var secret corev1.Secret
	if ref := source.Spec.SecretRef; ref != nil {
		key := types.NamespacedName{Namespace: source.Namespace, Name: ref.Name}
		if err := o.Secrets.Get(ctx, key, &secret); err != nil {
			return nil, fmt.Errorf("%w '%s': %w", ErrSecret, key, err)
		}
	}
	value := func(key string) string { return string(secret.Data[key]) }
	return remote.New(url, remote.Credentials{
		Username:    value("username"),
		Password:    value("password"),
		BearerToken: value("bearerToken"),
		CA:          cmp.Or(value("ca.crt"), value("caFile")),
		ClientCert:  value("tls.crt"),
		ClientKey:   value("tls.key"),
		Identity:    value("identity"),
		KnownHosts:  value("known_hosts"),
	})
}

// Visit opens a source's repository for more than the commit that it follows.
func (o Origins) Visit(ctx context.Context, source *sourcev1.GitRepository) (*git.Visit, error) {
	repository, err := o.Remote(ctx, source)
	if err != nil {
		return nil, err
	}
	return o.Mirrors.Visit(repository)
}
