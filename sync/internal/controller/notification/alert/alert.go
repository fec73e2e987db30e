// Package alert takes events to the Providers that Alerts name: Lockstep's own
// events, and those that Flux's other controllers post to it.
package alert

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"slices"
	"time"

	receiverv1 "github.com/fluxcd/notification-controller/api/v1"
	notificationv1 "github.com/fluxcd/notification-controller/api/v1beta3"
	eventv1 "github.com/fluxcd/pkg/apis/event/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	utilcache "k8s.io/apimachinery/pkg/util/cache"
	clientrecord "k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/lockstep-gitops/lockstep/sync/internal/forge/provider"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/notify"
	"github.com/lockstep-gitops/lockstep/sync/internal/notify/chat"
	"github.com/lockstep-gitops/lockstep/sync/internal/web"
)

const (
	// repeatWindow is how long the same event is not sent again.
	repeatWindow = 5 * time.Minute
	maxWaiting   = 4096
	maxSeen      = 20000
)

// Options configures the dispatcher.
type Options struct {
	Tasks                *kube.Tasks
	Shard                kube.Shard
	Providers            *provider.Pool
	Events               clientrecord.EventRecorder
	NoCrossNamespaceRefs bool
	// Address is where to accept the events of other controllers, or empty.
	Address string
	Limits  web.Limits
	// Namespace is the one that [Forward] would be given. Events that it has left there are taken over.
	Namespace string
}

type dispatcher struct {
	Options

	cache, api client.Reader
	throttle   *web.Throttle
	inbox      chan *notify.Event
	seen       *utilcache.LRUExpireCache
	outbox     *outbox
	firing     *firing
}

// Register adds the dispatcher to a manager, and returns how to give it an event.
func Register(mgr manager.Manager, opts Options) (send func(*notify.Event), err error) {
	d := &dispatcher{
		Options: opts, cache: mgr.GetClient(), api: mgr.GetAPIReader(), throttle: web.NewThrottle(opts.Limits),
		inbox: make(chan *notify.Event, maxWaiting), seen: utilcache.NewLRUExpireCache(maxSeen),
	}
	d.outbox = &outbox{tasks: opts.Tasks, post: d.post, warn: d.warnOf}
	d.firing = newFiring(d.stateOf, d.sendProblem)
	if opts.Address != "" {
		if _, err := web.Serve(mgr, "events", opts.Address, d); err != nil {
			return nil, err
		}
	}
	return func(e *notify.Event) { d.accept(e) }, errors.Join(mgr.Add(d), mgr.Add(&spool{
		outbox: d.outbox, api: d.api, writer: mgr.GetClient(), shard: opts.Shard, destinations: d.destinations, flush: d.flush,
	}))
}

// ServeHTTP is Flux's event endpoint.
func (d *dispatcher) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	sender, _, _ := net.SplitHostPort(r.RemoteAddr)
	d.throttle.Admit(w, r, sender, func(body []byte) {
		var e notify.Event
		if json.Unmarshal(body, &e) != nil || e.InvolvedObject.Kind == "" || e.InvolvedObject.Name == "" {
			http.Error(w, "the body is no event", http.StatusBadRequest)
			return
		}
		w.WriteHeader(d.accept(&e))
	})
}

// accept returns the status with which Flux would answer an event.
func (d *dispatcher) accept(e *notify.Event) int {
	identity := e.DedupKey()
	if _, repeated := d.seen.Get(identity); repeated {
		return http.StatusTooManyRequests
	}
	select {
	case d.inbox <- e:
		if !e.IsReminder {
			d.seen.Add(identity, nil, repeatWindow)
		}
		return http.StatusAccepted
	default:
		return http.StatusServiceUnavailable
	}
}

// NeedLeaderElection is false because a Service may take an event to any replica.
func (*dispatcher) NeedLeaderElection() bool { return false }

// Start implements manager.Runnable.
func (d *dispatcher) Start(ctx context.Context) error {
	d.Tasks.Go(ctx, d.firing.run)
	for {
		select {
		case <-ctx.Done():
			return nil
		case e := <-d.inbox:
			d.take(ctx, e)
		}
	}
}

// flush takes the events that have come since [dispatcher.Start] ended.
func (d *dispatcher) flush(ctx context.Context) {
	for {
		select {
		case e := <-d.inbox:
			d.take(ctx, e)
		default:
			return
		}
	}
}

func (d *dispatcher) take(ctx context.Context, e *notify.Event) {
	if err := d.dispatch(ctx, e); err != nil {
		log.FromContext(ctx).Error(err, "An event reaches no Alert", "kind", e.InvolvedObject.Kind, "name", e.InvolvedObject.Name)
	}
}

func (d *dispatcher) dispatch(ctx context.Context, e *notify.Event) error {
	isFailure := e.Severity == eventv1.EventSeverityError
	if !isFailure {
		d.firing.lookAgain(objectOf(e))
	}
	var alerts notificationv1.AlertList
	if err := d.cache.List(ctx, &alerts, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	for i := range alerts.Items {
		alert := &alerts.Items[i]
		var to notificationv1.Provider
		missing := d.cache.Get(ctx, notify.ProviderOf(alert), &to)
		if missing == nil && !acceptsEvent(&to, e) || e.IsReminder && !isAlertmanager(&to) {
			continue
		}
		d.findLabels(ctx, alert, e)
		// An Alert that does not compile has a warning from its Provider's controller.
		switch route, err := notify.NewRoute(alert, d.NoCrossNamespaceRefs); {
		case err != nil, !route.Matches(e):
		case missing != nil:
			d.warn(alert, missing)
		case isFailure && isAlertmanager(&to):
			d.firing.fire(ctx, problemOf(client.ObjectKeyFromObject(alert), e), e)
		default:
			d.send(ctx, alert, e.ForAlert(alert))
		}
	}
	return nil
}

func acceptsEvent(to *notificationv1.Provider, e *notify.Event) bool {
	return !to.Spec.Suspend && !provider.IsForge(to) && provider.Unsupported(to) == "" && (!e.IsUpdate() || chat.IsGeneric(to.Spec.Type))
}

// findLabels reads the labels of another controller's object, if an Alert selects by them.
func (d *dispatcher) findLabels(ctx context.Context, alert *notificationv1.Alert, e *notify.Event) {
	ref := e.InvolvedObject
	if e.Labels != nil || !slices.ContainsFunc(alert.Spec.EventSources, func(source receiverv1.CrossNamespaceObjectReference) bool {
		return source.Kind == ref.Kind && len(source.MatchLabels) > 0
	}) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	object := metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: ref.APIVersion, Kind: ref.Kind}}
	_ = d.api.Get(ctx, types.NamespacedName{Namespace: ref.Namespace, Name: ref.Name}, &object) // What is gone has no labels.
	e.Labels = labels.Merge(object.Labels, nil)
}
