// Package artifact reads and serves the tarballs through which Flux's controllers
// pass files to each other.
package artifact

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	_ "crypto/sha512" // For digests in sha384 and sha512.
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"path"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/opencontainers/go-digest"

	"github.com/lockstep-gitops/lockstep/sync/internal/git/files"
	"github.com/lockstep-gitops/lockstep/sync/internal/snapshot"
	"github.com/lockstep-gitops/lockstep/sync/internal/web"
)

const (
	// maxBytes bounds an artifact, packed and unpacked: it is held in memory.
	maxBytes        = 256 << 20
	downloadTimeout = time.Minute
	originKey       = "org.opencontainers.image.revision"
)

// Download returns the files of an artifact, if they have its digest. Each has the
// hash of its content, so a render that read no changed file stays valid.
func Download(ctx context.Context, a *meta.Artifact) (snapshot.Snapshot, error) {
	want, err := digest.Parse(a.Digest)
	if err != nil {
		return snapshot.Snapshot{}, fmt.Errorf("its digest %q: %w", a.Digest, err)
	}
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	packed, err := web.Get(ctx, http.DefaultClient, a.URL, maxBytes)
	if err != nil {
		return snapshot.Snapshot{}, err
	}
	if want.Algorithm().FromBytes(packed) != want {
		return snapshot.Snapshot{}, fmt.Errorf("what was downloaded does not have the digest %s", want)
	}
	contents, err := unpack(packed, maxBytes)
	if err != nil {
		return snapshot.Snapshot{}, fmt.Errorf("unpacking it: %w", err)
	}
	draft := files.NewDraft()
	tree := files.NewReader(draft).WholeFS(draft.AddFiles(contents))
	return snapshot.Snapshot{Files: tree, Revision: a.Revision, OriginRevision: a.Metadata[originKey], Digest: a.Digest}, nil
}

// unpack leaves out links, as Flux does.
func unpack(packed []byte, limit int64) (map[string][]byte, error) {
	inflated, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	bounded := &io.LimitedReader{R: inflated, N: limit}
	archive, contents := tar.NewReader(bounded), map[string][]byte{}
	for {
		header, err := archive.Next()
		if err == nil {
			err = keep(contents, header, archive, bounded.N)
		}
		switch {
		case bounded.N == 0, errors.Is(err, errTooLarge):
			return nil, fmt.Errorf("it has more than %d MiB", limit>>20)
		case errors.Is(err, io.EOF):
			return contents, nil
		case err != nil:
			return nil, err
		}
	}
}

var errTooLarge = errors.New("too large")

func keep(contents map[string][]byte, header *tar.Header, content io.Reader, room int64) (err error) {
	switch name := path.Clean(header.Name); {
	case !fs.ValidPath(name):
		return fmt.Errorf("the path %q leads outside it", header.Name)
	case header.Size > room:
		// A sparse file can be far larger than its part of the archive.
		return errTooLarge
	case header.Typeflag == tar.TypeReg:
		contents[name], err = io.ReadAll(content)
	case header.Typeflag == tar.TypeDir && name != ".":
		contents[name+"/"] = nil
	}
	return err
}
