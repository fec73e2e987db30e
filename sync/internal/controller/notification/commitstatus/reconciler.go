package commitstatus

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	receiverv1 "github.com/fluxcd/notification-controller/api/v1"
	notificationv1 "github.com/fluxcd/notification-controller/api/v1beta3"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/forge"
	"github.com/lockstep-gitops/lockstep/sync/internal/forge/provider"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/notify"
)

const (
	dispatchFailedReason = "NotificationDispatchFailed"
	invalidConfigReason  = "InvalidConfig"
)

type reconciler struct {
	Options

	client client.Client

	mu        sync.Mutex
	providers map[types.NamespacedName]*providerState
}

// round is one reconciliation of a Provider.
type round struct {
	*reconciler
	*providerState

	provider *notificationv1.Provider
	naming   naming
	routes   []notify.Route
	warnings sets.Set[warning]
	// retryAt is when to come back, if the round has no error.
	retryAt time.Time
	// timedOut is set once the expression has taken too long. The round evaluates no more, and is retried.
	timedOut error
}

// Reconcile brings a Provider's repository in line with the verdicts routed to it.
func (r *reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	var provider notificationv1.Provider
	if err := r.client.Get(ctx, req.NamespacedName, &provider); apierrors.IsNotFound(err) {
		r.forget(req.NamespacedName)
		return reconcile.Result{}, nil
	} else if err != nil {
		return reconcile.Result{}, err
	}
	if !provider.DeletionTimestamp.IsZero() {
		return reconcile.Result{}, kube.DropFinalizer(ctx, r.client, &provider)
	}

	state, inbox := r.collect(&provider)
	rd := &round{reconciler: r, providerState: state, provider: &provider, warnings: sets.New[warning]()}
	defer func() { state.warned = rd.warnings }()
	err := rd.run(ctx, inbox)
	if err == nil {
		state.retry = kube.Backoff{}
		return kube.RequeueAt(rd.retryAt), nil
	}
	// Returning the error would leave the delay to a backoff that knows no rate limit.
	if _, limited := forge.RetryAt(err); !limited && ctx.Err() == nil {
		log.FromContext(ctx).Error(err, "Some commit statuses are not posted yet")
	}
	state.retry = forge.Backoff(state.retry, time.Now(), err)
	return kube.RequeueAt(state.retry.At), nil
}

func (rd *round) run(ctx context.Context, inbox []*app.App) error {
	if rd.provider.Spec.Suspend {
		clear(rd.backlog)
		return nil
	}
	if field := provider.Unsupported(rd.provider); field != "" {
		rd.warn(rd.provider, kube.UnsupportedFieldReason, "Lockstep does not support "+field+", so this Provider sends nothing")
		return nil
	}
	var err error
	if rd.naming, err = newNaming(rd.provider); err != nil {
		rd.warn(rd.provider, invalidConfigReason, "spec.commitStatusExpr: "+err.Error())
		return nil //nolint:nilerr // Only an edit cures it, and that starts a round.
	}
	if err := rd.loadRoutes(ctx); err != nil {
		return err
	}
	if len(rd.routes) == 0 || !provider.IsForge(rd.provider) {
		clear(rd.backlog)
		return nil
	}
	for _, a := range inbox {
		rd.addVerdicts(ctx, time.Now(), a)
	}
	current, err := rd.apps(ctx)
	if err != nil {
		return err
	}
	now := time.Now()
	rd.addVerdicts(ctx, now, current...)
	err = rd.post(ctx, now)
	rd.backlog.trim(now)

	problems, next := rd.backlog.notFound()
	if err != nil && !errors.Is(err, forge.ErrPaced) {
		problems = append(problems, err)
	}
	for _, problem := range problems {
		for _, route := range rd.routes {
			rd.warn(route.Alert, dispatchFailedReason, fmt.Sprintf("Provider %s: %v; retrying", rd.provider.Name, problem))
		}
	}
	rd.retryAt = next
	return errors.Join(err, rd.timedOut)
}

