package source

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/redact"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/generator"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// externalKinds are the sources that only other controllers fetch, and those that have no
// controller here if their CRD is missing at the start.
var externalKinds = []string{sourcev1.BucketKind, sourcev1.ExternalArtifactKind, sourcev1.OCIRepositoryKind, sourcev1.HelmChartKind}

var (
	errNotFound   = errors.New("not found")
	errNoArtifact = errors.New("has no artifact")
)

// externalReconciler follows the sources of externalKinds. It watches only those that an
// app uses, and not through the cache, so their CRDs may come at any time, or never.
type externalReconciler struct {
	Options

	watches *cluster.Watches
}

func registerExternal(mgr manager.Manager, opts Options) error {
	r := &externalReconciler{Options: opts}
	return watchApps(builder.TypedControllerManagedBy[snapshot.Source](mgr), opts, opts.ifExternal).
		Named("artifact").
		WatchesRawSource(source.TypedFunc[snapshot.Source](r.startWatches)).
		WithOptions(controller.TypedOptions[snapshot.Source]{MaxConcurrentReconciles: opts.Concurrency, RateLimiter: kube.RateLimiter[snapshot.Source]()}).
		Complete(r)
}

func (o Options) ifExternal(_ context.Context, src snapshot.Source) []snapshot.Source {
	if slices.Contains(externalKinds, src.Kind) && !o.Sources.Pulled.Has(src.Kind) {
		return []snapshot.Source{src}
	}
	return nil
}

func (r *externalReconciler) startWatches(ctx context.Context, queue workqueue.TypedRateLimitingInterface[snapshot.Source]) (err error) {
	r.watches, err = cluster.NewWatches(ctx, r.Cluster, r.Tasks, "", func(owner cluster.Owner) {
		queue.Add(snapshot.Source{Kind: owner.Kind, NamespacedName: owner.ObjectKey()})
	})
	if err != nil || r.Sources.Outputs == nil {
		return err
	}
	// An artifact's object says whether it is a generator's.
	return r.Sources.OnStatusChange(ctx, func(src snapshot.Source) {
		if generator.IsArtifact(src) {
			queue.Add(src)
		}
	})
}

// Reconcile publishes a source's artifact, or why there is none.
func (r *externalReconciler) Reconcile(ctx context.Context, src snapshot.Source) (reconcile.Result, error) {
	owner := cluster.Owner{Kind: src.Kind, Namespace: src.Namespace, Name: src.Name}
	var used bool
	var err error
	if !r.Sources.Now(ctx).IsGenerated(src) {
		used, err = r.isInUse(ctx, src)
	}
	if err != nil {
		return reconcile.Result{}, err
	} else if !used {
		r.watches.Retain(owner, nil)
		r.Snapshots.Delete(src)
		return reconcile.Result{}, nil
	}

	r.watches.Open(ctx, owner, sets.New(cluster.Scope{Ref: app.SourceRef(src), EveryVersion: true}))
	foreign, err := r.readArtifact(ctx, src)
	switch {
	case err == nil:
		_, err = follow(ctx, r.Snapshots, foreign, r.download)
	case errors.Is(err, errNotFound):
		r.Snapshots.Miss(src)
	case ctx.Err() == nil:
		r.Snapshots.Fail(src, r.Snapshots.Entry(src).UID, err.Error())
	}
	if errors.Is(err, errNotFound) || errors.Is(err, errNoArtifact) {
		err = nil // The watch tells when that changes.
	}
	return reconcile.Result{}, err
}

// readArtifact returns the artifact in a source's status. An error completes a sentence
// that begins with the source's name.
func (o Options) readArtifact(ctx context.Context, src snapshot.Source) (foreignArtifact, error) {
	api, err := o.Cluster.As("")
	if err != nil {
		return foreignArtifact{}, err
	}
	var anyKind struct {
		Status struct {
			ObservedGeneration int64              `json:"observedGeneration"`
			Artifact           *meta.Artifact     `json:"artifact"`
			Conditions         []metav1.Condition `json:"conditions"`
		} `json:"status"`
	}
	live, err := api.Get(ctx, app.SourceRef(src))
	if err == nil {
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(live.Object, &anyKind)
	}
	switch ready := apimeta.FindStatusCondition(anyKind.Status.Conditions, meta.ReadyCondition); {
	case apierrors.IsNotFound(err):
		err = errNotFound
	case apimeta.IsNoMatchError(err):
		err = fmt.Errorf("is of a kind that the cluster does not serve in %s; it comes with %s", sourcev1.GroupVersion, providerOf(src.Kind))
	case err != nil:
		err = fmt.Errorf("cannot be read: %w", err)
	case anyKind.Status.Artifact != nil:
		return foreignArtifact{anyKind.Status.Artifact, src, live.GetUID(), anyKind.Status.ObservedGeneration}, nil
	case ready != nil && ready.Status == metav1.ConditionFalse:
		if o.isSensitive(ctx, src.Kind, live) {
			ready.Message = redact.Condition(*ready)
		}
		err = fmt.Errorf("%w: %s", errNoArtifact, ready.Message)
	default:
		err = fmt.Errorf("%w yet", errNoArtifact)
	}
	return foreignArtifact{}, err
}

func providerOf(kind string) string {
	if kind == sourcev1.BucketKind {
		return "Flux's source-controller"
	}
	return "`lockstep install`"
}
