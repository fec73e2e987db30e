package faults_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
)

// An event is a kind of request that has taken effect, and whose answer Lockstep awaits.
type event string

const (
	anyWrite   event = "write"
	appStatus  event = "Kustomization status"
	applied    event = "apply"
	created    event = "creation"
	deleted    event = "deletion"
	statusPost event = "commit status"
	remoteMade event = "creation at Instaclustr"
)

// A moment is the nth of an event.
type moment struct {
	event event
	nth   int
}

func (m moment) String() string { return fmt.Sprintf("%s %d", m.event, m.nth) }

// eventsOf classifies a request to the API server that is no GET.
func eventsOf(response *http.Response) []event {
	request := response.Request
	switch path := request.URL.Path; {
	case request.URL.Query().Has("dryRun"), strings.Contains(path, "/events"), isLease(request):
		return nil
	case request.Method == http.MethodDelete:
		return []event{anyWrite, deleted}
	case response.StatusCode == http.StatusCreated:
		return []event{anyWrite, applied, created}
	case strings.HasPrefix(request.Header.Get("Content-Type"), "application/apply-patch"):
		return []event{anyWrite, applied}
	case strings.Contains(path, "/kustomizations/") && strings.HasSuffix(path, "/status"):
		return []event{anyWrite, appStatus}
	default:
		return []event{anyWrite}
	}
}

func isLease(request *http.Request) bool { return strings.Contains(request.URL.Path, "/leases") }

// A trap strikes at a moment, while the answer to that request is held back.
type trap struct {
	mu     sync.Mutex
	moment moment
	strike func() (answersToLose int) // nil once it has struck
	losing int
}

func (t *trap) set(m moment, strike func() (answersToLose int)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.moment, t.strike, t.losing = m, strike, 0
}

// pass reports whether the answer to a request is to be lost.
func (t *trap) pass(events ...event) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.strike != nil && slices.Contains(events, t.moment.event) {
		if t.moment.nth--; t.moment.nth == 0 {
			t.losing, t.strike = t.strike(), nil
		}
	}
	if t.losing == 0 || len(events) == 0 {
		return false
	}
	t.losing--
	return true
}

func (t *trap) struck() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.strike == nil
}

// force strikes unless the trap has, and reports whether it did.
func (t *trap) force() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.strike == nil {
		return false
	}
	t.losing, t.strike = t.strike(), nil
	return true
}
