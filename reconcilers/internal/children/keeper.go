// Package children keeps the Kubernetes objects that an embedded kind derives
// from its spec. It applies them on the server, makes no request for one that
// has not changed, and never takes an object that is somebody else's.
package children

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	toolscache "k8s.io/client-go/tools/cache"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/lockstep-gitops/lockstep/reconcilers/internal/lifecycle"
)

const (
	// NamespaceLabel holds the owner's namespace on a child that has none itself.
	NamespaceLabel = "lockstep.gitops/namespace"

	syncTimeout = 30 * time.Second
)

// Options say how the children of one kind are recognised.
type Options struct {
	// Labels are on every child, and on the pods that it makes.
	Labels labels.Set
	// OwnerLabel holds the owner's name.
	OwnerLabel string
	// Namespace, if set, is the only one to look in.
	Namespace string
	// Wake is called with the owner of a child that has changed.
	Wake func(types.NamespacedName)
}

// Keeper is safe for concurrent use. It watches a kind only from its first use,
// so a cluster without owners costs nothing.
type Keeper struct {
	options Options
	cache   cache.Cache
	live    client.Reader
	client  client.Client

	mu      sync.Mutex
	watched map[schema.GroupVersionKind]bool
	applied map[types.NamespacedName]map[childID]receipt // By owner.
}

type childID struct{ kind, name string }

// A receipt is what the last apply sent, and the version that it left.
type receipt struct {
	digest  [32]byte
	version string
}

// New returns a keeper whose watches run as long as the manager does.
func New(mgr ctrl.Manager, options Options) (*Keeper, error) {
	cacheOptions := cache.Options{
		HTTPClient: mgr.GetHTTPClient(), Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(),
		DefaultLabelSelector: options.Labels.AsSelector(),
		DefaultTransform:     cache.TransformStripManagedFields(),
	}
	if options.Namespace != "" {
		cacheOptions.DefaultNamespaces = map[string]cache.Config{options.Namespace: {}}
	}
	selected, err := cache.New(mgr.GetConfig(), cacheOptions)
	if err != nil {
		return nil, err
	}
	return &Keeper{
		options: options,
		cache:   selected,
		live:    mgr.GetAPIReader(),
		client:  client.WithFieldOwner(mgr.GetClient(), lifecycle.FieldOwner),
		watched: map[schema.GroupVersionKind]bool{},
		applied: map[types.NamespacedName]map[childID]receipt{},
	}, mgr.Add(startFirst{selected})
}

// startFirst has the manager start the cache with its own, before any controller.
type startFirst struct{ cache.Cache }

func (s startFirst) GetCache() cache.Cache { return s.Cache }

// Get reads an owner's child, never from before the keeper's last write to it.
// It reports false if there is none, or if the name is somebody else's.
func (k *Keeper) Get(ctx context.Context, owner, child client.Object) (bool, error) {
	id, err := k.watch(ctx, child)
	if err != nil {
		return false, err
	}
	key := client.ObjectKeyFromObject(child)
	last, _ := k.receipt(owner, id)
	if err = k.cache.Get(ctx, key, child); apierrors.IsNotFound(err) || err == nil && isBefore(child.GetResourceVersion(), last.version) {
		reset(child)
		err = k.live.Get(ctx, key, child)
	}
	return err == nil && k.Owns(owner, child), client.IgnoreNotFound(err)
}

func isBefore(version, other string) bool {
	order, err := resourceversion.CompareResourceVersion(version, other)
	return err == nil && order < 0
}

// List reads an owner's children of a namespaced kind, as the watch has them.
func (k *Keeper) List(ctx context.Context, owner client.Object, list client.ObjectList) error {
	if _, err := k.watchKind(ctx, list); err != nil {
		return err
	}
	return k.cache.List(ctx, list, client.InNamespace(owner.GetNamespace()), client.MatchingLabels{k.options.OwnerLabel: owner.GetName()})
}

// ListLive is List from the API server, for a decision that cannot be undone.
func (k *Keeper) ListLive(ctx context.Context, owner client.Object, list client.ObjectList) error {
	return k.live.List(ctx, list, client.InNamespace(owner.GetNamespace()), client.MatchingLabels(k.LabelsOf(owner)))
}

// LabelsOf returns the labels that select an owner's children.
func (k *Keeper) LabelsOf(owner client.Object) labels.Set {
	return labels.Merge(k.options.Labels, labels.Set{k.options.OwnerLabel: owner.GetName()})
}

// Forget drops what is remembered about an owner.
func (k *Keeper) Forget(owner types.NamespacedName) {
	k.mu.Lock()
	defer k.mu.Unlock()
	delete(k.applied, owner)
}

func (k *Keeper) receipt(owner client.Object, id childID) (receipt, bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	r, found := k.applied[client.ObjectKeyFromObject(owner)][id]
	return r, found
}

func (k *Keeper) keepReceipt(owner client.Object, id childID, r receipt) {
	k.mu.Lock()
	defer k.mu.Unlock()
	key := client.ObjectKeyFromObject(owner)
	if k.applied[key] == nil {
		k.applied[key] = map[childID]receipt{}
	}
	k.applied[key][id] = r
}

func (k *Keeper) watch(ctx context.Context, child client.Object) (childID, error) {
	kind, err := k.watchKind(ctx, child)
	return childID{kind.Kind, child.GetName()}, err
}

func (k *Keeper) watchKind(ctx context.Context, objectOrList runtime.Object) (schema.GroupVersionKind, error) {
	kind, err := apiutil.GVKForObject(objectOrList, k.client.Scheme())
	if err != nil {
		return kind, err
	}
	kind.Kind = strings.TrimSuffix(kind.Kind, "List")

	// A watch that is forbidden would never sync.
	ctx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	informer, err := k.cache.GetInformerForKind(ctx, kind)
	if err != nil {
		return kind, fmt.Errorf("watching %s objects: %w", kind.Kind, err)
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if !k.watched[kind] {
		_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
			AddFunc: k.wakeOwner, DeleteFunc: k.wakeOwner, UpdateFunc: func(_, child any) { k.wakeOwner(child) },
		})
		k.watched[kind] = err == nil
	}
	return kind, err
}

func (k *Keeper) wakeOwner(event any) {
	if tombstone, ok := event.(toolscache.DeletedFinalStateUnknown); ok {
		event = tombstone.Obj
	}
	if child, ok := event.(client.Object); ok {
		if owner := k.ownerOf(child); k.options.Namespace == "" || owner.Namespace == k.options.Namespace {
			k.options.Wake(owner)
		}
	}
}
