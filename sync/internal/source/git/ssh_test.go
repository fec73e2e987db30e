package git

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/git/gittest"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/git/remote"
)

func servedOverSSH(t *testing.T, repo *gittest.Repo) (*gittest.SSHServer, *client) {
	t.Helper()
	identity, hostKey := gittest.NewKey(t, "ed25519"), gittest.NewKey(t, "ed25519")
	server := repo.ServeSSH(identity, hostKey)
	c := newClient(t, server.URL)
	c.credentials = remote.Credentials{Identity: identity.PEM(""), KnownHosts: server.KnownHosts(hostKey)}
	return server, c
}

func TestKnownHostsListsOneOfThreeKeys(t *testing.T) {
	t.Parallel()
	repo := gittest.NewRepo(t)
	repo.Commit("main", gittest.Files{"a": "1"})
	identity := gittest.NewKey(t, "ed25519")
	keyTypes := []string{"rsa", "ecdsa", "ed25519"}
	var hostKeys []gittest.Key
	for _, keyType := range keyTypes {
		hostKeys = append(hostKeys, gittest.NewKey(t, keyType))
	}
	server := repo.ServeSSH(identity, hostKeys...)

	for i, keyType := range keyTypes {
		t.Run(keyType, func(t *testing.T) {
			c := newClient(t, server.URL)
			c.credentials = remote.Credentials{Identity: identity.PEM(""), KnownHosts: server.KnownHosts(hostKeys[i])}
			for range 20 {
				require.Equal(t, gittest.Files{"a": "1"}, c.pollFiles())
			}

			c.credentials.KnownHosts = server.KnownHosts(gittest.NewKey(t, keyType))
			assert.ErrorContains(t, c.failure(), "key mismatch")
		})
	}
}

func TestSilentSSHServer(t *testing.T) {
	t.Parallel()
	for name, silence := range map[string]gittest.Silence{
		"before the handshake": gittest.BeforeHandshake,
		"before the listing":   gittest.BeforeListing,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			repo := gittest.NewRepo(t)
			repo.Commit("main", gittest.Files{"a": "1"})
			server, c := servedOverSSH(t, repo)
			c.poll()
			repo.Commit("main", gittest.Files{"a": "2"})

			server.FallSilent(silence)
			impatient := c.sibling(c.owner)
			impatient.timeout = 500 * time.Millisecond
			require.ErrorIs(t, impatient.failure(), context.DeadlineExceeded)

			server.FallSilent(gittest.Never)
			assert.Equal(t, gittest.Files{"a": "2"}, c.pollFiles())
		})
	}
}

func TestSSHCredentials(t *testing.T) {
	t.Parallel()
	repo := gittest.NewRepo(t)
	repo.Commit("main", gittest.Files{"a": "1"})
	identity, hostKey := gittest.NewKey(t, "ecdsa"), gittest.NewKey(t, "ed25519")
	server := repo.ServeSSH(identity, hostKey)
	plain, locked, trusted := identity.PEM(""), identity.PEM("sesame"), server.KnownHosts(hostKey)
	asUser := func(user string) string { return strings.Replace(server.URL, "://", "://"+user+"@", 1) }

	for name, tc := range map[string]struct {
		url         string
		credentials remote.Credentials
		failure     string
	}{
		"key":                 {asUser("git"), remote.Credentials{Identity: plain, KnownHosts: trusted}, ""},
		"locked key":          {server.URL, remote.Credentials{Identity: locked, Password: "sesame", KnownHosts: trusted}, ""},
		"needless password":   {server.URL, remote.Credentials{Identity: plain, Password: "sesame", KnownHosts: trusted}, ""},
		"hosts with CRLF":     {server.URL, remote.Credentials{Identity: plain, KnownHosts: "# forge\r\n" + strings.TrimSpace(trusted) + "\r\n"}, ""},
		"no passphrase":       {server.URL, remote.Credentials{Identity: locked, KnownHosts: trusted}, "passphrase protected"},
		"wrong passphrase":    {server.URL, remote.Credentials{Identity: locked, Password: "barley", KnownHosts: trusted}, "password incorrect"},
		"wrong key":           {server.URL, remote.Credentials{Identity: hostKey.PEM(""), KnownHosts: trusted}, "unable to authenticate"},
		"wrong user":          {asUser("nobody"), remote.Credentials{Identity: plain, KnownHosts: trusted}, "unable to authenticate"},
		"wrong repository":    {server.URL + "'x", remote.Credentials{Identity: plain, KnownHosts: trusted}, "Repository not found"},
		"no identity":         {server.URL, remote.Credentials{KnownHosts: trusted}, "requires 'identity' and 'known_hosts'"},
		"no known hosts":      {server.URL, remote.Credentials{Identity: plain}, "requires 'identity' and 'known_hosts'"},
		"garbled known hosts": {server.URL, remote.Credentials{Identity: plain, KnownHosts: "forge"}, "'known_hosts': no valid entries, line 1"},
		"unknown host":        {server.URL, remote.Credentials{Identity: plain, KnownHosts: strings.Replace(trusted, "127.0.0.1", "forge.test", 1)}, "key is unknown"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newClient(t, tc.url)
			c.credentials = tc.credentials
			if tc.failure != "" {
				assert.ErrorContains(t, c.failure(), tc.failure)
				return
			}
			assert.Equal(t, gittest.Files{"a": "1"}, c.pollFiles())
		})
	}
}

func TestSSHCommitInTheHistory(t *testing.T) {
	t.Parallel()
	repo := gittest.NewRepo(t)
	buried := repo.Commit("main", gittest.Files{"a": "1"})
	repo.Commit("main", gittest.Files{"a": "2"})
	// The client then asks for the commit, is refused, and has to connect again.
	repo.Git("config", "uploadpack.allowTipSHA1InWant", "true")
	_, c := servedOverSSH(t, repo)
	c.ref = remote.Ref{Commit: buried}

	assert.Equal(t, gittest.Files{"a": "1"}, c.pollFiles())
}
