package source

import (
	"context"
	"errors"
	"reflect"
	"strings"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// PulledKinds returns those of HelmRepository, HelmChart and OCIRepository that the cluster serves
// and that this account may list.
func PulledKinds(ctx context.Context, mgr ctrl.Manager, namespace string) (sets.Set[string], error) {
	kinds := sets.New[string]()
	for _, kind := range []string{sourcev1.HelmRepositoryKind, sourcev1.HelmChartKind, sourcev1.OCIRepositoryKind} {
		if canList, err := kube.CanList(ctx, mgr, sourcev1.GroupVersion.WithKind(kind), namespace); err != nil {
			return nil, err
		} else if canList {
			kinds.Insert(kind)
		}
	}
	return kinds, nil
}

// registerPulled adds a controller for each of the pulled kinds that is served.
func registerPulled(mgr ctrl.Manager, opts Options) (err error) {
	opts.ReadOnly = opts.ReadOnly || opts.PulledReadOnly
	shared := &puller{Options: opts, hosts: newHostSlots(max(opts.Concurrency, 1)), indexes: &indexBoard{}}
	repositories := newLoop(mgr, shared, sourcev1.HelmRepositoryKind, helmRepositories{shared})
	charts := newLoop(mgr, shared, sourcev1.HelmChartKind, helmCharts{shared})
	artifacts := newLoop(mgr, shared, sourcev1.OCIRepositoryKind, ociRepositories{shared})
	shared.indexes.wakeChart, shared.indexes.wakeRepository = charts.wake, repositories.wake

	served := opts.Sources.Pulled
	if served.Has(sourcev1.HelmRepositoryKind) && !opts.ReadOnly {
		err = repositories.complete(ctrl.NewControllerManagedBy(mgr), &sourcev1.HelmRepository{})
	}
	if served.Has(sourcev1.OCIRepositoryKind) {
		err = errors.Join(err, artifacts.complete(ctrl.NewControllerManagedBy(mgr), &sourcev1.OCIRepository{}))
	}
	if served.Has(sourcev1.HelmChartKind) {
		b := ctrl.NewControllerManagedBy(mgr).WatchesRawSource(source.Func(shared.wakeGitCharts))
		if served.Has(sourcev1.HelmRepositoryKind) {
			b = b.Watches(&sourcev1.HelmRepository{}, handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, obj client.Object) []ctrl.Request {
				return shared.chartsOf(ctx, repositories.source(client.ObjectKeyFromObject(obj)))
			}), builder.WithPredicates(predicate.Or(opts.Shard.Predicate(), repositories.foreignChanges())))
		}
		err = errors.Join(err, charts.complete(b, &sourcev1.HelmChart{}))
	}
	return err
}

func newLoop[O any, T interface {
	*O
	kube.Object
}](mgr ctrl.Manager, shared *puller, name string, kind pulledKind[T],
) *loop[T] {
	l := &loop[T]{
		Options: shared.Options, name: name, kind: kind, indexes: shared.indexes, schedule: newSchedule(),
		objects: kube.NewStatusWriter(mgr.GetClient(), fieldManager, kube.Shard{}, func() T { return new(O) }),
	}
	l.Events.Kind = sourcev1.GroupVersion.WithKind(name)
	return l
}

func (l *loop[T]) complete(b *builder.Builder, example T) error {
	// An app wakes only a source that is missing or foreign: it is no reason to poll.
	unlessOwned := func(ctx context.Context, src snapshot.Source) []ctrl.Request {
		obj, _ := example.DeepCopyObject().(client.Object)
		if src.Kind != l.name || l.Git.Sources.Get(ctx, src.NamespacedName, obj, client.UnsafeDisableDeepCopy) == nil && l.owns(obj) {
			return nil
		}
		return []ctrl.Request{{NamespacedName: src.NamespacedName}}
	}
	return watchApps(b, l.Options, unlessOwned).
		For(example, builder.WithPredicates(predicate.Or(l.Shard.Predicate(), l.foreignChanges()))).
		WatchesRawSource(source.Func(l.start)).
		WithOptions(controller.Options{MaxConcurrentReconciles: max(l.Concurrency, 1) * hostsAtOnce}).
		Complete(l.objects.Timed(l.name, l))
}

// foreignChanges passes what another controller does to a status.
func (l *loop[T]) foreignChanges() predicate.Predicate {
	return predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		before, wasSource := e.ObjectOld.(T)
		after, isSource := e.ObjectNew.(T)
		if !wasSource || !isSource || l.owns(after) {
			return false
		}
		was, is := l.kind.View(before), l.kind.View(after)
		return !reflect.DeepEqual(*was.artifact, *is.artifact) || !reflect.DeepEqual(readForeignStatus(before, was), readForeignStatus(after, is))
	}}
}

// start also looks at each object that has files on disk, since it may have gone meanwhile.
func (l *loop[T]) start(_ context.Context, queue workqueue.TypedRateLimitingInterface[ctrl.Request]) error {
	l.queue.Store(&queue)
	for _, owner := range l.Disk.Owners(l.folder(types.NamespacedName{Namespace: "*", Name: "*"})) {
		parts := strings.Split(owner, "/")
		l.wake(types.NamespacedName{Namespace: parts[1], Name: parts[2]})
	}
	return nil
}

// wakeGitCharts has the charts of a GitRepository answer each of its snapshots.
func (u *puller) wakeGitCharts(ctx context.Context, queue workqueue.TypedRateLimitingInterface[ctrl.Request]) error {
	wake := func(src snapshot.Source) {
		if src.IsGit() {
			for _, request := range u.chartsOf(ctx, src) {
				queue.Add(request)
			}
		}
	}
	u.Snapshots.Subscribe(wake)
	return u.Sources.OnStatusChange(ctx, wake)
}

// chartsOf names the HelmCharts of this process that are made from a source.
func (o Options) chartsOf(ctx context.Context, src snapshot.Source) (requests []ctrl.Request) {
	for _, c := range o.Sources.ChartsOf(ctx, src) {
		if o.owns(c) {
			requests = append(requests, ctrl.Request{NamespacedName: client.ObjectKeyFromObject(c)})
		}
	}
	return requests
}
