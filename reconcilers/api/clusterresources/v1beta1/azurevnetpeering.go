package v1beta1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// AzureVNetPeering connects an Instaclustr data centre to a virtual network in Azure.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="State",type=string,JSONPath=`.status.statusCode`
// +kubebuilder:printcolumn:name="ID",type=string,JSONPath=`.status.id`,priority=1
// +kubebuilder:printcolumn:name="Instaclustr subscription",type=string,JSONPath=`.status.dataCentreSubscriptionId`,priority=1
// +kubebuilder:printcolumn:name="Instaclustr network",type=string,JSONPath=`.status.dataCentreVirtualNetworkName`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type AzureVNetPeering struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec AzureVNetPeeringSpec `json:"spec"`

	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status AzureVNetPeeringStatus `json:"status,omitzero"`
}

// AzureVNetPeeringSpec describes the peering. Instaclustr cannot change one, so
// every field is immutable.
//
// +kubebuilder:validation:XValidation:rule="has(self.peerAdObjectId) == has(oldSelf.peerAdObjectId)",message="peerAdObjectId is immutable"
type AzureVNetPeeringSpec struct {
	DataCentreSelector `json:",inline"`

	// PeerSubscriptionID is the subscription that owns your network.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="peerSubscriptionId is immutable"
	PeerSubscriptionID string `json:"peerSubscriptionId"`

	// PeerResourceGroup is its resource group.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="peerResourceGroup is immutable"
	PeerResourceGroup string `json:"peerResourceGroup"`

	// PeerVirtualNetworkName is the name of your network.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="peerVirtualNetworkName is immutable"
	PeerVirtualNetworkName string `json:"peerVirtualNetworkName"`

	// PeerADObjectID is needed if the two subscriptions differ.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="peerAdObjectId is immutable"
	PeerADObjectID string `json:"peerAdObjectId,omitempty"`

	// PeerSubnets are the CIDRs of your network, in any order.
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=128
	// +kubebuilder:validation:items:Format=cidr
	// +kubebuilder:validation:items:MaxLength=43
	// +kubebuilder:validation:XValidation:rule="sets.equivalent(self, oldSelf)",message="peerSubnets is immutable"
	PeerSubnets []string `json:"peerSubnets"`
}

// AzureVNetPeeringStatus is what was last seen of the peering.
type AzureVNetPeeringStatus struct {
	PeeringStatus `json:",inline"`

	// DataCentreSubscriptionID is the subscription on Instaclustr's side.
	// +optional
	DataCentreSubscriptionID string `json:"dataCentreSubscriptionId,omitempty"`

	// DataCentreResourceGroup is the resource group on Instaclustr's side.
	// +optional
	DataCentreResourceGroup string `json:"dataCentreResourceGroup,omitempty"`

	// DataCentreVirtualNetworkName is the network on Instaclustr's side.
	// +optional
	DataCentreVirtualNetworkName string `json:"dataCentreVirtualNetworkName,omitempty"`
}

// AzureVNetPeeringList is a list of AzureVNetPeerings.
//
// +kubebuilder:object:root=true
type AzureVNetPeeringList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []AzureVNetPeering `json:"items"`
}
