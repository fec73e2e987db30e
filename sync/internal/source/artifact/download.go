// Package artifact reads, keeps and serves tarballs: those through which Flux's controllers
// pass files to each other, and those of registries and chart repositories.
package artifact

import (
	"context"
	_ "crypto/sha512" // For digests in sha384 and sha512.
	"fmt"
	"net/http"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/opencontainers/go-digest"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
	"github.com/lockstep-gitops/lockstep/sync/internal/web"
)

const (
	downloadTimeout = time.Minute
	originKey       = "org.opencontainers.image.revision"
)

// Download returns the files of an artifact, if they have its digest.
func Download(ctx context.Context, a *meta.Artifact, limits Limits) (snapshot.Snapshot, error) {
	limits = limits.WithDefaults()
	want, err := digest.Parse(a.Digest)
	if err != nil {
		return snapshot.Snapshot{}, fmt.Errorf("its digest %q: %w", a.Digest, err)
	}
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	packed, err := web.Get(ctx, http.DefaultClient, a.URL, limits.SizeLimit())
	if err != nil {
		return snapshot.Snapshot{}, err
	}
	if want.Algorithm().FromBytes(packed) != want {
		return snapshot.Snapshot{}, fmt.Errorf("what was downloaded does not have the digest %s", want)
	}
	archive, err := Unpack(packed, limits)
	if err != nil {
		return snapshot.Snapshot{}, err
	}
	return archive.Snapshot(a), nil
}

// Snapshot returns the archive's files as those of an artifact.
func (a *Archive) Snapshot(of *meta.Artifact) snapshot.Snapshot {
	return snapshot.Snapshot{Files: a.Files, Revision: of.Revision, OriginRevision: of.Metadata[originKey], Digest: of.Digest}
}
