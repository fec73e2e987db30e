// Package follower publishes the artifacts of the sources that other controllers
// fetch: OCIRepositories, Buckets and ExternalArtifacts. It takes only those that a
// Kustomization uses, so their CRDs may come at any time, or never.
package follower

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/artifact"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

const (
	firstRetry = 500 * time.Millisecond
	maxRetry   = 30 * time.Second
)

var kinds = []string{sourcev1.OCIRepositoryKind, sourcev1.BucketKind, sourcev1.ExternalArtifactKind}

// Options configures the controller.
type Options struct {
	app.Tenancy

	Cluster     *cluster.Cluster
	Snapshots   *snapshot.Registry
	Shard       kube.Shard
	Concurrency int
	Limits      artifact.Limits
}

type reconciler struct {
	Options

	cache client.Reader
	// watches are by kind, since an owner is a name alone.
	watches map[string]*cluster.Watches
}

// Register adds the controller to a manager.
func Register(mgr manager.Manager, opts Options) error {
	r := &reconciler{Options: opts, cache: mgr.GetClient(), watches: map[string]*cluster.Watches{}}
	return builder.TypedControllerManagedBy[snapshot.Source](mgr).
		Named("artifact").
		Watches(&kustomizev1.Kustomization{}, handler.TypedEnqueueRequestsFromMapFunc(sourceOf), builder.WithPredicates(opts.Shard.News())).
		WatchesRawSource(source.TypedFunc[snapshot.Source](r.subscribe)).
		WithOptions(controller.TypedOptions[snapshot.Source]{
			MaxConcurrentReconciles: opts.Concurrency,
			RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[snapshot.Source](firstRetry, maxRetry),
		}).
		Complete(r)
}

func sourceOf(_ context.Context, obj client.Object) []snapshot.Source {
	if ks, ok := obj.(*kustomizev1.Kustomization); ok && slices.Contains(kinds, ks.Spec.SourceRef.Kind) {
		return []snapshot.Source{app.Source(ks)}
	}
	return nil
}

func (r *reconciler) subscribe(ctx context.Context, queue workqueue.TypedRateLimitingInterface[snapshot.Source]) error {
	for _, kind := range kinds {
		watches, err := cluster.NewWatches(r.Cluster, "")
		if err != nil {
			return err
		}
		watches.Start(ctx, func(key cluster.Owner) { queue.Add(snapshot.Source{Kind: kind, NamespacedName: key}) })
		r.watches[kind] = watches
	}
	return nil
}

// Reconcile publishes a source's artifact, or why that cannot be had.
func (r *reconciler) Reconcile(ctx context.Context, src snapshot.Source) (reconcile.Result, error) {
	var apps kustomizev1.KustomizationList
	if err := r.cache.List(ctx, &apps, client.UnsafeDisableDeepCopy); err != nil {
		return reconcile.Result{}, err
	}
	if !slices.ContainsFunc(apps.Items, func(ks kustomizev1.Kustomization) bool {
		return app.Source(&ks) == src && r.Shard.Has(&ks) && r.CheckSource(&ks) == nil
	}) {
		r.watches[src.Kind].Retain(src.NamespacedName, nil)
		r.Snapshots.Withdraw(src)
		return reconcile.Result{}, nil
	}

	ref := cluster.Ref{GVK: sourcev1.GroupVersion.WithKind(src.Kind), Namespace: src.Namespace, Name: src.Name}
	r.watches[src.Kind].Open(ctx, src.NamespacedName, sets.New(cluster.Scope{Ref: ref, EveryVersion: true}))
	err := r.follow(ctx, src, ref)
	if err != nil && ctx.Err() == nil {
		r.Snapshots.Fail(src, r.Snapshots.Entry(src).UID, err.Error())
	}
	if errors.Is(err, errNotFound) || errors.Is(err, errNoArtifact) {
		err = nil // The watch tells when that changes.
	}
	return reconcile.Result{}, err
}

var (
	errNotFound   = errors.New("not found")
	errNoArtifact = errors.New("has no artifact")
)

// offer is what the sources of all kinds have in common.
type offer struct {
	Status struct {
		Artifact   *meta.Artifact     `json:"artifact"`
		Conditions []metav1.Condition `json:"conditions"`
	} `json:"status"`
}

func (r *reconciler) follow(ctx context.Context, src snapshot.Source, ref cluster.Ref) error {
	api, err := r.Cluster.As("")
	if err != nil {
		return err
	}
	var o offer
	live, err := api.Get(ctx, ref)
	if err == nil {
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(live.Object, &o)
	}
	offered, ready := o.Status.Artifact, apimeta.FindStatusCondition(o.Status.Conditions, meta.ReadyCondition)
	switch {
	case apierrors.IsNotFound(err):
		return errNotFound
	case apimeta.IsNoMatchError(err):
		return fmt.Errorf("is of a kind that the cluster does not serve in %s; it comes with Flux's source-controller", sourcev1.GroupVersion)
	case err != nil:
		return fmt.Errorf("cannot be read: %w", err)
	case offered == nil && ready != nil && ready.Status == metav1.ConditionFalse:
		return fmt.Errorf("%w: %s", errNoArtifact, ready.Message)
	case offered == nil:
		return fmt.Errorf("%w yet", errNoArtifact)
	}

	snap := r.Snapshots.Entry(src).Snapshot
	if snap.Digest != offered.Digest || snap.Revision != offered.Revision {
		if snap, err = artifact.Download(ctx, offered, r.Limits); err != nil {
			return fmt.Errorf("has an artifact that cannot be used: %w", err)
		}
	}
	r.Snapshots.Publish(src, live.GetUID(), snap)
	return nil
}
