package flux

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/deployment"
)

const (
	fieldManager = "lockstep-adopt"
	// beforeAdoptionKey holds what a take-over has replaced: replicas, or a selector.
	beforeAdoptionKey = "lockstep.gitops/before-adoption"
	// reconcileKey keeps Flux and Lockstep from applying and pruning an object.
	reconcileKey = "kustomize.toolkit.fluxcd.io/reconcile"

	pollInterval = 250 * time.Millisecond
)

var notificationServices = []string{Notification, "webhook-receiver"}

// A Handover moves the work in one namespace. Each step can be repeated, so one that
// was cut short is finished by running it again.
type Handover struct {
	Client    client.Client
	Namespace string
	// Timeout bounds each wait.
	Timeout time.Duration
	Out     io.Writer
}

// TakeOver stops the controllers, once Lockstep's Deployment is ready to follow them.
func (h Handover) TakeOver(ctx context.Context, replaced []appsv1.Deployment) error {
	lockstep := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: h.Namespace, Name: "lockstep"}}
	if err := h.awaitRollout(ctx, lockstep); err != nil {
		return fmt.Errorf("%w; Flux goes on as before", err)
	}
	for i := range replaced {
		if d := &replaced[i]; component(d) == Helm && deployment.HasReplicas(d) {
			if err := h.awaitIdleReleases(ctx); err != nil {
				return fmt.Errorf("%w; %s goes on as before", err, d.Name)
			}
		}
		if err := h.stop(ctx, &replaced[i]); err != nil {
			return err
		}
	}
	return nil
}

func (h Handover) stop(ctx context.Context, d *appsv1.Deployment) error {
	if component(d) == Notification {
		lockstep := map[string]string{nameLabel: "lockstep"}
		if err := h.editServices(ctx, func(s *corev1.Service) error { return replaceField(s, &s.Spec.Selector, maps.Clone(lockstep)) }); err != nil {
			return err
		}
	}
	// An apply that was under way may scale it up again.
	err := h.await(ctx, d.Name+" to stop", func(ctx context.Context) (bool, error) {
		if err := h.edit(ctx, d, func() error { return replaceField(d, &d.Spec.Replicas, new(int32(0))) }); err != nil {
			return false, err
		}
		lingers, err := deployment.HasPods(ctx, h.Client, d)
		return !lingers && d.Status.ObservedGeneration == d.Generation, err
	})
	if err == nil {
		fmt.Fprintln(h.Out, d.Name, "stopped")
	}
	return err
}

// Adopted returns the controllers that a take-over has stopped, kustomize-controller last.
func (h Handover) Adopted(ctx context.Context) ([]appsv1.Deployment, error) {
	var list appsv1.DeploymentList
	err := h.Client.List(ctx, &list, client.InNamespace(h.Namespace), partOfFlux)
	adopted := slices.DeleteFunc(list.Items, func(d appsv1.Deployment) bool { return !isAdopted(&d) })
	sortForHandBack(adopted)
	return adopted, err
}

func sortForHandBack(deployments []appsv1.Deployment) {
	order := []string{Source, Notification, Watcher, Helm, Kustomize}
	slices.SortStableFunc(deployments, func(a, b appsv1.Deployment) int {
		return cmp.Compare(slices.Index(order, component(&a)), slices.Index(order, component(&b)))
	})
}

// HandBack starts controllers again. Lockstep stops reconciling a controller's kinds as soon
// as its Deployment has replicas.
func (h Handover) HandBack(ctx context.Context, adopted []appsv1.Deployment) error {
	for _, d := range adopted {
		account := client.ObjectKey{Namespace: h.Namespace, Name: cmp.Or(d.Spec.Template.Spec.ServiceAccountName, "default")}
		if err := h.Client.Get(ctx, account, &corev1.ServiceAccount{}); err != nil {
			return fmt.Errorf("%s could not start, so none was started: %w; put gotk-components.yaml back in Git first", d.Name, err)
		}
	}
	for i := range adopted {
		d := &adopted[i]
		if err := h.prepareStart(ctx, d, adopted[i:]); err != nil {
			return err
		}
		if component(d) == Notification {
			if err := h.editServices(ctx, func(s *corev1.Service) error { return restoreField(s, &s.Spec.Selector) }); err != nil {
				return err
			}
		}
		if err := h.edit(ctx, d, func() error { return restoreField(d, &d.Spec.Replicas) }); err != nil {
			return err
		}
		if err := h.awaitRollout(ctx, d); err != nil {
			// Lockstep has left it its kinds, which would now have no controller at all.
			return errors.Join(err, h.stop(context.WithoutCancel(ctx), d))
		}
		fmt.Fprintln(h.Out, d.Name, "started")
	}
	return nil
}

