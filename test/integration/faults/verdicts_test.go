package faults_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
)

const statusName = "lockstep/prod"

var borrowed = regexp.MustCompile(`^(?:Superseded by|Applied with) ([0-9a-f]{7})`)

// numberOf finds a commit by the start of its SHA.
func (s *scene) numberOf(sha string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.IndexFunc(s.shas, func(known string) bool { return strings.HasPrefix(known, sha) })
}

// judgedBy returns the commit whose verdict a status on another carries.
func (s *scene) judgedBy(number int, description string) int {
	if match := borrowed.FindStringSubmatch(description); match != nil {
		return s.numberOf(match[1])
	}
	return number
}

// compareVerdicts wants the right verdict on the newest commit, and none pending. One that
// was skipped while the forge was down may have no status.
func (s *scene) compareVerdicts(want *tree) error {
	for n := want.number; n >= s.judged; n-- {
		status, posted := s.Repo().Statuses(s.shas[n])[statusName]
		wrong := status.State == gitea.Pending
		if n == want.number {
			wrong = wrong || !posted || want.broken == "" && status.State != gitea.Success
		}
		if wrong {
			return errors.Join(s.read(s.report), fmt.Errorf("commit %d has the status %+v; the Report has %+v", n, status, s.report.Status))
		}
	}
	return nil
}

// checkHistories looks at all that was posted: a commit that breaks an app is never green,
// unless it takes the verdict of one that mends it.
func (s *scene) checkHistories() {
	h := s.history()
	for _, c := range h[s.judged:] {
		for _, status := range s.Repo().StatusHistory(s.shas[c.number]) {
			if status.State != gitea.Success {
				continue
			}
			by := s.judgedBy(c.number, status.Description)
			if !assert.GreaterOrEqual(s.t, by, c.number, "commit %d has the verdict of no later one: %+v", c.number, status) || h[by].broken == "" {
				continue
			}
			assert.Less(s.t, h[by].brokenAt, c.number, "commit %d is green, and %s is broken: %+v", c.number, h[by].broken, status)
		}
	}
	s.judged = h.newest().number
}

// inspectPost holds a green status back until it has checked that the commit is live.
func (s *scene) inspectPost(request *http.Request, body []byte) {
	var status struct {
		State       gitea.State `json:"state"`
		Description string      `json:"description"`
	}
	number := s.numberOf(path.Base(request.URL.Path))
	if !assert.NoError(s.t, json.Unmarshal(body, &status)) {
		return
	}
	s.note("post on commit %d: %s: %s", number, status.State, status.Description)
	by := s.judgedBy(number, status.Description)
	if status.State != gitea.Success || by < 0 {
		return
	}
	live, err := s.picture()
	if err != nil {
		return // The API server is down.
	}
	// The history is read second, so that it explains all that the picture shows.
	if err := s.history().isLive(by, live); err != nil {
		s.violation("commit %d is green too soon: %v", by, err)
	}
}

// isLive checks what a commit asks for, as far as no later one has changed that.
func (h history) isLive(number int, live picture) error {
	want := h[number].tree
	var errs []error
	for _, i := range want.ids(func(i id) bool { return h.kept(i, number) && !want.stuck(want.objects[i].owner) }) {
		obj, wanted := live[i], want.objects[i]
		if obj == nil {
			errs = append(errs, fmt.Errorf("%s is missing", i))
			continue
		}
		untouched := h.always(number, func(t *tree) bool { return t.objects[i] == wanted })
		switch edition, _ := editionOf(obj); {
		case edition < wanted.edition:
			errs = append(errs, fmt.Errorf("%s is as of commit %d", i, edition))
		case untouched && obj.GetLabels()[ownerLabel] != wanted.owner:
			errs = append(errs, fmt.Errorf("%s belongs to %s", i, obj.GetLabels()[ownerLabel]))
		case untouched && !isAvailable(i, obj):
			errs = append(errs, fmt.Errorf("%s is not healthy: %v", i, obj.Object["status"]))
		}
	}
	for i, obj := range live {
		if want.broken == "" && obj.GetDeletionTimestamp() == nil && h.always(number, func(t *tree) bool { return !t.has(i) }) {
			errs = append(errs, fmt.Errorf("%s of %s is still there", i, obj.GetLabels()[ownerLabel]))
		}
	}
	return errors.Join(errs...)
}

// isAvailable is the part of health that no fault takes back.
func isAvailable(i id, obj *unstructured.Unstructured) bool {
	available, _, _ := unstructured.NestedInt64(obj.Object, "status", "availableReplicas")
	return (i.kind != deployment || available > 0) && (!i.kind.isRemote() || remoteID(obj) != "")
}
