package rig

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync"

	"github.com/stretchr/testify/require"
)

// Proxy is a way to a repository that records calls and can be broken.
type Proxy struct {
	// URL stands in for [Repo.URL].
	URL string

	mu     sync.Mutex
	broken bool
	calls  []Call
}

// Call is a request that reached a proxy.
type Call struct {
	Method, Path string
	// Refused says that the proxy was broken and answered 502.
	Refused bool
}

// Proxy returns a new proxy in front of Gitea. With one for the source and one
// for the Provider, Git and the API can fail separately.
func (p *Repo) Proxy() *Proxy {
	t := p.rig.t
	t.Helper()
	repo, err := url.Parse(p.URL)
	require.NoError(t, err)
	forward := &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(&url.URL{Scheme: repo.Scheme, Host: repo.Host}) },
		// The default logs each caller that hangs up.
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	}
	proxy := &Proxy{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if proxy.record(r).Refused {
			http.Error(w, "the proxy is broken", http.StatusBadGateway)
			return
		}
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	proxy.URL = server.URL + repo.Path
	return proxy
}

// Break makes the proxy answer every call with 502.
func (p *Proxy) Break() { p.setBroken(true) }

// Mend makes the proxy forward calls again.
func (p *Proxy) Mend() { p.setBroken(false) }

// Calls returns the calls so far, in order of arrival.
func (p *Proxy) Calls() []Call {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.calls)
}

func (p *Proxy) setBroken(broken bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.broken = broken
}

func (p *Proxy) record(r *http.Request) Call {
	p.mu.Lock()
	defer p.mu.Unlock()
	call := Call{Method: r.Method, Path: r.URL.Path, Refused: p.broken}
	p.calls = append(p.calls, call)
	return call
}