// prepareStart waits until a controller can start without harm. It is the first of those that remain.
func (h Handover) prepareStart(ctx context.Context, d *appsv1.Deployment, remaining []appsv1.Deployment) error {
	if name := component(d); name == Kustomize || name == Helm {
		// It would fail every app whose source has no tarball yet.
		if err := h.await(ctx, "every source to have a tarball", h.sourcesAreServed); err != nil {
			fmt.Fprintln(h.Out, "Going on, after", err)
		}
	}
	// Lockstep restarts its controllers whenever one of Flux's comes, which would cut an upgrade short.
	if includes(remaining, Helm) {
		if err := h.awaitIdleReleases(ctx); err != nil {
			return fmt.Errorf("%w; Lockstep goes on with the releases", err)
		}
	}
	return nil
}

func includes(deployments []appsv1.Deployment, controller string) bool {
	return slices.ContainsFunc(deployments, func(d appsv1.Deployment) bool { return component(&d) == controller })
}

// replaceField sets a field, and notes its first value on the object.
func replaceField[T any](obj client.Object, field *T, value T) error {
	former, err := json.Marshal(*field)
	*field = value
	obj.SetAnnotations(labels.Merge(labels.Merge(labels.Set{beforeAdoptionKey: string(former)}, obj.GetAnnotations()), labels.Set{reconcileKey: "disabled"}))
	return err
}

// restoreField is the reverse of replaceField.
func restoreField[T any](obj client.Object, field *T) error {
	former, exchanged := obj.GetAnnotations()[beforeAdoptionKey]
	if !exchanged {
		return nil
	}
	delete(obj.GetAnnotations(), beforeAdoptionKey)
	delete(obj.GetAnnotations(), reconcileKey)
	*field = *new(T)
	return json.Unmarshal([]byte(former), field)
}

func (h Handover) editServices(ctx context.Context, change func(*corev1.Service) error) error {
	for _, name := range notificationServices {
		service := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: h.Namespace, Name: name}}
		if err := h.edit(ctx, service, func() error { return change(service) }); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}

func (h Handover) edit(ctx context.Context, obj client.Object, change func() error) error {
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		if err := h.Client.Get(ctx, client.ObjectKeyFromObject(obj), obj); err != nil {
			return err
		}
		if err := change(); err != nil {
			return fmt.Errorf("%s: %w", obj.GetName(), err)
		}
		return h.Client.Update(ctx, obj, client.FieldOwner(fieldManager))
	})
}

func (h Handover) awaitRollout(ctx context.Context, d *appsv1.Deployment) error {
	return h.await(ctx, d.Name+" to be ready", func(ctx context.Context) (bool, error) {
		err := h.Client.Get(ctx, client.ObjectKeyFromObject(d), d)
		wanted := ptr.Deref(d.Spec.Replicas, 1)
		return d.Status.ObservedGeneration == d.Generation && d.Status.Replicas == wanted && d.Status.UpdatedReplicas == wanted && d.Status.AvailableReplicas == wanted, err
	})
}

func (h Handover) await(ctx context.Context, what string, condition wait.ConditionWithContextFunc) error {
	if err := wait.PollUntilContextTimeout(ctx, pollInterval, h.Timeout, true, condition); err != nil {
		return fmt.Errorf("waiting for %s: %w", what, err)
	}
	return nil
}
