package cluster

import (
	"context"
	"fmt"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/config"
)

const (
	// endpointTypeLabel is on the Services that reach beyond Kubernetes.
	endpointTypeLabel = "hazelcast.com/hazelcast-service-endpoint-type"
	discoveryType     = "discovery"
	memberType        = "member"
	wanType           = "wan"

	defaultWANPortName = "wan-port"
)

// applyServices also keeps the HazelcastEndpoints. It returns how many members,
// counted from the first, could learn their public address now.
func (p *pass) applyServices(ctx context.Context, size int32) (addressed int32, err error) {
	var existing corev1.ServiceList
	if err := p.children.List(ctx, p.hz, &existing); err != nil {
		return 0, err
	}
	members := p.memberServices(size)
	wanted := append(append(p.wanServices(), p.discoveryService()), members...)
	for _, old := range existing.Items {
		if isObsolete(&old, wanted) {
			if err := p.children.DeleteIfControlled(ctx, p.hz, &old); err != nil {
				return 0, err
			}
		}
	}
	for _, service := range wanted {
		if err := p.children.Apply(ctx, p.hz, service); err != nil {
			return 0, err
		}
	}

	addressed = size
	for ordinal, service := range members {
		if service.Spec.Type == corev1.ServiceTypeLoadBalancer && balancerOf(service) == "" {
			addressed = min(addressed, int32(ordinal))
		}
	}
	return addressed, p.applyEndpoints(ctx, wanted)
}

// isObsolete reports whether a Service is no longer wanted, or must be created again to gain
// or lose its cluster IP, which no update can do.
func isObsolete(old *corev1.Service, wanted []*corev1.Service) bool {
	for _, service := range wanted {
		if service.Name == old.Name {
			return (service.Spec.ClusterIP == corev1.ClusterIPNone) != (old.Spec.ClusterIP == corev1.ClusterIPNone)
		}
	}
	return true
}

func port(name string, number int32) corev1.ServicePort {
	return corev1.ServicePort{Name: name, Protocol: corev1.ProtocolTCP, Port: number, TargetPort: intstr.FromInt32(number)}
}

func (p *pass) service(suffix string, kind corev1.ServiceType, endpointType string, ports ...corev1.ServicePort) *corev1.Service {
	service := &corev1.Service{
		ObjectMeta: p.metaWithUserLabels(suffix),
		Spec:       corev1.ServiceSpec{Type: kind, Selector: p.children.LabelsOf(p.hz), Ports: ports},
	}
	if kind != corev1.ServiceTypeClusterIP {
		service.Labels[endpointTypeLabel] = endpointType
	}
	return service
}

func (p *pass) discoveryService() *corev1.Service {
	ports := []corev1.ServicePort{port(containerName, config.ClientPort)}
	if sockets, custom := config.WANSockets(&p.hz.Spec); len(sockets) > 0 && !custom {
		ports = append(ports, port(defaultWANPortName, config.DefaultWANPort))
	}
	// The members' own port and REST, which has no authentication, are never exposed.
	if expose := p.hz.Spec.ExposeExternally; expose != nil {
		return p.service("", expose.DiscoveryServiceType, discoveryType, ports...)
	}
	ports = append(ports, port("member-port", config.MemberPort), port("rest-port", config.RESTPort))
	service := p.service("", corev1.ServiceTypeClusterIP, discoveryType, ports...)
	service.Spec.ClusterIP = corev1.ClusterIPNone
	return service
}

func (p *pass) wanServices() []*corev1.Service {
	sockets, custom := config.WANSockets(&p.hz.Spec)
	if !custom {
		return nil
	}
	var services []*corev1.Service
	for _, socket := range sockets {
		var ports []corev1.ServicePort
		for i := range socket.PortCount {
			ports = append(ports, port(fmt.Sprintf("wan-%s-%d", socket.Name, i), socket.Port+i))
		}
		services = append(services, p.service(socket.Name, socket.ServiceType, wanType, ports...))
	}
	return services
}

// memberServices are in the order of their ordinals. One stays until its pod is gone.
func (p *pass) memberServices(size int32) []*corev1.Service {
	expose := p.hz.Spec.ExposeExternally
	if !expose.Smart() {
		return nil
	}
	count := size
	for _, s := range p.pods {
		count = max(count, s.ordinal+1)
	}
	var services []*corev1.Service
	for ordinal := range int(count) {
		service := p.service(strconv.Itoa(ordinal), memberServiceType(expose), memberType, port(containerName, config.ClientPort))
		service.Labels[config.ServicePerPodLabel] = "true"
		service.Spec.Selector[appsv1.StatefulSetPodNameLabel] = service.Name
		service.Spec.PublishNotReadyAddresses = true
		services = append(services, service)
	}
	return services
}

func memberServiceType(expose *v1alpha1.ExposeExternally) corev1.ServiceType {
	if expose.MemberAccess == v1alpha1.MemberAccessLoadBalancer {
		return corev1.ServiceTypeLoadBalancer
	}
	return corev1.ServiceTypeNodePort
}
