package cosign

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/errcode"

	"github.com/lockstep-gitops/lockstep/sync/internal/limit"
)

const (
	// maxDocumentBytes bounds a signature and its manifest. Each has a few kilobytes.
	maxDocumentBytes = 1 << 20
	// maxReferrers is how many are looked through, of whatever type.
	maxReferrers = 1000
)

var errTooLarge = fmt.Errorf("has more than %s", limit.Bytes(maxDocumentBytes))

// A manifest is an artifact's, or an index of those.
type manifest struct {
	Annotations map[string]string    `json:"annotations"`
	Layers      []ocispec.Descriptor `json:"layers"`
	Manifests   []ocispec.Descriptor `json:"manifests"`
}

// tagFor is the tag of a digest's referrers in a registry that lacks the API for them.
func tagFor(subject digest.Digest) string {
	return subject.Algorithm().String() + "-" + subject.Encoded()
}

// readReferrers returns those that it has read also with an error.
func readReferrers(ctx context.Context, repository *remote.Repository, subject digest.Digest) (referrers []ocispec.Descriptor, err error) {
	err = repository.Referrers(ctx, ocispec.Descriptor{Digest: subject}, "", func(page []ocispec.Descriptor) error {
		if referrers = append(referrers, page...); len(referrers) > maxReferrers {
			referrers = referrers[:maxReferrers]
			return errTooMany
		}
		return nil
	})
	// The library turns to the tag after a 404. Some registries refuse an unknown path in other ways.
	lacksAPI := []int{http.StatusBadRequest, http.StatusMethodNotAllowed, http.StatusNotAcceptable}
	if answer, isAnswer := errors.AsType[*errcode.ErrorResponse](err); isAnswer && slices.Contains(lacksAPI, answer.StatusCode) {
		index, err := readManifest(ctx, repository, tagFor(subject))
		return index.Manifests, err
	}
	return referrers, err
}

func readManifest(ctx context.Context, repository *remote.Repository, reference string) (m manifest, _ error) {
	_, body, err := repository.FetchReference(ctx, reference)
	if err != nil {
		return m, err
	}
	defer body.Close()
	switch encoded, err := io.ReadAll(io.LimitReader(body, maxDocumentBytes+1)); {
	case err != nil:
		return m, err
	case len(encoded) > maxDocumentBytes:
		return m, errTooLarge
	case json.Unmarshal(encoded, &m) != nil:
		return manifest{}, errMalformed
	}
	return m, nil
}

// readBlob reads no more than the size that the layer states.
func readBlob(ctx context.Context, repository *remote.Repository, layer ocispec.Descriptor) ([]byte, error) {
	if layer.Size > maxDocumentBytes {
		return nil, errTooLarge
	} else if layer.Size < 0 || layer.Digest.Validate() != nil {
		return nil, errMalformed
	}
	return content.FetchAll(ctx, repository.Blobs(), layer)
}
