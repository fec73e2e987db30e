package git

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/git/gittest"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/git/remote"
)

func basic(user, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
}

func withUserinfo(url, userinfo string) string {
	return strings.Replace(url, "://", "://"+userinfo+"@", 1)
}

func requiring(authorization string) gittest.Interceptor {
	return func(w http.ResponseWriter, r *http.Request, backend http.Handler) {
		if r.Header.Get("Authorization") != authorization {
			http.Error(w, "who are you?", http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	}
}

func TestHTTPCredentials(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		userinfo      string
		credentials   remote.Credentials
		authorization string
	}{
		"password":                   {"", remote.Credentials{Username: "ann", Password: "p@ss"}, basic("ann", "p@ss")},
		"bearer token":               {"", remote.Credentials{BearerToken: "t0ken"}, "Bearer t0ken"},
		"token outranks password":    {"", remote.Credentials{BearerToken: "t0ken", Username: "ann", Password: "p@ss"}, "Bearer t0ken"},
		"password in the URL":        {"ann:p%40ss", remote.Credentials{}, basic("ann", "p@ss")},
		"only the name in the URL":   {"ann", remote.Credentials{Password: "p@ss"}, basic("ann", "p@ss")},
		"secret outranks the URL":    {"bob:old", remote.Credentials{Username: "ann", Password: "p@ss"}, basic("ann", "p@ss")},
		"token in place of the name": {"t0ken", remote.Credentials{}, basic("t0ken", "")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, forge, c := served(t, gittest.Files{"a": "1"})
			forge.Intercept(requiring(tc.authorization))
			require.ErrorContains(t, c.failure(), "authentication required")

			c.credentials = tc.credentials
			if tc.userinfo != "" {
				c.url = withUserinfo(c.url, tc.userinfo)
			}
			assert.Equal(t, gittest.Files{"a": "1"}, c.pollFiles())
		})
	}
}

func encodePEM(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

func newClientCertificate(t *testing.T) (certificate, key string) {
	t.Helper()
	public, private, err := ed25519.GenerateKey(rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}
	certificateDER, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(t, err)
	return encodePEM("CERTIFICATE", certificateDER), encodePEM("PRIVATE KEY", keyDER)
}

func TestTLSCredentials(t *testing.T) {
	t.Parallel()
	repo := gittest.NewRepo(t)
	repo.Commit("main", gittest.Files{"a": "1"})
	certificate, key := newClientCertificate(t)
	server := httptest.NewUnstartedServer(repo.Handler())
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.TLS = &tls.Config{ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: x509.NewCertPool()}
	require.True(t, server.TLS.ClientCAs.AppendCertsFromPEM([]byte(certificate)))
	server.StartTLS()
	t.Cleanup(server.Close)
	ca := encodePEM("CERTIFICATE", server.Certificate().Raw)
	c := newClient(t, server.URL+gittest.Path)

	c.credentials = remote.Credentials{ClientCert: certificate, ClientKey: key}
	require.ErrorContains(t, c.failure(), "certificate signed by unknown authority")

	c.credentials = remote.Credentials{CA: ca}
	require.ErrorContains(t, c.failure(), "unable to list")

	c.credentials = remote.Credentials{CA: ca, ClientCert: certificate, ClientKey: key}
	assert.Equal(t, gittest.Files{"a": "1"}, c.pollFiles())

	for _, malformed := range []remote.Credentials{{CA: "text"}, {ClientCert: certificate}, {ClientKey: key}, {Password: "alone"}} {
		c.credentials = malformed
		assert.ErrorIs(t, c.failure(), remote.ErrInvalidCredentials)
	}
}

func TestErrorsNeverShowCredentials(t *testing.T) {
	t.Parallel()
	const secret = "hunter2"
	_, forge, _ := served(t, nil)
	echo := func(method string, status int) gittest.Interceptor {
		return func(w http.ResponseWriter, r *http.Request, backend http.Handler) {
			if r.Method != method {
				backend.ServeHTTP(w, r)
				return
			}
			user, password, _ := r.BasicAuth()
			http.Error(w, fmt.Sprintln(r.Header.Get("Authorization"), user, password), status)
		}
	}
	for _, intercept := range []gittest.Interceptor{
		echo(http.MethodGet, http.StatusUnauthorized),
		echo(http.MethodGet, http.StatusOK),
		echo(http.MethodGet, http.StatusInternalServerError),
		echo(http.MethodPost, http.StatusForbidden),
	} {
		forge.Intercept(intercept)
		for _, tc := range []struct {
			url         string
			credentials remote.Credentials
		}{
			{forge.URL, remote.Credentials{Username: "ann", Password: secret}},
			{forge.URL, remote.Credentials{BearerToken: secret}},
			{forge.URL, remote.Credentials{BearerToken: secret + "\n"}},
			{withUserinfo(forge.URL, "ann:"+secret), remote.Credentials{}},
			{withUserinfo(forge.URL, secret), remote.Credentials{}},
			{withUserinfo(forge.URL, secret+":x-oauth-basic"), remote.Credentials{}},
			{withUserinfo(forge.URL, "ann:"+secret+"%"), remote.Credentials{}},
			{withUserinfo(forge.URL, "ann:"+secret+"/"), remote.Credentials{}},
			{withUserinfo(forge.URL, "127.0.0.1:1/"+secret), remote.Credentials{}},
			{forge.URL + "?token=" + secret, remote.Credentials{}},
		} {
			c := newClient(t, tc.url)
			c.credentials = tc.credentials
			message := c.failure().Error()
			assert.NotContains(t, message, secret)
			assert.NotContains(t, message, strings.TrimPrefix(basic("ann", secret), "Basic "))
		}
	}
}

func TestInvalidURLs(t *testing.T) {
	t.Parallel()
	for _, url := range []string{"", "git@forge.test:team/repo.git", "ssh://git@forge.test:team/repo.git", "file:///srv/repo.git", "https:///repo.git"} {
		_, err := remote.ParseURL(url)
		assert.ErrorIs(t, err, remote.ErrInvalidURL, url)
	}
}
