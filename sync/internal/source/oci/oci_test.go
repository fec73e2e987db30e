package oci

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/sync/internal/limit"
)

func TestParseURL(t *testing.T) {
	for url, want := range map[string]Address{
		"oci://ghcr.io/a/b/": {"ghcr.io", "a/b"}, "oci://localhost:5000/a": {"localhost:5000", "a"},
		"oci://index.docker.io/a": {"docker.io", "library/a"}, "oci://user/a": {"docker.io", "user/a"},
		"https://ghcr.io/a": {}, "oci://ghcr.io/a:1": {}, "oci://ghcr.io/A": {}, "oci://ghcr.io": {}, "oci://me:secret@ghcr.io/a": {}, "oci://": {},
	} {
		got, err := ParseURL(url)
		assert.Equal(t, want, got, url)
		assert.Equal(t, want == Address{}, errors.Is(err, ErrInvalidURL), url)
	}
}

func TestAKeychainGivesTheMostSpecificLogin(t *testing.T) {
	keychain, err := KeychainFromSecret(map[string][]byte{".dockerconfigjson": []byte(`{"auths": {
		"https://index.docker.io/v1/": {"auth": "aHViOnBhc3M6d29yZA=="}, "ghcr.io": {"username": "host"}, "ghcr.io/acme": {"username": "team"},
		"*.example.com": {"username": "any"}, "a.example.com": {"username": "exact"}, "": {"username": "nobody"}}}`)})
	require.NoError(t, err)
	for address, want := range map[Address]string{
		{"docker.io", "library/a"}: "hub", {"ghcr.io", "acme/a"}: "team", {"ghcr.io", "acme-two/a"}: "host", {"ghcr.io:5000", "a"}: "",
		{"a.example.com", "a"}: "exact", {"b.example.com", "a"}: "any", {"c.b.example.com", "a"}: "", {"quay.io", "a"}: "",
	} {
		assert.Equal(t, want, keychain.find(address).Username, address)
	}
	for key, content := range map[string]string{".dockerconfigjson": `{"auths": {"a": {"auth": "hunter2"}}}`, ".dockercfg": "hunter2", "password": "hunter2"} {
		_, err := KeychainFromSecret(map[string][]byte{key: []byte(content)})
		require.Error(t, err, key)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

// A playedRegistry answers by the last element of the path, and names no digests.
type playedRegistry map[string]string

func (p playedRegistry) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if content, ok := p[path.Base(r.URL.Path)]; ok {
		w.Header().Set("Content-Type", "application/vnd.oci.image.manifest.v1+json")
		w.Header().Set("Content-Length", fmt.Sprint(len(content)))
		_, _ = io.WriteString(w, content)
	} else {
		w.WriteHeader(http.StatusNotFound)
	}
}

func (p playedRegistry) add(content string) digest.Digest {
	p[digest.FromString(content).String()] = content
	return digest.FromString(content)
}

func openAt(t *testing.T, server *httptest.Server, access Access) *Repository {
	t.Helper()
	t.Cleanup(server.Close)
	repository, err := Open(t.Context(), Address{server.Listener.Addr().String(), "app"}, access)
	require.NoError(t, err)
	t.Cleanup(repository.Close)
	return repository
}

func TestTag(t *testing.T) {
	repository := openAt(t, httptest.NewServer(playedRegistry{"list": `{"tags": ["1", "1.0.0", "v1.1.0", "1.2.0_b", "2.0.0-rc.1", "latest"]}`}), Access{})
	for ref, want := range map[Ref]string{
		{}: "latest", {Tag: "a"}: "a", {SemVer: "*", Tag: "a"}: "v1.1.0", {SemVer: "*", IsChart: true}: "1.2.0_b",
		{SemVer: ">=0.0.0-0"}: "2.0.0-rc.1", {SemVer: "*", Filter: "^1"}: "1.0.0",
	} {
		got, err := repository.Tag(t.Context(), ref)
		assert.NoError(t, err, ref)
		assert.Equal(t, want, got, ref)
	}
	for ref, want := range map[Ref]error{{SemVer: "3.x"}: ErrNoTag, {SemVer: "new"}: ErrInvalidRef, {SemVer: "*", Filter: "("}: ErrInvalidRef, {Tag: "a/../b"}: ErrInvalidRef} {
		_, err := repository.Tag(t.Context(), ref)
		assert.ErrorIs(t, err, want, ref)
	}
}

func TestAllThatIsPulledHasTheVerifiedDigest(t *testing.T) {
	registry := playedRegistry{}
	layer := registry.add("layer")
	image := registry.add(fmt.Sprintf(`{"layers": [{"digest": %q, "size": 5}]}`, layer))
	registry["latest"] = fmt.Sprintf(`{"manifests": [{"digest": "sha256:0", "platform": {"os": "windows"}}, {"digest": %q}]}`, image)
	index := registry.add(registry["latest"])
	repository := openAt(t, httptest.NewServer(registry), Access{})

	found, err := repository.Find(t.Context(), Query{Verify: func(_ context.Context, _ *Repository, signed digest.Digest) error {
		assert.Equal(t, index, signed)
		registry["latest"] = "moved meanwhile"
		return nil
	}})
	require.NoError(t, err)
	assert.Equal(t, "latest@"+index.String(), found.Revision.String())
	blob, err := repository.Blob(t.Context(), found.Layer, limit.Size{Most: 5})
	require.NoError(t, err)
	assert.Equal(t, "layer", string(blob))
	_, err = repository.Blob(t.Context(), found.Layer, limit.Size{Most: 4})
	assert.ErrorIs(t, err, limit.ErrExceeded)

	registry[layer.String()], registry[image.String()] = "LAYER", strings.ToUpper(registry[image.String()])
	_, err = repository.Blob(t.Context(), found.Layer, limit.Size{Most: 5})
	assert.ErrorContains(t, err, "mismatched digest")
	_, err = repository.Find(t.Context(), Query{Ref: Ref{Digest: index.String()}})
	assert.ErrorContains(t, err, "digest mismatch")
	_, err = repository.Find(t.Context(), Query{Ref: Ref{Digest: index.String()}, Known: index.String(), Verify: func(context.Context, *Repository, digest.Digest) error {
		return errors.New("revoked")
	}})
	assert.ErrorIs(t, err, ErrUnverified)
}

func TestARefusedCertificateIsNoReasonForPlainHTTP(t *testing.T) {
	server := httptest.NewTLSServer(playedRegistry{"list": `{"tags": ["1.0.0"]}`})
	access := Access{Insecure: true}
	_, err := openAt(t, server, access).Tag(t.Context(), Ref{SemVer: "*"})
	assert.ErrorContains(t, err, "unknown authority")

	access.TLS.CA = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	_, err = openAt(t, server, access).Tag(t.Context(), Ref{SemVer: "*"})
	assert.NoError(t, err)
}
