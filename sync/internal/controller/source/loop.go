package source

import (
	"context"
	"errors"
	"os"
	"path"
	"strings"
	"sync/atomic"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/opencontainers/go-digest"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/artifact"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/chart"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// errAwaitingSource is no failure: what a chart is made from has yet to be fetched, and will wake it.
var errAwaitingSource = errors.New("waiting for the chart's source")

// A pulledKind is a HelmRepository, a HelmChart or an OCIRepository. One loop runs all three.
type pulledKind[T kube.Object] interface {
	view(T) view
	// pull returns what the object names now. It edits no status.
	pull(context.Context, pass[T]) (pulled, error)
	// read makes content from the file that was kept on disk.
	read(*os.File, digest.Digest) (content, error)
	// describe words the artifact in an object's status.
	describe(T) description
}

// A view is what the kinds have in common. Its pointers lead into the object's status.
type view struct {
	interval  time.Duration
	suspended bool
	// isStatic is set for an object that only holds settings, and has no status.
	isStatic bool
	// url is empty for a HelmChart.
	url string
	// builtFrom is the revision of a chart's GitRepository that its status names.
	builtFrom string
	// verification is nil if no signature is required.
	verification *sourcev1.OCIRepositoryVerification

	artifact           **meta.Artifact
	artifactURL        *string
	observedGeneration *int64
	request            *meta.ReconcileRequestStatus
}

// content is what a source has pulled: an archive or an index.
type content struct {
	// Artifact has the revision, the digest, the size and the metadata.
	meta.Artifact

	archive *artifact.Archive
	index   *chart.Index
	// madeFrom keeps the downloads behind a chart in the cache.
	madeFrom []*artifact.Archive
}

func archiveContent(archive *artifact.Archive, revision string, metadata map[string]string) *content {
	return &content{archive: archive, Artifact: meta.Artifact{
		Revision: revision, Digest: archive.Digest.String(), Size: new(int64(len(archive.Packed))), Metadata: metadata,
	}}
}

func (c *content) is(a *meta.Artifact) bool {
	return c != nil && a != nil && c.Digest == a.Digest && c.Revision == a.Revision
}

// A pass is what one reconciliation knows.
type pass[T kube.Object] struct {
	object T
	*memory
	// isCurrent is set if the artifact in the status was made for the present spec.
	isCurrent bool
	// isPinned asks for that artifact, whatever the spec names now.
	isPinned bool
	// owner is the object's folder on disk.
	owner string
	trust *trust
}

// memory is what an object keeps from one reconciliation to the next. All of it may be lost.
type memory struct {
	// held is the content of the artifact in the status, or nil.
	held *content
	// fetched are the indexes that the object has downloaded, by URL.
	fetched map[string]fetchedIndex
	// askedFor is what a chart last looked for in an index, and askedAt is since when.
	askedFor string
	askedAt  time.Time
	// warnedOf is the inputs of a chart that were last said not to be released.
	warnedOf string
}

// pulled is the result of a pull.
type pulled struct {
	// content is the held one if nothing has changed.
	*content
	// observe, if not nil, fills in the status fields of the kind's own.
	observe func()
	// builtFrom is the Git revision that a chart answers. It comes with an error too, if that
	// revision is at fault.
	builtFrom string
}

// An answer is what a source has for its readers.
type answer struct {
	*content

	generation         int64
	problem, builtFrom string
	// polledAt is when the poll began that has led to it, or zero.
	polledAt time.Time
}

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
	v := l.kind.view(wc.Object)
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
	obj, v, started := wc.Object, l.kind.view(wc.Object), time.Now()
	p, err := l.begin(ctx, obj)
	if err != nil {
		return err
	}
	l.restore(p)
	defer func() { l.Disk.Retain(p.owner, digestOf(*l.kind.view(wc.Saved()).artifact)) }()
	if p.isPinned = v.suspended; v.suspended && *v.artifact == nil {
		*v.observedGeneration = obj.GetGeneration()
		l.publish(obj, answer{generation: obj.GetGeneration(), problem: suspendedAndEmpty})
		return wc.Save(ctx)
	}

	got, err := l.kind.pull(ctx, p)
	var isNew bool
	if err == nil {
		isNew, err = l.store(p, got.content)
	}
	switch {
	case errors.Is(err, errAwaitingSource):
		l.withdrawProblem(obj)
		return err
	case isRetryLater(err), ctx.Err() != nil:
		return errors.Join(err, ctx.Err())
	case err != nil:
		return l.fail(ctx, wc, p, answer{builtFrom: got.builtFrom, polledAt: started}, err)
	}

	if got.observe != nil {
		got.observe()
	}
	p.trust.record(obj, got.content, p.held)
	var recovered bool
	if !v.suspended || p.held == nil {
		recovered = markPulled(obj, l.kind.describe(obj))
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

func (l *loop[T]) begin(ctx context.Context, obj T) (pass[T], error) {
	trust, err := l.readTrust(ctx, obj, l.kind.view(obj).verification)
	return pass[T]{
		object: obj, memory: l.memories.GetOrCreate(obj, func() *memory { return &memory{} }),
		isCurrent: storedGeneration(obj) == obj.GetGeneration(), owner: l.folder(client.ObjectKeyFromObject(obj)), trust: trust,
	}, err
}

// fail records why there is no new content. The last stays in use if it answers the present spec.
func (l *loop[T]) fail(ctx context.Context, wc *kube.WorkingCopy[T], p pass[T], a answer, cause error) error {
	obj, v := wc.Object, l.kind.view(wc.Object)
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
