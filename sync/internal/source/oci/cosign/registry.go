package cosign

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/lockstep-gitops/lockstep/sync/internal/limit"
)

// maxDocumentBytes bounds each answer of the registry. A signature has a few kilobytes.
const maxDocumentBytes = 1 << 20

var errTooLarge = fmt.Errorf("has more than %s", limit.Bytes(maxDocumentBytes))

// Access is how a registry is reached.
type Access struct {
	Auth      authn.Authenticator
	Transport http.RoundTripper
}

// A repository reads the small documents beside an artifact, with one login.
type repository struct {
	name   name.Repository
	puller *remote.Puller
}

func openRepository(at name.Repository, access Access) (repository, error) {
	puller, err := remote.NewPuller(remote.WithAuth(access.Auth), remote.WithTransport(boundedTransport{access.Transport}))
	return repository{at, puller}, err
}

// referrers come from the registry's API or, if it lacks that, from the tag that stands in for it.
func (r repository) referrers(ctx context.Context, digest v1.Hash) ([]v1.Descriptor, error) {
	index, err := remote.Referrers(r.name.Digest(digest.String()), remote.WithContext(ctx), remote.Reuse(r.puller))
	if err != nil {
		return nil, err
	}
	manifest, err := index.IndexManifest()
	if err != nil {
		return nil, errMalformed
	}
	return manifest.Manifests, nil
}

func (r repository) manifest(ctx context.Context, ref name.Reference) (*v1.Manifest, error) {
	found, err := r.puller.Get(ctx, ref)
	if err != nil {
		return nil, err
	}
	var manifest v1.Manifest
	if json.Unmarshal(found.Manifest, &manifest) != nil {
		return nil, errMalformed
	}
	return &manifest, nil
}

// blob asks the registry itself, whatever URLs the descriptor lists.
func (r repository) blob(ctx context.Context, described v1.Descriptor) ([]byte, error) {
	if described.Size > maxDocumentBytes {
		return nil, errTooLarge
	} else if described.Digest.Hex == "" {
		return nil, errMalformed
	}
	layer, err := r.puller.Layer(ctx, r.name.Digest(described.Digest.String()))
	if err != nil {
		return nil, err
	}
	content, err := layer.Compressed()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return io.ReadAll(content)
}

func isNotFound(err error) bool {
	answer, isAnswer := errors.AsType[*transport.Error](err)
	return isAnswer && answer.StatusCode == http.StatusNotFound
}

// boundedTransport cuts answers off far sooner than the library would.
type boundedTransport struct{ http.RoundTripper }

func (t boundedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.RoundTripper.RoundTrip(request)
	if err == nil {
		response.Body = &boundedBody{ReadCloser: response.Body}
	}
	return response, err
}

type boundedBody struct {
	io.ReadCloser
	read int
}

func (b *boundedBody) Read(buffer []byte) (int, error) {
	n, err := b.ReadCloser.Read(buffer)
	if b.read += n; b.read > maxDocumentBytes {
		return 0, errTooLarge
	}
	return n, err
}
