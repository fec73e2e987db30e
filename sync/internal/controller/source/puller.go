package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/opencontainers/go-digest"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/artifact"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/chart"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/oci"
	"github.com/lockstep-gitops/lockstep/sync/internal/web"
)

// A puller is what the pulled kinds share to reach their servers.
type puller struct {
	Options

	hosts   *hostSlots
	indexes *indexBoard
	// archives are keyed by what was downloaded and with which credentials, or else by the digest
	// of a file that the caller has on disk. parsed are keyed by such a digest.
	archives artifact.Shared[artifact.Archive]
	parsed   artifact.Shared[chart.Index]
}

// converse takes a slot at a server, and bounds the time that it is held.
func (u *puller) converse(ctx context.Context, host string, timeout *metav1.Duration) (_ context.Context, done func(), _ error) {
	release, err := u.hosts.take(host)
	if err != nil {
		return nil, nil, err
	}
	most := time.Minute
	if timeout != nil {
		most = timeout.Duration
	}
	ctx, cancel := context.WithTimeoutCause(ctx, most, fmt.Errorf("timed out after %s", most))
	return ctx, func() { cancel(); release() }, nil
}

// readArchive makes content from a file on disk, with a function that unpacks it.
func (u *puller) readArchive(file *os.File, sum digest.Digest, unpack func([]byte) (*artifact.Archive, error)) (content, error) {
	archive, err := u.archives.Get(sum.String(), func() (*artifact.Archive, error) {
		packed, err := io.ReadAll(file)
		if err != nil {
			return nil, err
		}
		return unpack(packed)
	})
	return content{archive: archive}, err
}

// checkProvider refuses a cloud's identity. To pass over the field would pull as somebody else.
func checkProvider(provider string) error {
	if provider != "" && provider != sourcev1.GenericOCIProvider {
		return unsupported("spec.provider " + provider)
	}
	return nil
}

func authenticationFailed(err error) error {
	return fetchFailed(sourcev1.AuthenticationFailedReason, err)
}

// tlsOf reads the Secret that a certSecretRef names.
func (u *puller) tlsOf(ctx context.Context, namespace string, ref *meta.LocalObjectReference) (web.TLS, error) {
	entries, err := u.Git.Secret(ctx, namespace, ref)
	tls := web.TLSFromSecret(entries)
	if err == nil && ref != nil && tls == (web.TLS{}) {
		err = fmt.Errorf("the Secret '%s' has neither ca.crt nor tls.crt and tls.key", ref.Name)
	}
	return tls, err
}

// keychainOf reads a pull Secret.
func (u *puller) keychainOf(ctx context.Context, namespace string, ref *meta.LocalObjectReference) (oci.Keychain, error) {
	entries, err := u.Git.Secret(ctx, namespace, ref)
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
func (u *puller) accountKeychain(ctx context.Context, key types.NamespacedName) (all oci.Keychain, _ error) {
	var account corev1.ServiceAccount
	if err := u.Git.Secrets.Get(ctx, key, &account); err != nil {
		return nil, fmt.Errorf("failed to get service account '%s': %w", key, err)
	}
	for _, ref := range account.ImagePullSecrets {
		keychain, err := u.keychainOf(ctx, key.Namespace, &meta.LocalObjectReference{Name: ref.Name})
		if err != nil && !apierrors.IsNotFound(err) {
			return nil, err
		}
		all = append(all, keychain...)
	}
	return all, nil
}

// hasReason reports whether an error needs no classifying: it has been, or it is no failure.
func hasReason(err error) bool {
	_, isReasoned := errors.AsType[reasonedError](err)
	return err == nil || isReasoned || isRetryLater(err) || errors.Is(err, errAwaitingSource)
}
