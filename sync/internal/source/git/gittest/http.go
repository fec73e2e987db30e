package gittest

import (
	"bytes"
	"encoding/binary"
	"io"
	"net/http"
	"net/http/cgi" //nolint:gosec // Httpoxy was fixed in Go 1.6.3.
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"sync"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/stretchr/testify/require"
)

// Path is where the servers offer the repository.
const Path = "/repo.git"

// Handler serves the repository with git-http-backend.
func (r *Repo) Handler() http.Handler {
	git, err := exec.LookPath("git")
	require.NoError(r.t, err)
	return &cgi.Handler{
		Path:   git,
		Args:   []string{"http-backend"},
		Env:    append(environment(), "GIT_HTTP_EXPORT_ALL=1", "GIT_PROJECT_ROOT="+filepath.Dir(r.Dir)),
		Stderr: io.Discard,
	}
}

// Traffic counts what a Forge served.
type Traffic struct {
	Listings  int
	Packs     int
	PackBytes int
	// Objects is the number of objects in the packs.
	Objects int
}

// Forge is an HTTP server that counts its traffic and can misbehave.
type Forge struct {
	URL string

	backend   http.Handler
	mu        sync.Mutex
	traffic   Traffic
	intercept Interceptor
}

// An Interceptor answers a request in the place of backend, or passes it on.
type Interceptor func(w http.ResponseWriter, r *http.Request, backend http.Handler)

// Serve starts a Forge that stops with the test.
func (r *Repo) Serve() *Forge {
	forge := &Forge{backend: r.Handler()}
	server := httptest.NewServer(http.HandlerFunc(forge.serve))
	r.t.Cleanup(server.Close)
	forge.URL = server.URL + Path
	return forge
}

// Intercept routes requests through intercept; nil ends that.
func (f *Forge) Intercept(intercept Interceptor) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.intercept = intercept
}

// Traffic returns the counts since the last call.
func (f *Forge) Traffic() Traffic {
	f.mu.Lock()
	defer f.mu.Unlock()
	traffic := f.traffic
	f.traffic = Traffic{}
	return traffic
}

func (f *Forge) serve(w http.ResponseWriter, r *http.Request) {
	f.mu.Lock()
	intercept := f.intercept
	f.mu.Unlock()
	if intercept != nil {
		intercept(w, r, http.HandlerFunc(f.count))
	} else {
		f.count(w, r)
	}
}

// count buffers the answer, so that it is counted before the client has it.
func (f *Forge) count(w http.ResponseWriter, r *http.Request) {
	answer := httptest.NewRecorder()
	f.backend.ServeHTTP(answer, r)

	f.mu.Lock()
	if r.Method == http.MethodGet {
		f.traffic.Listings++
	} else {
		f.traffic.Packs++
		f.traffic.PackBytes += answer.Body.Len()
		f.traffic.Objects += objectsIn(answer.Body.Bytes())
	}
	f.mu.Unlock()

	w.WriteHeader(answer.Code)
	_, _ = answer.Body.WriteTo(w) // The client may have given up.
}

// objectsIn reads the count from the header of the pack in a side-band answer.
func objectsIn(answer []byte) int {
	var pack []byte
	for lines := pktline.NewScanner(bytes.NewReader(answer)); len(pack) < 12; {
		if !lines.Scan() {
			return 0
		}
		if data, isData := bytes.CutPrefix(lines.Bytes(), []byte{1}); isData {
			pack = append(pack, data...)
		}
	}
	return int(binary.BigEndian.Uint32(pack[8:]))
}

// Down answers as the proxy in front of a forge that is not running.
func Down(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
	http.Error(w, "Bad Gateway", http.StatusBadGateway)
}

// Without hides a capability from the listing.
func Without(capability string) Interceptor {
	return func(w http.ResponseWriter, r *http.Request, backend http.Handler) {
		answer := httptest.NewRecorder()
		backend.ServeHTTP(answer, r)
		body := answer.Body.Bytes()
		if r.Method == http.MethodGet {
			// A name of the same length keeps the line's length prefix true.
			body = bytes.Replace(body, []byte(" "+capability+" "), []byte(" x"+capability[1:]+" "), 1)
		}
		_, _ = w.Write(body)
	}
}

// Refusing rejects the requests for a pack whose text satisfies refuse.
func Refusing(refuse func(request string) bool) Interceptor {
	return func(w http.ResponseWriter, r *http.Request, backend http.Handler) {
		body, _ := io.ReadAll(r.Body)
		if r.Method == http.MethodPost && refuse(string(body)) {
			http.Error(w, "refused", http.StatusBadRequest)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		backend.ServeHTTP(w, r)
	}
}
