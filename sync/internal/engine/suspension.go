package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/fluxcd/pkg/apis/meta"
	corev1 "k8s.io/api/core/v1"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube/metrics"
)

var errSuspended = errors.New("the app was suspended")

// interrupts end the reconciliation that is under way when its app is suspended.
type interrupts struct {
	mu      sync.Mutex
	cancels map[types.NamespacedName]context.CancelCauseFunc
}

// allow returns a context that ends if the app is interrupted before done.
func (in *interrupts) allow(ctx context.Context, name types.NamespacedName) (_ context.Context, done func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.cancels == nil {
		in.cancels = map[types.NamespacedName]context.CancelCauseFunc{}
	}
	in.cancels[name] = cancel
	return ctx, func() {
		in.mu.Lock()
		defer in.mu.Unlock()
		delete(in.cancels, name)
		cancel(nil)
	}
}

func (in *interrupts) interrupt(name types.NamespacedName) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if cancel := in.cancels[name]; cancel != nil {
		cancel(errSuspended)
	}
}

// suspend drops all that is known of an app, and stores who has suspended it.
func (e *engine) suspend(ctx context.Context, wc *workingCopy, a *app.App) error {
	last := e.Board.peek(a.Key).published
	e.forget(a.Key)
	if err := wc.AddFinalizer(ctx); err != nil {
		return err
	}
	c := conditions{slices.Clone(a.Status.Conditions), a.Generation(), e.Clock.Now()}
	if a.IsDeleted() {
		c.remove(meta.ReconcilingCondition)
		c.set(meta.ReadyCondition, metav1.ConditionFalse, v1alpha1.DeletionSuspendedReason, deletionSuspendedMessage)
	} else if a.IsRelease() && last.uid == a.Object.GetUID() {
		c.catchUp(a.Checkpoint(), last.Revision)
	}
	if request := a.Object.GetAnnotations()[v1alpha1.DryRunAnnotation]; request != "" && a.Has(v1alpha1.SuspendedCondition) {
		e.answerDryRun(ctx, a, &c, v1alpha1.DryRunReason(request))
	}
	suspended, isNew, err := e.suspendedCondition(ctx, a)
	if err != nil {
		return err
	}
	if isNew {
		c.remove(v1alpha1.SuspendedCondition, v1alpha1.ResumeChangesCondition)
	}
	apimeta.SetStatusCondition(&c.list, suspended)

	status := a.Status
	status.ObservedGeneration, status.Conditions = a.Generation(), c.list
	e.kind.WriteStatus(wc.Object, status)
	if err := wc.Save(ctx); err != nil {
		return err
	}
	if isNew {
		e.Events.Kubernetes.Event(a.Object, corev1.EventTypeNormal, suspended.Type, suspended.Message)
		log.FromContext(ctx).Info("The app is " + suspended.Message)
	}
	if suspended.Reason == v1alpha1.SuspendedByHandReason {
		metrics.SuspendedSince.WithLabelValues(a.Namespace, app.LocalName(a.Key)).Set(float64(suspended.LastTransitionTime.Unix()))
	}
	return nil
}

// catchUp stores the revision of a release's last turn, if it was in order then. A release does not
// store the commits that leave it alone, and once it is suspended its parent's no longer speaks for it.
func (c *conditions) catchUp(checkpoint v1alpha1.Checkpoint, revision string) {
	if revision == "" || checkpoint.Applied == "" || checkpoint.Applied != checkpoint.Progress.Revision {
		return
	}
	checkpoint.Applied, checkpoint.Progress.Revision = revision, revision
	// The condition's time stays, since that ties it to Ready.
	apimeta.FindStatusCondition(c.list, v1alpha1.CheckpointCondition).Message = checkpoint.Encode()
}

// suspendedCondition keeps the stored one, unless the app may have been resumed and suspended
// again since. That takes two generations.
func (e *engine) suspendedCondition(ctx context.Context, a *app.App) (_ metav1.Condition, isNew bool, _ error) {
	stored := apimeta.FindStatusCondition(a.Status.Conditions, v1alpha1.SuspendedCondition)
	if stored != nil && stored.ObservedGeneration+1 >= a.Generation() {
		kept := *stored
		kept.ObservedGeneration = a.Generation()
		return kept, false, nil
	}
	live := e.kind.New()
	if err := e.api.Get(ctx, a.ObjectKey(), live); err != nil {
		return metav1.Condition{}, false, err
	}
	s, reason := app.SuspensionOf(live), v1alpha1.SuspendedByHandReason
	if s.Since = cmp.Or(s.Since, e.Clock.Now()); s.InGit {
		reason = v1alpha1.SuspendedInGitReason
	}
	return metav1.Condition{
		Type: v1alpha1.SuspendedCondition, Status: metav1.ConditionTrue, Reason: reason, Message: s.String(),
		ObservedGeneration: a.Generation(), LastTransitionTime: metav1.NewTime(s.Since),
	}, true, nil
}

// answerDryRun says what resuming an app would do, unless the request with that reason has its answer.
func (e *engine) answerDryRun(ctx context.Context, a *app.App, c *conditions, reason string) {
	if a.Condition(v1alpha1.ResumeChangesCondition).Reason == reason {
		return
	}
	defer e.forget(a.Key)
	cache := e.cacheOf(a)
	switch changes, err := e.dryRunResume(ctx, a, cache); {
	case err != nil:
		c.set(v1alpha1.ResumeChangesCondition, metav1.ConditionUnknown, reason, cache.secrets.Hide(err.Error()))
	case len(changes) == 0:
		c.set(v1alpha1.ResumeChangesCondition, metav1.ConditionFalse, reason, "No changes")
	default:
		c.set(v1alpha1.ResumeChangesCondition, metav1.ConditionTrue, reason, cache.secrets.Hide(strings.Join(changes, "\n")))
	}
}
