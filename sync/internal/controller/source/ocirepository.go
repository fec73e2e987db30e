package source

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"k8s.io/utils/ptr"

	"github.com/lockstep-gitops/lockstep/sync/internal/limit"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/artifact"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/oci"
)

// maxAnnotations bounds what a manifest puts into a status, which etcd must be able to store.
const maxAnnotations = 128 << 10

// ociRepositories pulls one layer of an artifact.
type ociRepositories struct{ *puller }

func (ociRepositories) View(r *sourcev1.OCIRepository) view {
	s := &r.Status
	return view{
		interval: r.Spec.Interval.Duration, suspended: r.Spec.Suspend, url: r.Spec.URL, verification: r.Spec.Verify,
		artifact: &s.Artifact, artifactURL: &s.URL, observedGeneration: &s.ObservedGeneration, request: &s.ReconcileRequestStatus,
	}
}

func (ociRepositories) Describe(r *sourcev1.OCIRepository) description {
	a := r.Status.Artifact
	d := description{
		reason: meta.SucceededReason, message: fmt.Sprintf("stored artifact for digest '%s'", a.Revision),
		newReason: newArtifactReason, event: fmt.Sprintf("stored artifact with revision '%s'", a.Revision),
	}
	if source, revision := a.Metadata[ocispec.AnnotationSource], a.Metadata[ocispec.AnnotationRevision]; source != "" && revision != "" {
		d.origin = fmt.Sprintf(", origin source '%s', origin revision '%s'", source, revision)
	}
	if r.Spec.Verify != nil {
		d.verified = "verified signature of revision " + a.Revision
	}
	return d
}

func (k ociRepositories) Read(file *os.File, sum digest.Digest) (content, error) {
	return k.readArchive(file, sum, func(packed []byte) (*artifact.Archive, error) {
		return artifact.UnpackIfTarball(packed, k.ArtifactLimits)
	})
}

func (k ociRepositories) Pull(ctx context.Context, p pass[*sourcev1.OCIRepository]) (pulled, error) {
	if p.isPinned && p.held != nil {
		return pulled{content: p.held}, nil
	}
	r := p.object
	spec, ref := r.Spec, ptr.Deref(r.Spec.Reference, sourcev1.OCIRepositoryRef{})
	if p.isPinned {
		spec.Ignore, spec.LayerSelector = r.Status.ObservedIgnore, r.Status.ObservedLayerSelector
		ref = sourcev1.OCIRepositoryRef{Digest: oci.ParseRevision(r.Status.Artifact.Revision).Digest.String()}
	}
	query := oci.QueryOf(ref, ptr.Deref(spec.LayerSelector, sourcev1.OCILayerSelector{}).MediaType)
	if p.isCurrent && p.held != nil {
		query.Known = p.held.Revision
	}
	var err error
	if query.Verify, err = p.trust.verifier(); err != nil {
		return pulled{}, err
	}
	got, err := k.fetch(ctx, r.Namespace, spec, query)
	switch {
	case err != nil:
		return pulled{}, classifyOCI(err)
	case got == nil:
		got = p.held
	case p.isPinned:
		got.Revision = r.Status.Artifact.Revision
	}
	return pulled{content: got, observe: func() { r.Status.ObservedIgnore, r.Status.ObservedLayerSelector = spec.Ignore, spec.LayerSelector }}, nil
}

// fetch returns nil for the known revision.
func (k ociRepositories) fetch(ctx context.Context, namespace string, spec sourcev1.OCIRepositorySpec, query oci.Query) (*content, error) {
	address, err := oci.ParseURL(spec.URL)
	if err != nil {
		return nil, err
	}
	ctx, done, err := k.converse(ctx, address.Host, spec.Timeout)
	if err != nil {
		return nil, err
	}
	defer done()
	repository, err := k.open(ctx, namespace, address, spec)
	if err != nil {
		return nil, authenticationFailed(err)
	}
	defer repository.Close()
	found, err := repository.Find(ctx, query)
	if err != nil || found.Revision.String() == query.Known {
		return nil, err
	}
	if size := len(fmt.Sprint(found.Annotations)); size > maxAnnotations {
		return nil, fmt.Errorf("the manifest's annotations have more than %s", limit.Bytes(maxAnnotations))
	}
	isCopy, ignore := spec.LayerSelector != nil && spec.LayerSelector.Operation == sourcev1.OCILayerCopy, ptr.Deref(spec.Ignore, "")
	archive, err := k.archives.Get(fmt.Sprintf("%s %s %t %q", repository.Scope(), found.Layer.Digest, isCopy, ignore), func() (*artifact.Archive, error) {
		layer, err := repository.Blob(ctx, found.Layer, k.ArtifactLimits.SizeLimit())
		if err != nil {
			return nil, err
		}
		archive, err := artifact.FromLayer(layer, isCopy, ignore, k.ArtifactLimits)
		if err != nil {
			return nil, fetchFailed(sourcev1.OCILayerOperationFailedReason, fmt.Errorf("failed to extract the layer of %s: %w", found.Revision, err))
		}
		return archive, nil
	})
	if err != nil {
		return nil, err
	}
	return archiveContent(archive, found.Revision.String(), found.Annotations), nil
}

func (k ociRepositories) open(ctx context.Context, namespace string, address oci.Address, spec sourcev1.OCIRepositorySpec) (*oci.Repository, error) {
	access, err := k.credentials().Registry(ctx, namespace, spec, address.Host)
	if err != nil {
		return nil, err
	}
	return oci.Open(ctx, address, access)
}

func classifyOCI(err error) error {
	switch {
	case hasReason(err):
		return err
	case errors.Is(err, oci.ErrInvalidURL):
		return stalled(sourcev1.URLInvalidReason, err)
	case errors.Is(err, oci.ErrInvalidRef):
		return stalled(sourcev1.ReadOperationFailedReason, err)
	case errors.Is(err, oci.ErrUnverified):
		return reasonedError{failure{sourcev1.SourceVerifiedCondition, sourcev1.VerificationError, false}, err}
	case errors.Is(err, oci.ErrNoTag):
		return fetchFailed(sourcev1.ReadOperationFailedReason, err)
	case errors.Is(err, oci.ErrLayer):
		return fetchFailed(sourcev1.OCILayerOperationFailedReason, err)
	default:
		return fetchFailed(sourcev1.OCIPullFailedReason, err)
	}
}
