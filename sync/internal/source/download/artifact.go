package download

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"k8s.io/utils/ptr"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/artifact"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/oci"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// Artifact returns an OCIRepository's files and revision, as its controller would publish them.
func (d *Downloader) Artifact(ctx context.Context, r *sourcev1.OCIRepository) (snapshot.Snapshot, error) {
	found, err := d.layer(ctx, r)
	if err != nil {
		return snapshot.Snapshot{}, err
	}
	isCopy, ignore := r.GetLayerOperation() == sourcev1.OCILayerCopy, ptr.Deref(r.Spec.Ignore, "")
	archive, err := d.artifacts.get(fmt.Sprintf("%s %t %q", found.Digest, isCopy, ignore), func() (*artifact.Archive, error) {
		return artifact.FromLayer(found.content, isCopy, ignore, d.Limits.Artifact)
	})
	if err != nil {
		return snapshot.Snapshot{}, fmt.Errorf("failed to extract the layer of %s: %w", found.Revision, err)
	} else if archive.Files == nil {
		return snapshot.Snapshot{}, fmt.Errorf("the layer of %s is not packed with tar and gzip", found.Revision)
	}
	return archive.Snapshot(&meta.Artifact{Revision: found.Revision, Digest: archive.Digest.String(), Metadata: found.Annotations}), nil
}

// Origin returns the URL of the repository that an OCIRepository's artifact says it was made from.
// It is empty if the artifact does not say, or cannot be had.
func (d *Downloader) Origin(ctx context.Context, r *sourcev1.OCIRepository) string {
	found, _ := d.layer(ctx, r) // Artifact reports the error.
	return found.Annotations[snapshot.OriginURLKey]
}

func (d *Downloader) layer(ctx context.Context, r *sourcev1.OCIRepository) (answer, error) {
	access, scope, err := d.access(ctx, r)
	if err != nil {
		return answer{}, err
	}
	query := oci.QueryOf(ptr.Deref(r.Spec.Reference, sourcev1.OCIRepositoryRef{}), r.GetLayerMediaType())
	return d.ask(scope, describe(r.Spec.URL, query), func() (answer, error) {
		ctx, cancel := withTimeout(ctx, r.Spec.Timeout)
		defer cancel()
		return d.pull(ctx, r.Spec.URL, access.Registry, query, d.Limits.WithDefaults().Artifact)
	})
}

// describe has all of a query that decides which layer it selects.
func describe(url string, query oci.Query) string {
	text := strings.TrimRight(url, "/")
	switch ref := query.Ref; {
	case ref.Digest != "":
		text += "@" + ref.Digest
	case ref.SemVer != "" && ref.Filter != "":
		text += fmt.Sprintf(" in the range %s, among the tags %s", ref.SemVer, ref.Filter)
	case ref.SemVer != "":
		text += " in the range " + ref.SemVer
	default:
		text += ":" + cmp.Or(ref.Tag, "latest")
	}
	switch query.MediaType {
	case "":
		return text
	case oci.ChartLayer:
		return "chart " + text
	default:
		return "layer " + query.MediaType + " of " + text
	}
}

func (d *Downloader) pull(ctx context.Context, url string, access oci.Access, query oci.Query, limits artifact.Limits) (answer, error) {
	address, err := oci.ParseURL(url)
	if err != nil {
		return answer{}, err
	}
	repository, err := oci.Open(ctx, address, access)
	if err != nil {
		return answer{}, err
	}
	defer repository.Close()
	found, err := repository.Find(ctx, query)
	if err != nil {
		return answer{}, err
	}
	content, err := d.blob(found.Layer.Digest, func() ([]byte, error) { return repository.Blob(ctx, found.Layer, limits.SizeLimit()) })
	return answer{Revision: found.Revision.String(), Annotations: found.Annotations, content: content}, err
}
