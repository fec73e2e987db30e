// Package oci finds and pulls artifacts in OCI registries. It uses only the credentials that
// it is given: no Docker configuration, no helper program and no cloud identity.
package oci

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"oras.land/oras-go/v2/registry"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/errcode"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/transport"
)

const (
	// Scheme starts the URL of a repository.
	Scheme    = "oci://"
	dockerHub = "docker.io"
	// maxPages bounds a list of tags or referrers.
	maxPages = 1000
	// probeTimeout is how long a registry that may speak plain HTTP has to answer over TLS.
	probeTimeout = 5 * time.Second
)

// ErrInvalidURL means that a URL names no repository.
var ErrInvalidURL = errors.New("invalid URL")

// An Address is a repository's place.
type Address struct{ Host, Path string }

// ParseURL takes a URL with no tag or digest.
func ParseURL(address string) (Address, error) {
	rest, hasScheme := strings.CutPrefix(address, Scheme)
	host, path, _ := strings.Cut(strings.TrimRight(rest, "/"), "/")
	// As for an image, a first element that is no host's name is a user of Docker Hub.
	if host != "" && !strings.ContainsAny(host, ".:") && host != "localhost" {
		host, path = dockerHub, strings.TrimRight(rest, "/")
	}
	a := Address{canonicalHost(host), path}
	if a.Host == dockerHub && path != "" && !strings.Contains(path, "/") {
		a.Path = "library/" + path
	}
	switch {
	case hasScheme && strings.ContainsAny(path, ":@"):
		return Address{}, fmt.Errorf("%w: it must not have a tag or digest; spec.ref names those", ErrInvalidURL)
	case !hasScheme || a.reference().Validate() != nil:
		return Address{}, fmt.Errorf("%w: it must have the form oci://HOST/PATH, with a path in lower case", ErrInvalidURL)
	}
	return a, nil
}

func canonicalHost(host string) string {
	if host = strings.ToLower(host); host == "index.docker.io" || host == "registry-1.docker.io" {
		return dockerHub
	}
	return host
}

func (a Address) reference() registry.Reference {
	return registry.Reference{Registry: a.Host, Repository: a.Path}
}

// IsLoopback reports whether the registry is on this machine.
func (a Address) IsLoopback() bool {
	name := (&url.URL{Host: a.Host}).Hostname()
	ip, _ := netip.ParseAddr(name)
	return name == "localhost" || ip.IsLoopback()
}

// Access is how to reach a registry, and as whom.
type Access struct {
	transport.Settings

	Keychain Keychain
	// Insecure allows plain HTTP, if the registry does not answer over TLS.
	Insecure bool
}

// A Repository is a conversation with one repository of a registry.
type Repository struct {
	// Remote serves for what this package has no method for. Pass its errors through Explain.
	Remote *remote.Repository

	client  *http.Client
	secrets []string
	scope   string
}

// Open returns a repository, which must be closed. It fails only if the access is malformed.
func Open(ctx context.Context, address Address, access Access) (*Repository, error) {
	client, err := access.Client()
	if err != nil {
		return nil, err
	}
	credential, reference := access.Keychain.find(address), address.reference()
	authorized := &auth.Client{Client: client, Cache: auth.NewCache(), Credential: auth.StaticCredential(reference.Host(), credential)}
	authorized.SetUserAgent("lockstep")
	return &Repository{
		Remote: &remote.Repository{
			Client: authorized, Reference: reference, TagListMaxPages: maxPages, ReferrerListMaxPages: maxPages,
			PlainHTTP: (access.Insecure || address.IsLoopback()) && !speaksTLS(ctx, client, reference.Host()),
		},
		client:  client,
		secrets: append(transport.BasicForms(credential.Username, credential.Password), credential.RefreshToken, credential.AccessToken, access.Proxy.Password),
		scope:   fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%#v %#v %#v %t", address, credential, access.Settings, access.Insecure))),
	}, nil
}

// Close ends the repository's connections.
func (r *Repository) Close() { r.client.CloseIdleConnections() }

// Scope is equal for two repositories only if their addresses and credentials are, so that what
// one has pulled may be given to the other.
func (r *Repository) Scope() string { return r.scope }

// Explain returns an error of the registry in words fit for a status.
func (r *Repository) Explain(err error) error {
	answer, isAnswer := errors.AsType[*errcode.ErrorResponse](err)
	switch {
	case errors.Is(err, transport.ErrDenied):
	case errors.Is(err, auth.ErrBasicCredentialNotFound), isAnswer && (answer.StatusCode == http.StatusUnauthorized || answer.StatusCode == http.StatusForbidden):
		err = fmt.Errorf("%w: %w", transport.ErrDenied, err)
	case errors.Is(err, http.ErrSchemeMismatch):
		err = fmt.Errorf("%w; spec.insecure allows that", err)
	}
	return transport.Redact(err, r.secrets...)
}

// speaksTLS also holds for a server whose certificate is refused: plain HTTP would only hide that.
func speaksTLS(ctx context.Context, client *http.Client, host string) bool {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodHead, "https://"+host+"/v2/", nil)
	if err != nil {
		return true
	}
	response, err := client.Transport.RoundTrip(request)
	if err == nil {
		response.Body.Close()
	}
	_, isRefused := errors.AsType[*tls.CertificateVerificationError](err)
	alert, isAlert := errors.AsType[*net.OpError](err)
	return err == nil || isRefused || isAlert && alert.Op == "remote error"
}
