package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"
	corev1 "k8s.io/api/core/v1"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A finish gives the moment at which something came to pass, once it has.
type finish func() (time.Time, error)

// when watches the objects of a list's kind until done holds. It has begun when it returns.
func (a *arena) when(ctx context.Context, list client.ObjectList, done func(client.Object) bool, options ...client.ListOption) finish {
	// A list's version spares the watch all that is there already.
	options = append(options, client.InNamespace(namespace))
	err := a.client.List(ctx, list, slices.Concat(options, []client.ListOption{client.Limit(1)})...)
	var events watch.Interface
	if err == nil {
		events, err = a.client.Watch(ctx, list, append(options, &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: list.GetResourceVersion()}})...)
	}
	var at time.Time
	var watching sync.WaitGroup
	if err == nil {
		watching.Go(func() {
			_, err = watchtools.UntilWithoutRetry(ctx, events, func(event watch.Event) (bool, error) {
				obj, ok := event.Object.(client.Object)
				return ok && done(obj), nil
			})
			at = time.Now()
		})
	}
	return func() (time.Time, error) {
		watching.Wait()
		return at, err
	}
}

// whenApplied waits for a number of apps to become Ready at a commit.
func (a *arena) whenApplied(ctx context.Context, commit string, apps int) finish {
	applied := sets.New[string]()
	return a.when(ctx, &kustomizev1.KustomizationList{}, func(obj client.Object) bool {
		ks, ok := obj.(*kustomizev1.Kustomization)
		if ok && strings.HasSuffix(ks.Status.LastAppliedRevision, commit) && apimeta.IsStatusConditionTrue(ks.Status.Conditions, meta.ReadyCondition) {
			applied.Insert(ks.Name)
		}
		return applied.Len() == apps
	})
}

// whenValueIs waits for an app's first object to get a value.
func (a *arena) whenValueIs(ctx context.Context, app, value string) finish {
	return a.when(ctx, &corev1.ConfigMapList{}, func(obj client.Object) bool {
		configMap, ok := obj.(*corev1.ConfigMap)
		return ok && configMap.Data["value"] == value
	}, client.MatchingFields{metav1.ObjectNameField: objectName(app, 0)})
}

// whenGreen waits for a number of successful statuses, as [tap.greenAt] chooses them.
func (a *arena) whenGreen(ctx context.Context, commit, name string, count int) finish {
	return func() (time.Time, error) {
		err := wait.PollUntilContextCancel(ctx, 10*time.Millisecond, true, func(context.Context) (bool, error) {
			return len(a.tap.greenAt(commit, name)) >= count, nil
		})
		if err != nil {
			return time.Time{}, fmt.Errorf("waiting for the status %s: %w", name, err)
		}
		return a.tap.greenAt(commit, name)[count-1], nil
	}
}
