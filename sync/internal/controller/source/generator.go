package source

import (
	"context"
	"slices"
	"time"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	generatorv1 "github.com/fluxcd/source-watcher/api/v2/v1beta1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	offers "github.com/lockstep-gitops/lockstep/sync/internal/source"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/generator"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// GeneratorController is the name of Flux's controller for the kind, under which its statuses and
// artifacts are written, so that either program can take over from the other.
const GeneratorController = "source-watcher"

const (
	// ownerPatience bounds the wait for the app that applies a generator, and ownerPoll is how often that is looked at.
	ownerPatience, ownerPoll = 30 * time.Second, 50 * time.Millisecond
	// generatorRetry is for a failure that no watch may end, as of the Git store.
	generatorRetry = 5 * time.Minute
)

// generatorReconciler publishes the artifacts of each ArtifactGenerator that this process needs, and
// writes the objects and the status of those in its shard.
type generatorReconciler struct {
	Options

	client   client.Client
	writer   *kube.StatusWriter[*generatorv1.ArtifactGenerator]
	memories kube.ObjectCache[generatorMemory]
}

// generatorMemory saves requests and repeated words.
type generatorMemory struct {
	// written are the artifacts' objects as they were last written, which the cache may lack.
	written map[string]*sourcev1.ExternalArtifact
	// observed is the last comparison with Flux that was logged.
	observed string
}

func registerGenerators(mgr ctrl.Manager, opts Options) error {
	newGenerator := func() *generatorv1.ArtifactGenerator { return &generatorv1.ArtifactGenerator{} }
	r := &generatorReconciler{
		Options: opts, client: client.WithFieldOwner(mgr.GetClient(), GeneratorController),
		writer: kube.NewStatusWriter(mgr.GetClient(), GeneratorController, kube.Shard{}, newGenerator),
	}
	r.Events = opts.GeneratorEvents
	isNews := predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		return opts.Observe || e.ObjectOld.GetAnnotations()[generatorv1.ReconcileAnnotation] != e.ObjectNew.GetAnnotations()[generatorv1.ReconcileAnnotation]
	}}
	// Another generator may be waiting for the name, or for the files.
	neighbours := handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, obj client.Object) []ctrl.Request {
		return r.generators(ctx, func(g generator.Generator) bool { return g.Namespace == obj.GetNamespace() || readsArtifacts(g) })
	})
	workers := &kube.Workers{Reconciler: r.writer.Timed(generator.Kind.Kind, r), Tasks: opts.Tasks}
	return watchApps(ctrl.NewControllerManagedBy(mgr), opts, r.makersOf).
		For(newGenerator(), builder.WithPredicates(predicate.Or(opts.Shard.Predicate(), isNews))).
		Watches(newGenerator(), neighbours, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&sourcev1.ExternalArtifact{}, neighbours, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&sourcev1.ExternalArtifact{}, handler.EnqueueRequestsFromMapFunc(ownerOfArtifact)).
		WatchesRawSource(source.Func(r.subscribe)).
		WatchesRawSource(workers).
		WithOptions(controller.Options{MaxConcurrentReconciles: max(opts.Concurrency, 1)}).
		Complete(workers)
}

func ownerOfArtifact(_ context.Context, obj client.Object) []ctrl.Request {
	if artifact, ok := obj.(*sourcev1.ExternalArtifact); ok && generator.OwnerOf(artifact) != "" {
		return []ctrl.Request{{NamespacedName: types.NamespacedName{Namespace: artifact.Namespace, Name: generator.OwnerOf(artifact)}}}
	}
	return nil
}

func readsArtifacts(g generator.Generator) bool {
	return slices.ContainsFunc(g.Sources(), generator.IsArtifact)
}

func (r *generatorReconciler) generators(ctx context.Context, counts func(generator.Generator) bool) (requests []ctrl.Request) {
	for _, g := range generator.List(ctx, r.client, "") {
		if counts(g) {
			requests = append(requests, ctrl.Request{NamespacedName: g.Key()})
		}
	}
	return requests
}

// makersOf names the generators of other shards that may make a source.
func (r *generatorReconciler) makersOf(ctx context.Context, src snapshot.Source) (requests []ctrl.Request) {
	for _, g := range r.Apps.Catalog(ctx).Candidates(src) {
		if !r.Shard.Has(g) {
			requests = append(requests, ctrl.Request{NamespacedName: g.Key()})
		}
	}
	return requests
}

