// Package remote is the client side of Git's fetch protocol, over HTTP(S) and
// SSH. It lists refs and asks for packs, and knows nothing of storage.
package remote

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/lockstep-gitops/lockstep/sync/internal/web"
)

var (
	// ErrInvalidURL means that a URL names no repository over HTTP(S) or SSH.
	ErrInvalidURL = errors.New("invalid URL")
	// ErrInvalidCredentials means that credentials are incomplete or malformed.
	// The server has not been asked.
	ErrInvalidCredentials = errors.New("invalid credentials")
	// ErrEmptyRepository means that the repository has no commit yet.
	ErrEmptyRepository = errors.New("git repository is empty")
)

// AppUsername goes with the token of a GitHub App.
const AppUsername = "x-access-token"

// Credentials say who the client is and which server it trusts. Certificates
// and keys are in PEM.
type Credentials struct {
	Username string
	// Password is Username's over HTTP(S), and unlocks Identity over SSH.
	Password    string
	BearerToken string

	CA         string
	ClientCert string
	ClientKey  string

	Identity   string
	KnownHosts string

	Proxy web.Proxy
	// Issuer stands for a login that is short-lived, so that the next
	// one finds the same mirror.
	Issuer string
}

// URL is the address of a repository. It prints without its userinfo.
type URL struct {
	address url.URL
	user    *url.Userinfo
}

var (
	// scpAddress is user@host:path, which has no room for a password. People often put ssh:// before it.
	scpAddress = regexp.MustCompile(`^(?:ssh://)?([\w.-]+@[\w.-]+):/?([\w./~+-]+)$`)
	// colonBeforePath is that slip in any other address.
	colonBeforePath = regexp.MustCompile(`^(\w+://([^/]*@)?)?[\w.-]+:[\w.~-][^@]*$`)
)

// ParseURL accepts http, https and ssh URLs. Its errors quote raw only if that can hold no password.
func ParseURL(raw string) (URL, error) {
	u, err := url.Parse(raw)
	switch isMalformed := err != nil || u.Opaque != ""; {
	case isMalformed && scpAddress.MatchString(raw):
		return URL{}, fmt.Errorf("%w: a colon after the host starts a port; write %s", ErrInvalidURL, scpAddress.ReplaceAllString(raw, "ssh://$1/$2"))
	case isMalformed && colonBeforePath.MatchString(raw):
		return URL{}, fmt.Errorf("%w: a colon after the host starts a port; write scheme://host/path, with a slash", ErrInvalidURL)
	case err != nil:
		return URL{}, fmt.Errorf("%w: expected scheme://host/path, with special characters percent-encoded", ErrInvalidURL)
	case u.Scheme != "http" && u.Scheme != "https" && u.Scheme != "ssh":
		return URL{}, fmt.Errorf("%w: the scheme must be http, https or ssh", ErrInvalidURL)
	case u.Hostname() == "":
		return URL{}, fmt.Errorf("%w: the host is missing", ErrInvalidURL)
	case u.User == nil && strings.Contains(u.Host, ":") && strings.Contains(u.EscapedPath(), "@"):
		// A slash in a password ends the host early, and moves the rest to the path.
		return URL{}, fmt.Errorf("%w: percent-encode / in a password and @ in a path", ErrInvalidURL)
	case u.RawQuery != "" || u.Fragment != "":
		return URL{}, fmt.Errorf("%w: a repository has no query or fragment; percent-encode ? and #", ErrInvalidURL)
	}
	user := u.User
	u.User = nil
	return URL{address: *u, user: user}, nil
}

func (u URL) String() string { return u.address.String() }

// Host is the server's name, with its port if the URL gives one.
func (u URL) Host() string { return u.address.Host }

// Repository is the same for the SSH and HTTP addresses that a forge gives one repository.
func (u URL) Repository() string {
	return strings.ToLower(u.address.Hostname() + strings.TrimSuffix(strings.TrimSuffix(u.address.Path, "/"), ".git"))
}

// Remote is a repository together with the credentials to read it. It is safe
// for concurrent use.
type Remote struct {
	url         URL
	credentials Credentials
	dial        dialer
}

// New checks the credentials without contacting the server. The URL's userinfo
// fills in what they leave out.
func New(u URL, c Credentials) (*Remote, error) {
	newDialer := httpDialer
	if u.address.Scheme == "ssh" {
		newDialer = sshDialer
		c.Username = u.user.Username()
	} else {
		c = c.withUserinfo(u.user)
	}
	dial, err := newDialer(u.address, c)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInvalidCredentials, err)
	}
	return &Remote{url: u, credentials: c, dial: dial}, nil
}

func (c Credentials) withUserinfo(user *url.Userinfo) Credentials {
	if c.Username == "" {
		c.Username = user.Username()
	}
	if c.Password == "" {
		c.Password, _ = user.Password()
	}
	return c
}

// String is the URL without its userinfo.
func (r *Remote) String() string { return r.url.String() }
