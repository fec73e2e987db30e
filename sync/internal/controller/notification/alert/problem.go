package alert

import (
	"context"
	"time"

	notificationv1 "github.com/fluxcd/notification-controller/api/v1beta3"
	"github.com/fluxcd/pkg/apis/meta"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/notify"
)

// stateOf reads a problem's object. While that cannot be done, the problem is taken to last.
func (d *dispatcher) stateOf(ctx context.Context, p problem) problemState {
	if d.alertmanagerAlert(ctx, p) == nil {
		return problemUnknown
	}
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	var object unstructured.Unstructured
	object.SetGroupVersionKind(p.object.GroupVersionKind())
	switch err := d.api.Get(ctx, types.NamespacedName{Namespace: p.object.Namespace, Name: p.object.Name}, &object); {
	case apierrors.IsNotFound(err):
		return problemOver
	case apierrors.IsForbidden(err), apimeta.IsNoMatchError(err), p.object.APIVersion == "":
		return problemUnknown
	case err != nil:
		return problemLasts
	default:
		return stateIn(&object, p.isHold)
	}
}

// stateIn reads the fields that all of Flux's kinds have.
func stateIn(object *unstructured.Unstructured, isHold bool) problemState {
	var fields struct {
		Spec struct {
			Suspend bool `json:"suspend"`
		} `json:"spec"`
		Status struct {
			Conditions []metav1.Condition `json:"conditions"`
		} `json:"status"`
	}
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &fields)
	ready := apimeta.FindStatusCondition(fields.Status.Conditions, meta.ReadyCondition)
	switch {
	case err != nil, ready == nil:
		return problemUnknown
	case fields.Spec.Suspend:
		return problemOver
	case isHold && apimeta.FindStatusCondition(fields.Status.Conditions, v1alpha1.PruneHeldCondition) != nil,
		!isHold && ready.Status != metav1.ConditionTrue:
		return problemLasts
	default:
		return problemOver
	}
}

// alertmanagerAlert returns a problem's Alert, or nil if that no longer sends to Alertmanager.
func (d *dispatcher) alertmanagerAlert(ctx context.Context, p problem) *notificationv1.Alert {
	var alert notificationv1.Alert
	var to notificationv1.Provider
	if d.cache.Get(ctx, p.alert, &alert) != nil || alert.Spec.Suspend || d.cache.Get(ctx, notify.ProviderOf(&alert), &to) != nil || !isAlertmanager(&to) {
		return nil
	}
	return &alert
}

func isAlertmanager(to *notificationv1.Provider) bool {
	return to.Spec.Type == notificationv1.AlertManagerProvider
}

// sendProblem sends an event through a problem's Alert, if that still carries it.
func (d *dispatcher) sendProblem(ctx context.Context, p problem, e *notify.Event) {
	if alert := d.alertmanagerAlert(ctx, p); alert != nil {
		if route, err := notify.NewRoute(alert, d.NoCrossNamespaceRefs); err == nil && route.Matches(e) {
			d.send(ctx, alert, e.ForAlert(alert))
		}
	}
}
