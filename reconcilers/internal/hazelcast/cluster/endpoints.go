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
)

const nodeAddressTTL = time.Minute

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
		default:
			return cmp.Or(p.externalIP(ctx, pod.Spec.NodeName), pod.Status.HostIP)
		}
	}
	return ""
}

// externalIP is empty if the node has none, or cannot be read.
func (p *pass) externalIP(ctx context.Context, name string) string {
	if known, found := p.nodeAddresses.Get(name); found {
		return fmt.Sprint(known)
	}
	var node corev1.Node
	var ip string
	if p.live.Get(ctx, types.NamespacedName{Name: name}, &node) == nil {
		for _, address := range node.Status.Addresses {
			if address.Type == corev1.NodeExternalIP {
				ip = cmp.Or(ip, address.Address)
			}
		}
	}
	p.nodeAddresses.Set(name, ip, nodeAddressTTL)
	return ip
}
