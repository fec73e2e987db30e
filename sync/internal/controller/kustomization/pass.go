package kustomization

import (
	"context"
	"errors"
	"fmt"
	"time"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/handover"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

const (
	// stageTimeout is how long a stage may wait for the one before it.
	stageTimeout = time.Minute

	applyingMessage = "Reconciliation in progress"
)

// pass is one reconciliation of one Kustomization.
type pass struct {
	apply.Pass

	reconciler *reconciler
	memory     *memory
	draft      *draft
	ks         *kustomizev1.Kustomization // The draft's object.
	before     *kustomizev1.Kustomization // As the pass found it.
	started    time.Time

	// These fill in as the pass gets further.
	snapshot snapshot.Snapshot
	// lack is why there is none.
	lack     outcome
	baseline handover.Baseline
	offered  string // The source's revision.
	revision string // The one that the status will speak of.
	origin   string // The commit that an artifact of that revision was made from.
	asked    string // What the render came to or, if it failed, what it read.
	digest   string
	// applied is set once all of the set is, whatever becomes of the prune.
	applied bool
	// filesAtFault is set if the render has failed, and would again.
	filesAtFault bool
	// leaving is set if its parent is about to delete the app.
	leaving   bool
	hindrance *hindrance
	judged    []apply.Object
	// silent names the objects that pass for healthy though no controller has looked at them.
	silent []string
	// warnings are those of a new render.
	warnings []string
}

func (p *pass) run(ctx context.Context) outcome {
	ok := p.open(ctx)
	result := p.lack
	p.revision, p.origin = p.offered, p.snapshot.OriginRevision
	if p.leaving = p.isLeaving(ctx); p.leaving {
		return outcome{state: deferred}
	}
	// A missing source is the lesser news if Lockstep could not use it anyway.
	if message := app.Unsupported(p.ks); message != "" {
		p.claimNothing(message, true, false)
		return stall(kube.UnsupportedFieldReason, message)
	}
	if err := p.memory.specErr; err != nil {
		p.claimNothing(err.Error(), true, false)
		return stall(meta.InvalidCELExpressionReason, err.Error())
	}
	if err := p.connect(ctx); err != nil {
		return p.unreachable(ctx, err)
	}
	if ok {
		if wait, must := p.awaitParent(ctx); must {
			return wait
		}
		var done bool
		result, done = p.deploy(ctx)
		p.noteClashes()
		if done {
			wakeAt := p.noteHindrance()
			result = p.withGrace(p.assess(ctx))
			result.wakeAt = kube.Earliest(result.wakeAt, wakeAt)
			return result
		}
	}
	// The variables may be what is wrong, or what a dependency is about to change.
	p.memory.variables = nil
	if result.state != deferred {
		result.wakeAt = kube.Earliest(result.wakeAt, p.assessInventory(ctx))
	}
	return result
}

// open takes the source's snapshot, if it has one.
func (p *pass) open(ctx context.Context) (ok bool) {
	if p.snapshot, p.lack, ok = p.source(ctx); ok {
		p.offered = p.snapshot.Revision
		p.memory.see(p.snapshot)
	}
	p.baseline = p.readBaseline()
	return ok
}

// unreachable is the outcome for an app whose cluster is unknown. A dependency may
// be about to make the cluster, and its kubeconfig.
func (p *pass) unreachable(ctx context.Context, err error) outcome {
	p.memory.variables, p.asked = nil, p.unrendered(err)
	obstacle := p.dependencyObstacle(ctx)
	p.claimNothing(err.Error(), false, obstacle != nil)
	if obstacle != nil {
		return outcome{state: blocked, reason: meta.DependencyNotReadyReason, message: obstacle.message}
	}
	return failure(meta.ReconciliationFailedReason, err)
}

// deploy renders, applies and prunes. If it cannot finish, it says why.
func (p *pass) deploy(ctx context.Context) (outcome, bool) {
	// Dependencies are looked at first: they may apply the variables.
	obstacle := p.dependencyObstacle(ctx)
	set, err := p.render(ctx, p.snapshot)
	if err != nil {
		// A dependency can mend a render only through what the app refers to.
		p.claimNothing(err.Error(), p.filesAtFault, obstacle != nil && len(references(p.ks)) > 0)
	} else {
		p.claim(set, obstacle != nil)
	}
	switch {
	case obstacle != nil && obstacle.passing && err == nil && p.untouchedBy(set):
		// It stays at its revision, whose objects are the same and are still looked after.
		// The dependency may yet change the variables.
		p.revision, p.origin, p.memory.variables = p.ks.Status.LastAppliedRevision, p.ks.Status.LastAppliedOriginRevision, nil
	case obstacle != nil:
		return outcome{state: blocked, reason: meta.DependencyNotReadyReason, message: obstacle.message}, false
	case errors.Is(err, kustomize.ErrPathNotFound):
		return failure(meta.ArtifactFailedReason, err), false
	case err != nil:
		return failure(meta.BuildFailedReason, err), false
	}
	p.digest, p.Arbitrate = set.Digest, p.arbitrator(ctx)

	if err = p.Apply(ctx, set); err != nil {
		p.keepBaseline()
	}
	if notYet, ok := errors.AsType[*apply.NotYetError](err); ok {
		return p.awaitStage(notYet), false
	} else if err != nil {
		return failure(meta.ReconciliationFailedReason, err), false
	}
	p.applied = true

	if !p.ks.Spec.Prune {
		p.Abandon()
	}
	if err := p.prune(ctx); err != nil {
		p.keepBaseline()
		return failure(meta.PruneFailedReason, err), false
	}
	return outcome{}, true
}

// untouchedBy reports whether the Kustomization is Ready with exactly this render.
func (p *pass) untouchedBy(set *apply.Set) bool {
	last := p.ks.Status.History.Latest()
	return last != nil && last.Digest == set.Digest && !p.memory.restartWaits &&
		kube.Current(p.ks, meta.ReadyCondition).Status == metav1.ConditionTrue
}

func (p *pass) awaitStage(notYet *apply.NotYetError) outcome {
	deadline := p.waitStart(meta.ReconciliationFailedReason).Add(stageTimeout)
	if !time.Now().Before(deadline) {
		return failure(meta.ReconciliationFailedReason, fmt.Errorf("timeout after %s %w", stageTimeout, notYet))
	}
	result := progress(applyingMessage+": "+notYet.Error(), deadline)
	result.retry = true // Discovery cannot be watched.
	return result
}

// writeAhead stores the inventory before the objects that are new to it are
// written, so that no crash can leave one of them untracked.
func (p *pass) writeAhead(ctx context.Context) error {
	p.memory.restartWaits = true
	p.keepBaseline()
	p.setStatus(progress(applyingMessage, time.Time{}))
	return p.draft.Save(ctx)
}
