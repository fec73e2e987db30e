package remote

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/transport"
	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"
)

// sshDialer stands in for go-git's SSH transport, whose handshake cannot be
// interrupted and which obeys the ssh_config of whoever runs the process.
func sshDialer(address url.URL, c Credentials) (dialer, error) {
	if c.Identity == "" || c.KnownHosts == "" {
		return nil, errors.New("SSH requires 'identity' and 'known_hosts'")
	}
	signer, err := parseIdentity(c)
	if err != nil {
		return nil, fmt.Errorf("'identity': %w", err)
	}
	hosts, err := parseKnownHosts(c.KnownHosts)
	if err != nil {
		return nil, fmt.Errorf("'known_hosts': %w", err)
	}
	dial, err := socksDialer(c.Proxy)
	if err != nil {
		return nil, err
	}
	server := net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), "22"))
	config := &ssh.ClientConfig{
		User:            cmp.Or(c.Username, "git"),
		Auth:            []ssh.AuthMethod{ssh.PublicKeys(signer)},
		HostKeyCallback: hosts.HostKeyCallback(),
		// Otherwise a server with several keys may present one that is not listed.
		HostKeyAlgorithms: hosts.HostKeyAlgorithms(server),
	}
	command := transport.UploadPackServiceName + " " + shellQuote(address.Path)

	return func(ctx context.Context) (conversation, error) {
		socket, err := dial(ctx, server)
		if err != nil {
			return nil, err
		}
		conn, channels, requests, err := ssh.NewClientConn(socket, server, config)
		if err != nil {
			return nil, err
		}
		return startCommand(ssh.NewClient(conn, channels, requests), command)
	}, nil
}

func parseIdentity(c Credentials) (ssh.Signer, error) {
	signer, err := ssh.ParsePrivateKey([]byte(c.Identity))
	if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked && c.Password != "" {
		return ssh.ParsePrivateKeyWithPassphrase([]byte(c.Identity), []byte(c.Password))
	}
	return signer, err
}

// parseKnownHosts goes through a file because the parser reads nothing else.
func parseKnownHosts(content string) (*knownhosts.HostKeyDB, error) {
	file, err := os.CreateTemp("", "known_hosts")
	if err != nil {
		return nil, err
	}
	defer os.Remove(file.Name())
	_, err = file.WriteString(content)
	if err := errors.Join(err, file.Close()); err != nil {
		return nil, err
	}
	hosts, err := knownhosts.NewDB(file.Name())
	if err != nil {
		// The random name would make a lasting failure look new at every attempt.
		return nil, errors.New(strings.TrimSpace(strings.TrimPrefix(err.Error(), "knownhosts: "+file.Name()+":")))
	}
	return hosts, nil
}

func shellQuote(word string) string {
	return "'" + strings.NewReplacer(`'`, `'\''`, `!`, `'\!'`).Replace(word) + "'"
}

// sshConversation talks to a git-upload-pack process on the server.
type sshConversation struct {
	stdin          io.WriteCloser
	stdout, stderr io.Reader
}

func startCommand(client *ssh.Client, command string) (conversation, error) {
	session, err := client.NewSession()
	if err != nil {
		return nil, err
	}
	stdin, stdinErr := session.StdinPipe()
	stdout, stdoutErr := session.StdoutPipe()
	stderr, stderrErr := session.StderrPipe()
	if err := errors.Join(stdinErr, stdoutErr, stderrErr); err != nil {
		return nil, err
	}
	return &sshConversation{stdin, stdout, stderr}, session.Start(command)
}

func (c *sshConversation) AdvertisedReferencesContext(context.Context) (*packp.AdvRefs, error) {
	refs := packp.NewAdvRefs()
	err := refs.Decode(c.stdout)
	switch {
	case errors.Is(err, packp.ErrEmptyInput):
		// Forges explain a refusal on standard error.
		reason, _ := io.ReadAll(io.LimitReader(c.stderr, maxMessage))
		return nil, fmt.Errorf("the server hung up: %s", reason)
	case errors.Is(err, packp.ErrEmptyAdvRefs), err == nil && refs.IsEmpty():
		return nil, transport.ErrEmptyRemoteRepository
	}
	return refs, err
}

func (c *sshConversation) UploadPack(_ context.Context, request *packp.UploadPackRequest) (*packp.UploadPackResponse, error) {
	var message bytes.Buffer
	if err := errors.Join(
		request.UploadRequest.Encode(&message),
		request.UploadHaves.Encode(&message, false),
		pktline.NewEncoder(&message).EncodeString("done\n"),
	); err != nil {
		return nil, err
	}
	if _, err := message.WriteTo(c.stdin); err != nil {
		return nil, err
	}
	response := packp.NewUploadPackResponse(request)
	return response, response.Decode(io.NopCloser(c.stdout))
}

// Close says goodbye, without which the server logs each poll as a failure.
func (c *sshConversation) Close() error {
	_, err := c.stdin.Write(pktline.FlushPkt)
	return errors.Join(err, c.stdin.Close())
}
