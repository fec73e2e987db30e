package v1beta1

import "github.com/lockstep-gitops/lockstep/reconcilers/api"

// DataCentreSelector says which Instaclustr data centre a peering connects to.
//
// +kubebuilder:validation:XValidation:rule="has(self.cdcId) != has(self.clusterRef)",message="give exactly one of cdcId and clusterRef"
// +kubebuilder:validation:XValidation:rule="has(self.cdcId) == has(oldSelf.cdcId)",message="cdcId and clusterRef are immutable: one cannot replace the other"
type DataCentreSelector struct {
	// CDCID is the UUID of the data centre.
	// +kubebuilder:validation:Format=uuid
	// +kubebuilder:validation:MaxLength=36
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cdcId is immutable"
	// +optional
	CDCID string `json:"cdcId,omitempty"`

	// ClusterRef names the cluster that has the data centre.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="clusterRef is immutable"
	// +optional
	ClusterRef *ClusterRef `json:"clusterRef,omitempty"`
}

// ClusterRef points at one data centre of a cluster.
type ClusterRef struct {
	// Name is that of an object in clusters.instaclustr.com/v1beta1 or, if there
	// is none, that of the cluster at Instaclustr.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-zA-Z0-9][-._a-zA-Z0-9]*$`
	Name string `json:"name"`

	// Namespace is where to look for the object. It defaults to that of the peering.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$`
	// +optional
	Namespace string `json:"namespace,omitempty"`

	// ClusterKind is the kind of the cluster.
	// +kubebuilder:validation:Enum=Cadence;Cassandra;Kafka;KafkaConnect;OpenSearch;PostgreSQL;Redis;Zookeeper
	ClusterKind string `json:"clusterKind"`

	// CDCName is the name of the data centre. It defaults to the first one.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	CDCName string `json:"cdcName,omitempty"`
}

// PeeringStatus is the status that the peerings of all cloud providers share.
type PeeringStatus struct {
	api.Status   `json:",inline"`
	api.Tracking `json:",inline"`

	// ID is Instaclustr's id for the peering.
	// +optional
	ID string `json:"id,omitempty"`

	// StatusCode is the peering's state, as Instaclustr reports it.
	// +optional
	StatusCode string `json:"statusCode,omitempty"`

	// Name is Instaclustr's name for the peering.
	// +optional
	Name string `json:"name,omitempty"`

	// FailureReason is Instaclustr's explanation of a failed peering.
	// +optional
	FailureReason string `json:"failureReason,omitempty"`

	// CDCID is the data centre that the spec resolved to.
	// +optional
	CDCID string `json:"cdcId,omitempty"`

	// AccountID is the Instaclustr account that holds the peering.
	// +optional
	AccountID string `json:"accountId,omitempty"`
}
