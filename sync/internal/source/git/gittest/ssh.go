package gittest

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"os/exec"
	"sync/atomic"
	"testing"

	server "github.com/gliderlabs/ssh"
	"github.com/skeema/knownhosts"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
)

// Key is an SSH key pair.
type Key struct {
	ssh.Signer
	private crypto.PrivateKey
	t       testing.TB
}

// NewKey generates a key of the type "ed25519", "ecdsa" or "rsa".
func NewKey(tb testing.TB, keyType string) Key {
	tb.Helper()
	var private crypto.PrivateKey
	var err error
	switch keyType {
	case "ed25519":
		_, private, err = ed25519.GenerateKey(rand.Reader)
	case "ecdsa":
		private, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	case "rsa":
		private, err = rsa.GenerateKey(rand.Reader, 2048)
	}
	require.NoError(tb, err)
	signer, err := ssh.NewSignerFromKey(private)
	require.NoError(tb, err)
	return Key{signer, private, tb}
}

// PEM is the private key, locked with the passphrase if there is one.
func (k Key) PEM(passphrase string) string {
	block, err := ssh.MarshalPrivateKey(k.private, "")
	if passphrase != "" {
		block, err = ssh.MarshalPrivateKeyWithPassphrase(k.private, "", []byte(passphrase))
	}
	require.NoError(k.t, err)
	return string(pem.EncodeToMemory(block))
}

// Silence is the point at which an SSHServer stops answering.
type Silence int32

// The points, in the order of a connection.
const (
	Never Silence = iota
	BeforeHandshake
	BeforeListing
)

// SSHServer runs git-upload-pack for the user "git".
type SSHServer struct {
	URL     string
	Address string

	silence atomic.Int32
}

// ServeSSH starts a server that admits one key, and stops with the test.
func (r *Repo) ServeSSH(client Key, hostKeys ...Key) *SSHServer {
	listener, err := new(net.ListenConfig).Listen(r.t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(r.t, err)
	s := &SSHServer{Address: listener.Addr().String(), URL: "ssh://" + listener.Addr().String() + Path}
	daemon := &server.Server{
		ConnCallback: func(_ server.Context, conn net.Conn) net.Conn {
			if Silence(s.silence.Load()) == BeforeHandshake {
				_, _ = io.Copy(io.Discard, conn)
			}
			return conn
		},
		PublicKeyHandler: func(ctx server.Context, key server.PublicKey) bool {
			return ctx.User() == "git" && server.KeysEqual(key, client.PublicKey())
		},
		Handler: func(session server.Session) {
			if Silence(s.silence.Load()) == BeforeListing {
				<-session.Context().Done()
				return
			}
			r.uploadPack(session)
		},
	}
	for _, key := range hostKeys {
		daemon.AddHostKey(key.Signer)
	}
	go func() { _ = daemon.Serve(listener) }()
	r.t.Cleanup(func() { _, _ = daemon.Close(), listener.Close() })
	return s
}

func (r *Repo) uploadPack(session server.Session) {
	if session.RawCommand() != "git-upload-pack '"+Path+"'" {
		fmt.Fprintln(session.Stderr(), "ERROR: Repository not found.")
		_ = session.Exit(1)
		return
	}
	command := exec.CommandContext(session.Context(), "git", "upload-pack", ".")
	command.Dir, command.Env = r.Dir, environment()
	command.Stdout, command.Stderr = session, session.Stderr()
	// With the session as Stdin, Run would wait for the client to close it.
	stdin, err := command.StdinPipe()
	if err == nil {
		go func() { _, _ = io.Copy(stdin, session) }()
		err = command.Run()
	}
	if err != nil {
		_ = session.Exit(1)
	}
}

// FallSilent makes new connections hang at a point.
func (s *SSHServer) FallSilent(at Silence) { s.silence.Store(int32(at)) }

// KnownHosts is the line that trusts key for this server.
func (s *SSHServer) KnownHosts(key Key) string {
	return knownhosts.Line([]string{s.Address}, key.PublicKey()) + "\n"
}
