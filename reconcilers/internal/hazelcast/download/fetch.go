package download

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"syscall"
)

const maxRedirects = 10

// A refusalError is an error in our own words, which is safe to show.
type refusalError string

func (e refusalError) Error() string { return string(e) }

const (
	errForbiddenAddress refusalError = "it leads to a loopback, link-local or metadata address, which Lockstep does not call"
	errDowngrade        refusalError = "it redirects from https to http"
	errRedirects        refusalError = "it redirects more than 10 times"
)

// metadataServices are those of the clouds that do not use a link-local address.
var metadataServices = []netip.Addr{
	netip.MustParseAddr("fd00:ec2::254"), netip.MustParseAddr("fd20:ce::254"),
	netip.MustParseAddr("100.100.100.200"), netip.MustParseAddr("168.63.129.16"),
}

// Fetcher downloads with Lockstep's own place in the network, on behalf of somebody else.
type Fetcher struct {
	// MaxSize is in bytes.
	MaxSize int64
	// AllowLoopback admits the addresses of Lockstep's own pod or machine.
	AllowLoopback bool
}

// Fetch copies what is at a URL to a writer.
func (f Fetcher) Fetch(ctx context.Context, from *url.URL, to io.Writer) error {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	if err := f.fetch(ctx, from, to); err != nil {
		return fmt.Errorf("downloading from %s: %w", from.Hostname(), reword(err))
	}
	return nil
}

func (f Fetcher) fetch(ctx context.Context, from *url.URL, to io.Writer) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, from.String(), http.NoBody)
	if err != nil {
		return err
	}
	response, err := (&http.Client{Transport: f, CheckRedirect: checkRedirect}).Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if code := response.StatusCode; code != http.StatusOK {
		return refusalError(fmt.Sprintf("the server answered %d %s", code, http.StatusText(code)))
	}
	size := response.ContentLength
	if size <= f.MaxSize {
		size, err = io.Copy(to, io.LimitReader(response.Body, f.MaxSize+1))
	}
	if size > f.MaxSize {
		return refusalError(fmt.Sprintf("the file is larger than %d MiB", f.MaxSize>>20))
	}
	return err
}

// RoundTrip implements http.RoundTripper. It checks the address that is dialled, so that
// neither a redirect nor a name gets round the check. A proxy resolves names itself, and
// has its own rules for them.
func (f Fetcher) RoundTrip(request *http.Request) (*http.Response, error) {
	if literal, err := netip.ParseAddr(request.URL.Hostname()); err == nil && !f.mayCall(literal) {
		return nil, errForbiddenAddress
	}
	proxy, err := http.ProxyFromEnvironment(request)
	if err != nil {
		return nil, err
	}
	dialer := &net.Dialer{Control: func(_, address string, _ syscall.RawConn) error {
		if target, err := netip.ParseAddrPort(address); proxy == nil && (err != nil || !f.mayCall(target.Addr())) {
			return errForbiddenAddress
		}
		return nil
	}}
	transport := &http.Transport{Proxy: http.ProxyURL(proxy), DialContext: dialer.DialContext, DisableKeepAlives: true, DisableCompression: true}
	return transport.RoundTrip(request)
}

// mayCall admits private addresses, since that is where most repositories of jars are.
func (f Fetcher) mayCall(address netip.Addr) bool {
	address = address.Unmap().WithZone("")
	if address.IsLoopback() {
		return f.AllowLoopback
	}
	return address.IsGlobalUnicast() && !slices.Contains(metadataServices, address)
}

func checkRedirect(next *http.Request, before []*http.Request) error {
	next.Header.Del("Referer") // It would give the query to the next host.
	switch {
	case len(before) > maxRedirects:
		return errRedirects
	case before[len(before)-1].URL.Scheme == "https" && next.URL.Scheme != "https":
		return errDowngrade
	default:
		return nil
	}
}

// reword keeps only the sort of an error: those of net/http quote URLs and answers.
func reword(err error) error {
	if refusal, ok := errors.AsType[refusalError](err); ok {
		return refusal
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("it took more than %s", Timeout)
	case errors.As(err, new(*net.DNSError)):
		return errors.New("the host was not found")
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return errors.New("the server's certificate is not trusted")
	default:
		return errors.New("the answer broke off, or was not HTTP")
	}
}
