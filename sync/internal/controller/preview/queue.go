package preview

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/forge"
	"github.com/lockstep-gitops/lockstep/sync/internal/forge/provider"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/gitrepo"
)

// mergeQueue is what is known of GitHub's merge queue. Its commits are on branches of the
// repository itself, and each needs the plan's status if that is a required check. They get
// no pending status, so nothing needs storing.
type mergeQueue struct {
	// verdicts is by commit. A verdict without a state has no plan yet.
	verdicts map[string]*v1alpha1.Verdict
	failures int
	retry    kube.Backoff
	failure  *kube.Failure
}

// planQueue gives each commit in the merge queue its plan's status.
func (p *planning) planQueue(ctx context.Context) {
	queue, hasQueue := p.repository.(forge.MergeQueue)
	// What is in the queue is an open pull request.
	if !hasQueue || !slices.ContainsFunc(p.sorted(), func(pr *pull) bool { return pr.state == open && p.wantsPlan(pr.request) }) {
		p.queue = mergeQueue{}
		return
	}
	if p.justListed || p.queue.failure != nil && p.queue.retry.Due(time.Now()) {
		err := p.listQueue(ctx, queue.QueuePrefix(p.branch()))
		for _, commit := range slices.Sorted(maps.Keys(p.queue.verdicts)) {
			err = errors.Join(err, p.planQueued(ctx, p.queue.verdicts[commit]))
		}
		if err == nil {
			p.queue = mergeQueue{verdicts: p.queue.verdicts}
			return
		}
		p.queue.failures++
		p.queue.retry = forge.Backoff(p.queue.retry, time.Now(), err)
		p.queue.failure = &kube.Failure{Reason: provider.ForgeFailedReason, Err: fmt.Errorf("the merge queue: %w", err)}
	}
	p.wakeBy(p.queue.retry.At)
}

// listQueue learns the base's tip too, which saves this pass's plans a listing of their own.
func (p *planning) listQueue(ctx context.Context, prefix string) error {
	ctx, cancel := gitrepo.WithTimeout(ctx, p.source)
	defer cancel()
	if err := p.openHistory(ctx); err != nil {
		return err
	}
	branches, err := p.history.Branches(ctx)
	if err != nil {
		return err
	}
	p.tip = branches[p.branch()]
	queued := map[string]*v1alpha1.Verdict{}
	for name, tip := range branches {
		// A further slash is that of another base, such as main/next.
		if entry, ok := strings.CutPrefix(name, prefix); ok && !strings.Contains(entry, "/") {
			commit := tip.String()
			if queued[commit] = p.queue.verdicts[commit]; queued[commit] == nil {
				queued[commit] = &v1alpha1.Verdict{Commit: commit}
			}
		}
	}
	p.queue.verdicts = queued
	return nil
}

func (p *planning) planQueued(ctx context.Context, v *v1alpha1.Verdict) error {
	if v.State == "" {
		live, _, err := p.live(ctx)
		if err != nil {
			return err
		}
		outcome, err := p.outcome(p.make(ctx, v.Commit, live))
		if err != nil && p.queue.failures+1 < planTries {
			return err
		} else if err != nil {
			outcome.problem = err.Error()
		}
		v.Set(outcome.verdict())
	}
	if v.Posted == v.State {
		return nil
	}
	return forge.PostVerdict(ctx, p.repository, p.planHeading(0), v, true)
}
