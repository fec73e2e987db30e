package lifecycle

import (
	"context"
	"errors"
	"slices"
	"time"

	fluxmeta "github.com/fluxcd/pkg/apis/meta"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/reconcilers/api"
)

// deleteTimeout is how long an accepted deletion may show no result before it
// is requested again.
const deleteTimeout = time.Minute

// A pass is one reconciliation of one object.
type pass[T client.Object] struct {
	*loop[T]
	obj    T
	status *api.Status
	store  *store[T]
	// One of these is set.
	resource  Resource
	converger Converger

	isSensitive bool
}

func (l *loop[T]) newPass(obj T) *pass[T] {
	p := &pass[T]{loop: l, obj: obj, status: l.kind.Status(obj), store: newStore(l, obj)}
	if l.kind.Converger != nil {
		p.converger = l.kind.Converger(obj, p.store.checkpoint)
	} else {
		p.resource = l.kind.Resource(obj)
	}
	return p
}

// run returns when to look again, or an error to back off from; never both.
func (p *pass[T]) run(ctx context.Context) (time.Duration, error) {
	step := p.converge
	if p.deleting() {
		if !slices.ContainsFunc(p.obj.GetFinalizers(), p.ownsFinalizer) {
			return 0, nil
		}
		if goesWithCRD, err := p.crds.GoesWithCRD(ctx, p.obj); err != nil {
			return 0, err
		} else if goesWithCRD {
			return 0, p.orphan(ctx)
		}
		step = p.finalize
	} else if err := p.addFinalizer(ctx); err != nil {
		return 0, err
	}

	verdict, failure := verdictOf(step(p.learnSensitivity(ctx)))
	if errors.Is(failure, ErrNotKnownYet) {
		return quickPoll, nil
	}
	if err := p.report(ctx, verdict); err != nil {
		return 0, client.IgnoreNotFound(err)
	}
	switch {
	case failure != nil:
		return 0, rewordedError{failure, verdict.outlinedIf(p.isSensitive).message}
	case verdict.state == gone:
		return 0, p.removeFinalizer(ctx)
	default:
		_, lasted := notReadyFor(p.status, time.Now())
		return wait.Jitter(min(nextPoll(verdict.state, lasted), p.kind.longestPoll()), pollJitter), nil
	}
}

func (p *pass[T]) deleting() bool { return !p.obj.GetDeletionTimestamp().IsZero() }

// converge takes the resource one step towards the spec.
func (p *pass[T]) converge(ctx context.Context) (Verdict, error) {
	if p.converger != nil {
		return p.converger.Converge(ctx)
	}
	seen, err := p.observe(ctx)
	if err != nil {
		return Verdict{}, err
	}
	if !seen.Exists {
		return Progressing(reasonCreated, "the request to create it was accepted"), p.create(ctx)
	}
	switch updatable, ok := p.resource.(Updatable); {
	case !ok:
	case seen.Difference == "":
		p.status.MatchedGeneration = p.obj.GetGeneration()
	case p.status.MatchedGeneration == p.obj.GetGeneration():
		return Progressing(reasonDrifted, "it was changed outside the cluster, and is being put back: %s", seen.Difference), updatable.Update(ctx)
	default:
		return Progressing(reasonUpdated, "the request to update it was accepted"), updatable.Update(ctx)
	}
	return seen.Verdict, nil
}

// finalize takes the resource one step towards its removal.
func (p *pass[T]) finalize(ctx context.Context) (Verdict, error) {
	deleted := newVerdict(gone, reasonDeleted, "nothing is left to delete")
	if finalizer, ok := p.converger.(Finalizer); ok {
		return deleted, finalizer.Finalize(ctx)
	} else if p.converger != nil {
		return deleted, nil
	}
	if err := p.handOver(ctx); err != nil {
		return Verdict{}, err
	}
	switch keep := p.obj.GetAnnotations()[api.KeepAnnotation]; keep {
	case "true":
		return newVerdict(gone, reasonKept, "the resource is left in place, as "+api.KeepAnnotation+" asks"), nil
	case "", "false":
	default:
		// A typo in this annotation must not delete what it was meant to save.
		return Stalled(reasonInvalidKeep, "%s is %q; nothing is deleted until it is true or false", api.KeepAnnotation, keep), nil
	}
	seen, err := p.observe(ctx)
	if err != nil {
		return Verdict{}, err
	}
	if !seen.Exists {
		return deleted, nil
	}
	if reason, lasted := notReadyFor(p.status, time.Now()); reason != reasonDeleting || lasted > deleteTimeout {
		err = p.delete(ctx)
	}
	return Progressing(reasonDeleting, "waiting for the deletion to be confirmed"), err
}

