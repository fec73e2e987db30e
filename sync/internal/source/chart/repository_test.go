package chart

import (
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/opencontainers/go-digest"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/sync/internal/limit"
)

var roomy = limit.Size{Most: 1000, Flag: "--max"}

func open(t *testing.T, address string, access Access) *Repository {
	t.Helper()
	base, err := ParseURL(address)
	require.NoError(t, err)
	repository, err := OpenRepository(base, access)
	require.NoError(t, err)
	t.Cleanup(repository.Close)
	return repository
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func echoLogin(w http.ResponseWriter, r *http.Request) {
	username, _, _ := r.BasicAuth()
	_, _ = io.WriteString(w, r.URL.RequestURI()+" "+username)
}

func TestWhereCredentialsGo(t *testing.T) {
	other := serve(t, echoLogin)
	own := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "moved") {
			http.Redirect(w, r, other+"/a", http.StatusFound)
		} else {
			echoLogin(w, r)
		}
	})
	for _, test := range []struct {
		file string
		pass bool
		want string
	}{
		{"a", false, "/charts/a?key=1 me"},
		{own + "/a", false, "/a me"},
		{other + "/a", false, "/a "},
		{"moved", false, "/a "},
		{other + "/a", true, "/a me"},
		{"moved", true, "/a me"},
	} {
		repository := open(t, own+"/charts?key=1", Access{Username: "me", Password: "secret", PassCredentials: test.pass})
		address, err := Locate(repository.base, test.file)
		require.NoError(t, err)
		got, err := repository.Download(t.Context(), address, Version{}, "", roomy)
		require.NoError(t, err)
		assert.Equal(t, test.want, string(got), "%+v", test)
	}
}

func TestADownloadIsChecked(t *testing.T) {
	repository := open(t, serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "package") }), Access{})
	right, wrong := digest.FromString("package"), digest.FromString("other")
	download := func(listed string, trusted digest.Digest, size limit.Size) error {
		_, err := repository.Download(t.Context(), repository.base, Version{Digest: listed}, trusted, size)
		return err
	}
	assert.NoError(t, download(right.Encoded(), "", roomy))
	assert.NoError(t, download("no digest", "", roomy))
	assert.ErrorContains(t, download(wrong.String(), "", roomy), "the index says")
	assert.NoError(t, download(wrong.Encoded(), right, roomy), "it is in use already")
	assert.ErrorIs(t, download("", "", limit.Size{Most: 3}), limit.ErrExceeded)
}

func TestOnlyATimeInThePastMakesARequestConditional(t *testing.T) {
	for age, want := range map[time.Duration]error{time.Hour: ErrNotModified, -time.Hour: nil} {
		modified := time.Now().Add(-age)
		address := serve(t, func(w http.ResponseWriter, r *http.Request) {
			http.ServeContent(w, r, "", modified, strings.NewReader("index"))
		})
		known, err := open(t, address, Access{}).FetchIndex(t.Context(), io.Discard, Validators{}, roomy)
		require.NoError(t, err)
		_, err = open(t, address, Access{}).FetchIndex(t.Context(), io.Discard, known, roomy)
		assert.ErrorIs(t, err, want)
		_, err = open(t, address, Access{Username: "other"}).FetchIndex(t.Context(), io.Discard, known, roomy)
		assert.NoError(t, err, "other credentials may see another index")
	}
}

func TestAPrivateAuthorityIsTrustedAndAnErrorHidesTheURLsSecrets(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(echoLogin))
	defer server.Close()
	address := strings.Replace(server.URL, "://", "://me:hunter2@", 1) + "?key=hunter3"
	_, err := open(t, address, Access{}).FetchIndex(t.Context(), io.Discard, Validators{}, roomy)
	require.ErrorContains(t, err, "unknown authority")
	assert.NotContains(t, err.Error(), "hunter")

	var access Access
	var got strings.Builder
	access.TLS.CA = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	_, err = open(t, address, access).FetchIndex(t.Context(), &got, Validators{}, roomy)
	require.NoError(t, err)
	assert.Equal(t, "/index.yaml?key=hunter3 me", got.String())
}
