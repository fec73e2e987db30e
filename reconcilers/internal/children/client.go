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

	policyv1 "k8s.io/api/policy/v1"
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
	// Enqueue is called with the owner of a child that has changed.
	Enqueue func(types.NamespacedName)
}

// A Client reads and writes the children of one kind of owner, and is safe for concurrent
// use. It watches a kind only from its first use, so a cluster without owners costs nothing.
type Client struct {
	options Options
	cache   cache.Cache
	live    client.Reader
	client  client.Client

	mu      sync.Mutex
	watched map[schema.GroupVersionKind]bool
	applied map[types.NamespacedName]map[childID]lastApply // By owner.
}

type childID struct{ kind, name string }

// A lastApply is what the last apply sent, and the version that it left.
type lastApply struct {
	digest  [32]byte
	version string
}

// New returns a client whose watches run as long as the manager does.
func New(mgr ctrl.Manager, options Options) (*Client, error) {
	cacheOptions := cache.Options{
		HTTPClient: mgr.GetHTTPClient(), Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(),
		DefaultLabelSelector: options.Labels.AsSelector(),
		DefaultTransform:     cache.TransformStripManagedFields(),
		// ApplyBudget looks for the user's own.
		ByObject: map[client.Object]cache.ByObject{&policyv1.PodDisruptionBudget{}: {Label: labels.Everything()}},
	}
	if options.Namespace != "" {
		cacheOptions.DefaultNamespaces = map[string]cache.Config{options.Namespace: {}}
	}
	selected, err := cache.New(mgr.GetConfig(), cacheOptions)
	if err != nil {
		return nil, err
	}
	return &Client{
		options: options,
		cache:   selected,
		live:    mgr.GetAPIReader(),
		client:  client.WithFieldOwner(mgr.GetClient(), lifecycle.FieldOwner),
		watched: map[schema.GroupVersionKind]bool{},
		applied: map[types.NamespacedName]map[childID]lastApply{},
	}, mgr.Add(startFirst{selected})
}

// startFirst has the manager start the cache with its own, before any controller.
type startFirst struct{ cache.Cache }

func (s startFirst) GetCache() cache.Cache { return s.Cache }

// Get reads an owner's child, never from before this client's last write to it. It reports
// false if there is none, or if the name is somebody else's.
func (c *Client) Get(ctx context.Context, owner, child client.Object) (bool, error) {
	id, err := c.watch(ctx, child)
	if err != nil {
		return false, err
	}
	key := client.ObjectKeyFromObject(child)
	last, _ := c.lastApplyOf(owner, id)
	if err = c.cache.Get(ctx, key, child); apierrors.IsNotFound(err) || err == nil && isBefore(child.GetResourceVersion(), last.version) {
		reset(child)
		err = c.live.Get(ctx, key, child)
	}
	return err == nil && c.Owns(owner, child), client.IgnoreNotFound(err)
}

func isBefore(version, other string) bool {
	order, err := resourceversion.CompareResourceVersion(version, other)
	return err == nil && order < 0
}

// List reads an owner's children of a namespaced kind, as the watch has them.
func (c *Client) List(ctx context.Context, owner client.Object, list client.ObjectList) error {
	if _, err := c.watchKind(ctx, list); err != nil {
		return err
	}
	return c.cache.List(ctx, list, client.InNamespace(owner.GetNamespace()), client.MatchingLabels{c.options.OwnerLabel: owner.GetName()})
}

// ListLive is List from the API server, for a decision that cannot be undone.
func (c *Client) ListLive(ctx context.Context, owner client.Object, list client.ObjectList) error {
	return c.live.List(ctx, list, client.InNamespace(owner.GetNamespace()), client.MatchingLabels(c.LabelsOf(owner)))
}

// LabelsOf returns the labels that select an owner's children.
func (c *Client) LabelsOf(owner client.Object) labels.Set {
	return labels.Merge(c.options.Labels, labels.Set{c.options.OwnerLabel: owner.GetName()})
}

// Forget drops what is remembered about an owner.
func (c *Client) Forget(owner types.NamespacedName) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.applied, owner)
}

func (c *Client) lastApplyOf(owner client.Object, id childID) (lastApply, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	r, found := c.applied[client.ObjectKeyFromObject(owner)][id]
	return r, found
}

func (c *Client) recordApply(owner client.Object, id childID, r lastApply) {
	c.mu.Lock()
	defer c.mu.Unlock()
	key := client.ObjectKeyFromObject(owner)
	if c.applied[key] == nil {
		c.applied[key] = map[childID]lastApply{}
	}
	c.applied[key][id] = r
}

func (c *Client) watch(ctx context.Context, child client.Object) (childID, error) {
	kind, err := c.watchKind(ctx, child)
	return childID{kind.Kind, child.GetName()}, err
}

func (c *Client) watchKind(ctx context.Context, objectOrList runtime.Object) (schema.GroupVersionKind, error) {
	kind, err := apiutil.GVKForObject(objectOrList, c.client.Scheme())
	if err != nil {
		return kind, err
	}
	kind.Kind = strings.TrimSuffix(kind.Kind, "List")

	// A watch that is forbidden would never sync.
	ctx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	informer, err := c.cache.GetInformerForKind(ctx, kind)
	if err != nil {
		return kind, fmt.Errorf("watching %s objects: %w", kind.Kind, err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.watched[kind] {
		_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
			AddFunc: c.enqueueOwner, DeleteFunc: c.enqueueOwner, UpdateFunc: func(_, child any) { c.enqueueOwner(child) },
		})
		c.watched[kind] = err == nil
	}
	return kind, err
}

func (c *Client) enqueueOwner(event any) {
	if tombstone, ok := event.(toolscache.DeletedFinalStateUnknown); ok {
		event = tombstone.Obj
	}
	if child, ok := event.(client.Object); ok {
		if owner := c.ownerOf(child); c.options.Namespace == "" || owner.Namespace == c.options.Namespace {
			c.options.Enqueue(owner)
		}
	}
}