func (p *pass[T]) observe(ctx context.Context) (Observation, error) {
	if serverNamed, ok := p.resource.(ServerNamed); ok {
		return p.observeServerNamed(ctx, serverNamed)
	}
	return p.resource.Observe(ctx)
}

func (p *pass[T]) create(ctx context.Context) error {
	if serverNamed, ok := p.resource.(ServerNamed); ok {
		return p.createServerNamed(ctx, serverNamed)
	}
	return p.resource.Create(ctx)
}

func (p *pass[T]) delete(ctx context.Context) error {
	if serverNamed, ok := p.resource.(ServerNamed); ok {
		return p.deleteServerNamed(ctx, serverNamed)
	}
	return p.resource.Delete(ctx)
}

// report stores the status, and only then announces a transition: a pass that
// worked from a stale object fails to store, and so repeats no event.
func (p *pass[T]) report(ctx context.Context, verdict Verdict) error {
	message := verdict.outlinedIf(p.isSensitive).message
	verdict = verdict.outlinedIf(p.store.withholdsMessages)
	transition := verdict.writeTo(p.status, p.obj.GetGeneration(), time.Now())
	if p.kind.MirrorStatus != nil {
		p.kind.MirrorStatus(p.obj, verdict)
	}
	if requestedAt, ok := fluxmeta.ReconcileAnnotationValue(p.obj.GetAnnotations()); ok {
		p.status.LastHandledReconcileAt = requestedAt
	}
	if err := p.store.saveStatus(ctx); err != nil {
		return err
	}
	if transition {
		ctrl.LoggerFrom(ctx).Info(message, "reason", verdict.reason)
		p.events.Event(p.obj, verdict.eventType(), verdict.reason, message)
	}
	return nil
}

// removeFinalizer lets the object go. The finalizer goes last, so a crash skips nothing.
func (p *pass[T]) removeFinalizer(ctx context.Context) error {
	if err := p.release(ctx, client.ObjectKeyFromObject(p.obj)); err != nil {
		return err
	}
	return client.IgnoreNotFound(p.store.setFinalizers(ctx, p.finalizersWithout(p.ownsFinalizer)))
}

// orphan lets go of an object whose CRD is being deleted, and leaves all that it stands for.
func (p *pass[T]) orphan(ctx context.Context) error {
	if err := p.release(ctx, client.ObjectKeyFromObject(p.obj)); err != nil {
		return err
	}
	if err := p.crds.Orphan(ctx, p.obj, p.ownsFinalizer); err != nil {
		return err
	}
	const message = "its CRD is being deleted, so all that it stands for is left in place"
	ctrl.LoggerFrom(ctx).Info(message, "reason", reasonKept)
	p.events.Event(p.obj, corev1.EventTypeNormal, reasonKept, message)
	return nil
}

// addFinalizer stores the loop's finalizer in place of any that the kind inherits.
func (p *pass[T]) addFinalizer(ctx context.Context) error {
	finalizers := p.finalizersWithout(p.inheritsFinalizer)
	_, finalizes := p.converger.(Finalizer)
	if (finalizes || p.resource != nil) && !slices.Contains(finalizers, api.Finalizer) {
		finalizers = append(finalizers, api.Finalizer)
	}
	return p.store.setFinalizers(ctx, finalizers)
}

func (p *pass[T]) inheritsFinalizer(name string) bool {
	return slices.Contains(p.kind.InheritedFinalizers, name)
}

func (p *pass[T]) ownsFinalizer(name string) bool {
	return name == api.Finalizer || p.inheritsFinalizer(name)
}

func (p *pass[T]) finalizersWithout(drop func(string) bool) []string {
	return slices.DeleteFunc(slices.Clone(p.obj.GetFinalizers()), drop)
}
