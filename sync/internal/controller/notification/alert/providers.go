package alert

import (
	"context"

	notificationv1 "github.com/fluxcd/notification-controller/api/v1beta3"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	metav1apply "k8s.io/client-go/applyconfigurations/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/internal/notify"
	"github.com/lockstep-gitops/lockstep/sync/internal/notify/chat"
)

func (d *dispatcher) send(ctx context.Context, alert *notificationv1.Alert, e *notify.Event) {
	d.outbox.add(ctx, notify.ProviderOf(alert), newMessage(alert.Name, e))
}

// post reads the Provider for each try, so that mending it helps the messages that wait.
func (d *dispatcher) post(ctx context.Context, provider types.NamespacedName, m *message) error {
	if provider == forwarded(d.Namespace) {
		d.accept(m.event())
		return nil
	}
	var to notificationv1.Provider
	if err := d.cache.Get(ctx, provider, &to); err != nil || !chat.Supports(to.Spec.Type) || to.Spec.Suspend {
		return client.IgnoreNotFound(err)
	}
	endpoint, err := d.Providers.Chat(ctx, &to)
	if err != nil {
		return err
	}
	return endpoint.Post(ctx, m.event())
}

// destinations are the Providers that take messages, and the one that [Forward] had.
func (d *dispatcher) destinations(ctx context.Context) (secretOwners, error) {
	var providers notificationv1.ProviderList
	err := d.cache.List(ctx, &providers, client.UnsafeDisableDeepCopy)
	owners := forwardedIn(d.Namespace)
	for i := range providers.Items {
		if to := &providers.Items[i]; chat.Supports(to.Spec.Type) {
			owners[client.ObjectKeyFromObject(to)] = metav1apply.OwnerReference().
				WithAPIVersion(notificationv1.GroupVersion.String()).WithKind(notificationv1.ProviderKind).WithName(to.Name).WithUID(to.UID)
		}
	}
	return owners, err
}

// warnOf tells a message's Alert, if that is still there.
func (d *dispatcher) warnOf(ctx context.Context, provider types.NamespacedName, m *message, err error) {
	var alert notificationv1.Alert
	if d.cache.Get(ctx, types.NamespacedName{Namespace: provider.Namespace, Name: m.Alert}, &alert) == nil {
		d.warn(&alert, err)
	}
}

func (d *dispatcher) warn(alert *notificationv1.Alert, err error) {
	d.Events.Eventf(alert, corev1.EventTypeWarning, "NotificationDispatchFailed", "Provider %s: %v", alert.Spec.ProviderRef.Name, err)
}
