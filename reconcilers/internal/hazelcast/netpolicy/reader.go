// Package netpolicy confines the members' port to the members, and tells whether
// somebody else's policies already govern their traffic.
package netpolicy

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/cache"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	syncTimeout = 30 * time.Second
	pluginTTL   = time.Minute
)

// pluginKinds are the other kinds whose refusals a NetworkPolicy can override.
var pluginKinds = []schema.GroupKind{
	{Group: "cilium.io", Kind: "CiliumNetworkPolicy"},
	{Group: "cilium.io", Kind: "CiliumClusterwideNetworkPolicy"},
	{Group: "crd.projectcalico.org", Kind: "NetworkPolicy"},
	{Group: "crd.projectcalico.org", Kind: "GlobalNetworkPolicy"},
	{Group: "crd.antrea.io", Kind: "ClusterNetworkPolicy"},
	{Group: "policy.networking.k8s.io", Kind: "BaselineAdminNetworkPolicy"},
	{Group: "policy.networking.k8s.io", Kind: "ClusterNetworkPolicy"},
}

// Reader looks up policies. It is safe for concurrent use.
type Reader struct {
	cache, live client.Reader
	mapper      meta.RESTMapper
	// inUse has the answers of HasPluginPolicy, by namespace.
	inUse *cache.Expiring
	// absent has the pluginKinds that the cluster lacks. Asking again would repeat
	// discovery, and a cluster seldom changes its plugin.
	absent sync.Map
}

// NewReader returns a reader that watches nothing until its first use.
func NewReader(mgr ctrl.Manager) *Reader {
	return &Reader{cache: mgr.GetClient(), live: mgr.GetAPIReader(), mapper: mgr.GetRESTMapper(), inUse: cache.NewExpiring()}
}

// Selecting returns the NetworkPolicies that restrict one direction of the traffic of
// any of the pods, which are given by their labels. They must not be edited.
func (r *Reader) Selecting(ctx context.Context, namespace string, direction networkingv1.PolicyType, pods ...labels.Set) ([]networkingv1.NetworkPolicy, error) {
	// A watch that is forbidden would never sync.
	ctx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	var all networkingv1.NetworkPolicyList
	if err := r.cache.List(ctx, &all, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing NetworkPolicies: %w", err)
	}
	return slices.DeleteFunc(all.Items, func(policy networkingv1.NetworkPolicy) bool {
		selector, err := metav1.LabelSelectorAsSelector(&policy.Spec.PodSelector)
		selects := func(pod labels.Set) bool { return err != nil || selector.Matches(pod) }
		return !slices.Contains(policy.Spec.PolicyTypes, direction) || !slices.ContainsFunc(pods, selects)
	}), nil
}

// HasPluginPolicy reports whether the namespace or the cluster has a policy of a network
// plugin's own kind. Each has its own language for selecting pods, so any counts.
func (r *Reader) HasPluginPolicy(ctx context.Context, namespace string) (bool, error) {
	cached, _ := r.inUse.Get(namespace)
	if found, ok := cached.(bool); ok {
		return found, nil
	}
	found := false
	for _, kind := range pluginKinds {
		exists, err := r.exists(ctx, kind, namespace)
		if err != nil {
			return false, fmt.Errorf("looking for a %s: %w", kind, err)
		}
		found = found || exists
	}
	r.inUse.Set(namespace, found, pluginTTL)
	return found, nil
}

func (r *Reader) exists(ctx context.Context, kind schema.GroupKind, namespace string) (bool, error) {
	if _, absent := r.absent.Load(kind); absent {
		return false, nil
	}
	mapping, err := r.mapper.RESTMapping(kind)
	if meta.IsNoMatchError(err) {
		r.absent.Store(kind, true)
		return false, nil
	} else if err != nil {
		return false, err
	}
	var list metav1.PartialObjectMetadataList
	list.SetGroupVersionKind(mapping.GroupVersionKind.GroupVersion().WithKind(kind.Kind + "List"))
	err = r.live.List(ctx, &list, client.InNamespace(namespace), client.Limit(1))
	if apierrors.IsForbidden(err) {
		return true, nil // There may be one.
	}
	return len(list.Items) > 0, client.IgnoreNotFound(err)
}
