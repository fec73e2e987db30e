package v1beta1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// AWSVPCPeering connects an Instaclustr data centre to a VPC in AWS.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="State",type=string,JSONPath=`.status.statusCode`
// +kubebuilder:printcolumn:name="ID",type=string,JSONPath=`.status.id`,priority=1
// +kubebuilder:printcolumn:name="Instaclustr VPC",type=string,JSONPath=`.status.dataCentreVpcId`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type AWSVPCPeering struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec AWSVPCPeeringSpec `json:"spec"`

	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status AWSVPCPeeringStatus `json:"status,omitzero"`
}

// AWSVPCPeeringSpec describes the peering. Only its subnets can change.
type AWSVPCPeeringSpec struct {
	DataCentreSelector `json:",inline"`

	// PeerAWSAccountID is the account that owns your VPC.
	// +kubebuilder:validation:Pattern=`^[0-9]{12}$`
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="peerAwsAccountId is immutable"
	PeerAWSAccountID string `json:"peerAwsAccountId"`

	// PeerVPCID is the id of your VPC.
	// +kubebuilder:validation:Pattern=`^vpc-([0-9a-f]{8}|[0-9a-f]{17})$`
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="peerVpcId is immutable"
	PeerVPCID string `json:"peerVpcId"`

	// PeerRegion is its region as Instaclustr writes it, such as US_EAST_1.
	// +kubebuilder:validation:Pattern=`^[A-Z0-9_]+$`
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="peerRegion is immutable"
	PeerRegion string `json:"peerRegion"`

	// PeerSubnets are the CIDRs of your network, in any order.
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=128
	// +kubebuilder:validation:items:Format=cidr
	// +kubebuilder:validation:items:MaxLength=43
	PeerSubnets []string `json:"peerSubnets"`
}

// AWSVPCPeeringStatus is what was last seen of the peering.
type AWSVPCPeeringStatus struct {
	PeeringStatus `json:",inline"`

	// DataCentreVPCID is the VPC on Instaclustr's side.
	// +optional
	DataCentreVPCID string `json:"dataCentreVpcId,omitempty"`
}

// AWSVPCPeeringList is a list of AWSVPCPeerings.
//
// +kubebuilder:object:root=true
type AWSVPCPeeringList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []AWSVPCPeering `json:"items"`
}
