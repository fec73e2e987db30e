package faults_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
)

const statusName = "lockstep/prod"

// statusOf reads a status of Gitea's, which has no state for a superseded commit.
func statusOf(state gitea.State, description string) status {
	switch {
	case state == "":
		return status{missing, description}
	case state == gitea.Success:
		return status{green, description}
	case state != gitea.Pending:
		return status{red, description}
	case strings.HasPrefix(description, "Superseded"):
		return status{superseded, description}
	default:
		return status{pending, description}
	}
}

// lastPosted is what the relay has seen, and costs no request.
func (s *scene) lastPosted(number int) status {
	s.mu.Lock()
	defer s.mu.Unlock()
	if posts := s.posts[number]; len(posts) > 0 {
		return posts[len(posts)-1]
	}
	return status{verdict: missing}
}

func (s *scene) onForge(number int) status {
	shown := s.Repo().Statuses(s.shas[number])[statusName]
	return statusOf(shown.State, shown.Description)
}

// compareVerdicts wants each commit to have a status that may be its last.
func (s *scene) compareVerdicts(read func(number int) status) error {
	h := s.history()
	for _, c := range h[s.judged:] {
		last := read(c.number)
		if err := h.allowsToStay(c, last); err != nil {
			return fmt.Errorf("commit %d is %s (%s), but %w", c.number, last.verdict, last.description, err)
		}
	}
	return nil
}

// inspectPost holds each status back until it has been checked. A wrong one does not end the
// run, so that a long one shows them all.
func (s *scene) inspectPost(request *http.Request, body []byte) {
	var post struct {
		State       gitea.State `json:"state"`
		Description string      `json:"description"`
	}
	s.mu.Lock()
	number := slices.Index(s.shas, path.Base(request.URL.Path))
	s.mu.Unlock()
	if !assert.NoError(s.t, json.Unmarshal(body, &post)) || !assert.GreaterOrEqual(s.t, number, 0, "%s is no commit", request.URL) {
		return
	}
	h, last, next := s.history(), s.lastPosted(number), statusOf(post.State, post.Description)
	s.note("post on commit %d: %s: %s", number, next.verdict, next.description)
	err := h.allows(h[number], last, next)
	if err == nil && next.verdict == green {
		err = s.hasBeenLive(number)
	}
	if err != nil {
		s.note("WRONG: commit %d is %s, but %v", number, next.verdict, err)
		var report v1alpha1.Report
		_ = s.Client.Get(request.Context(), client.ObjectKeyFromObject(s.report), &report) // It only explains the failure.
		s.note("the Report then has %+v", report.Status)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.posts[number] = append(s.posts[number], next); err != nil {
		s.wrong = append(s.wrong, fmt.Sprintf("commit %d is %s (%s), but %v", number, next.verdict, next.description, err))
	}
}

// A version is an object as some commit has it.
type version struct {
	id
	object
}

// inspectWrite notes each version that Lockstep sends to the API server. A watch would miss some.
func (s *scene) inspectWrite(request *http.Request, body []byte) {
	var obj unstructured.Unstructured
	if request.URL.Query().Has("dryRun") || obj.UnmarshalJSON(body) != nil {
		return
	}
	if edition, fromGit := editionOf(&obj); fromGit {
		s.written.Store(version{idOf(&obj), object{obj.GetLabels()[ownerLabel], edition}}, true)
	}
}

// hasBeenLive checks the apps that a commit affects. What no later commit has changed must be live
// and healthy now, and the rest must have been written.
func (s *scene) hasBeenLive(number int) error {
	live, err := s.picture()
	isAPIUp := err == nil
	unreleased := errors.Join(s.isReleased(s.history()[number].tree), s.isRolledOut(s.history()[number].tree))
	// The history is read second, so that it explains all that the picture shows.
	h := s.history()
	c := h[number]
	affected := h.affected(c)
	var errs []error
	for _, i := range c.ids(func(i id) bool { return affected.Has(c.objects[i].owner) }) {
		wanted := version{i, c.objects[i]}
		isUntouched := h.always(number, func(t *tree) bool { return t.objects[i] == wanted.object && (t.slipped == nil || t.victim != i) })
		if _, isWritten := s.written.Load(wanted); !isWritten {
			errs = append(errs, fmt.Errorf("%s was never written as of commit %d for %s", i, wanted.edition, wanted.owner))
		} else if isAPIUp && isUntouched {
			if errs = append(errs, wanted.isLive(live[i])); i == pausedObject {
				errs = append(errs, unreleased)
			}
		}
	}
	for i := range live {
		if h[c.follows].isRendered(i) && h.always(number, func(t *tree) bool { return !t.has(i) }) {
			errs = append(errs, fmt.Errorf("%s is still there", i))
		}
	}
	return errors.Join(errs...)
}

func (v version) isLive(obj *unstructured.Unstructured) error {
	if obj == nil {
		return fmt.Errorf("%s is missing", v.id)
	}
	if edition, _ := editionOf(obj); edition != v.edition || obj.GetLabels()[ownerLabel] != v.owner {
		return fmt.Errorf("%s is as of commit %d, and belongs to %s", v.id, edition, obj.GetLabels()[ownerLabel])
	}
	return unless(isAvailable(v.id, obj), fmt.Sprintf("%s is not healthy: %v", v.id, obj.Object["status"]))
}

// isAvailable is the part of health that no fault takes back.
func isAvailable(i id, obj *unstructured.Unstructured) bool {
	count := func(field string) int64 {
		value, _, _ := unstructured.NestedInt64(obj.Object, "status", field)
		return value
	}
	isRolledOut := count("availableReplicas") > 0 && count("updatedReplicas") == count("replicas")
	return (i.kind != deployment || isRolledOut) && (!i.kind.isRemote() || remoteID(obj) != "")
}

// tallyVerdicts counts the posts, and the commits by their last.
func (s *scene) tallyVerdicts() string {
	posts, last := 0, map[verdict]int{}
	for _, c := range s.history() {
		last[s.lastPosted(c.number).verdict]++
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, statuses := range s.posts {
		posts += len(statuses)
	}
	return fmt.Sprintf("%d statuses, %d of them wrong; %d commits are green, %d red, %d superseded, and %d were dropped unseen",
		posts, len(s.wrong), last[green], last[red], last[superseded], last[missing])
}
