package helm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	helmkube "helm.sh/helm/v4/pkg/kube"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/health"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

// pollInterval makes up for a watch that does not work.
const pollInterval = 5 * time.Second

var (
	jobKind = schema.GroupKind{Group: "batch", Kind: "Job"}
	podKind = schema.GroupKind{Kind: "Pod"}

	errTimeout = errors.New("timeout")
)

// waiter leaves the release's objects to the supervisor, and watches hooks.
type waiter struct{ *client }

// Wait implements helmkube.Waiter.
func (w waiter) Wait(helmkube.ResourceList, time.Duration) error {
	return w.Supervisor.AwaitHealth(w.ctx)
}

// WaitWithJobs implements helmkube.Waiter.
func (w waiter) WaitWithJobs(resources helmkube.ResourceList, timeout time.Duration) error {
	return w.Wait(resources, timeout)
}

// WaitForDelete gets hooks, or nothing where an uninstall would have deleted the objects.
func (w waiter) WaitForDelete(hooks helmkube.ResourceList, timeout time.Duration) error {
	if len(hooks) == 0 {
		return w.Supervisor.AwaitDeletion(w.ctx)
	}
	for _, info := range hooks.Filter(isDeletable) {
		isGone := func(live *unstructured.Unstructured) bool { return live == nil }
		if _, err := await(w.ctx, w.api, w.Tasks, refOf(info), timeout, isGone); err != nil {
			return fmt.Errorf("waiting for the hook %s to be deleted: %w", refOf(info), err)
		}
	}
	return nil
}

// WatchUntilReady waits for the hooks that run to an end.
func (w waiter) WatchUntilReady(hooks helmkube.ResourceList, timeout time.Duration) error {
	for _, info := range hooks {
		ref := refOf(info)
		if kind := ref.GVK.GroupKind(); kind != jobKind && kind != podKind {
			continue
		}
		hasEnded := func(live *unstructured.Unstructured) bool {
			return live == nil || stateOfHook(live) != health.Progressing
		}
		switch live, err := await(w.ctx, w.api, w.Tasks, ref, timeout, hasEnded); {
		case errors.Is(err, errTimeout):
			return fmt.Errorf("%s has not finished after %s%s", ref, timeout, w.podReason(live))
		case err != nil:
			return fmt.Errorf("%s: %w", ref, err)
		case live == nil && !health.Expires(objectOf(info)):
			return fmt.Errorf("%s was deleted before it had finished", ref)
		case live != nil && stateOfHook(live) == health.Failed:
			return fmt.Errorf("%s has failed%s", ref, cmp.Or(w.podReason(live), ": "+cmp.Or(health.Of(live).Outline, "no reason given")))
		}
	}
	return nil
}

func stateOfHook(live *unstructured.Unstructured) health.State {
	if live.GroupVersionKind().GroupKind() == jobKind {
		return health.Of(live).State
	}
	phase, _, _ := unstructured.NestedString(live.Object, "status", "phase")
	return map[corev1.PodPhase]health.State{corev1.PodSucceeded: health.Healthy, corev1.PodFailed: health.Failed}[corev1.PodPhase(phase)]
}

// podReason begins with a colon, unless it is empty.
func (w waiter) podReason(live *unstructured.Unstructured) string {
	if live == nil {
		return ""
	}
	var pods []corev1.Pod
	if selection, ok := health.PodsOf(live); ok {
		pods, _ = w.api.ListPods(w.ctx, live.GetNamespace(), selection) // The failure is told all the same.
	}
	if reason := health.PodReason(pods, w.Supervisor.IsSensitive()); reason != "" {
		return ": " + reason
	}
	return ""
}

// await reads an object whenever a watch sees another version, until isDone is true of it. That
// gets nil for one that does not exist. await returns what it has read last.
func await(ctx context.Context, api *cluster.Client, tasks *kube.Tasks, ref cluster.Ref, timeout time.Duration, isDone func(*unstructured.Unstructured) bool) (last *unstructured.Unstructured, _ error) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, errTimeout)
	defer cancel()
	news := make(chan struct{}, 1)
	watches, err := cluster.NewWatches(ctx, api.Cluster, tasks, "", func(cluster.Owner) {
		select {
		case news <- struct{}{}:
		default:
		}
	})
	if err != nil {
		return nil, err
	}
	for {
		// Any other error may pass, and the timeout bounds it.
		if live, err := api.Get(ctx, ref); err == nil || apierrors.IsNotFound(err) {
			if last = live; isDone(live) {
				return live, nil
			}
		} else if apierrors.IsForbidden(err) {
			return last, err
		}
		watches.Open(ctx, cluster.Owner{}, sets.New(cluster.Scope{Ref: ref, EveryVersion: true}))
		select {
		case <-news:
		case <-time.After(pollInterval):
		case <-ctx.Done():
			return last, context.Cause(ctx)
		}
	}
}
