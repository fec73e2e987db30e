package v1beta1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// GCPVPCPeering connects an Instaclustr data centre to a VPC network in Google Cloud.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="State",type=string,JSONPath=`.status.statusCode`
// +kubebuilder:printcolumn:name="ID",type=string,JSONPath=`.status.id`,priority=1
// +kubebuilder:printcolumn:name="Instaclustr project",type=string,JSONPath=`.status.dataCentreProjectId`,priority=1
// +kubebuilder:printcolumn:name="Instaclustr network",type=string,JSONPath=`.status.dataCentreVpcNetworkName`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type GCPVPCPeering struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec GCPVPCPeeringSpec `json:"spec"`

	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status GCPVPCPeeringStatus `json:"status,omitzero"`
}

// GCPVPCPeeringSpec describes the peering. Instaclustr cannot change one, so
// every field is immutable.
type GCPVPCPeeringSpec struct {
	DataCentreSelector `json:",inline"`

	// PeerProjectID is the Google Cloud project that owns your network.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="peerProjectId is immutable"
	PeerProjectID string `json:"peerProjectId"`

	// PeerVPCNetworkName is the name of your network.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="peerVpcNetworkName is immutable"
	PeerVPCNetworkName string `json:"peerVpcNetworkName"`

	// PeerSubnets are the CIDRs of your network, in any order.
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=128
	// +kubebuilder:validation:items:Format=cidr
	// +kubebuilder:validation:items:MaxLength=43
	// +kubebuilder:validation:XValidation:rule="sets.equivalent(self, oldSelf)",message="peerSubnets is immutable"
	PeerSubnets []string `json:"peerSubnets"`
}

// GCPVPCPeeringStatus is what was last seen of the peering.
type GCPVPCPeeringStatus struct {
	PeeringStatus `json:",inline"`

	// DataCentreProjectID is the Google Cloud project on Instaclustr's side.
	// +optional
	DataCentreProjectID string `json:"dataCentreProjectId,omitempty"`

	// DataCentreVPCNetworkName is the network on Instaclustr's side.
	// +optional
	DataCentreVPCNetworkName string `json:"dataCentreVpcNetworkName,omitempty"`
}

// GCPVPCPeeringList is a list of GCPVPCPeerings.
//
// +kubebuilder:object:root=true
type GCPVPCPeeringList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []GCPVPCPeering `json:"items"`
}
