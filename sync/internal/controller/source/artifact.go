package source

import (
	"errors"
	"fmt"
	"path"

	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/artifact"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/git"
)

// treeKey has the digest of the files, where the artifact's own is that of a tarball.
const treeKey = "lockstep.gitops/tree"

var errPacking = errors.New("unable to archive artifact to storage")

func storagePath(key types.NamespacedName) string {
	return path.Join("gitrepository", key.Namespace, key.Name)
}

// isArtifactOf reports whether an artifact has this revision and these files. One that Flux
// has made never matches, since it may have files that ours lacks.
func isArtifactOf(a *meta.Artifact, revision, digest string) bool {
	return a.HasRevision(revision) && (a.Digest == digest || a.Metadata[treeKey] == digest)
}

// setArtifact records a checkout, and reports whether it is a new one.
func (r *reconciler) setArtifact(source *sourcev1.GitRepository, checkout *git.Checkout) (isNew bool, err error) {
	last := source.Status.Artifact
	next := &meta.Artifact{
		Revision:       checkout.Revision.String(),
		Digest:         checkout.Files.Digest(),
		Path:           path.Join(storagePath(client.ObjectKeyFromObject(source)), checkout.Revision.Commit.String()),
		LastUpdateTime: metav1.Now(),
	}
	if isNew = !isArtifactOf(last, next.Revision, next.Digest); !isNew {
		if r.isServed(last) {
			return false, nil
		}
		next.LastUpdateTime = last.LastUpdateTime
	}
	if r.Storage != nil {
		next.Path, next.Metadata = next.Path+artifact.Suffix, map[string]string{treeKey: next.Digest}
		if err := r.Storage.Put(next, checkout.Files); err != nil {
			return false, fmt.Errorf("%w: %w", errPacking, err)
		}
	}
	source.Status.Artifact = next
	return isNew, nil
}

// isServed reports whether an artifact's URL is right: its tarball is in the storage, or it
// has no URL and there is no storage.
func (r *reconciler) isServed(a *meta.Artifact) bool {
	if r.Storage == nil {
		return a.URL == ""
	}
	return r.Storage.Has(a)
}
