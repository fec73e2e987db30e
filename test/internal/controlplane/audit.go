package controlplane

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"os"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	auditedGroup = "audited"
	auditPolicy  = `apiVersion: audit.k8s.io/v1
kind: Policy
rules:
  - level: Metadata
    userGroups: [` + auditedGroup + `]
`
	auditPollInterval = 5 * time.Millisecond
)

// AuditLog tells exactly which requests a user has made.
//
// The API server logs a request's arrival before it acts on it, but the outcome
// only after it has answered. So a request with any visible effect is always in
// the log, and what may have to be waited for is just its outcome.
type AuditLog struct {
	path string

	mu         sync.Mutex
	offset     int64
	entries    []*auditEntry
	unanswered map[string]*auditEntry // by audit ID
}

type auditEntry struct {
	request  Request
	answered bool
}

func newAuditLog(path string) *AuditLog {
	return &AuditLog{path: path, unanswered: map[string]*auditEntry{}}
}

// Mark is a moment in the log. The zero Mark is its beginning.
type Mark int

// Mark returns the present moment.
func (l *AuditLog) Mark() (Mark, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	err := l.catchUp()
	return Mark(len(l.entries)), err
}

// Requests returns the requests of the users that arrived between since and
// now. It waits until each has been answered; for a watch, until it has begun.
func (l *AuditLog) Requests(ctx context.Context, since Mark, users ...string) (Requests, error) {
	now, err := l.Mark()
	if err != nil {
		return nil, err
	}
	var answered, open Requests
	err = wait.PollUntilContextCancel(ctx, auditPollInterval, true, func(context.Context) (bool, error) {
		l.mu.Lock()
		defer l.mu.Unlock()
		if err := l.catchUp(); err != nil {
			return false, err
		}
		answered, open = partition(l.entries[since:now], users)
		return len(open) == 0, nil
	})
	if err != nil {
		return nil, fmt.Errorf("waiting for the outcome of %d requests: %w%s", len(open), err, open)
	}
	return answered, nil
}

func partition(entries []*auditEntry, users []string) (answered, open Requests) {
	for _, entry := range entries {
		switch {
		case !slices.Contains(users, entry.request.User):
		case entry.answered:
			answered = append(answered, entry.request)
		default:
			open = append(open, entry.request)
		}
	}
	return answered, open
}

// catchUp reads the lines that were completed since the last call.
func (l *AuditLog) catchUp() error {
	file, err := os.Open(l.path)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.Seek(l.offset, io.SeekStart); err != nil {
		return err
	}
	unread, err := io.ReadAll(file)
	if err != nil {
		return err
	}
	for line := range bytes.Lines(unread[:bytes.LastIndexByte(unread, '\n')+1]) {
		var event auditEvent
		if err := json.Unmarshal(line, &event); err != nil {
			return fmt.Errorf("reading %s at byte %d: %w", l.path, l.offset, err)
		}
		l.record(event)
		l.offset += int64(len(line))
	}
	return nil
}

func (l *AuditLog) record(event auditEvent) {
	if event.Stage == "RequestReceived" {
		entry := &auditEntry{request: event.request()}
		l.entries = append(l.entries, entry)
		l.unanswered[event.AuditID] = entry
	} else if entry, open := l.unanswered[event.AuditID]; open {
		*entry = auditEntry{request: event.request(), answered: true}
		delete(l.unanswered, event.AuditID)
	}
}

// auditEvent is the part of an audit.k8s.io/v1 Event that matters here. The
// real type would bring the API server's module along.
type auditEvent struct {
	AuditID, Stage, Verb, RequestURI string
	User, ImpersonatedUser           struct{ Username string }
	ObjectRef                        struct{ APIGroup, Resource, Subresource, Namespace, Name string }
	ResponseStatus                   struct{ Code int }
}

func (e auditEvent) request() Request {
	uri, err := url.ParseRequestURI(e.RequestURI)
	return Request{
		User:         e.User.Username,
		Impersonated: e.ImpersonatedUser.Username,
		Verb:         e.Verb,
		Group:        e.ObjectRef.APIGroup,
		Resource:     e.ObjectRef.Resource,
		Subresource:  e.ObjectRef.Subresource,
		Namespace:    e.ObjectRef.Namespace,
		Name:         e.ObjectRef.Name,
		DryRun:       err == nil && uri.Query().Has("dryRun"),
		URI:          e.RequestURI,
		Code:         e.ResponseStatus.Code,
	}
}
