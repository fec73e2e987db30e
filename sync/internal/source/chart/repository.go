package chart

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/lockstep-gitops/lockstep/sync/internal/limit"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/oci"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/transport"
	"github.com/lockstep-gitops/lockstep/sync/internal/web"
)

var (
	// ErrInvalidURL means that a URL is not that of a chart repository.
	ErrInvalidURL = errors.New("invalid URL: it must start with http:// or https://, or with oci:// and have the type oci")
	// ErrNotModified means that the index is the one that the caller has.
	ErrNotModified = errors.New("not modified")
)

// ParseURL takes that of a repository with an index.
func ParseURL(address string) (*url.URL, error) {
	base, err := url.Parse(address)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, ErrInvalidURL
	}
	return base.JoinPath("/"), nil
}

// Locate returns the URL of a file that a repository's index names. A relative one gets the
// repository's query, as with Helm.
func Locate(base *url.URL, file string) (*url.URL, error) {
	reference, err := url.Parse(file)
	if err != nil {
		return nil, errors.New("the index has no valid URL for it")
	}
	located := base.ResolveReference(reference)
	if reference.Host == "" && base.RawQuery != "" {
		located.RawQuery = base.RawQuery
	}
	return located, nil
}

// InRegistry returns the repository and the version of a package that an index locates in a registry.
func InRegistry(located *url.URL, v Version) (repository, version string, ok bool) {
	name, tag, _ := strings.Cut(located.Path, ":")
	return oci.Scheme + path.Join(located.Host, name), cmp.Or(strings.ReplaceAll(tag, "_", "+"), v.Version), located.Scheme+"://" == oci.Scheme
}

// Access is how to reach a repository, and as whom.
type Access struct {
	transport.Settings

	Username, Password string
	// PassCredentials sends them also to the other servers that the index names.
	PassCredentials bool
}

// A Repository is a conversation with a repository that has an index.
type Repository struct {
	base   *url.URL
	access Access
	client *http.Client
}

// OpenRepository returns a repository, which must be closed. It fails only if the access is malformed.
func OpenRepository(base *url.URL, access Access) (*Repository, error) {
	client, err := access.Client()
	if err != nil {
		return nil, err
	}
	if access.PassCredentials {
		// As with Helm, they then follow a redirect within a domain. Beyond it is as a rule a
		// bucket's signed URL, which is refused if they come too.
		client.CheckRedirect = nil
	}
	if access.Username == "" && base.User != nil {
		access.Username = base.User.Username()
		access.Password, _ = base.User.Password()
	}
	return &Repository{base, access, client}, nil
}

// Close ends the repository's connections.
func (r *Repository) Close() { r.client.CloseIdleConnections() }

// Scope is equal for two repositories only if their URLs and credentials are, so that what one
// has downloaded may be given to the other.
func (r *Repository) Scope() string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %#v", r.base, r.access)))
}

// Validators let a server say that an index has not changed. The zero value asks for it anyway.
type Validators struct{ scope, etag, lastModified string }

// FetchIndex writes the index, or fails with ErrNotModified.
func (r *Repository) FetchIndex(ctx context.Context, to io.Writer, known Validators, size limit.Size) (Validators, error) {
	conditions := http.Header{}
	switch {
	case known.scope != r.Scope():
	case known.etag != "":
		conditions.Set("If-None-Match", known.etag)
	case known.lastModified != "":
		conditions.Set("If-Modified-Since", known.lastModified)
	}
	header, err := r.get(ctx, r.base.JoinPath("index.yaml"), conditions, &limit.Writer{To: to, Size: size, Subject: "the index"})
	if err != nil {
		return known, err
	}
	next := Validators{scope: r.Scope(), etag: header.Get("ETag")}
	// A time has whole seconds, so it would hide a further change within the same one.
	modified, modifiedErr := http.ParseTime(header.Get("Last-Modified"))
	if now, err := http.ParseTime(header.Get("Date")); err == nil && modifiedErr == nil && now.After(modified) {
		next.lastModified = header.Get("Last-Modified")
	}
	return next, nil
}

// Download returns a package, if it has the digest that the index gives it, or the trusted one.
func (r *Repository) Download(ctx context.Context, from *url.URL, v Version, trusted digest.Digest, size limit.Size) ([]byte, error) {
	var packed bytes.Buffer
	// Some servers call a package's own compression a content encoding, which Go would undo.
	asItIs := http.Header{"Accept-Encoding": {"identity"}}
	if _, err := r.get(ctx, from, asItIs, &limit.Writer{To: &packed, Size: size, Subject: "the package"}); err != nil {
		return nil, err
	}
	listed := v.Sum()
	if got := digest.FromBytes(packed.Bytes()); listed.Validate() == nil && got != listed && got != trusted {
		return nil, fmt.Errorf("the package has the digest %s, and the index says %s", got, listed)
	}
	return packed.Bytes(), nil
}

func (r *Repository) get(ctx context.Context, address *url.URL, header http.Header, to *limit.Writer) (_ http.Header, err error) {
	defer func() {
		if err != nil {
			err = transport.Redact(fmt.Errorf("failed to fetch %q: %w", address, err), transport.BasicForms(r.access.Username, r.access.Password)...)
		}
	}()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	request.Header = header
	request.Header.Set("User-Agent", "lockstep")
	if r.access.Username != "" && (r.access.PassCredentials || transport.MayShareCredentials(r.base, address)) {
		request.SetBasicAuth(r.access.Username, r.access.Password)
	}
	response, err := web.Send(r.client, request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	switch code := response.StatusCode; {
	case code == http.StatusNotModified && header.Get("If-None-Match")+header.Get("If-Modified-Since") != "":
		return nil, ErrNotModified
	case code == http.StatusUnauthorized, code == http.StatusForbidden:
		return nil, fmt.Errorf("%w: %d %s", transport.ErrDenied, code, http.StatusText(code))
	case code != http.StatusOK:
		return nil, fmt.Errorf("%d %s", code, http.StatusText(code))
	case response.ContentLength > to.Size.Most:
		return nil, to.Size.Refuse(to.Subject)
	}
	_, err = io.Copy(to, response.Body)
	return response.Header, err
}
