package oci

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"

	"github.com/lockstep-gitops/lockstep/sync/internal/limit"
)

// ChartLayer is the media type of a Helm chart's package.
const ChartLayer = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"

// maxManifest is the size that the distribution specification has every registry accept.
const maxManifest = 4 << 20

var (
	// ErrUnverified wraps the error of a Verifier.
	ErrUnverified = errors.New("failed to verify the signature")
	// ErrLayer means that an artifact has no layer to take.
	ErrLayer = errors.New("failed to find a layer")
)

// A Verifier returns nil if a manifest's digest is signed as a source demands.
type Verifier func(ctx context.Context, repository *Repository, manifest digest.Digest) error

// A Query says which artifact to find.
type Query struct {
	Ref Ref
	// MediaType is that of the layer. Without it, a chart's package is taken, or else the first.
	MediaType string
	// Verify is nil if no signature is required.
	Verify Verifier
	// Known is a revision whose content the caller has.
	Known string
}

// QueryOf returns the query for an OCIRepository's ref, and the media type of its layerSelector.
func QueryOf(ref sourcev1.OCIRepositoryRef, mediaType string) Query {
	return Query{
		Ref:       Ref{Digest: ref.Digest, SemVer: ref.SemVer, Filter: ref.SemverFilter, Tag: ref.Tag, IsChart: mediaType == ChartLayer},
		MediaType: mediaType,
	}
}

// An Artifact is what a manifest says. If its revision is the known one, it has nothing else.
type Artifact struct {
	Revision    Revision
	Annotations map[string]string
	Layer       ocispec.Descriptor
}

// Find resolves a reference to a digest, verifies that, and reads the manifest. All that is read
// after the verification is checked against that digest, so a tag that moves meanwhile is harmless.
func (r *Repository) Find(ctx context.Context, q Query) (Artifact, error) {
	revision, err := r.resolve(ctx, q.Ref)
	if err != nil {
		return Artifact{}, err
	}
	if q.Verify != nil {
		if err := q.Verify(ctx, r, revision.Digest); err != nil {
			return Artifact{}, fmt.Errorf("%w of %s: %w", ErrUnverified, revision, r.Explain(err))
		}
	}
	if revision.String() == q.Known {
		return Artifact{Revision: revision}, nil
	}
	m, err := r.manifest(ctx, revision.Digest)
	if i := slices.IndexFunc(m.Manifests, isDefaultPlatform); err == nil && i >= 0 {
		m, err = r.manifest(ctx, m.Manifests[i].Digest)
	}
	if err != nil {
		return Artifact{}, fmt.Errorf("failed to pull the manifest of %s: %w", revision, r.Explain(err))
	}
	layer, err := selectLayer(m.Layers, q.MediaType)
	return Artifact{revision, m.Annotations, layer}, err
}

// Blob returns a layer's content, if that has the layer's digest.
func (r *Repository) Blob(ctx context.Context, layer ocispec.Descriptor, size limit.Size) ([]byte, error) {
	if layer.Size > size.Most {
		return nil, size.Refuse("the layer")
	}
	err := layer.Digest.Validate()
	var blob []byte
	if err == nil {
		blob, err = content.FetchAll(ctx, r.Remote.Blobs(), layer)
	}
	if err != nil {
		return nil, fmt.Errorf("failed to pull the layer: %w", r.Explain(err))
	}
	return blob, nil
}

// manifest is an image's, or an index of those.
type manifest struct {
	Annotations map[string]string    `json:"annotations"`
	Layers      []ocispec.Descriptor `json:"layers"`
	Manifests   []ocispec.Descriptor `json:"manifests"`
}

func (r *Repository) manifest(ctx context.Context, sum digest.Digest) (m manifest, err error) {
	if err := sum.Validate(); err != nil {
		return m, err
	}
	encoded, err := r.readManifest(ctx, sum.String())
	if err != nil {
		return m, err
	}
	if sum.Algorithm().FromBytes(encoded) != sum {
		return m, fmt.Errorf("what was downloaded does not have the digest %s", sum)
	}
	err = json.Unmarshal(encoded, &m)
	return m, err
}

func (r *Repository) readManifest(ctx context.Context, reference string) ([]byte, error) {
	_, body, err := r.Remote.FetchReference(ctx, reference)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	encoded, err := io.ReadAll(io.LimitReader(body, maxManifest+1))
	if len(encoded) > maxManifest {
		return nil, fmt.Errorf("the manifest has more than %s", limit.Bytes(maxManifest))
	}
	return encoded, err
}

// isDefaultPlatform chooses from an index as Flux does, whatever machine this is.
func isDefaultPlatform(d ocispec.Descriptor) bool {
	return d.Platform == nil || d.Platform.OS == "linux" && d.Platform.Architecture == "amd64"
}

// selectLayer prefers a chart's package, because Helm may put the provenance before it.
func selectLayer(layers []ocispec.Descriptor, mediaType string) (ocispec.Descriptor, error) {
	find := func(mediaType string) int {
		return slices.IndexFunc(layers, func(layer ocispec.Descriptor) bool { return layer.MediaType == mediaType })
	}
	switch {
	case len(layers) == 0:
		return ocispec.Descriptor{}, fmt.Errorf("%w: the artifact has none", ErrLayer)
	case mediaType == "":
		return layers[max(0, find(ChartLayer))], nil
	case find(mediaType) < 0:
		return ocispec.Descriptor{}, fmt.Errorf("%w with media type '%s' in the artifact", ErrLayer, mediaType)
	}
	return layers[find(mediaType)], nil
}
