package forge

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

// A Poster posts statuses to one commit, and none that the forge is known to show
// already: a forge keeps every post, and some refuse a repeat.
type Poster struct {
	Commit string
	// ReadFirst costs a request to learn what the forge shows. Set it if an earlier post
	// may have arrived unrecorded: after a restart, or after a request without an answer.
	ReadFirst bool
	// HasWritten is set once the forge has accepted a post.
	HasWritten bool

	// shown is by context, in the forge's own terms. It is nil until it has been read.
	shown map[string]Status
	// byKey is set if the forge has refused the listing, so shown has only what was asked for.
	byKey bool
}

// A keyedReader is a Repository that can read one status when it may not list them all.
type keyedReader interface {
	// statusByKey returns the zero Status if there is none.
	statusByKey(ctx context.Context, commit, key string) (Status, error)
}

// Current returns what the forge shows under a context, which is zero if nothing.
// Only the first call makes a request, unless the statuses must be read one by one.
func (p *Poster) Current(ctx context.Context, repository Repository, name string) (Status, error) {
	key := repository.Fit(Status{Context: name}).Context
	reader, readsByKey := repository.(keyedReader)
	if p.shown == nil {
		shown, err := repository.Statuses(ctx, p.Commit)
		if p.byKey = readsByKey && (refused(err, http.StatusUnauthorized, "") || refused(err, http.StatusForbidden, "")); p.byKey {
			shown = map[string]Status{}
		} else if err != nil {
			return Status{}, err
		}
		p.shown = shown
	}
	if _, known := p.shown[key]; !known && p.byKey && readsByKey {
		status, err := reader.statusByKey(ctx, p.Commit, key)
		if err != nil {
			return Status{}, err
		}
		p.shown[key] = status
	}
	return p.shown[key], nil
}

// Post makes the forge show a status. After an error, wait for [Backoff].
func (p *Poster) Post(ctx context.Context, repository Repository, status Status) error {
	if p.ReadFirst {
		if current, err := p.Current(ctx, repository, status.Context); err != nil || isShown(status, current, repository) {
			return err
		}
	}
	err := repository.Post(ctx, p.Commit, status)
	p.HasWritten = p.HasWritten || err == nil
	switch _, limited := RetryAt(err); {
	case limited: // The request had no effect.
	case err != nil:
		p.ReadFirst, p.shown = true, nil
	case p.shown != nil:
		fitted := repository.Fit(status)
		p.shown[fitted.Context] = fitted
	}
	return err
}

// isShown reports whether the forge's current status says what another would. Only the
// headline counts if there is one, and of a plain pending status only the state.
func isShown(status, current Status, repository Repository) bool {
	switch {
	case current.State != status.State:
		return false
	case status.State == Pending && !status.IsExplained, current.Description == repository.Fit(status).Description:
		return true
	case status.Headline == "":
		return false
	}
	headline := repository.Fit(Status{State: status.State, Description: status.Headline}).Description
	return current.Description == headline || strings.HasPrefix(current.Description, headline+": ")
}

// PostVerdict posts the verdict of a Report or a Preview, and records in it that the forge
// has it. The status gives the context, URL and target. For readFirst, see [Poster].
func PostVerdict(ctx context.Context, repository Repository, status Status, v *v1alpha1.Verdict, readFirst bool) error {
	return (&Poster{Commit: v.Commit, ReadFirst: readFirst}).PostVerdict(ctx, repository, status, v)
}

// PostVerdict is [PostVerdict] for a Poster of the verdict's commit.
func (p *Poster) PostVerdict(ctx context.Context, repository Repository, status Status, v *v1alpha1.Verdict) error {
	status.State, status.Description = State(v.State), v.Description
	status.Target.WasPending = v.Posted == v1alpha1.Pending
	if err := p.Post(ctx, repository, status); err != nil {
		return err
	}
	v.Posted = v.State
	return nil
}

// Backoff returns when to ask a forge again after an error: at the end of its rate limit,
// or else after the usual pause.
func Backoff(last kube.Backoff, now time.Time, err error) kube.Backoff {
	next := last.Next(now, kube.FirstRetry, kube.MaxRetry)
	if at, limited := RetryAt(err); limited && at.After(now) {
		next.At = at
	}
	return next
}

// ShortCommit is a commit's hash as forges abbreviate it. A digest keeps its algorithm.
func ShortCommit(commit string) string {
	return fmt.Sprintf("%.*s", strings.Index(commit, ":")+1+7, commit)
}
