package charts

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// A Repository is a chart repository: an HTTP handler for index.yaml and the packages that
// it lists. The zero value is empty and open to all.
type Repository struct {
	// Username and Password, if set before the first request, are required of every one.
	Username, Password string
	// Down makes it answer 503.
	Down atomic.Bool

	mu       sync.Mutex
	entries  map[string]string
	packages map[string][]byte
	requests []string
}

// Add publishes charts.
func (r *Repository) Add(charts ...Chart) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.entries == nil {
		r.entries, r.packages = map[string]string{}, map[string][]byte{}
	}
	for _, c := range charts {
		file := c.Name + "-" + c.Version + ".tgz"
		r.packages[file] = c.Package()
		r.entries[c.Name] += fmt.Sprintf("  - apiVersion: v2\n    name: %s\n    version: %q\n    digest: \"%x\"\n    urls:\n    - %s\n",
			c.Name, c.Version, sha256.Sum256(r.packages[file]), file)
	}
}

// Index returns index.yaml.
func (r *Repository) Index() []byte {
	r.mu.Lock()
	defer r.mu.Unlock()
	index := []byte("apiVersion: v1\nentries:\n")
	for _, name := range slices.Sorted(maps.Keys(r.entries)) {
		index = fmt.Appendf(index, "  %s:\n%s", name, r.entries[name])
	}
	return index
}

// Requests returns those so far, each as its file and the answer's code: "index.yaml 304".
func (r *Repository) Requests() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.requests)
}

// ServeHTTP implements http.Handler.
func (r *Repository) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	file, content := strings.TrimPrefix(request.URL.Path, "/"), r.Index()
	r.mu.Lock()
	if file != "index.yaml" {
		content = r.packages[file]
	}
	code, etag := http.StatusOK, fmt.Sprintf(`"%x"`, sha256.Sum256(content))
	switch username, password, _ := request.BasicAuth(); {
	case r.Down.Load():
		code = http.StatusServiceUnavailable
	case r.Username != "" && (username != r.Username || password != r.Password):
		code = http.StatusUnauthorized
	case content == nil:
		code = http.StatusNotFound
	case request.Header.Get("If-None-Match") == etag:
		code = http.StatusNotModified
	}
	r.requests = append(r.requests, fmt.Sprint(file, " ", code))
	r.mu.Unlock()

	if code != http.StatusOK {
		w.WriteHeader(code)
		return
	}
	w.Header().Set("ETag", etag)
	http.ServeContent(w, request, file, time.Time{}, bytes.NewReader(content))
}
