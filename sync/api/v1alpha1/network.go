package v1alpha1

import networkingv1 "k8s.io/api/networking/v1"

// Network says what an environment may reach, be reached by, and claim.
type Network struct {
	// IngressController selects the pods that serve Ingresses. The default is
	// the usual labels of well-known controllers, outside of environments.
	// +listType=atomic
	// +optional
	IngressController []networkingv1.NetworkPolicyPeer `json:"ingressController,omitempty"`

	// Ingress admits more traffic into an environment, as in a NetworkPolicy.
	// +listType=atomic
	// +optional
	Ingress []networkingv1.NetworkPolicyIngressRule `json:"ingress,omitempty"`

	// Egress admits more traffic out of an environment, as in a NetworkPolicy.
	// +listType=atomic
	// +optional
	Egress []networkingv1.NetworkPolicyEgressRule `json:"egress,omitempty"`

	// Hosts may be claimed besides that of the URL. They may use the variables.
	// "*.example.com" stands for all names below it, and "*" for any or none.
	// +kubebuilder:validation:items:Pattern=`^(\*|(\*\.)?[^\s*/:]+)$`
	// +listType=set
	// +optional
	Hosts []string `json:"hosts,omitempty"`

	// Services lists what a Service may use: NodePort, ExternalIP or ExternalName.
	// +listType=set
	// +optional
	Services []ServiceFeature `json:"services,omitempty"`

	// Annotations are the keys that may be used though they can claim a host or
	// an address, or configure the ingress controller.
	// +kubebuilder:validation:items:Pattern=`^\S+$`
	// +listType=set
	// +optional
	Annotations []string `json:"annotations,omitempty"`
}

// ServiceFeature is a way for a Service to reach beyond its namespace.
//
// +kubebuilder:validation:Enum=NodePort;ExternalIP;ExternalName
type ServiceFeature string

// The features.
const (
	// NodePort is the type of that name.
	NodePort ServiceFeature = "NodePort"
	// ExternalIP is the fields externalIPs and loadBalancerIP.
	ExternalIP ServiceFeature = "ExternalIP"
	// ExternalName is the type of that name.
	ExternalName ServiceFeature = "ExternalName"
)
