package source_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"testing"
	"time"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	sshd "github.com/gliderlabs/ssh"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
	corev1 "k8s.io/api/core/v1"

	"github.com/lockstep-gitops/lockstep/test/internal/rig"
)

type secretData = map[string]string

// Package git tests what each credential does. This shows that each key of a
// Secret gets there: the source works with it, and fails without.
func TestEveryKeyOfTheSecretCounts(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	repo := r.Repo()
	sha := repo.Push(settings("one"))
	certificate, key := newClientCertificate(t)
	httpsURL, ca := serveTLS(t, repo, certificate)
	keys := newSSHKeys(t)
	sshAddress := serveSSH(t, repo, keys)
	r.Start()

	for name, tc := range map[string]struct {
		url    string
		secret secretData
	}{
		"password":    {repo.URL, secretData{"username": repo.User, "password": repo.Token}},
		"certificate": {httpsURL, secretData{"ca.crt": ca, "tls.crt": certificate, "tls.key": key, "bearerToken": repo.Token}},
		"legacy-ca":   {httpsURL, secretData{"caFile": ca, "tls.crt": certificate, "tls.key": key, "bearerToken": repo.Token}},
		"ssh":         {"ssh://git@" + sshAddress + "/repo.git", keys.secret(t, sshAddress)},
	} {
		secret := &corev1.Secret{ObjectMeta: r.Meta(name), StringData: tc.secret}
		r.Create(secret)
		source := repo.GitRepository(name, at(tc.url), func(source *sourcev1.GitRepository) { source.Spec.SecretRef.Name = name })
		r.AwaitReady(source)
		assert.Equal(t, rig.Revision(sha), source.Status.Artifact.Revision, name)

		for missing, value := range tc.secret {
			r.Edit(secret, func() { delete(secret.Data, missing) })
			r.Reconcile(source)
			assert.NotContains(t, conditions(source), "Ready=True/Succeeded", "%s without %s", name, missing)

			r.Edit(secret, func() { secret.Data[missing] = []byte(value) })
			r.Reconcile(source)
			assert.ElementsMatch(t, ready, conditions(source), "%s with %s again", name, missing)
		}
	}
}

func encodePEM(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

func newPrivateKey(t *testing.T) ed25519.PrivateKey {
	t.Helper()
	_, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	return private
}

func newClientCertificate(t *testing.T) (certificate, key string) {
	t.Helper()
	private := newPrivateKey(t)
	self := &x509.Certificate{NotAfter: time.Now().Add(time.Hour)}
	signed, err := x509.CreateCertificate(rand.Reader, self, self, private.Public(), private)
	require.NoError(t, err)
	encoded, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(t, err)
	return encodePEM("CERTIFICATE", signed), encodePEM("PRIVATE KEY", encoded)
}

// serveTLS puts Gitea behind a proxy that admits one client certificate.
func serveTLS(t *testing.T, repo *rig.Repo, clientCertificate string) (address, ca string) {
	t.Helper()
	gitea, err := url.Parse(repo.URL)
	require.NoError(t, err)
	front := httptest.NewUnstartedServer(httputil.NewSingleHostReverseProxy(&url.URL{Scheme: gitea.Scheme, Host: gitea.Host}))
	front.Config.ErrorLog = log.New(io.Discard, "", 0)
	front.TLS = &tls.Config{ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: x509.NewCertPool()}
	require.True(t, front.TLS.ClientCAs.AppendCertsFromPEM([]byte(clientCertificate)))
	front.StartTLS()
	t.Cleanup(front.Close)
	return front.URL + gitea.Path, encodePEM("CERTIFICATE", front.Certificate().Raw)
}

type sshKeys struct {
	identity     ed25519.PrivateKey
	client, host ssh.Signer
}

func newSSHKeys(t *testing.T) sshKeys {
	t.Helper()
	identity := newPrivateKey(t)
	client, err := ssh.NewSignerFromKey(identity)
	require.NoError(t, err)
	host, err := ssh.NewSignerFromKey(newPrivateKey(t))
	require.NoError(t, err)
	return sshKeys{identity, client, host}
}

// secret has the client's key under a passphrase, and trusts the host at address.
func (k sshKeys) secret(t *testing.T, address string) secretData {
	t.Helper()
	const passphrase = "sesame"
	identity, err := ssh.MarshalPrivateKeyWithPassphrase(k.identity, "", []byte(passphrase))
	require.NoError(t, err)
	return secretData{
		"identity":    string(pem.EncodeToMemory(identity)),
		"password":    passphrase,
		"known_hosts": knownhosts.Line([]string{address}, k.host.PublicKey()),
	}
}

// serveSSH answers every command with git-upload-pack on the work tree.
func serveSSH(t *testing.T, repo *rig.Repo, keys sshKeys) (address string) {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	server := &sshd.Server{
		HostSigners:      []sshd.Signer{keys.host},
		PublicKeyHandler: func(_ sshd.Context, key sshd.PublicKey) bool { return sshd.KeysEqual(key, keys.client.PublicKey()) },
		Handler: func(session sshd.Session) {
			git := exec.CommandContext(session.Context(), "git", "upload-pack", repo.Dir)
			git.Stdin, git.Stdout, git.Stderr = session, session, session.Stderr()
			_ = git.Run() // The client reports a failure.
		},
	}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _, _ = server.Close(), listener.Close() })
	return listener.Addr().String()
}
