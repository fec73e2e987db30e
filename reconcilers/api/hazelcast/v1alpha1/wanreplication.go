package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/reconcilers/api"
)

// WanReplication sends the changes of maps to another cluster. It needs Enterprise.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=wr
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.status`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.message`
type WanReplication struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec WanReplicationSpec `json:"spec"`

	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status WanReplicationStatus `json:"status,omitzero"`
}

// WanReplicationSpec describes the publisher that each map gets.
//
// +kubebuilder:validation:XValidation:rule="has(self.targetClusterName) ? has(oldSelf.targetClusterName) && self.targetClusterName == oldSelf.targetClusterName : !has(oldSelf.targetClusterName)",message="targetClusterName is immutable",fieldPath=".targetClusterName"
// +kubebuilder:validation:XValidation:rule="has(self.endpoints) ? has(oldSelf.endpoints) && self.endpoints == oldSelf.endpoints : !has(oldSelf.endpoints)",message="endpoints is immutable",fieldPath=".endpoints"
// +kubebuilder:validation:XValidation:rule="has(self.queue) ? has(oldSelf.queue) && self.queue == oldSelf.queue : !has(oldSelf.queue)",message="queue is immutable",fieldPath=".queue"
// +kubebuilder:validation:XValidation:rule="has(self.batch) ? has(oldSelf.batch) && self.batch == oldSelf.batch : !has(oldSelf.batch)",message="batch is immutable",fieldPath=".batch"
// +kubebuilder:validation:XValidation:rule="has(self.acknowledgement) ? has(oldSelf.acknowledgement) && self.acknowledgement == oldSelf.acknowledgement : !has(oldSelf.acknowledgement)",message="acknowledgement is immutable",fieldPath=".acknowledgement"
// +kubebuilder:validation:XValidation:rule="has(self.syncConsistencyCheckStrategy) ? has(oldSelf.syncConsistencyCheckStrategy) && self.syncConsistencyCheckStrategy == oldSelf.syncConsistencyCheckStrategy : !has(oldSelf.syncConsistencyCheckStrategy)",message="syncConsistencyCheckStrategy is immutable",fieldPath=".syncConsistencyCheckStrategy"
type WanReplicationSpec struct {
	// Resources name the maps, in this namespace.
	// +kubebuilder:validation:MinItems=1
	Resources []WanResource `json:"resources"`

	// TargetClusterName is the clusterName of the other cluster.
	// +kubebuilder:validation:MinLength=1
	TargetClusterName string `json:"targetClusterName"`

	// Endpoints are the other cluster's, as host:port and separated by commas.
	// The port defaults to 5710.
	// +kubebuilder:validation:Pattern=`[^,\s]`
	Endpoints string `json:"endpoints"`

	// +kubebuilder:default={capacity:10000}
	// +optional
	Queue WanQueue `json:"queue,omitzero"`

	// +kubebuilder:default={size:500}
	// +optional
	Batch WanBatch `json:"batch,omitzero"`

	// +kubebuilder:default={timeout:60000}
	// +optional
	Acknowledgement WanAcknowledgement `json:"acknowledgement,omitzero"`

	// SyncConsistencyCheckStrategy MERKLE_TREES makes a sync send only what
	// differs. Each Map then needs a merkleTree.
	// +kubebuilder:validation:Enum="";NONE;MERKLE_TREES
	// +optional
	SyncConsistencyCheckStrategy string `json:"syncConsistencyCheckStrategy,omitempty"`
}

// WanResource names a Map or, for all of its Maps, a Hazelcast.
type WanResource struct {
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`

	// +kubebuilder:validation:Enum=Map;Hazelcast
	// +kubebuilder:default=Map
	// +optional
	Kind string `json:"kind,omitempty"`
}

// WanQueue holds the changes that are yet to be sent.
type WanQueue struct {
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:default=10000
	// +optional
	Capacity int32 `json:"capacity,omitempty"`

	// +kubebuilder:validation:Enum=DISCARD_AFTER_MUTATION;THROW_EXCEPTION;THROW_EXCEPTION_ONLY_IF_REPLICATION_ACTIVE
	// +kubebuilder:default=DISCARD_AFTER_MUTATION
	// +optional
	FullBehavior string `json:"fullBehavior,omitempty"`
}

// WanBatch says when changes are sent.
type WanBatch struct {
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:default=500
	// +optional
	Size int32 `json:"size,omitempty"`

	// MaximumDelay is in milliseconds.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:default=1000
	// +optional
	MaximumDelay int32 `json:"maximumDelay,omitempty"`
}

// WanAcknowledgement says when a change counts as delivered.
type WanAcknowledgement struct {
	// +kubebuilder:validation:Enum=ACK_ON_OPERATION_COMPLETE;ACK_ON_RECEIPT
	// +kubebuilder:default=ACK_ON_OPERATION_COMPLETE
	// +optional
	Type string `json:"type,omitempty"`

	// Timeout is in milliseconds.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:default=60000
	// +optional
	Timeout int32 `json:"timeout,omitempty"`
}

// WanReplicationStatus tells which maps have their publisher.
type WanReplicationStatus struct {
	api.Status `json:",inline"`

	// State is Success while Ready is true, and Failed while Stalled is.
	// +optional
	State State `json:"status,omitempty"`

	// Message is that of the Ready condition.
	// +optional
	Message string `json:"message,omitempty"`

	// Maps has each map under <Hazelcast>__<map name>.
	// +optional
	Maps map[string]PublisherStatus `json:"wanReplicationMapsStatus,omitempty"`
}

// PublisherStatus is the state of one map's publisher.
type PublisherStatus struct {
	// ResourceName is the Map's.
	// +optional
	ResourceName string `json:"resourceName,omitempty"`

	// PublisherID is set from just before the publisher is added.
	// +optional
	PublisherID string `json:"publisherId,omitempty"`

	// +optional
	State State `json:"status,omitempty"`

	// +optional
	Message string `json:"message,omitempty"`

	// Reached is true once the target has accepted a connection.
	// +optional
	Reached bool `json:"reached,omitempty"`

	// LastDropTime is when a member last dropped a change, because its queue was full.
	// +optional
	LastDropTime *metav1.MicroTime `json:"lastDropTime,omitempty"`

	// LastRepairTime is the start of the latest sync that made up for dropped changes.
	// +optional
	LastRepairTime *metav1.MicroTime `json:"lastRepairTime,omitempty"`
}

// WanReplicationList is a list of WanReplications.
//
// +kubebuilder:object:root=true
type WanReplicationList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []WanReplication `json:"items"`
}
