package cosign

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"oras.land/oras-go/v2/registry/remote"
)

// The recorded signatures are for the first digest.
var (
	signed = digest.Digest("sha256:0863c47863ba392919102e05113d80d74ba8504a22b2ba2f779ad7e4f38f5d21")
	other  = digest.FromString("other")
)

func recorded(tb testing.TB, file string) []byte {
	tb.Helper()
	content, err := os.ReadFile("testdata/" + file)
	require.NoError(tb, err)
	return content
}

func trusting(tb testing.TB, names ...string) Keys {
	tb.Helper()
	entries := map[string][]byte{"typo.pub": nil}
	for _, name := range names {
		entries[name+".pub"] = recorded(tb, name+".pub")
	}
	keys, err := ParseKeys(entries)
	require.NoError(tb, err)
	return keys
}

// A fakeRegistry has the signatures of one digest, and answers without a socket.
type fakeRegistry struct {
	t      *testing.T
	digest digest.Digest
	// documents are by their path in the repository.
	documents         map[string][]byte
	referrers, layers []ocispec.Descriptor
	// withoutAPI is the answer to a request for referrers, if the registry does not know those.
	withoutAPI int
	// failing is a part of the paths that are forbidden.
	failing  string
	requests int
}

func (r *fakeRegistry) store(folder string, content []byte) ocispec.Descriptor {
	sum := digest.FromBytes(content)
	r.documents[folder+"/"+sum.String()] = content
	return ocispec.Descriptor{Digest: sum, Size: int64(len(content))}
}

func (r *fakeRegistry) encode(document any) []byte {
	encoded, err := json.Marshal(document)
	require.NoError(r.t, err)
	return encoded
}

func (r *fakeRegistry) refer(artifactType string, layer ocispec.Descriptor) {
	referrer := r.store("manifests", r.encode(ocispec.Manifest{Config: layer, Layers: []ocispec.Descriptor{layer}}))
	referrer.ArtifactType = artifactType
	r.referrers = append(r.referrers, referrer)
}

func (r *fakeRegistry) addBundle(bundle []byte) {
	layer := r.store("blobs", bundle)
	layer.MediaType = bundleType + ".v0.3+json"
	r.refer(layer.MediaType, layer)
}

func (r *fakeRegistry) bundleBy(key string) { r.addBundle(recorded(r.t, key+".bundle")) }

func (r *fakeRegistry) payloadBy(key string) {
	layer := r.store("blobs", recorded(r.t, key+".payload"))
	layer.MediaType, layer.Annotations = payloadType, map[string]string{signatureAnnotation: string(recorded(r.t, key+".sig"))}
	r.layers = append(r.layers, layer)
}

func (r *fakeRegistry) Do(request *http.Request) (*http.Response, error) {
	r.requests++
	answer, path := httptest.NewRecorder(), strings.TrimPrefix(request.URL.Path, "/v2/shop/")
	document, has := r.documents[path]
	switch answer.Header().Set("Content-Type", ocispec.MediaTypeImageIndex); {
	case r.failing != "" && strings.Contains(path, r.failing):
		answer.WriteHeader(http.StatusForbidden)
	case r.withoutAPI != 0 && strings.HasPrefix(path, "referrers"):
		answer.WriteHeader(r.withoutAPI)
	case has:
		answer.Header().Set("Content-Length", strconv.Itoa(len(document)))
		_, _ = io.Copy(answer, bytes.NewReader(document))
	default:
		answer.WriteHeader(http.StatusNotFound)
	}
	response := answer.Result()
	response.Request = request
	return response, nil
}

func verify(t *testing.T, keys Keys, prepare func(*fakeRegistry)) (Key, *fakeRegistry, error) {
	t.Helper()
	r := &fakeRegistry{t: t, digest: signed, documents: map[string][]byte{}}
	prepare(r)
	tag, index := "manifests/sha256-"+r.digest.Encoded(), "referrers/"+r.digest.String()
	if r.withoutAPI != 0 {
		index = tag
	}
	r.documents[index] = r.encode(ocispec.Index{Manifests: r.referrers})
	if len(r.layers) > 0 {
		r.documents[tag+".sig"] = r.encode(ocispec.Manifest{Config: r.layers[0], Layers: r.layers})
	}
	repository, err := remote.NewRepository("registry.test/shop")
	require.NoError(t, err)
	repository.Client = r
	key, err := keys.Verify(t.Context(), repository, r.digest)
	return key, r, err
}

func TestEachKindOfKeyInEachFormat(t *testing.T) {
	all := []string{"p256", "p384", "p521", "rsa2048", "ed25519"}
	for i, signer := range all {
		for format, sign := range map[string]func(*fakeRegistry, string){"3": (*fakeRegistry).bundleBy, "2": (*fakeRegistry).payloadBy} {
			t.Run(signer+" in version "+format, func(t *testing.T) {
				key, _, err := verify(t, trusting(t, all...), func(r *fakeRegistry) { sign(r, signer) })
				require.NoError(t, err)
				assert.Equal(t, signer+".pub", key.Name)

				_, _, err = verify(t, trusting(t, slices.Delete(slices.Clone(all), i, i+1)...), func(r *fakeRegistry) { sign(r, signer) })
				assert.ErrorContains(t, err, "one was made with another key; typo.pub is not in PEM format")
				_, _, err = verify(t, trusting(t, signer), func(r *fakeRegistry) { sign(r, signer); r.digest = other })
				assert.ErrorContains(t, err, "one was made for another digest")
			})
		}
	}
}

