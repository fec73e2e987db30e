package report

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/forge"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

const (
	statusRefusedReason = "StatusRefused"

	// Asking again for a commit that was refused spends the rate limit, so the pause grows
	// longer than usual. People are waiting for the newest.
	maxNewestRefusalPause = 2 * time.Minute
	maxRefusalPause       = 10 * time.Minute
)

// A refusal is the forge's last answer about one commit. It delays no other commit.
type refusal struct {
	err error
	// state is the one that was refused. Another is tried at once.
	state v1alpha1.State
	retry kube.Backoff
}

// isWaiting reports whether a verdict was refused, and it is too early to try it again.
func (p *pass) isWaiting(v v1alpha1.CommitVerdict) bool {
	r, refused := p.refusals[v.Commit]
	return refused && r.state == v.State && !r.retry.Due(time.Now())
}

// noteRefusal gives up the verdict of an older commit if the refusal is for good. That is
// also so if the forge has just accepted another commit, since the token is then not at fault.
func (p *pass) noteRefusal(v *v1alpha1.CommitVerdict, refused *forge.RefusedError, acceptedAnother bool) {
	err := fmt.Errorf("commit %s: %w", forge.ShortCommit(v.Commit), refused)
	longest := maxRefusalPause
	if v.Commit == p.status.Commits[0].Commit {
		longest = maxNewestRefusalPause
	} else if v.State != v1alpha1.Pending && (refused.ForGood || acceptedAnother) {
		v.Refused = refused.Error()
		p.Events.Eventf(p.report, corev1.EventTypeWarning, statusRefusedReason, "%v; its verdict, %s, is given up", err, v.State)
		return
	}
	if p.refusals == nil {
		p.refusals = map[string]refusal{}
	}
	p.refusals[v.Commit] = refusal{err, v.State, p.refusals[v.Commit].retry.Next(time.Now(), kube.FirstRetry, longest)}
}

// awaitRefusals forgets the refusals that no longer matter, and arranges to try the others
// again. It returns that of the newest commit among them.
func (p *pass) awaitRefusals() (newest error) {
	standing := map[string]refusal{}
	for _, v := range slices.Backward(p.status.Commits) {
		if r, refused := p.refusals[v.Commit]; refused && isDue(v) {
			standing[v.Commit], newest, p.wakeAt = r, r.err, kube.Earliest(p.wakeAt, r.retry.At)
		}
	}
	p.refusals = standing
	return newest
}

// postedMessage is that of a Report that has nothing left to post.
func postedMessage(status *v1alpha1.ReportStatus) string {
	var refused []string
	for _, v := range status.Commits {
		if v.Refused != "" {
			refused = append(refused, forge.ShortCommit(v.Commit))
		}
	}
	if len(refused) > 0 {
		return fmt.Sprintf("Verdicts are posted as %s, but the forge has refused those of %s", status.Context, strings.Join(refused, ", "))
	}
	return "Every verdict is posted as " + status.Context
}

// postAll begins with the newest commit, for which people are waiting. It goes on past a
// commit that is refused, and stops at any other error.
func (p *pass) postAll(ctx context.Context, repository forge.Repository, heading forge.Status) error {
	accepted := false
	for i := range p.status.Commits {
		v := &p.status.Commits[i]
		if !isDue(*v) || p.isWaiting(*v) && !accepted {
			continue
		}
		posted, err := p.post(ctx, repository, heading, v)
		if refused, ok := errors.AsType[*forge.RefusedError](err); ok {
			p.noteRefusal(v, refused, accepted)
		} else if err != nil {
			return fmt.Errorf("commit %s: %w", forge.ShortCommit(v.Commit), err)
		}
		accepted = accepted || posted
	}
	return nil
}
