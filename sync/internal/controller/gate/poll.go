package gate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/go-git/go-git/v5/plumbing"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/forge"
	"github.com/lockstep-gitops/lockstep/sync/internal/forge/provider"
	"github.com/lockstep-gitops/lockstep/sync/internal/gate"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/git"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/gitrepo"
)

const (
	// maxDepth is how far back a commit is looked for.
	maxDepth = 500
	// The pause between two looks at the checks grows with the commits that wait, to spare the rate limit.
	minCheckPause       = 10 * time.Second
	checkPausePerCommit = 2 * time.Second
)

// errGit quotes nothing, since a URL may have a secret value.
var errGit = errors.New("the branch cannot be read; check the source's ref, and see its status")

// A poll is the last look at the branch and at the checks.
type poll struct {
	// madeFor identifies the specs, the requests and the admitted commit at that time.
	madeFor string
	next    time.Time
	backoff kube.Backoff
	failure *kube.Failure
}

func (p *pass) pollInputs() string {
	own, _ := meta.ReconcileAnnotationValue(p.gate.Annotations)
	// A webhook asks the source.
	ofSource, _ := meta.ReconcileAnnotationValue(p.source.Annotations)
	return fmt.Sprint(p.gate.Generation, p.source.UID, p.source.Generation, []string{own, ofSource, p.status.Admitted.Commit, p.providerRef().Name})
}

// pollIfDue holds the branch's new commits to the rules.
func (p *pass) pollIfDue(ctx context.Context) {
	if p.poll.madeFor == p.pollInputs() && (p.poll.next.IsZero() || time.Now().Before(p.poll.next)) {
		return
	}
	kube.ReleaseWorker(ctx)
	ctx, cancel := gitrepo.WithTimeout(ctx, p.source)
	defer cancel()

	var choice gate.Choice
	var failure *kube.Failure
	if queue, err := p.readQueue(ctx); err != nil {
		failure = &kube.Failure{Reason: gitrepo.UnavailableReason, Err: err}
	} else {
		choice = gate.Choose(p.gate.Spec, queue, time.Now())
		if p.status.Waiting = choice.Waiting; choice.Err != nil {
			failure = &kube.Failure{Reason: provider.ForgeFailedReason, Err: choice.Err}
		} else if choice.Admitted != "" {
			gate.Admit(p.status, choice.Admitted, v1alpha1.Passed, "", time.Now())
		}
		if admitted := p.status.Admitted.Commit; admitted == choice.Admitted || admitted == p.status.Tip {
			p.status.Followed = gate.Followed(p.source)
		}
	}

	now, next := time.Now(), poll{madeFor: p.pollInputs(), next: choice.Next(), failure: failure}
	if interval := p.source.Spec.Interval.Duration; interval > 0 {
		next.next = kube.Earliest(next.next, now.Add(interval))
	}
	if failure != nil {
		next.backoff = forge.Backoff(p.poll.backoff, now, failure.Err)
		next.next = next.backoff.At
	} else if len(choice.Waiting) > 0 && choice.Asked > 0 {
		next.next = kube.Earliest(next.next, now.Add(max(minCheckPause, time.Duration(choice.Asked)*checkPausePerCommit)))
	}
	*p.poll = next
}

// readQueue finds the commits after the admitted one, or after those that a rollback has undone.
func (p *pass) readQueue(ctx context.Context) (gate.Queue, error) {
	q := gate.Queue{Waiting: p.status.Waiting, Checks: p.checkReader(ctx), IsSourceSuspended: p.source.Spec.Suspend}
	depth := maxDepth
	if p.status.Admitted.Commit == "" {
		depth = gate.MaxWaiting
	}
	walked, err := p.walk(ctx, "", depth, func(commit string) bool { return commit == p.status.Admitted.Commit || gate.IsBarred(p.status, commit) })
	if err != nil {
		return q, err
	}
	p.status.Tip, q.Commits, q.IsWhole = walked.from, walked.passed, walked.found != ""
	if !q.IsWhole && p.status.Admitted.Commit != "" {
		// After a force-push, the older ones may be from before the admitted commit. Only those that
		// have come to the tip since then are known to be new.
		last := 0
		for _, w := range q.Waiting {
			last = max(last, slices.Index(q.Commits, w.Commit))
		}
		q.Commits = q.Commits[:last+1]
	}
	return q, nil
}

// A walk goes back along first parents.
type walk struct {
	// found is the commit that was looked for, or empty. passed are those on the way, beginning with from.
	from, found string
	passed      []string
}

// walk starts from a commit, or from the branch's tip if that is empty.
func (p *pass) walk(ctx context.Context, from string, depth int, isGoal func(commit string) bool) (walk, error) {
	history, err := p.Git.OpenHistory(ctx, p.source)
	var w walk
	if err == nil {
		defer history.Close()
		w, err = walkIn(ctx, history, p.branch(), from, depth, isGoal)
	}
	if err != nil {
		return w, errGit
	}
	return w, nil
}

func walkIn(ctx context.Context, history *git.History, branch, from string, depth int, isGoal func(commit string) bool) (w walk, err error) {
	start := plumbing.NewHash(from)
	if from == "" {
		if start, err = history.Tip(ctx, branch); err != nil {
			return w, err
		}
	}
	stops := func(commit plumbing.Hash) bool {
		if isGoal(commit.String()) {
			w.found = commit.String()
		}
		return w.found != ""
	}
	if w.from = start.String(); stops(start) {
		return w, nil
	}
	between, err := history.Since(ctx, start, stops, depth)
	for _, commit := range append([]plumbing.Hash{start}, between...) {
		w.passed = append(w.passed, commit.String())
	}
	return w, err
}

func (p *pass) providerRef() v1alpha1.ProviderRef {
	if p.gate.Spec.ProviderRef.Name == "" && p.report != nil {
		return p.report.Spec.ProviderRef
	}
	return p.gate.Spec.ProviderRef
}

// checkReader opens the forge only if a commit's checks are needed.
func (p *pass) checkReader(ctx context.Context) func(commit string) (map[string]forge.Status, error) {
	open := sync.OnceValues(func() (forge.Repository, error) {
		if p.providerRef().Name == "" {
			return nil, errors.New("spec.requiredChecks needs spec.providerRef, or a Report for the source")
		}
		found, failure := provider.LookUpForge(ctx, p.client, p.gate.Namespace, p.providerRef())
		if failure != nil {
			return nil, failure.Err
		}
		return p.Git.Providers.Open(ctx, found, provider.Routine)
	})
	return func(commit string) (map[string]forge.Status, error) {
		repository, err := open()
		if err != nil {
			return nil, err
		}
		return forge.ReadChecks(ctx, repository, commit, p.gate.Spec.RequiredChecks)
	}
}
