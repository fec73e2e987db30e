package cluster

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/lifecycle"
)

const (
	nodeAddressTTL     = time.Minute
	reasonNoExternalIP = "NoExternalIP"
)

var endpointTypes = map[string]v1alpha1.EndpointType{
	discoveryType: v1alpha1.EndpointDiscovery,
	memberType:    v1alpha1.EndpointMember,
	wanType:       v1alpha1.EndpointWAN,
}

// applyEndpoints shows each port of the exposed Services as a HazelcastEndpoint.
func (p *pass) applyEndpoints(ctx context.Context, services []*corev1.Service) error {
	var wanted []*v1alpha1.HazelcastEndpoint
	for _, service := range services {
		if service.Spec.Type != corev1.ServiceTypeClusterIP {
			wanted = append(wanted, endpointsOf(p.hz.Name, service, p.hostOf(ctx, service))...)
		}
	}
	var existing v1alpha1.HazelcastEndpointList
	if err := p.children.List(ctx, p.hz, &existing); err != nil {
		return err
	}
	for _, old := range existing.Items {
		if !slices.ContainsFunc(wanted, func(e *v1alpha1.HazelcastEndpoint) bool { return e.Name == old.Name }) {
			if err := p.children.DeleteIfControlled(ctx, p.hz, &old); err != nil {
				return err
			}
		}
	}
	for _, endpoint := range wanted {
		status := endpoint.Status
		if err := p.children.Apply(ctx, p.hz, endpoint); err != nil {
			return err
		}
		if endpoint.Status != status {
			patch := client.MergeFrom(endpoint.DeepCopy())
			endpoint.Status = status
			if err := p.client.Status().Patch(ctx, endpoint, patch); err != nil {
				return err
			}
		}
	}
	return nil
}

func endpointsOf(cluster string, service *corev1.Service, host string) []*v1alpha1.HazelcastEndpoint {
	var endpoints []*v1alpha1.HazelcastEndpoint
	for i, port := range service.Spec.Ports {
		endpoint := &v1alpha1.HazelcastEndpoint{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: service.Namespace, Name: service.Name,
				OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(service, corev1.SchemeGroupVersion.WithKind("Service"))},
			},
			Spec: v1alpha1.HazelcastEndpointSpec{Type: endpointTypes[service.Labels[endpointTypeLabel]], Port: port.Port, HazelcastResourceName: cluster},
		}
		if port.Name == defaultWANPortName {
			endpoint.Name, endpoint.Spec.Type = service.Name+"-wan", v1alpha1.EndpointWAN
		} else if endpoint.Spec.Type == v1alpha1.EndpointWAN && len(service.Spec.Ports) > 1 {
			endpoint.Name = fmt.Sprint(service.Name, "-", i)
		}
		if service.Spec.Type == corev1.ServiceTypeNodePort {
			endpoint.Spec.Port = port.NodePort
		}
		if host != "" {
			endpoint.Status.Address = net.JoinHostPort(host, strconv.Itoa(int(endpoint.Spec.Port)))
		}
		endpoints = append(endpoints, endpoint)
	}
	return endpoints
}

func balancerOf(service *corev1.Service) string {
	for _, ingress := range service.Status.LoadBalancer.Ingress {
		if host := cmp.Or(ingress.IP, ingress.Hostname); host != "" {
			return host
		}
	}
	return ""
}

// hostOf returns the load balancer, or the node of the first pod behind the Service.
func (p *pass) hostOf(ctx context.Context, service *corev1.Service) string {
	if service.Spec.Type == corev1.ServiceTypeLoadBalancer {
		return balancerOf(service)
	}
	isMember := service.Labels[endpointTypeLabel] == memberType
	for _, s := range p.pods {
		switch pod := s.pod; {
		case pod.Spec.NodeName == "", isMember && pod.Name != service.Name:
		case isMember && p.hz.Spec.ExposeExternally.MemberAccess == v1alpha1.MemberAccessNodePortNodeName:
			return pod.Spec.NodeName
		case isMember:
			return p.nodeAddress(ctx, pod.Spec.NodeName).externalIP // A member announces no other.
		default:
			return cmp.Or(p.nodeAddress(ctx, pod.Spec.NodeName).externalIP, pod.Status.HostIP)
		}
	}
	return ""
}

// checkNodeAddresses stalls if a member has no address to give clients outside. It would
// only log that, and go on with its pod's.
func (p *pass) checkNodeAddresses(ctx context.Context) error {
	expose := p.hz.Spec.ExposeExternally
	if !expose.Smart() || cmp.Or(expose.MemberAccess, v1alpha1.MemberAccessNodePortExternalIP) != v1alpha1.MemberAccessNodePortExternalIP {
		return nil
	}
	for _, s := range p.pods {
		if node := s.pod.Spec.NodeName; node != "" && p.nodeAddress(ctx, node) == (nodeAddress{known: true}) {
			return lifecycle.Stall(reasonNoExternalIP, "spec.exposeExternally.memberAccess: node %s has no ExternalIP, so clients outside cannot reach %s; "+
				"use LoadBalancer, NodePortNodeName if pods can resolve the nodes' names, or the type Unisocket", node, s.pod.Name)
		}
	}
	return nil
}

type nodeAddress struct {
	// known is false if the node cannot be read.
	known      bool
	externalIP string
}

func (p *pass) nodeAddress(ctx context.Context, name string) nodeAddress {
	cached, _ := p.nodeAddresses.Get(name)
	if found, ok := cached.(nodeAddress); ok {
		return found
	}
	var node corev1.Node
	found := nodeAddress{known: p.live.Get(ctx, types.NamespacedName{Name: name}, &node) == nil}
	for _, address := range node.Status.Addresses {
		if address.Type == corev1.NodeExternalIP {
			found.externalIP = cmp.Or(found.externalIP, address.Address)
		}
	}
	p.nodeAddresses.Set(name, found, nodeAddressTTL)
	return found
}
