package environment

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const nameLabel = "app.kubernetes.io/name"

type (
	peer = networkingv1.NetworkPolicyPeer
	port = networkingv1.NetworkPolicyPort
)

var (
	ownNamespace = peer{PodSelector: &metav1.LabelSelector{}}

	// knownIngressControllers leaves out environments, whose pods can have any label.
	knownIngressControllers = []peer{
		{NamespaceSelector: notAnEnvironment, PodSelector: labelIn(nameLabel,
			"ingress-nginx", "rke2-ingress-nginx", "nginx-ingress", "traefik", "rke2-traefik",
			"haproxy-ingress", "kubernetes-ingress", "kong", "contour", "envoy",
		)},
		{NamespaceSelector: notAnEnvironment, PodSelector: labelIn("istio", "ingress", "ingressgateway")},
		{NamespaceSelector: labelIn(corev1.LabelMetadataName, "openshift-ingress")},
	}
	notAnEnvironment = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
		{Key: previewLabel, Operator: metav1.LabelSelectorOpDoesNotExist},
	}}

	dns = []networkingv1.NetworkPolicyEgressRule{
		// A node's own DNS cache has a link-local address.
		{Ports: dnsPorts(53), To: []peer{
			{NamespaceSelector: labelIn(corev1.LabelMetadataName, metav1.NamespaceSystem)},
			{IPBlock: &networkingv1.IPBlock{CIDR: "169.254.0.0/16"}},
		}},
		{Ports: dnsPorts(5353), To: []peer{{NamespaceSelector: labelIn(corev1.LabelMetadataName, "openshift-dns")}}},
	}
)

func labelIn(key string, values ...string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: key, Operator: metav1.LabelSelectorOpIn, Values: values}}}
}

func portOf(protocol corev1.Protocol, number int32) port {
	return port{Protocol: &protocol, Port: new(intstr.FromInt32(number))}
}

func dnsPorts(number int32) []port {
	return []port{portOf(corev1.ProtocolUDP, number), portOf(corev1.ProtocolTCP, number)}
}

// Cluster has what an environment's NetworkPolicy must know of its surroundings.
type Cluster struct {
	// LockstepNamespace is where the embedded reconcilers run, which call their members.
	LockstepNamespace string
	// APIServer is where those members discover each other.
	APIServer []netip.AddrPort
	// DNS has the addresses of the DNS Service, on which a node's cache may answer.
	DNS []netip.AddrPort
}

// readCluster finds the addresses that no selector can name.
func readCluster(ctx context.Context, c client.Reader, lockstepNamespace string) (Cluster, error) {
	cluster := Cluster{LockstepNamespace: lockstepNamespace}
	var apiServer discoveryv1.EndpointSlice
	if err := c.Get(ctx, types.NamespacedName{Namespace: metav1.NamespaceDefault, Name: "kubernetes"}, &apiServer); client.IgnoreNotFound(err) != nil {
		return cluster, fmt.Errorf("finding the API server's addresses: %w", err)
	}
	for _, endpoint := range apiServer.Endpoints {
		for _, p := range apiServer.Ports {
			if p.Port != nil {
				cluster.APIServer = append(cluster.APIServer, withPort(endpoint.Addresses, *p.Port)...)
			}
		}
	}
	slices.SortFunc(cluster.APIServer, netip.AddrPort.Compare)

	var service corev1.Service
	if err := c.Get(ctx, types.NamespacedName{Namespace: metav1.NamespaceSystem, Name: "kube-dns"}, &service); client.IgnoreNotFound(err) != nil {
		return cluster, fmt.Errorf("finding the DNS Service's addresses: %w", err)
	}
	cluster.DNS = withPort(service.Spec.ClusterIPs, 53)
	return cluster, nil
}

// withPort leaves out what is no IP address, such as a headless Service's "None".
func withPort(addresses []string, number int32) (result []netip.AddrPort) {
	for _, text := range addresses {
		if address, err := netip.ParseAddr(text); err == nil {
			result = append(result, netip.AddrPortFrom(address, uint16(number)))
		}
	}
	return result
}

func egressTo(address netip.Addr, ports ...port) networkingv1.NetworkPolicyEgressRule {
	block := &networkingv1.IPBlock{CIDR: netip.PrefixFrom(address, address.BitLen()).String()}
	return networkingv1.NetworkPolicyEgressRule{To: []peer{{IPBlock: block}}, Ports: ports}
}

func (d Desired) networkPolicySpec() networkingv1.NetworkPolicySpec {
	network := d.Preview.Spec.Environment.Network
	ingressController := network.IngressController
	if len(ingressController) == 0 {
		ingressController = knownIngressControllers
	}
	lockstep := peer{NamespaceSelector: labelIn(corev1.LabelMetadataName, d.Cluster.LockstepNamespace), PodSelector: labelIn(nameLabel, "lockstep")}
	ingress := []networkingv1.NetworkPolicyIngressRule{{From: []peer{ownNamespace, lockstep}}, {From: ingressController}}

	egress := append([]networkingv1.NetworkPolicyEgressRule{{To: []peer{ownNamespace}}}, dns...)
	for _, server := range d.Cluster.DNS {
		egress = append(egress, egressTo(server.Addr(), dnsPorts(int32(server.Port()))...))
	}
	for _, server := range d.Cluster.APIServer {
		egress = append(egress, egressTo(server.Addr(), portOf(corev1.ProtocolTCP, int32(server.Port()))))
	}
	spec := networkingv1.NetworkPolicySpec{
		PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress, networkingv1.PolicyTypeEgress},
		Ingress:     append(ingress, network.Ingress...),
		Egress:      append(egress, network.Egress...),
	}
	// The answer is decoded into the object, which must share nothing.
	return *spec.DeepCopy()
}

func (d Desired) networkPolicy() part {
	obj := &networkingv1.NetworkPolicy{ObjectMeta: d.metaInEnvironment(objectName)}
	return part{obj, func() {
		// One that a pull request once made under this name must not go with its app or owner.
		obj.Labels, obj.OwnerReferences = labels.Merge(d.Labels, ownerLabels(d.Preview, d.Number)), nil
		obj.Spec = d.networkPolicySpec()
	}}
}
