// Package engine takes the apps of any kind from a snapshot to the cluster, and keeps their
// status true.
//
// Every wake-up runs the same stages: render, apply, prune, assess, and one status. A stage
// takes values and returns values. A reconciliation that finds nothing new makes no request,
// and none waits: whatever it would wait for wakes the next one.
package engine

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/lockstep-gitops/lockstep/internal/crd"
	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/decide"
	"github.com/lockstep-gitops/lockstep/sync/internal/identity"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/notify"
	"github.com/lockstep-gitops/lockstep/sync/internal/source"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/remotebase"
)

// Options configures the engine.
type Options struct {
	app.Tenancy
	Apps    app.Lister
	Sources source.Sources
	Board   *Board
	Cluster *cluster.Cluster
	Cloud   identity.Cloud
	Events  notify.Recorder
	Tasks   *kube.Tasks
	Clock   clock.PassiveClock

	// Installer is set for a kind whose apps are releases.
	Installer Installer

	Concurrency int
	// Namespace is the only one whose apps the manager sees, or empty.
	Namespace    string
	Shard        kube.Shard
	Kubeconfig   cluster.KubeconfigOptions
	Apply        apply.Settings
	PruneGuard   decide.Guard
	RenderLimits kustomize.Limits
	// RemoteBases is nil if they are turned off.
	RemoteBases *remotebase.Cache
	// Observe compares with what Flux has applied, and writes nothing.
	Observe bool
}

// engine reconciles the apps of one kind.
type engine struct {
	Options
	kind app.Kind
	// api reads what the manager does not cache.
	api        client.Reader
	client     client.Writer
	crds       crd.Probe
	scheme     *runtime.Scheme
	writer     *kube.StatusWriter[kube.Object]
	caches     kube.ObjectCache[appCache]
	interrupts interrupts

	// These come with the controller's start, before its first worker.
	wake             func(app.Key)
	targets          *targets
	referenceWatches *cluster.Watches
}

type workingCopy = kube.WorkingCopy[kube.Object]

// Reconcile returns an error only if it cannot store a status. Every other failure is one.
func (e *engine) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	interruptible, done := e.interrupts.allow(ctx, req.NamespacedName)
	defer done()
	wc, err := e.writer.Open(ctx, req.NamespacedName)
	if apierrors.IsNotFound(err) {
		e.forget(e.keyOf(req.NamespacedName))
		return reconcile.Result{}, nil
	} else if err != nil {
		return reconcile.Result{}, err
	}

	e.caches.Replaced(wc.Saved()).cancelAction()

	var wakeAt time.Time
	// The working copy's status will be replaced, and an App never changes.
	a := e.Apps.Link(ctx, e.kind.Describe(wc.Saved()))
	e.Board.leaveRest(a.Key)
	e.Board.rouse(app.Prerequisites(a)...)
	switch {
	case isAboutToBeLinked(a, e.Clock.Now()), e.awaitsGenerator(ctx, a):
		wakeAt = e.Clock.Now().Add(gatherTime)
	case e.Observe:
		wakeAt = e.observe(ctx, a)
	case a.IsDeleted():
		wakeAt, err = e.finalize(ctx, wc, a)
	case a.Suspended && !e.cacheOf(a).release.isActing():
		err = e.suspend(ctx, wc, a)
	case !a.IsRelease():
		if wakeAt, err = e.sync(interruptible, wc, a); errors.Is(context.Cause(interruptible), errSuspended) {
			e.forget(a.Key) // If it is resumed at once, it starts over as after a restart.
			wakeAt, err = e.Clock.Now(), nil
		}
	default:
		if wakeAt, err = e.sync(ctx, wc, a); a.Suspended && !e.cacheOf(a).release.isActing() {
			wakeAt = e.Clock.Now().Add(gatherTime) // Its action has ended, so it can be suspended now.
		}
	}
	switch {
	case apierrors.IsConflict(err):
		return reconcile.Result{RequeueAfter: firstSaveRetry}, nil
	case err != nil:
		return reconcile.Result{}, err
	default:
		// The queue only ever raises a priority, so an app must rest at the lowest.
		result := kube.RequeueAt(wakeAt)
		result.Priority = new(handler.LowPriority)
		return result, nil
	}
}

func (e *engine) keyOf(name types.NamespacedName) app.Key {
	return app.Key{Kind: e.kind.GroupVersionKind().Kind, Namespace: name.Namespace, Name: name.Name}
}

// save stores a status in one patch, or in none if it is no news. It returns the app with it.
func (e *engine) save(ctx context.Context, wc *workingCopy, a *app.App, status app.Status) (*app.App, error) {
	e.writeStatus(wc, a, status)
	e.Board.intend(a.Key, summarize(status))
	if err := wc.Save(ctx); err != nil {
		return a, err
	}
	return e.saved(wc, a), nil
}

func (e *engine) writeStatus(wc *workingCopy, a *app.App, status app.Status) {
	e.kind.WriteStatus(wc.Object, status)
	if installation := e.cacheOf(a).release.installation; installation != nil {
		installation.WriteStatus(wc.Object)
	}
}

// saved is an app as its working copy was last stored.
func (e *engine) saved(wc *workingCopy, a *app.App) *app.App {
	stored := e.kind.Describe(wc.Saved())
	stored.Source, stored.Artifact, stored.Lineage = a.Source, a.Artifact, a.Lineage
	return stored
}

func (e *engine) forget(key app.Key) {
	e.targets.release(key)
	e.referenceWatches.Retain(key, nil)
	e.Board.withdraw(key)
	e.caches.Forget(key.ObjectKey()).cancelAction()
	dropSeries(key)
}
