package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
)

// A tap stands between the contender and Gitea, and counts.
type tap struct {
	*httptest.Server

	// calls are those of Gitea's API, and gitBytes is what Git has answered.
	calls, gitBytes atomic.Int64

	mu     sync.Mutex
	greens []green
}

// A green is a successful commit status that Gitea has stored.
type green struct {
	commit, context string
	at              time.Time
}

func newTap(target string) (*tap, error) {
	address, err := url.Parse(target)
	if err != nil {
		return nil, err
	}
	t, proxy := &tap{}, httputil.NewSingleHostReverseProxy(address)
	proxy.ErrorLog, proxy.ModifyResponse = log.New(io.Discard, "", 0), t.note
	t.Server = httptest.NewServer(proxy)
	return t, nil
}

func (t *tap) note(response *http.Response) error {
	body, err := io.ReadAll(response.Body)
	err = errors.Join(err, response.Body.Close())
	response.Body = io.NopCloser(bytes.NewReader(body))
	name := response.Request.URL.Path
	if !strings.HasPrefix(name, "/api/") {
		t.gitBytes.Add(int64(len(body)))
		return err
	}
	t.calls.Add(1)
	var posted struct{ Context, Status string }
	if response.StatusCode == http.StatusCreated && json.Unmarshal(body, &posted) == nil && posted.Status == string(gitea.Success) {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.greens = append(t.greens, green{path.Base(name), posted.Context, time.Now()})
	}
	return err
}

// greenAt returns when a commit, or else any, got each successful status whose context has a text.
func (t *tap) greenAt(commit, context string) (times []time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, g := range t.greens {
		if (commit == "" || g.commit == commit) && strings.Contains(g.context, context) {
			times = append(times, g.at)
		}
	}
	return times
}
