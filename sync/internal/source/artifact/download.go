// Package artifact reads and serves the tarballs through which Flux's controllers
// pass files to each other.
package artifact

import (
	"context"
	_ "crypto/sha512" // For digests in sha384 and sha512.
	"fmt"
	"net/http"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/opencontainers/go-digest"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/files"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
	"github.com/lockstep-gitops/lockstep/sync/internal/web"
)

const (
	downloadTimeout = time.Minute
	originKey       = "org.opencontainers.image.revision"
)

// Download returns the files of an artifact, if they have its digest. Each has the
// hash of its content, so a render that read no changed file stays valid.
func Download(ctx context.Context, a *meta.Artifact, limits Limits) (snapshot.Snapshot, error) {
	limits = limits.WithDefaults()
	want, err := digest.Parse(a.Digest)
	if err != nil {
		return snapshot.Snapshot{}, fmt.Errorf("its digest %q: %w", a.Digest, err)
	}
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	packed, err := web.Get(ctx, http.DefaultClient, a.URL, limits.size())
	if err != nil {
		return snapshot.Snapshot{}, err
	}
	if want.Algorithm().FromBytes(packed) != want {
		return snapshot.Snapshot{}, fmt.Errorf("what was downloaded does not have the digest %s", want)
	}
	contents, err := unpack(packed, limits)
	if err != nil {
		return snapshot.Snapshot{}, fmt.Errorf("unpacking it: %w", err)
	}
	builder := files.NewTreeBuilder()
	tree := files.NewReader(builder).WholeFS(builder.AddFiles(contents))
	return snapshot.Snapshot{Files: tree, Revision: a.Revision, OriginRevision: a.Metadata[originKey], Digest: a.Digest}, nil
}
