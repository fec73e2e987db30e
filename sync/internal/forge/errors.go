package forge

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"time"
)

// ErrNotFound matches errors about an unknown commit, pull request or comment. A
// repository that is hidden from the credential looks the same.
var ErrNotFound = errors.New("not found")

// RetryAt returns when a rate limit ends, if err is about one. The request has then had no effect.
func RetryAt(err error) (time.Time, bool) {
	if f, ok := errors.AsType[*failureError](err); ok && !f.retryAt.IsZero() {
		return f.retryAt, true
	}
	return time.Time{}, false
}

// Limited returns the error of a request that a rate limit holds up until a given time.
func Limited(until time.Time) error {
	return &failureError{text: "held up by the forge's rate limit", retryAt: until}
}

// ErrPaced matches the error of a request that Lockstep holds back of its own accord, so as
// not to meet a rate limit. Nothing is wrong then.
var ErrPaced = errors.New("paced")

// Paced is [Limited] for a request that is held back as [ErrPaced] says.
func Paced(until time.Time) error {
	return &failureError{text: "held back to stay under the forge's rate limit", retryAt: until, is: ErrPaced}
}

// failureError is a failure in our own words.
type failureError struct {
	text string
	// code and body are those of the forge's refusal. The body is never shown.
	code    int
	body    string
	is      error
	retryAt time.Time
	// unknownCommit says that the forge shows the repository, and lacks the commit.
	unknownCommit bool
}

func (f *failureError) Error() string { return f.text }
func (f *failureError) Unwrap() error { return f.is }

var errUnexpectedResponse = &failureError{text: "the answer is not one of the forge's API"}

// refused reports whether err is a refusal with this code, whose body has the phrase.
func refused(err error, code int, phrase string) bool {
	f, ok := errors.AsType[*failureError](err)
	return ok && f.code == code && strings.Contains(f.body, phrase)
}

// explain drops what the libraries add to an error: URLs and pieces of the answer.
func explain(doing string, err error) error {
	if err == nil {
		return nil
	}
	f, ok := errors.AsType[*failureError](err)
	switch {
	case ok:
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		f = unreachable(err)
	default:
		f = errUnexpectedResponse
	}
	return fmt.Errorf("%s: %w", doing, f)
}

// An errorFormat has what is needed to word one forge's errors.
type errorFormat struct {
	name string
	// permissions are what a credential needs.
	permissions string
	// unknownCommit has the phrases by which the forge says that it lacks a commit.
	unknownCommit []string
	// unauthorizedForRights is set if a missing permission is answered with 401 too.
	unauthorizedForRights bool
	// softQuota is set if the forge only delays requests once no quota is left.
	softQuota bool
}

func (d errorFormat) refusal(code int, body []byte) *failureError {
	f := &failureError{code: code, body: string(body)}
	f.unknownCommit = slices.ContainsFunc(d.unknownCommit, func(phrase string) bool { return strings.Contains(f.body, phrase) })
	var hint string
	switch {
	case code == http.StatusNotFound, f.unknownCommit:
		hint, f.is = " (the repository, commit, pull request or comment is unknown, or hidden from the token)", ErrNotFound
	case code == http.StatusUnauthorized && d.unauthorizedForRights:
		hint = " (the token is not valid, or needs " + d.permissions + ")"
	case code == http.StatusUnauthorized, code == http.StatusNonAuthoritativeInfo: // Azure's sign-in page comes as 203.
		hint = " (the token is not valid)"
	case code == http.StatusForbidden:
		hint = " (the token needs " + d.permissions + ")"
	}
	f.text = strings.TrimSpace(fmt.Sprintf("%s answered %d %s", d.name, code, http.StatusText(code))) + hint
	return f
}

// unreachable names the kind of a network error, whose own text has addresses and changing ports.
func unreachable(err error) *failureError {
	f := &failureError{text: "the connection failed"}
	_, unresolved := errors.AsType[*net.DNSError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	network, isNetwork := errors.AsType[net.Error](err)
	switch {
	case errors.Is(err, context.Canceled):
		f.text, f.is = "the request was cancelled", context.Canceled
	case unresolved:
		f.text = "the host name does not resolve"
	case untrusted:
		f.text = "the server's certificate is not trusted, has expired or is for another name"
	case isNetwork && network.Timeout():
		f.text, f.is = "no answer came in time", context.DeadlineExceeded
	case errors.Is(err, syscall.ECONNREFUSED):
		f.text = "the connection was refused"
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "proxyconnect" {
		f.text = "reaching the proxy: " + f.text
	}
	return f
}
