package netpolicy

import (
	"math"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/config"
)

// SpecOf admits the members to their own port, and everybody to every other. A
// NetworkPolicy cannot refuse a port, only leave it out.
func SpecOf(spec *v1alpha1.HazelcastSpec, members labels.Set) networkingv1.NetworkPolicySpec {
	// Some plugins take a range for its first port, so those in use are also named singly.
	open := []networkingv1.NetworkPolicyPort{tcp(config.ClientPort), tcp(config.RESTPort)}
	sockets, _ := config.WANSockets(spec)
	for _, socket := range sockets {
		for i := range socket.PortCount {
			open = append(open, tcp(socket.Port+i))
		}
	}
	open = append(open, tcpRange(1, config.MemberPort-1), tcpRange(config.MemberPort+1, math.MaxUint16),
		networkingv1.NetworkPolicyPort{Protocol: new(corev1.ProtocolUDP)}, networkingv1.NetworkPolicyPort{Protocol: new(corev1.ProtocolSCTP)})

	selector := metav1.LabelSelector{MatchLabels: members}
	return networkingv1.NetworkPolicySpec{
		PodSelector: selector,
		PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress},
		Ingress:     []networkingv1.NetworkPolicyIngressRule{{From: []networkingv1.NetworkPolicyPeer{{PodSelector: &selector}}}, {Ports: open}},
	}
}

func tcp(port int32) networkingv1.NetworkPolicyPort {
	return networkingv1.NetworkPolicyPort{Protocol: new(corev1.ProtocolTCP), Port: new(intstr.FromInt32(port))}
}

func tcpRange(first, last int32) networkingv1.NetworkPolicyPort {
	ports := tcp(first)
	ports.EndPort = &last
	return ports
}
