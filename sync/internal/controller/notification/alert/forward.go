package alert

import (
	"context"
	"errors"
	"net/http"
	"time"

	notificationv1 "github.com/fluxcd/notification-controller/api/v1beta3"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/lockstep-gitops/lockstep/sync/internal/notify"
	"github.com/lockstep-gitops/lockstep/sync/internal/notify/chat"
)

// Forward returns how to give an event to Flux's notification-controller at an address.
func Forward(mgr manager.Manager, address string) (send func(*notify.Event), err error) {
	// A manager gives its context only to what it runs.
	ctx, stop := context.WithCancel(context.Background())
	err = mgr.Add(manager.RunnableFunc(func(running context.Context) error {
		<-running.Done()
		stop()
		return nil
	}))
	var box outboxes
	endpoint := chat.Endpoint{Type: notificationv1.GenericProvider, Address: address, Timeout: 15 * time.Second}
	return func(e *notify.Event) {
		box.put(ctx, types.NamespacedName{}, letter{
			post: func(ctx context.Context) error {
				err := endpoint.Post(ctx, e)
				if busy, ok := errors.AsType[*chat.BusyError](err); ok && busy.Status == http.StatusTooManyRequests {
					return nil // It has had this event.
				}
				return err
			},
			complain: func(err error) { mgr.GetLogger().Error(err, "An event has not reached notification-controller") },
		})
	}, err
}
