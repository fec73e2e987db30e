package provider

import (
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	notificationv1 "github.com/fluxcd/notification-controller/api/v1beta3"
	"github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/internal/forge"
)

type data = map[string]string

// secretStore holds the three Secrets that a Provider can name.
type secretStore struct {
	client.Reader

	credential, certificates, proxy data
}

func (s *secretStore) Get(_ context.Context, key client.ObjectKey, object client.Object, _ ...client.GetOption) error {
	secret := object.(*corev1.Secret)
	secret.Data = map[string][]byte{}
	for name, value := range map[string]data{"credential": s.credential, "certificates": s.certificates, "proxy": s.proxy}[key.Name] {
		secret.Data[name] = []byte(value)
	}
	return nil
}

func post(ctx context.Context, pool *Pool, forgeType, address string) error {
	repository, err := pool.Open(ctx, &notificationv1.Provider{Spec: notificationv1.ProviderSpec{
		Type: forgeType, Address: address, SecretRef: &meta.LocalObjectReference{Name: "credential"},
		CertSecretRef: &meta.LocalObjectReference{Name: "certificates"}, ProxySecretRef: &meta.LocalObjectReference{Name: "proxy"},
	}}, Verdict)
	if err != nil {
		return err
	}
	return repository.Post(ctx, "abc", forge.Status{State: forge.Success})
}

// recording answers with a code, and passes on one header of each request.
func recording(t *testing.T, code int, header string) (*httptest.Server, chan string) {
	t.Helper()
	seen := make(chan string, 20)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		seen <- r.Header.Get(header)
		w.WriteHeader(code)
		fmt.Fprint(w, "{}")
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	t.Cleanup(server.Close)
	return server, seen
}

func TestOneLimitForEachHostAndCredential(t *testing.T) {
	first, seenByFirst := recording(t, http.StatusTooManyRequests, "Authorization")
	second, seenBySecond := recording(t, http.StatusTooManyRequests, "Authorization")
	first.Start()
	second.Start()
	store := &secretStore{}
	pool := NewPool(store)
	for _, credential := range []data{{"token": "a"}, {"token": "a\n", "password": "unused"}, {"token": "b"}} {
		store.credential = credential
		for _, address := range []string{first.URL + "/acme/shop", first.URL + "/other/fleet.git", second.URL + "/acme/shop"} {
			_, limited := forge.RetryAt(post(t.Context(), pool, "github", address))
			assert.True(t, limited)
		}
	}
	assert.Len(t, seenByFirst, 2)
	assert.Len(t, seenBySecond, 2)

	pool.now = func() time.Time { return time.Now().Add(maxIdle + time.Minute) }
	require.Error(t, post(t.Context(), pool, "github", first.URL+"/acme/shop"))
	assert.Len(t, pool.accounts, 1, "the unused are dropped")
}

func TestSecretKeysAreThoseOfFlux(t *testing.T) {
	server, seen := recording(t, http.StatusCreated, "Authorization")
	server.Start()
	const basic = "Basic bWU6cHc=" // me:pw
	for _, c := range []struct {
		forge, path string
		secret      data
		want        string
	}{
		{"github", "/a/b", data{"password": "pw"}, "Bearer pw"},
		{"gitea", "/a/b", data{"token": "t", "password": "pw"}, "token t"},
		{"bitbucket", "/a/b", data{"token": "me:pw"}, basic},
		{"bitbucket", "/a/b", data{"token": "t"}, "Bearer t"},
		{"bitbucketserver", "/scm/a/b", data{"username": "me", "password": "pw"}, basic},
		{"azuredevops", "/a/b/_git/c", data{"token": "pw"}, "Basic OnB3"},
	} {
		c.secret["address"] = server.URL + c.path
		require.NoError(t, post(t.Context(), NewPool(&secretStore{credential: c.secret}), c.forge, ""))
		assert.Equal(t, c.want, <-seen, c.forge)
	}
}

func TestCertificateAuthorityIsTakenUpAtOnce(t *testing.T) {
	server, _ := recording(t, http.StatusCreated, "")
	server.StartTLS()
	store := &secretStore{credential: data{"token": "t"}}
	pool := NewPool(store)
	assert.ErrorContains(t, post(t.Context(), pool, "gitlab", server.URL+"/a/b"), "certificate is not trusted")
	store.certificates = data{"ca.crt": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))}
	assert.NoError(t, post(t.Context(), pool, "gitlab", server.URL+"/a/b"))
}

func TestProxyIsUsed(t *testing.T) {
	target, direct := recording(t, http.StatusCreated, "")
	proxy, seen := recording(t, http.StatusCreated, "Proxy-Authorization")
	target.Start()
	proxy.Start()
	store := &secretStore{credential: data{"token": "t"}, proxy: data{"address": proxy.URL, "username": "me", "password": "pw"}}
	require.NoError(t, post(t.Context(), NewPool(store), "gitea", target.URL+"/a/b"))
	require.Empty(t, direct)
	assert.Equal(t, "Basic bWU6cHc=", <-seen)
}

func TestBadSettingsAreNamedButNotShown(t *testing.T) {
	server, seen := recording(t, http.StatusCreated, "")
	server.Start()
	const bad = "s3cret"
	for want, store := range map[string]*secretStore{
		"ca.crt":                  {certificates: data{"ca.crt": bad}},
		"tls.crt":                 {certificates: data{"tls.crt": bad, "tls.key": bad}},
		"proxy's address":         {proxy: data{"address": bad}},
		"repository's URL":        {credential: data{"token": "t", "address": bad}},
		"or a GitHub App's keys":  {},
		"githubAppID":             {credential: data{"githubAppPrivateKey": bad}},
		"githubAppInstallationID": {credential: data{"githubAppID": "1", "githubAppInstallationID": bad}},
		"githubAppBaseURL":        {credential: data{"githubAppID": "1", "githubAppBaseURL": bad}},
		"githubAppPrivateKey":     {credential: data{"githubAppID": "1", "githubAppPrivateKey": bad}},
	} {
		err := post(t.Context(), NewPool(store), "github", server.URL+"/a/b")
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), bad)
	}
	assert.ErrorContains(t, post(t.Context(), NewPool(&secretStore{}), "pagerduty", server.URL), "spec.type pagerduty")
	assert.Empty(t, seen)
}
