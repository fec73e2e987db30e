package alert

import (
	"context"
	"errors"
	"net/http"
	"time"

	notificationv1 "github.com/fluxcd/notification-controller/api/v1beta3"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/notify"
	"github.com/lockstep-gitops/lockstep/sync/internal/notify/chat"
)

// ForwardOptions configures [Forward].
type ForwardOptions struct {
	Tasks *kube.Tasks
	Shard kube.Shard
	// Address is notification-controller's, and Namespace is where waiting events are stored.
	Address, Namespace string
}

// Forward returns how to give an event to Flux's notification-controller.
func Forward(mgr manager.Manager, opts ForwardOptions) (send func(*notify.Event), err error) {
	endpoint := chat.Endpoint{Type: notificationv1.GenericProvider, Address: opts.Address, Timeout: 15 * time.Second}
	box := &outbox{
		tasks: opts.Tasks,
		post: func(ctx context.Context, _ types.NamespacedName, m *message) error {
			err := endpoint.Post(ctx, m.event())
			if busy, ok := errors.AsType[*chat.BusyError](err); ok && busy.Status == http.StatusTooManyRequests {
				return nil // It has had this event.
			}
			return err
		},
		warn: func(_ context.Context, _ types.NamespacedName, _ *message, err error) {
			mgr.GetLogger().Error(err, "An event has not reached notification-controller")
		},
	}
	to := forwarded(opts.Namespace)
	send = func(e *notify.Event) {
		if !e.IsReminder {
			box.add(context.Background(), to, newMessage("", e))
		}
	}
	return send, mgr.Add(&spool{
		outbox: box, api: mgr.GetAPIReader(), writer: mgr.GetClient(), shard: opts.Shard,
		destinations: func(context.Context) (secretOwners, error) { return forwardedIn(opts.Namespace), nil },
	})
}

// forwarded is the destination that stands for notification-controller. No Provider lacks a name.
func forwarded(namespace string) types.NamespacedName {
	return types.NamespacedName{Namespace: namespace}
}

// forwardedIn is empty for a program that names no namespace of its own, and so cannot store those events.
func forwardedIn(namespace string) secretOwners {
	if namespace == "" {
		return secretOwners{}
	}
	return secretOwners{forwarded(namespace): nil}
}
