package v1alpha1

import corev1 "k8s.io/api/core/v1"

// ExposeType says how clients outside Kubernetes reach the members.
// +kubebuilder:validation:Enum=Smart;Unisocket
type ExposeType string

const (
	// ExposeSmart gives each member an address of its own.
	ExposeSmart ExposeType = "Smart"
	// ExposeUnisocket gives the cluster one address.
	ExposeUnisocket ExposeType = "Unisocket"
)

// MemberAccess is the kind of address that each member gets.
// +kubebuilder:validation:Enum=NodePortExternalIP;NodePortNodeName;LoadBalancer
type MemberAccess string

// The kinds of a member's address.
const (
	MemberAccessNodePortExternalIP MemberAccess = "NodePortExternalIP"
	MemberAccessNodePortNodeName   MemberAccess = "NodePortNodeName"
	MemberAccessLoadBalancer       MemberAccess = "LoadBalancer"
)

// ExposeExternally opens the cluster to clients outside Kubernetes.
//
// +kubebuilder:validation:XValidation:rule="self.type != 'Unisocket' || !has(self.memberAccess)",message="exposeExternally.memberAccess cannot be set with type Unisocket"
type ExposeExternally struct {
	// +kubebuilder:default=Smart
	// +optional
	Type ExposeType `json:"type,omitempty"`

	// DiscoveryServiceType is the type of the Service that clients ask first.
	// +kubebuilder:validation:Enum=LoadBalancer;NodePort
	// +kubebuilder:default=LoadBalancer
	// +optional
	DiscoveryServiceType corev1.ServiceType `json:"discoveryServiceType,omitempty"`

	// MemberAccess is NodePortExternalIP unless set.
	// +optional
	MemberAccess MemberAccess `json:"memberAccess,omitempty"`
}

// Smart reports whether each member has a Service of its own. It accepts nil.
func (e *ExposeExternally) Smart() bool { return e != nil && e.Type != ExposeUnisocket }

// AdvancedNetwork sets up the members' sockets.
type AdvancedNetwork struct {
	// MemberServerSocketEndpointConfig is for the socket that members use.
	// +optional
	MemberServerSocketEndpointConfig ServerSocket `json:"memberServerSocketEndpointConfig,omitzero"`

	// ClientServerSocketEndpointConfig is for the socket that clients use.
	// +optional
	ClientServerSocketEndpointConfig ServerSocket `json:"clientServerSocketEndpointConfig,omitzero"`

	// WAN lists the sockets that other clusters replicate to, in place of
	// Enterprise's port 5710.
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:XValidation:rule="self.all(a, self.exists_one(b, a.name == b.name))",message="advancedNetwork.wan has two entries with one name"
	// +kubebuilder:validation:XValidation:rule="self.all(a, self.exists_one(b, a.port < b.port + b.portCount && b.port < a.port + a.portCount))",message="advancedNetwork.wan has port ranges that overlap"
	// +optional
	WAN []WANSocket `json:"wan,omitempty"`
}

// ServerSocket restricts a socket.
type ServerSocket struct {
	// Interfaces are the addresses to choose from, such as 10.10.1.*.
	// +optional
	Interfaces []string `json:"interfaces,omitempty"`
}

// WANSocket is a range of ports for WAN replication, with a Service of its own.
//
// +kubebuilder:validation:XValidation:rule="[5701, 5702, 8081].all(p, p < self.port || p >= self.port + self.portCount)",message="advancedNetwork.wan may not use port 5701, 5702 or 8081"
// +kubebuilder:validation:XValidation:rule="self.port + self.portCount <= 65536",message="advancedNetwork.wan has a port range that ends beyond 65535"
type WANSocket struct {
	// Name ends the name of the Service.
	// +kubebuilder:validation:MaxLength=8
	// +kubebuilder:validation:Pattern=`^[a-z0-9]+(-[a-z0-9]+)*$`
	// +kubebuilder:validation:XValidation:rule="!self.matches('^[0-9]+$')",message="advancedNetwork.wan.name may not be a number, which names a member's Service"
	// +kubebuilder:default=default
	// +optional
	Name string `json:"name,omitempty"`

	// Port is the first of the range.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	// +kubebuilder:default=5710
	// +optional
	Port int32 `json:"port,omitempty"`

	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100
	// +kubebuilder:default=1
	// +optional
	PortCount int32 `json:"portCount,omitempty"`

	// +kubebuilder:validation:Enum=ClusterIP;NodePort;LoadBalancer
	// +kubebuilder:default=LoadBalancer
	// +optional
	ServiceType corev1.ServiceType `json:"serviceType,omitempty"`
}

// MutualAuthentication says whether a peer must show a certificate.
// +kubebuilder:validation:Enum=None;Required;Optional
type MutualAuthentication string

// The demands on a peer's certificate.
const (
	MutualAuthenticationNone     MutualAuthentication = "None"
	MutualAuthenticationRequired MutualAuthentication = "Required"
	MutualAuthenticationOptional MutualAuthentication = "Optional"
)

// TLS encrypts the connections of members, clients and WAN replication. It needs Enterprise.
type TLS struct {
	// SecretName names a Secret with tls.crt, tls.key and, optionally, ca.crt for
	// the issuers of clients and wan.crt for the certificates of other clusters.
	// +kubebuilder:validation:MinLength=1
	SecretName string `json:"secretName"`

	// +kubebuilder:default=None
	// +optional
	MutualAuthentication MutualAuthentication `json:"mutualAuthentication,omitempty"`
}
