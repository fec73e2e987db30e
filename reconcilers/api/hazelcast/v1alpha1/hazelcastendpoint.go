package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// HazelcastEndpoint shows an address at which a cluster is reached from outside
// Kubernetes. Lockstep makes these; they are for reading.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=hzep
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Type",type=string,JSONPath=`.spec.type`
// +kubebuilder:printcolumn:name="Address",type=string,JSONPath=`.status.address`
// +kubebuilder:printcolumn:name="Hazelcast-Resource",type=string,JSONPath=`.spec.hazelcastResourceName`,priority=1
type HazelcastEndpoint struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec HazelcastEndpointSpec `json:"spec"`

	// +optional
	Status HazelcastEndpointStatus `json:"status,omitzero"`
}

// EndpointType says what an endpoint is for.
// +kubebuilder:validation:Enum=Discovery;Member;WAN
type EndpointType string

// The types of endpoint.
const (
	EndpointDiscovery EndpointType = "Discovery"
	EndpointMember    EndpointType = "Member"
	EndpointWAN       EndpointType = "WAN"
)

// HazelcastEndpointSpec says which port of which cluster is meant.
type HazelcastEndpointSpec struct {
	Type EndpointType `json:"type"`

	// Port is the one to connect to.
	Port int32 `json:"port"`

	// +kubebuilder:validation:MinLength=1
	HazelcastResourceName string `json:"hazelcastResourceName"`
}

// HazelcastEndpointStatus holds the address.
type HazelcastEndpointStatus struct {
	// Address is host:port. It is empty until there is a load balancer or a node.
	// +optional
	Address string `json:"address,omitempty"`
}

// HazelcastEndpointList is a list of HazelcastEndpoints.
//
// +kubebuilder:object:root=true
type HazelcastEndpointList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []HazelcastEndpoint `json:"items"`
}
