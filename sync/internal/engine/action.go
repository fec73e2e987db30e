package engine

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

// A pause is where an action waits for the release's reconciliations.
type pause int

const (
	notPaused pause = iota
	forHealth
	forDeletion
)

// A runningAction is one of Helm's, in a task. It holds no worker: where it needs a decision it
// wakes the app and pauses, and a reconciliation resumes it.
type runningAction struct {
	applier     apply.Applier
	isSensitive bool
	// skipped are the IDs of the objects that are left to other apps, and taken of those that come from one.
	skipped, taken sets.Set[string]
	wake, cancel   func()
	resumed        chan error
	// deadline is that of its wait for health. Only reconciliations use it.
	deadline time.Time
	// lastSeen is the object being written, as it was before.
	lastSeen cluster.Observation

	mu       sync.Mutex
	progress actionProgress
}

// actionProgress is what an action has done since it was last asked.
type actionProgress struct {
	changes []apply.Change
	pause   pause
	// hasJustPaused is true once for each pause.
	hasJustPaused bool
	hasEnded      bool
	err           error
}

func (e *engine) startAction(ctx context.Context, j job, action *Action, a *runningAction) *runningAction {
	ctx, a.cancel = context.WithCancel(kube.Detached(ctx))
	a.applier, a.resumed = j.applier, make(chan error, 1)
	a.wake = func() { e.wakeInTurn(j.app.Key) }
	work := action.Start(a)
	e.Tasks.Go(ctx, func(ctx context.Context) {
		defer a.cancel()
		err := work(ctx)
		a.update(func(p *actionProgress) { p.pause, p.hasEnded, p.err = notPaused, true, err })
		a.wake()
	})
	return a
}

// cancelAction is for the cache of an app that nothing will reconcile again. That may be nil.
func (c *appCache) cancelAction() {
	if c != nil && c.release.isActing() {
		c.release.action.cancel()
	}
}

func (a *runningAction) update(edit func(*actionProgress)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	edit(&a.progress)
}

// takeProgress is zero for nil.
func (a *runningAction) takeProgress() (taken actionProgress) {
	if a != nil {
		a.update(func(p *actionProgress) { taken, p.changes, p.hasJustPaused = *p, nil, false })
	}
	return taken
}

// resume ends a pause. An error fails the action.
func (a *runningAction) resume(err error) {
	a.update(func(p *actionProgress) {
		if p.pause != notPaused {
			p.pause = notPaused
			a.resumed <- err
		}
	})
}

func (a *runningAction) pause(ctx context.Context, why pause) error {
	a.update(func(p *actionProgress) { p.pause, p.hasJustPaused = why, true })
	a.wake()
	select {
	case err := <-a.resumed:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// AwaitHealth implements helm.Supervisor.
func (a *runningAction) AwaitHealth(ctx context.Context) error { return a.pause(ctx, forHealth) }

// AwaitDeletion implements helm.Supervisor.
func (a *runningAction) AwaitDeletion(ctx context.Context) error { return a.pause(ctx, forDeletion) }

// IsSensitive implements helm.Supervisor.
func (a *runningAction) IsSensitive() bool { return a.isSensitive }

// Admit implements helm.Supervisor.
func (a *runningAction) Admit(ctx context.Context, ref cluster.Ref) (bool, error) {
	seen, _ := a.applier.Watches.Lookup(cluster.Owned(ref.GVK), ref)
	if a.lastSeen = seen; a.taken.Has(ref.ID()) {
		return true, a.applier.Disown(ctx, ref)
	}
	return !a.skipped.Has(ref.ID()), nil
}

// MakeWay implements helm.Supervisor.
func (a *runningAction) MakeWay(ctx context.Context, manifest *unstructured.Unstructured, refusal error) bool {
	return a.applier.MakeWay(ctx, manifest, refusal)
}

// Wrote implements helm.Supervisor. The watch gets the answer, so that it cannot show the object
// as healthy with its last spec.
func (a *runningAction) Wrote(live *unstructured.Unstructured, isNew bool) {
	ref, seen := cluster.RefOf(live), cluster.Observe(live)
	a.applier.Watches.Record(ref, live, seen)
	change := apply.Change{Ref: ref, Action: apply.Configured, KeepsSpec: seen.KeepsSpecOf(a.lastSeen)}
	if isNew {
		change.Action = apply.Created
	} else if a.lastSeen.Fingerprint == seen.Fingerprint {
		return
	}
	a.update(func(p *actionProgress) { p.changes = append(p.changes, change) })
}

// A maskedError keeps its cause to be tested, and has no secret name in its message.
type maskedError struct {
	message string
	cause   error
}

func (e maskedError) Error() string { return e.message }

func (e maskedError) Unwrap() error { return e.cause }

// maskNames is for an action's error, which goes into conditions that the engine does not write.
func maskNames(err error, s *secrets) error {
	if err == nil {
		return nil
	}
	return maskedError{s.Hide(err.Error()), err}
}
