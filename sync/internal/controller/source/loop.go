package source

import (
	"context"
	"errors"
	"path"
	"strings"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// A loop reconciles the objects of one pulled kind: finalizer, suspension, status, events and schedule.
type loop[T kube.Object] struct {
	Options

	name     string
	kind     pulledKind[T]
	objects  *kube.StatusWriter[T]
	indexes  *indexBoard
	schedule *schedule
	memories kube.ObjectCache[memory]
	queue    atomic.Pointer[workqueue.TypedRateLimitingInterface[ctrl.Request]]
}

// Reconcile implements reconcile.Reconciler.
func (l *loop[T]) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	key := request.NamespacedName
	wc, err := l.objects.Open(ctx, key)
	if apierrors.IsNotFound(err) {
		return ctrl.Result{}, l.miss(ctx, key)
	} else if err != nil {
		return ctrl.Result{}, err
	}
	// What was said of an earlier object of this name, or of there being none, must not outlast a slow pull.
	if last, uid := l.Snapshots.Entry(l.source(key)), wc.Object.GetUID(); last != (snapshot.Entry{}) && last.UID != uid {
		l.Snapshots.Answer(l.source(key), snapshot.Entry{UID: uid})
	}
	v := l.kind.View(wc.Object)
	isScheduled := !v.suspended
	switch {
	case !l.owns(wc.Object):
		isScheduled, err = false, l.follow(ctx, wc.Object)
	case !wc.Object.GetDeletionTimestamp().IsZero():
		return ctrl.Result{}, errors.Join(l.miss(ctx, key), wc.RemoveFinalizer(ctx))
	case v.isStatic:
		l.forget(key)
		clearStatus(wc.Object, v)
		if err := wc.Save(ctx); err != nil {
			return ctrl.Result{}, err
		}
		return ctrl.Result{}, wc.RemoveFinalizer(ctx)
	default:
		if err := wc.AddFinalizer(ctx); err != nil {
			return ctrl.Result{}, err
		}
		err = l.reconcile(ctx, wc)
	}
	switch {
	case errors.Is(err, errAwaitingSource):
		return ctrl.Result{RequeueAfter: v.interval}, nil
	case err == nil && !isScheduled:
		l.schedule.forget(key)
		return ctrl.Result{}, nil
	case err != nil && !isRetryLater(err) && ctx.Err() == nil:
		ctrl.LoggerFrom(ctx).Error(err, "Reconciliation failed")
	}
	return ctrl.Result{RequeueAfter: l.schedule.after(err, key, v.interval)}, nil
}

func (l *loop[T]) reconcile(ctx context.Context, wc *kube.WorkingCopy[T]) error {
	obj, v, started := wc.Object, l.kind.View(wc.Object), time.Now()
	p, err := l.begin(ctx, obj)
	if err != nil {
		return err
	}
	l.restore(p)
	defer func() { l.Disk.Retain(p.owner, digestOf(*l.kind.View(wc.Saved()).artifact)) }()
	if p.isPinned = v.suspended; v.suspended && *v.artifact == nil {
		*v.observedGeneration = obj.GetGeneration()
		l.publish(obj, answer{generation: obj.GetGeneration(), problem: suspendedAndEmpty})
		return wc.Save(ctx)
	}

	got, err := l.kind.Pull(ctx, p)
	var isNew bool
	if err == nil {
		isNew, err = l.store(p, got.content)
	}
	switch {
	case errors.Is(err, errAwaitingSource):
		l.withdrawProblem(obj)
		return err
	case isRetryLater(err):
		p.queued = p.trustReading
		return err
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil:
		return l.fail(ctx, wc, p, answer{builtFrom: got.builtFrom, polledAt: started}, err)
	}

	if got.observe != nil {
		got.observe()
	}
	p.trust.record(obj, got.content, p.held)
	var recovered bool
	if !v.suspended || p.held == nil {
		recovered = markPulled(obj, l.kind.Describe(obj))
		v.acknowledgeRequest(obj)
	}
	*v.observedGeneration = obj.GetGeneration()
	// The status comes first: a restart goes on from it, and must not find an older artifact
	// there than the cluster has been given.
	if err := wc.Save(ctx); err != nil {
		return err
	}
	p.held = got.content
	l.publish(obj, answer{content: got.content, generation: obj.GetGeneration(), builtFrom: got.builtFrom, polledAt: started})
	if isNew || recovered {
		l.recordArtifactEvent(ctx, obj, isNew)
	}
	return nil
}

func (l *loop[T]) begin(ctx context.Context, obj T) (p pass[T], err error) {
	p = pass[T]{
		object: obj, memory: l.memories.GetOrCreate(obj, func() *memory { return &memory{} }),
		isCurrent: storedGeneration(obj) == obj.GetGeneration(), owner: l.folder(client.ObjectKeyFromObject(obj)),
	}
	p.trustReading, p.queued = p.queued, trustReading{}
	if p.version != obj.GetResourceVersion() || time.Since(p.at) > trustReadingLife {
		p.version, p.at = obj.GetResourceVersion(), time.Now()
		p.trust, err = l.readTrust(ctx, obj, l.kind.View(obj).verification)
	}
	return p, err
}

// fail records why there is no new content. The last stays in use if it answers the present spec.
func (l *loop[T]) fail(ctx context.Context, wc *kube.WorkingCopy[T], p pass[T], a answer, cause error) error {
	obj, v := wc.Object, l.kind.View(wc.Object)
	if l.isSensitive(ctx, l.name, obj) {
		cause = withheldError{cause}
	}
	changed := markPullFailed(obj, v, cause, p.held != nil)
	v.acknowledgeRequest(obj)
	if err := wc.Save(ctx); err != nil {
		return err // Not the cause, which may stall the source before it has said so.
	}
	a.content, a.generation = p.held, obj.GetGeneration()
	if p.held != nil && (p.isCurrent || p.isPinned) && a.builtFrom == "" {
		a.builtFrom = v.builtFrom
	} else {
		a.problem = notReady(p.held != nil, cause.Error())
	}
	l.publish(obj, a)
	if changed {
		l.Events.Record(obj, nil, corev1.EventTypeWarning, classify(cause).reason, cause.Error())
	} else {
		l.Events.Remind(obj, nil, classify(cause).reason, cause.Error())
	}
	return cause
}

func (l *loop[T]) source(key types.NamespacedName) snapshot.Source {
	return snapshot.Source{Kind: l.name, NamespacedName: key}
}

// folder is an object's path on disk and in the served storage.
func (l *loop[T]) folder(key types.NamespacedName) string {
	return path.Join(strings.ToLower(l.name), key.Namespace, key.Name)
}

// wake has an object reconciled. Before the controller starts that is not needed.
func (l *loop[T]) wake(key types.NamespacedName) {
	if queue := l.queue.Load(); queue != nil {
		(*queue).Add(ctrl.Request{NamespacedName: key})
	}
}