func TestWhereSignaturesAreFound(t *testing.T) {
	for name, prepare := range map[string]func(*fakeRegistry){
		"without the referrers API":        func(r *fakeRegistry) { r.bundleBy("p256"); r.withoutAPI = http.StatusNotFound },
		"where that is a bad request":      func(r *fakeRegistry) { r.bundleBy("p256"); r.withoutAPI = http.StatusBadRequest },
		"listed by the type of its config": func(r *fakeRegistry) { r.bundleBy("p256"); r.referrers[0].ArtifactType = ocispec.MediaTypeEmptyJSON },
		"after others' and broken ones":    func(r *fakeRegistry) { r.bundleBy("p384"); r.addBundle([]byte("{")); r.bundleBy("p256") },
		"after a deleted one":              func(r *fakeRegistry) { r.referrers = []ocispec.Descriptor{{Digest: other}}; r.bundleBy("p256") },
		"under the tag, beside a bundle":   func(r *fakeRegistry) { r.bundleBy("p384"); r.payloadBy("p256"); r.payloadBy("p384") },
		"though referrers are forbidden":   func(r *fakeRegistry) { r.payloadBy("p256"); r.failing = "referrers" },
		"version 2 as a referrer":          func(r *fakeRegistry) { r.payloadBy("p256"); r.refer(referrerType, r.layers[0]); r.layers = nil },
		"after many other referrers": func(r *fakeRegistry) {
			attestation := ocispec.Descriptor{Digest: other, Annotations: map[string]string{predicateAnnotation: "scan"}}
			r.referrers = slices.Repeat([]ocispec.Descriptor{{Digest: other, ArtifactType: "sbom"}, attestation}, maxSignatures)
			r.bundleBy("p256")
		},
	} {
		t.Run(name, func(t *testing.T) {
			key, _, err := verify(t, trusting(t, "p256"), prepare)
			require.NoError(t, err)
			assert.Equal(t, "p256.pub", key.Name)
		})
	}
}

func TestWhatIsRefused(t *testing.T) {
	huge := bytes.Repeat([]byte(" "), maxDocumentBytes+1)
	cases := map[string]struct {
		prepare func(*fakeRegistry)
		want    string
	}{
		"no signature":   {func(*fakeRegistry) {}, "it is not signed"},
		"an attestation": {func(r *fakeRegistry) { r.bundleBy("attestation") }, "one is an attestation"},
		"an empty one":   {func(r *fakeRegistry) { r.addBundle([]byte("{}")) }, "one is malformed"},
		"a bare payload": {func(r *fakeRegistry) { r.payloadBy("p256"); r.layers[0].Annotations = nil }, "one is malformed"},
		"an edited statement": {func(r *fakeRegistry) {
			var bundle map[string]any
			require.NoError(t, json.Unmarshal(recorded(t, "p256.bundle"), &bundle))
			statement := fmt.Sprintf(`{"subject":[{"digest":{"sha256":%q}}],"predicateType":%q}`, other.Encoded(), signPredicate)
			bundle["dsseEnvelope"].(map[string]any)["payload"] = base64.StdEncoding.EncodeToString([]byte(statement))
			r.addBundle(r.encode(bundle))
			r.digest = other
		}, "one was made with another key"},
		"a large bundle":           {func(r *fakeRegistry) { r.addBundle(huge) }, "one has more than 1Mi"},
		"a layer without a digest": {func(r *fakeRegistry) { r.payloadBy("p256"); r.layers[0].Digest = "../x" }, "one is malformed"},
		"a large manifest":         {func(r *fakeRegistry) { r.referrers = []ocispec.Descriptor{r.store("manifests", huge)} }, "one has more than 1Mi"},
		"too many": {func(r *fakeRegistry) {
			for range maxReferrers + 1 {
				r.bundleBy("ed25519")
				r.payloadBy("ed25519")
			}
		}, "one was not tried, as the limits are 50 signatures and 1000 referrers"},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			_, r, err := verify(t, trusting(t, "p256"), c.prepare)
			assert.ErrorIs(t, err, ErrUnsigned)
			assert.ErrorContains(t, err, c.want)
			assert.LessOrEqual(t, r.requests, 3*maxSignatures+3)
		})
	}
}

func TestARegistryThatFailsLeavesTheQuestionOpen(t *testing.T) {
	for _, failing := range []string{"referrers", "manifests", "blobs"} {
		_, _, err := verify(t, trusting(t, "p256"), func(r *fakeRegistry) { r.bundleBy("p256"); r.failing = failing })
		assert.ErrorContains(t, err, "403")
		assert.NotErrorIs(t, err, ErrUnsigned)
	}
}

func FuzzBundle(f *testing.F) {
	f.Add(recorded(f, "p256.bundle"))
	f.Add(recorded(f, "attestation.bundle"))
	keys := trusting(f, "p256", "rsa2048", "ed25519")
	f.Fuzz(func(t *testing.T, bundle []byte) {
		_, err := keys.checkBundle(bundle, other)
		assert.Error(t, err, "nobody has signed that digest")
	})
}