// subscribe has each generator answer all that its sources offer.
func (r *generatorReconciler) subscribe(ctx context.Context, queue workqueue.TypedRateLimitingInterface[ctrl.Request]) error {
	wake := func(counts func(generator.Generator) bool) {
		for _, request := range r.generators(ctx, counts) {
			queue.Add(request)
		}
	}
	onSource := func(src snapshot.Source) {
		wake(func(g generator.Generator) bool { return slices.Contains(g.Sources(), src) })
	}
	r.Snapshots.Subscribe(onSource)
	r.Sources.Outputs.Subscribe(func(string, offers.Output, offers.Output) { wake(readsArtifacts) })
	return r.Sources.OnStatusChange(ctx, onSource)
}

// Reconcile publishes first. The artifacts follow from their sources, so a restart loses nothing.
func (r *generatorReconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	wc, err := r.writer.Open(ctx, req.NamespacedName)
	if apierrors.IsNotFound(err) {
		r.forget(req.NamespacedName)
		return ctrl.Result{}, nil
	} else if err != nil {
		return ctrl.Result{}, err
	}
	g := generator.Generator{ArtifactGenerator: wc.Saved()}
	writes := r.Shard.Has(g) && !r.Observe
	if isNeeded, err := r.isNeeded(ctx, g); err != nil {
		return ctrl.Result{}, err
	} else if !isNeeded {
		if r.forget(g.Key()); writes {
			err = r.finalize(ctx, g)
		}
		return ctrl.Result{}, err
	}

	now := r.Sources.Now(ctx)
	inputs := now.InputsOf(ctx, g)
	if inputs.AreOpening {
		return ctrl.Result{}, nil
	}
	output := r.generate(ctx, g, now)
	if ctx.Err() != nil {
		return ctrl.Result{}, ctx.Err() // Lockstep is stopping, which says nothing about the commit.
	}
	var result ctrl.Result
	if r.publish(g.Key(), output); failureOf(inputs, output) != nil {
		result.RequeueAfter = generatorRetry
	}
	switch {
	case r.Observe:
		r.observe(ctx, g, inputs, output)
	case !writes:
	case time.Since(output.Since) < ownerPatience && r.awaitsOwner(ctx, g):
		result.RequeueAfter = ownerPoll
	default:
		if err := r.write(ctx, wc, inputs, output); err != nil {
			return ctrl.Result{}, err
		}
	}
	return result, nil
}

// isNeeded is true of a living generator of this shard, and of one whose artifacts that uses.
func (r *generatorReconciler) isNeeded(ctx context.Context, g generator.Generator) (bool, error) {
	if g.DeletionTimestamp != nil || r.Shard.Has(g) {
		return g.DeletionTimestamp == nil, nil
	}
	inUse, err := r.sourcesInUse(ctx)
	return slices.ContainsFunc(inUse.UnsortedList(), func(src snapshot.Source) bool {
		return generator.IsArtifact(src) && src.Namespace == g.Namespace && g.MayMake(src.Name)
	}), err
}

// awaitsOwner reports whether the app that applies a generator has yet to apply its newest commit.
// That may change the generator too, so what the old spec makes of it is nobody's news.
func (r *generatorReconciler) awaitsOwner(ctx context.Context, g generator.Generator) bool {
	owner := r.Apps.Graph(ctx)(cluster.OwnerOf(g))
	if owner == nil || owner.Suspended || owner.IsDeleted() || owner.IsRelease() {
		return false
	}
	revision := r.Snapshots.Entry(owner.Source).Revision
	return revision != "" && (owner.Status.LastAttemptedRevision != revision || owner.IsApplying())
}

func (r *generatorReconciler) forget(key types.NamespacedName) {
	r.memories.Forget(key)
	r.publish(key, offers.Output{})
}

// publish also removes the tarballs of the artifacts that have gone.
func (r *generatorReconciler) publish(key types.NamespacedName, output offers.Output) {
	last := r.Sources.Outputs.Of(key)
	r.Sources.Outputs.Publish(key, output)
	for name := range last.Artifacts {
		if _, stays := output.Artifacts[name]; !stays && output.Err == nil && r.Storage != nil {
			_ = r.Storage.Clear(generatedFolder(key, name)) // A leftover only costs space.
		}
	}
}

func (r *generatorReconciler) memoryOf(g generator.Generator) *generatorMemory {
	return r.memories.GetOrCreate(g.ArtifactGenerator, func() *generatorMemory {
		return &generatorMemory{written: map[string]*sourcev1.ExternalArtifact{}}
	})
}
