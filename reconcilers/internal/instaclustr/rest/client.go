// Package rest is a client for version 2 of Instaclustr's cluster management API.
package rest

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
)

const (
	basePath       = "/cluster-management/v2"
	requestTimeout = 30 * time.Second
	maxAnswerSize  = 16 << 20
)

// Service is the API at one address.
type Service struct {
	base     string
	http     *http.Client
	limiters rateLimiters
}

// NewService returns the API at address, which is a scheme and a host.
func NewService(address string) (*Service, error) {
	// The errors leave the address out, since it might hold a password.
	u, err := url.Parse(address)
	if err != nil || (u.Scheme != "https" && u.Scheme != "http") || u.Host == "" {
		return nil, errors.New("the Instaclustr URL must be http:// or https:// and a host")
	}
	if u.User != nil || strings.Trim(u.Path, "/") != "" || u.RawQuery != "" || u.Fragment != "" {
		return nil, errors.New("the Instaclustr URL must have nothing but a scheme and a host")
	}
	return &Service{
		base: u.Scheme + "://" + u.Host + basePath,
		http: &http.Client{
			Timeout: requestTimeout,
			// A redirect can turn a POST or a DELETE into a GET, which would then succeed.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}, nil
}

// Credentials are a user's name and Provisioning API key.
type Credentials struct {
	Username string
	APIKey   string
}

// Client calls the API as one user.
type Client struct {
	service     *Service
	credentials Credentials
	// censor edits the service's explanations, which may quote a request.
	censor func(string) string
}

// As returns a client that uses the credentials.
func (s *Service) As(credentials Credentials) *Client {
	return &Client{service: s, credentials: credentials, censor: credentials.redact}
}

// WithRedaction returns a client whose errors also pass through censor. It comes first,
// or it would not know a password from which the user name had been cut.
func (c *Client) WithRedaction(censor func(string) string) *Client {
	censored := *c
	censored.censor = func(text string) string { return c.censor(censor(text)) }
	return &censored
}

// call sends a request and decodes a successful answer.
func call[T any](ctx context.Context, c *Client, method, path string, body []byte) (T, error) {
	var result T
	answer, err := c.send(ctx, method, path, body)
	if err != nil {
		return result, err
	}
	if json.Unmarshal(answer, &result) != nil {
		return result, errMalformed
	}
	return result, nil
}

func encode[T any](body T) []byte {
	encoded, _ := json.Marshal(body) // Strings and numbers always encode.
	return encoded
}

func fingerprint[T any](request T) string {
	sum := sha256.Sum256(encode(request))
	return hex.EncodeToString(sum[:16])
}

// differences names, in order, the fields in which two requests differ.
func differences[T any](a, b T) []string {
	var x, y map[string]json.RawMessage
	_, _ = json.Unmarshal(encode(a), &x), json.Unmarshal(encode(b), &y) // Both are objects.
	names := sets.List(sets.KeySet(x).Union(sets.KeySet(y)))
	return slices.DeleteFunc(names, func(name string) bool { return bytes.Equal(x[name], y[name]) })
}

// send returns the body of a successful answer. It checks the status code first
// of all, because an error's body decodes cleanly as an empty resource.
func (c *Client) send(ctx context.Context, method, path string, body []byte) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, method, c.service.base+path, bytes.NewReader(body))
	if err != nil {
		return nil, fmt.Errorf("building the request: %w", err)
	}
	req.SetBasicAuth(c.credentials.Username, c.credentials.APIKey)
	req.Header.Set("Accept", "application/json")
	req.Header.Set("User-Agent", "lockstep")
	if body != nil {
		req.Header.Set("Content-Type", "application/json")
	}

	limiter := c.service.limiters.of(c.credentials.Username)
	answered, err := limiter.take(ctx)
	if err != nil {
		return nil, err
	}
	defer answered()
	resp, err := c.service.http.Do(req)
	if err != nil {
		return nil, transportError{err}
	}
	defer resp.Body.Close()
	if resp.StatusCode == http.StatusTooManyRequests {
		limiter.pause(resp.Header)
	}
	answer, err := io.ReadAll(io.LimitReader(resp.Body, maxAnswerSize))
	if resp.StatusCode/100 != 2 {
		return nil, statusError{code: resp.StatusCode, detail: c.censor(explanation(answer))}
	}
	if err != nil {
		return nil, transportError{err}
	}
	return answer, nil
}
