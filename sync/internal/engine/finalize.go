package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/decide"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

// finalize deletes the objects of a deleted app, as its policy says, and then lets it go.
func (e *engine) finalize(ctx context.Context, wc *workingCopy, a *app.App) (time.Time, error) {
	if !a.HasFinalizer() {
		return time.Time{}, nil
	}
	if a.Status.Inventory == nil && !a.IsRelease() || a.Policy.Deletion == app.Orphan {
		return time.Time{}, wc.RemoveFinalizer(ctx)
	}
	if a.IsDeletionSuspended() {
		switch action, err := e.afterSuspension(ctx, a); {
		case err != nil:
			return time.Time{}, err
		case action == decide.Leave:
			return time.Time{}, wc.RemoveFinalizer(ctx)
		case action == decide.Move:
			return e.makeWayForSuccessor(ctx, wc, a)
		case action == decide.Wait:
			return e.suspendDeletion(ctx, wc, a)
		}
	}
	c := e.cacheOf(a)
	j, err := e.begin(ctx, a, c)
	r := result{outcome: stall(meta.PruneFailedReason, err)}
	if err == nil {
		r = e.deleteObjects(ctx, j, c)
	}
	e.Board.noteChildWrites(e.Apps.Graph(ctx), a, j.offer.Revision, writeLog{}.with("", r.changes(), c.secrets, j.started).Objects)
	if r.phase == succeeded {
		e.emit(ctx, a, r, append(eventsOfWrites(r), r.release.notices...))
		return time.Time{}, wc.RemoveFinalizer(ctx)
	}
	r.revision = j.offer.Revision // A Report must know which commit a hold speaks of.
	if err := e.report(ctx, wc, j, r, c); err != nil {
		return time.Time{}, err
	}
	c.schedule = c.schedule.after(r.outcome, a.Policy.RetryInterval, e.Clock.Now())
	return kube.Earliest(c.schedule.next(), r.wakeAt), nil
}

// deleteObjects succeeds once nothing is left for the app to wait for.
func (e *engine) deleteObjects(ctx context.Context, j job, c *appCache) result {
	c.references.isStale = true
	var err error
	j.applier, err = e.connect(ctx, j.app, c)
	why, err := e.whyOrphan(ctx, j.app, err)
	if err != nil {
		return result{outcome: failure(meta.PruneFailedReason, err)}
	} else if why != "" {
		message := fmt.Sprintf("%d objects are left in place: %s", len(j.inventory), why)
		e.emit(ctx, j.app, result{secrets: c.secrets}, []notice{{severity: fault, reason: meta.PruneFailedReason, message: message}})
		return result{outcome: outcome{phase: succeeded}}
	}
	if j.app.IsRelease() {
		return e.uninstall(ctx, j, c)
	}
	return e.deleteInventory(ctx, j, j.inventory, c)
}

// deleteInventory succeeds once its objects are gone, or need not be waited for.
func (e *engine) deleteInventory(ctx context.Context, j job, inventory cluster.Inventory, c *appCache) (r result) {
	r.secrets = c.secrets
	if !j.app.Remote {
		inventory = inventory.Without(j.app.Ref())
	}
	clear(j.applier.Ledger)
	r.prune, c.prune = e.prune(ctx, j, applying{inventory: inventory}, c.references, c.prune)
	e.passOnWrites(ctx, j, r)
	r.inventory, r.outcome = r.prune.inventory, outcome{phase: succeeded}
	switch p := r.prune; {
	case p.err != nil:
		r.outcome = failure(meta.PruneFailedReason, p.err)
	case p.blocker != nil && p.blocker.Reason == decide.AwaitingResume:
		r.outcome = suspendedDeletion(p.hide(p.blocker.Why))
	case p.blocker != nil:
		r.outcome = progress("Waiting to delete its objects: "+p.hide(p.blocker.Why), p.wakeAt)
	case len(p.terminating) > 0:
		r.outcome = e.awaitTermination(ctx, j, p.terminating)
	}
	return r
}

// whyOrphan says why a deleted app leaves its objects whatever its policy, or is "".
// connectErr is what connecting to its cluster came to.
func (e *engine) whyOrphan(ctx context.Context, a *app.App, connectErr error) (string, error) {
	// Deleting the CRD, as `helm uninstall` of Flux does, is never meant for the workloads.
	switch goesWithCRD, err := e.crds.GoesWithCRD(ctx, a.Object); {
	case err != nil:
		return "", err
	case goesWithCRD:
		return "the CRD of " + a.Kind + "s is being deleted", nil
	case apierrors.IsNotFound(connectErr), errors.Is(connectErr, errNoKubeconfig):
		// The inventory names objects of another cluster, whose namesakes here must stay.
		return connectErr.Error(), nil
	case connectErr != nil:
		return "", connectErr
	}

	account := e.Account(a.Policy.ServiceAccount)
	if account == "" || a.Remote {
		return "", nil
	}
	err := e.api.Get(ctx, types.NamespacedName{Namespace: a.Namespace, Name: account}, &corev1.ServiceAccount{})
	if apierrors.IsNotFound(err) {
		return "ServiceAccount " + account + " is gone", nil
	}
	return "", err
}

// awaitTermination succeeds if a deleted app may go before its terminating objects. One that a
// commit has removed may not, since nothing else would tell whether they ever go.
func (e *engine) awaitTermination(ctx context.Context, j job, terminating apply.Terminating) outcome {
	w, err := e.world(ctx, j.app)
	if err != nil {
		return failure(meta.PruneFailedReason, err)
	}
	timeout := j.app.Policy.Timeout
	waiting := fmt.Sprintf("Waiting for %s to terminate", counted(len(terminating), "object"))
	objects := slices.DeleteFunc(terminatingObjects(j, terminating), func(obj apply.Object) bool {
		// A Namespace cannot go before the apps in it.
		return !j.app.Remote && obj.Ref.GVK.GroupKind() == schema.GroupKind{Kind: "Namespace"} && obj.Ref.Name == j.app.Namespace
	})
	if len(objects) > 0 && decide.IsRemovedByCommit(w.World, j.app) {
		deletions := e.judgeTerminating(ctx, j, objects, terminating)
		if deletions.status == metav1.ConditionFalse {
			return outcome{phase: failed, reason: meta.PruneFailedReason, message: deletions.message, culprit: deletions.culprit, retry: true}
		}
		if deletions.reason == v1alpha1.AwaitingResumeReason {
			return suspendedDeletion(deletions.message)
		}
		return progress(waiting+": "+strings.TrimPrefix(deletions.message, "waiting for "), deletions.wakeAt)
	}
	if deadline := terminating.Latest().Add(timeout); w.Now.Before(deadline) && decide.OutwaitsObjects(w.World, j.app, terminating.AreFinalizing(timeout, w.Now)) {
		return progress(waiting, kube.Earliest(deadline, w.Now.Add(pollInterval)))
	}
	return outcome{phase: succeeded}
}
