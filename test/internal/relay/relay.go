// Package relay stands between a client and a server on loopback. It can refuse
// requests, lose their answers, and stall or expire Kubernetes watches.
package relay

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
)

// Hooks see each request that is not a GET. Either may be nil, and both may block.
type Hooks struct {
	// Before runs before the server gets the request.
	Before func(request *http.Request, body []byte)
	// After runs when the server has carried it out, and says whether to lose the answer.
	After func(response *http.Response) (lose bool)
}

// Relay is a running relay.
type Relay struct {
	// URL stands in for the server's scheme and host.
	URL string

	server  *httptest.Server
	hooks   Hooks
	broken  atomic.Bool
	refused atomic.Int64
}

// Start relays plain HTTP to the host of target, until Close.
func Start(target string, hooks Hooks) (*Relay, error) {
	r := &Relay{hooks: hooks}
	handler, err := r.handler(target, http.DefaultTransport)
	if err != nil {
		return nil, err
	}
	r.server = httptest.NewServer(handler)
	r.URL = r.server.URL
	return r, nil
}

// Close ends the relay and its connections.
func (r *Relay) Close() {
	r.server.CloseClientConnections()
	r.server.Close()
}

// Break makes the relay answer every request with 502.
func (r *Relay) Break() {
	r.refused.Store(0)
	r.broken.Store(true)
}

// Mend makes it forward requests again.
func (r *Relay) Mend() { r.broken.Store(false) }

// Refused counts the requests that it has refused since the last Break.
func (r *Relay) Refused() int { return int(r.refused.Load()) }

var quiet = log.New(io.Discard, "", 0)

func (r *Relay) handler(target string, transport http.RoundTripper) (http.Handler, error) {
	server, err := url.Parse(target)
	if err != nil {
		return nil, err
	}
	forward := &httputil.ReverseProxy{
		Rewrite:        func(p *httputil.ProxyRequest) { p.SetURL(&url.URL{Scheme: server.Scheme, Host: server.Host}) },
		Transport:      transport,
		ModifyResponse: r.answered,
		// The client meets a dead server as it would without the relay: it gets no answer.
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
		ErrorLog:     quiet,
	}
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if r.broken.Load() {
			r.refused.Add(1)
			http.Error(w, "the relay is broken", http.StatusBadGateway)
			return
		}
		if request.Method != http.MethodGet {
			request = r.receive(request)
		}
		forward.ServeHTTP(w, request)
	}), nil
}

// receive reads a write whole, so that it takes effect even if its sender dies meanwhile.
func (r *Relay) receive(request *http.Request) *http.Request {
	body, err := io.ReadAll(request.Body)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	if r.hooks.Before != nil {
		r.hooks.Before(request, body)
	}
	request = request.WithContext(context.WithoutCancel(request.Context()))
	request.Body = io.NopCloser(bytes.NewReader(body))
	return request
}

func (r *Relay) answered(response *http.Response) error {
	done := response.Request.Method != http.MethodGet && response.StatusCode < http.StatusMultipleChoices
	if done && r.hooks.After != nil && r.hooks.After(response) {
		return errors.New("the answer is lost")
	}
	return nil
}