// addVerdicts puts verdicts in the backlog. Flux's context has no namespace, so apps
// of the same name share one, and then a failure prevails.
func (rd *round) addVerdicts(ctx context.Context, now time.Time, apps ...*app.App) {
	for _, state := range []forge.State{forge.Success, forge.Failure} {
		for _, a := range apps {
			if v, ok := rd.verdictFor(a); ok && v.state == state {
				rd.route(ctx, now, a, v)
			}
		}
	}
}

// route adds a verdict for each Alert that carries it, as each can name it differently.
func (rd *round) route(ctx context.Context, now time.Time, a *app.App, v verdict) {
	for _, route := range rd.routes {
		if rd.timedOut != nil || !route.Matches(v.event(a)) {
			continue
		}
		status, err := rd.naming.status(ctx, v, a, route.Alert, rd.ClusterName)
		if err == nil {
			rd.backlog.add(v.commit, status, now)
			continue
		}
		rd.warn(route.Alert, invalidConfigReason, fmt.Sprintf("Provider %s: spec.commitStatusExpr, for %s: %v", rd.provider.Name, a.Name, err))
		if errors.Is(err, context.DeadlineExceeded) {
			rd.timedOut = err
		}
	}
}

func (rd *round) post(ctx context.Context, now time.Time) error {
	if len(rd.backlog.due(now)) == 0 {
		return nil
	}
	repository, err := rd.Providers.Open(ctx, rd.provider, provider.Bulk)
	if err != nil {
		return err
	}
	return rd.backlog.post(ctx, repository, now)
}

func (rd *round) loadRoutes(ctx context.Context) error {
	var alerts notificationv1.AlertList
	if err := rd.client.List(ctx, &alerts, client.InNamespace(rd.provider.Namespace)); err != nil {
		return err
	}
	for i := range alerts.Items {
		alert := &alerts.Items[i]
		if alert.Spec.ProviderRef.Name != rd.provider.Name || alert.Spec.Suspend {
			continue
		}
		route, err := notify.NewRoute(alert, rd.NoCrossNamespaceRefs)
		if err != nil {
			rd.warn(alert, invalidConfigReason, err.Error())
			continue
		}
		if len(route.Namespaces()) < len(alert.Spec.EventSources) {
			rd.warn(alert, invalidConfigReason, "spec.eventSources in other namespaces are ignored: cross-namespace references are turned off")
		}
		if provider.IsForge(rd.provider) && slices.ContainsFunc(alert.Spec.EventSources, isHelmRelease) {
			rd.warn(alert, kube.UnsupportedFieldReason, "spec.eventSources: a HelmRelease gets no commit status of its own; its health counts for its Kustomization")
		}
		rd.routes = append(rd.routes, route)
	}
	return nil
}

func isHelmRelease(source receiverv1.CrossNamespaceObjectReference) bool {
	return source.Kind == "HelmRelease"
}

// apps returns the cache's own copies, in a fixed order, of all that
// the routes may cover.
func (rd *round) apps(ctx context.Context) ([]*app.App, error) {
	namespaces := sets.New[string]()
	for _, route := range rd.routes {
		namespaces.Insert(route.Namespaces()...)
	}
	var all []*app.App
	for _, namespace := range sets.List(namespaces) {
		if rd.Namespace != "" && namespace != rd.Namespace {
			continue
		}
		apps, err := rd.Apps.List(ctx, client.InNamespace(namespace))
		if err != nil {
			return nil, err
		}
		all = append(all, apps...)
	}
	return all, nil
}

func (rd *round) warn(about client.Object, reason, message string) {
	w := warning{about.GetUID(), reason, message}
	if rd.warnings.Insert(w); !rd.warned.Has(w) {
		rd.Events.Event(about, corev1.EventTypeWarning, reason, message)
	}
}
