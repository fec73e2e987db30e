package rig

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/test/internal/process"
)

// Address returns one on loopback that nothing else will listen on.
func (r *Rig) Address() string {
	r.t.Helper()
	port, err := process.ReservePort(r.t.Context())
	require.NoError(r.t, err)
	r.t.Cleanup(port.Release)
	return port.Addr()
}

// Fetch sends a request, with headers as pairs, and returns the answer. It waits for the
// server to listen.
func (r *Rig) Fetch(method, address, body string, headers ...string) (code int, answer string) {
	r.t.Helper()
	r.Await("an answer from "+address, func() error {
		request, err := http.NewRequestWithContext(r.t.Context(), method, address, strings.NewReader(body))
		require.NoError(r.t, err)
		for pair := range slices.Chunk(headers, 2) {
			request.Header.Set(pair[0], pair[1])
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		content, err := io.ReadAll(response.Body)
		code, answer = response.StatusCode, string(content)
		return err
	})
	return code, answer
}

// Serve returns the URL of a server that lasts as long as the test.
func (r *Rig) Serve(handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	r.t.Cleanup(server.Close)
	return server.URL
}

// An Inbox is a webhook that keeps what it accepts.
type Inbox struct {
	URL string
	// Down makes it answer 503.
	Down atomic.Bool

	rig    *Rig
	mu     sync.Mutex
	bodies []string
}

// Inbox starts an inbox.
func (r *Rig) Inbox() *Inbox {
	in := &Inbox{rig: r}
	in.URL = r.Serve(func(w http.ResponseWriter, request *http.Request) {
		body, err := io.ReadAll(request.Body)
		if err != nil || in.Down.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		in.mu.Lock()
		defer in.mu.Unlock()
		in.bodies = append(in.bodies, string(body))
	})
	return in
}

// Bodies returns what has come, in its order.
func (in *Inbox) Bodies() []string {
	in.mu.Lock()
	defer in.mu.Unlock()
	return slices.Clone(in.bodies)
}

// Await returns the first body that contains all the texts.
func (in *Inbox) Await(texts ...string) (found string) {
	in.rig.t.Helper()
	in.rig.Await(fmt.Sprintf("a post with %q", texts), func() error {
		bodies := in.Bodies()
		for _, found = range bodies {
			if !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(found, text) }) {
				return nil
			}
		}
		return fmt.Errorf("there are only %s", bodies)
	})
	return found
}

// PublicURL leads to the repository without credentials.
func (p *Repo) PublicURL() string {
	return p.Behind(func(*http.Request) bool { return true })
}

// Behind returns a URL that leads to the repository for the requests that are admitted.
func (p *Repo) Behind(admit func(*http.Request) bool) string {
	p.rig.t.Helper()
	repo, err := url.Parse(p.URL)
	require.NoError(p.rig.t, err)
	forward := &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(&url.URL{Scheme: repo.Scheme, Host: repo.Host})
			r.Out.SetBasicAuth(p.User, p.Token)
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	}
	return p.rig.Serve(func(w http.ResponseWriter, r *http.Request) {
		if admit(r) {
			forward.ServeHTTP(w, r)
		} else {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}) + repo.Path
}
