package engine

import (
	"context"
	"slices"
	"time"

	"github.com/fluxcd/pkg/apis/meta"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/decide"
	"github.com/lockstep-gitops/lockstep/sync/internal/source"
)

// An app can be suspended while it is being deleted. It then stays, and so do the deleted apps that wait for it.

const deletionSuspendedMessage = "deleted, and suspended: it goes with its objects when it is resumed"

// suspendedDeletion is the outcome of a deleted app that waits for a suspended one.
func suspendedDeletion(why string) outcome {
	return outcome{phase: blocked, reason: v1alpha1.DeletionSuspendedReason, message: "Waiting to delete its objects: " + why}
}

// afterSuspension is [decide.AfterSuspension], unless the app goes with its CRD.
func (e *engine) afterSuspension(ctx context.Context, a *app.App) (decide.Action, error) {
	if goes, err := e.crds.GoesWithCRD(ctx, a.Object); err != nil || goes {
		return decide.Leave, err
	}
	w, err := e.world(ctx, a)
	return decide.AfterSuspension(w.World, a), err
}

// suspendDeletion is suspend for a deleted app, which the news of other apps wakes. To forget it is such news
// in turn, so it does that only if it has something to store.
func (e *engine) suspendDeletion(ctx context.Context, wc *workingCopy, a *app.App) (time.Time, error) {
	request := a.Object.GetAnnotations()[v1alpha1.DryRunAnnotation]
	isAsked := request != "" && a.Condition(v1alpha1.ResumeChangesCondition).Reason != v1alpha1.DryRunReason(request)
	if a.Suspended && (isAsked || a.Condition(meta.ReadyCondition).Reason != v1alpha1.DeletionSuspendedReason) {
		return e.Clock.Now().Add(gatherTime), e.suspend(ctx, wc, a)
	}
	return e.Clock.Now().Add(a.Policy.RetryInterval), nil
}

// makeWayForSuccessor is for an app whose removal is reverted. The app that is made in its place will take over
// what it renders, and know nothing of the rest. So this one keeps just the rest to delete.
func (e *engine) makeWayForSuccessor(ctx context.Context, wc *workingCopy, a *app.App) (time.Time, error) {
	rest := e.unrenderedObjects(ctx, a)
	if len(rest) == 0 {
		return time.Time{}, wc.RemoveFinalizer(ctx)
	}
	if a.Suspended {
		return e.suspendDeletion(ctx, wc, a)
	}
	status, c := a.Status, conditions{list: slices.Clone(a.Status.Conditions)}
	c.remove(meta.ReadyCondition) // From now on it is deleted like any other app.
	status.Inventory, status.Conditions = rest.Entries(), c.list
	_, err := e.save(ctx, wc, a, status)
	return e.Clock.Now().Add(gatherTime), err
}

// unrenderedObjects returns what an app would prune at its source's newest commit. It is empty if that is unknown,
// and for a release, since Helm's storage outlasts that.
func (e *engine) unrenderedObjects(ctx context.Context, a *app.App) cluster.Inventory {
	if a.IsRelease() || !a.Policy.Prune {
		return nil
	}
	c := e.cacheOf(a)
	j, err := e.begin(ctx, a, c)
	if err != nil || j.invalid != nil || j.offer.Availability != source.Available {
		return nil
	}
	if j.applier, err = e.connect(ctx, a, c); err != nil {
		return nil
	}
	rendered := e.renderCached(ctx, j, c)
	if rendered.err != nil {
		return nil
	}
	for stage := range apply.StageCount {
		j.inventory = j.inventory.Without(j.applier.Prepare(ctx, rendered.set, stage).Refs()...)
	}
	return j.inventory
}
