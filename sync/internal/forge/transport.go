package forge

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"time"
)

const (
	maxResponseSize = 64 << 20
	maxRedirects    = 3
)

// apiTransport is the transport beneath every forge's client. It passes on only whole
// answers of the API. All else becomes a failureError here, so that the libraries
// differ neither in their errors nor in what they take for success.
type apiTransport struct {
	Config
	errorFormat

	// authorization returns the header of that name.
	authorization func(context.Context) (string, error)
}

func fixed(authorization string) func(context.Context) (string, error) {
	return func(context.Context) (string, error) { return authorization, nil }
}

// RoundTrip implements http.RoundTripper.
func (e apiTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithTimeout(request.Context(), e.Timeout)
	defer cancel()
	request = request.Clone(ctx)
	if err := e.admit(request); err != nil {
		if request.Body != nil {
			request.Body.Close()
		}
		return nil, err
	}
	response, err := e.Transport.RoundTrip(request)
	var body []byte
	if err == nil {
		body, err = io.ReadAll(io.LimitReader(response.Body, maxResponseSize))
		response.Body.Close()
	}
	if err != nil {
		e.RateLimiter.Observe(RateLimit{})
		return nil, unreachable(err)
	}
	response.Body = io.NopCloser(bytes.NewReader(body))

	code := response.StatusCode
	reported := e.parseRateLimit(code, response.Header, body, time.Now())
	retryAt := e.RateLimiter.Observe(reported)
	switch {
	case reported.Refused:
		return nil, Limited(retryAt)
	case code == http.StatusOK, code == http.StatusCreated:
		if !json.Valid(body) {
			return nil, errUnexpectedResponse
		}
	case code == http.StatusNoContent && request.Method != http.MethodGet:
	case code == http.StatusNotModified && request.Header.Get("If-None-Match") != "":
	case code == http.StatusMovedPermanently && response.Header.Get("Location") != "":
		// Gitea answers any method so after a rename. As a 308, a POST is repeated as a POST.
		response.StatusCode = http.StatusPermanentRedirect
	case code/100 == 3 && response.Header.Get("Location") != "":
	default:
		return nil, e.refusal(code, body)
	}
	return response, nil
}

func (e apiTransport) admit(request *http.Request) error {
	request.Header.Set("User-Agent", "lockstep")
	if e.authorization != nil {
		authorization, err := e.authorization(request.Context())
		if err != nil {
			return err
		}
		request.Header.Set("Authorization", authorization)
	}
	return e.RateLimiter.Allow(request.Method)
}

// newClient follows the redirect of a renamed repository. It refuses one that would
// carry the credential elsewhere, or turn a POST into a GET that passes for success.
func newClient(transport http.RoundTripper) *http.Client {
	return &http.Client{Transport: transport, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		from, to := via[0].URL, next.URL
		sameServer := to.Scheme == from.Scheme && to.Host == from.Host
		upgrade := from.Scheme == "http" && to.Scheme == "https" && to.Hostname() == from.Hostname()
		if next.Method != via[0].Method || len(via) > maxRedirects || !sameServer && !upgrade {
			return &failureError{text: "the forge redirects elsewhere (the address is out of date, or the token is not valid)"}
		}
		return nil
	}}
}

// getJSON and postJSON serve the forges that have no library.
func getJSON[T any](ctx context.Context, client *http.Client, url string) (T, error) {
	var answer T
	body, err := send(ctx, client, http.MethodGet, url, nil)
	if err == nil {
		err = json.Unmarshal(body, &answer)
	}
	return answer, err
}

func postJSON[T any](ctx context.Context, client *http.Client, url string, value T) error {
	body, err := json.Marshal(value)
	if err == nil {
		_, err = send(ctx, client, http.MethodPost, url, body)
	}
	return err
}

func send(ctx context.Context, client *http.Client, method, url string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "application/json")
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
		// Without it, Bitbucket Data Center takes a POST for a forged form.
		request.Header.Set("X-Atlassian-Token", "no-check")
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return io.ReadAll(response.Body)
}
