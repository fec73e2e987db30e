package alert

import (
	"context"
	"errors"
	"net/http"
	"time"

	notificationv1 "github.com/fluxcd/notification-controller/api/v1beta3"
	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/notify"
	"github.com/lockstep-gitops/lockstep/sync/internal/notify/chat"
)

// Forward returns how to give an event to Flux's notification-controller at an address.
func Forward(tasks *kube.Tasks, address string, log logr.Logger) (send func(*notify.Event)) {
	box := newOutbox(tasks)
	endpoint := chat.Endpoint{Type: notificationv1.GenericProvider, Address: address, Timeout: 15 * time.Second}
	return func(e *notify.Event) {
		if e.IsReminder {
			return
		}
		box.add(types.NamespacedName{}, message{
			post: func(ctx context.Context) error {
				err := endpoint.Post(ctx, e)
				if busy, ok := errors.AsType[*chat.BusyError](err); ok && busy.Status == http.StatusTooManyRequests {
					return nil // It has had this event.
				}
				return err
			},
			warn: func(err error) { log.Error(err, "An event has not reached notification-controller") },
		})
	}
}
