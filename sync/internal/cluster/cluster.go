// Package cluster reaches objects of any kind: by request, under a chosen
// identity, and through shared watches that make most requests needless.
package cluster

import (
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
)

const discoveryTimeout = 30 * time.Second

// Cluster is one API server.
type Cluster struct {
	config *rest.Config
	http   *http.Client
	mapper atomic.Pointer[apimeta.RESTMapper]
	// definitions has a definition for each GroupVersionKind whose CRD has been read.
	definitions sync.Map
	pace        pace
}

// New returns the cluster that config points at.
func New(config *rest.Config, httpClient *http.Client) (*Cluster, error) {
	c := &Cluster{config: config, http: httpClient}
	return c, c.forgetDiscovery()
}

// Server is the cluster's address.
func (c *Cluster) Server() string { return c.config.Host }

// forgetDiscovery starts over with what the cluster serves. The mapper learns
// new kinds by itself, but never notices that one has gone or changed.
func (c *Cluster) forgetDiscovery() error {
	// Discovery takes no context, so only this ends a request to a silent server.
	bounded := *c.http
	bounded.Timeout = discoveryTimeout
	mapper, err := apiutil.NewDynamicRESTMapper(c.config, &bounded)
	if err != nil {
		return fmt.Errorf("preparing discovery: %w", err)
	}
	c.mapper.Store(&mapper)
	c.definitions.Clear()
	return nil
}

// Mapper has what has been discovered so far, and discovers more when it is asked.
func (c *Cluster) Mapper() apimeta.RESTMapper { return *c.mapper.Load() }

func (c *Cluster) mapping(gvk schema.GroupVersionKind) (*apimeta.RESTMapping, error) {
	return c.Mapper().RESTMapping(gvk.GroupKind(), gvk.Version)
}

// Namespaced reports whether objects of a kind live in namespaces. If the kind
// is not served, the error satisfies meta.IsNoMatchError.
func (c *Cluster) Namespaced(gvk schema.GroupVersionKind) (bool, error) {
	mapping, err := c.mapping(gvk)
	if err != nil {
		return false, err
	}
	return mapping.Scope.Name() == apimeta.RESTScopeNameNamespace, nil
}

// preferredVersion returns the kind in a version that the cluster serves.
func (c *Cluster) preferredVersion(kind schema.GroupKind) (schema.GroupVersionKind, error) {
	mapping, err := c.Mapper().RESTMapping(kind)
	if err != nil {
		return schema.GroupVersionKind{}, err
	}
	return mapping.GroupVersionKind, nil
}

// As returns a client that impersonates user, or acts as Lockstep itself if
// user is empty.
func (c *Cluster) As(user string) (*Client, error) {
	httpClient := *c.http
	if user != "" {
		httpClient.Transport = transport.NewImpersonatingRoundTripper(transport.ImpersonationConfig{UserName: user}, c.http.Transport)
	}
	api, err := dynamic.NewForConfigAndClient(c.config, &httpClient)
	if err != nil {
		return nil, fmt.Errorf("making a client: %w", err)
	}
	return &Client{Cluster: c, User: user, FieldManager: FieldManager, Propagation: metav1.DeletePropagationBackground, api: api, transport: httpClient.Transport}, nil
}
