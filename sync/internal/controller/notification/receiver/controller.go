// Package receiver serves Flux's Receiver: a webhook that has objects reconciled at once.
package receiver

import (
	"context"
	"errors"
	"fmt"
	"time"

	receiverv1 "github.com/fluxcd/notification-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/web"
)

const (
	statusManager = "notification-controller"
	pathIndex     = "status.webhookPath"
	// tokenRetry is how soon a missing Secret is looked for again.
	tokenRetry = 5 * time.Second
)

// Options configures the controller.
type Options struct {
	// Address is where to accept webhooks, or empty.
	Address              string
	Limits               web.Limits
	Shard                kube.Shard
	NoCrossNamespaceRefs bool
}

type reconciler struct {
	Options

	client   client.Client
	api      client.Reader
	throttle *web.Throttle
	writer   *kube.StatusWriter[*receiverv1.Receiver]
}

// Register adds the controller and its server to a manager.
func Register(mgr manager.Manager, opts Options) error {
	newReceiver := func() *receiverv1.Receiver { return &receiverv1.Receiver{} }
	r := &reconciler{
		Options: opts, client: client.WithFieldOwner(mgr.GetClient(), statusManager), api: mgr.GetAPIReader(), throttle: web.NewThrottle(opts.Limits),
		writer: kube.NewStatusWriter(mgr.GetClient(), statusManager, opts.Shard, newReceiver),
	}
	err := mgr.GetFieldIndexer().IndexField(context.Background(), newReceiver(), pathIndex, func(obj client.Object) []string {
		if receiver, ok := obj.(*receiverv1.Receiver); ok {
			return []string{receiver.Status.WebhookPath}
		}
		return nil
	})
	if err == nil && opts.Address != "" {
		_, err = web.Serve(mgr, "webhooks", opts.Address, r)
	}
	return errors.Join(err, builder.ControllerManagedBy(mgr).
		For(newReceiver(), builder.WithPredicates(opts.Shard.Predicate())).
		Complete(r.writer.Timed(receiverv1.ReceiverKind, r)))
}

// Reconcile gives a Receiver its path, which depends on its token.
func (r *reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	wc, err := r.writer.Open(ctx, req.NamespacedName)
	if err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	receiver, status := wc.Object, &wc.Object.Status
	if !receiver.DeletionTimestamp.IsZero() {
		return reconcile.Result{}, wc.RemoveFinalizer(ctx)
	}
	status.ObservedGeneration = receiver.Generation
	if receiver.Spec.Suspend {
		return reconcile.Result{}, wc.Save(ctx)
	}

	next := reconcile.Result{RequeueAfter: receiver.GetInterval()}
	status.LastHandledReconcileAt, _ = meta.ReconcileAnnotationValue(receiver.Annotations)
	path, failure, err := r.path(ctx, receiver)
	if err != nil {
		return reconcile.Result{}, err
	}
	if status.WebhookPath = path; failure != nil && !failure.Stalled {
		next.RequeueAfter = tokenRetry
	}
	kube.SetReadiness(receiver, failure, "Receiver initialized for path: "+path)
	return next, wc.Save(ctx)
}

// path returns an error only if the cluster could not be asked, which must not take
// a working path away.
func (r *reconciler) path(ctx context.Context, receiver *receiverv1.Receiver) (string, *kube.Failure, error) {
	if field := Unsupported(receiver); field != "" {
		return "", &kube.Failure{Reason: kube.UnsupportedFieldReason, Stalled: true, Err: errors.New("Lockstep does not support " + field)}, nil
	}
	if _, err := targetsOf(receiver); err != nil {
		return "", &kube.Failure{Reason: meta.InvalidCELExpressionReason, Stalled: true, Err: err}, nil //nolint:nilerr // It is returned as the failure.
	}
	token, err := r.token(ctx, receiver)
	if apierrors.IsNotFound(err) || errors.Is(err, errNoToken) {
		return "", &kube.Failure{Reason: receiverv1.TokenNotFoundReason, Err: fmt.Errorf("spec.secretRef: %w", err)}, nil
	}
	return receiver.GetWebhookPath(token), nil, err
}

var errNoToken = errors.New("there is no Secret with a value at the key token")

func (r *reconciler) token(ctx context.Context, receiver *receiverv1.Receiver) (string, error) {
	var secret corev1.Secret
	if ref := receiver.Spec.SecretRef; ref != nil {
		if err := r.api.Get(ctx, types.NamespacedName{Namespace: receiver.Namespace, Name: ref.Name}, &secret); err != nil {
			return "", err
		}
	}
	if len(secret.Data["token"]) == 0 {
		return "", errNoToken
	}
	return string(secret.Data["token"]), nil
}
