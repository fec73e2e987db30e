package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/opencontainers/go-digest"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/access"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/artifact"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/chart"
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

// credentials reads those that a source names.
func (u *puller) credentials() access.Reader {
	return access.Reader{API: u.Git.Secrets, Cloud: u.Git.Cloud}
}

func authenticationFailed(err error) error {
	return fetchFailed(sourcev1.AuthenticationFailedReason, err)
}

// hasReason reports whether an error needs no classifying: it has been, or it is no failure.
func hasReason(err error) bool {
	_, isReasoned := errors.AsType[reasonedError](err)
	return err == nil || isReasoned || isRetryLater(err) || errors.Is(err, errAwaitingSource)
}
