package relay

import (
	"bufio"
	"bytes"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

// maxHeld is how many bytes of events pass after one lag.
const maxHeld = 1 << 20

// Watches disturbs the watches that pass through a relay.
type Watches struct {
	next http.RoundTripper
	lag  atomic.Int64

	mu      sync.Mutex
	stalled bool
	open    map[*stream]bool
	expiry  map[selection]expiry
	relists int
}

// A selection is what a watch and its list have in common.
type selection struct{ path, labels, fields string }

// expiry is how far a selection has come on the way to a new list.
type expiry int

const (
	current expiry = iota
	due
	gone
)

func newWatches(next http.RoundTripper) *Watches {
	return &Watches{next: next, open: map[*stream]bool{}, expiry: map[selection]expiry{}}
}

// Lag holds events back for about that long, as a busy server does.
func (w *Watches) Lag(by time.Duration) { w.lag.Store(int64(by)) }

// Stall keeps every watch open, and loses its events until Expire.
func (w *Watches) Stall() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.stalled = true
}

// Expire ends every watch. When one is resumed, the server is asked for a version
// that it no longer has, so the 410 Gone is its own.
func (w *Watches) Expire() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.stalled, w.relists = false, 0
	for s := range w.open {
		w.expiry[s.selection], s.ended = due, true
		_ = s.body.Close()
	}
}

// Relists counts the lists that have followed a 410 since the last Expire.
func (w *Watches) Relists() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.relists
}

// RoundTrip implements http.RoundTripper.
func (w *Watches) RoundTrip(request *http.Request) (*http.Response, error) {
	query := request.URL.Query()
	selected := selection{request.URL.Path, query.Get("labelSelector"), query.Get("fieldSelector")}
	isWatch := query.Get("watch") == "true" && !query.Has("sendInitialEvents")

	w.mu.Lock()
	switch state := w.expiry[selected]; {
	case isWatch && state == due:
		query.Set("resourceVersion", "1")
		request = request.Clone(request.Context())
		request.URL.RawQuery = query.Encode()
	case request.Method == http.MethodGet && !query.Has("watch") && state == gone:
		w.expiry[selected] = current
		w.relists++
	}
	w.mu.Unlock()

	response, err := w.next.RoundTrip(request)
	if err == nil && isWatch && response.StatusCode == http.StatusOK {
		s := &stream{watches: w, selection: selected, body: response.Body, held: bufio.NewReaderSize(response.Body, maxHeld)}
		w.mu.Lock()
		defer w.mu.Unlock()
		w.open[s], response.Body = true, s
	}
	return response, err
}

// A stream is the events of one watch.
type stream struct {
	watches   *Watches
	selection selection
	body      io.ReadCloser
	held      *bufio.Reader // Reads body.
	ended     bool          // Guarded by watches.mu.
}

func (s *stream) Read(p []byte) (int, error) {
	w := s.watches
	if s.held.Buffered() == 0 {
		if _, err := s.held.Peek(1); err != nil {
			return 0, s.endOr(err)
		}
		<-time.After(time.Duration(w.lag.Load()))
	}
	n, err := s.held.Read(p)
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case s.ended:
		return 0, io.EOF
	case w.stalled:
		return 0, err
	case w.expiry[s.selection] == due && bytes.Contains(p[:n], []byte("too old resource version")):
		w.expiry[s.selection] = gone
	}
	return n, err
}

// endOr makes an expired watch end as one that has timed out.
func (s *stream) endOr(err error) error {
	s.watches.mu.Lock()
	defer s.watches.mu.Unlock()
	if s.ended {
		return io.EOF
	}
	return err
}

func (s *stream) Close() error {
	s.watches.mu.Lock()
	defer s.watches.mu.Unlock()
	delete(s.watches.open, s)
	return s.body.Close()
}
