package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/reconcilers/api"
)

// SilenceAnnotation sets, as a duration such as "10m", how long the members may
// report nothing about a WanSync before it fails. The default is two minutes.
const SilenceAnnotation = "lockstep.gitops/silence-timeout"

// WanSync sends the whole of a WanReplication's maps to its target, once. It needs Enterprise.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=ws
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.status`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.message`
type WanSync struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec WanSyncSpec `json:"spec"`

	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status WanSyncStatus `json:"status,omitzero"`
}

// WanSyncSpec names what to send.
//
// +kubebuilder:validation:XValidation:rule="has(self.wanReplicationResourceName) ? has(oldSelf.wanReplicationResourceName) && self.wanReplicationResourceName == oldSelf.wanReplicationResourceName : !has(oldSelf.wanReplicationResourceName)",message="wanReplicationResourceName is immutable",fieldPath=".wanReplicationResourceName"
type WanSyncSpec struct {
	// WanReplicationResourceName names the WanReplication, in this namespace.
	// +kubebuilder:validation:MinLength=1
	WanReplicationResourceName string `json:"wanReplicationResourceName"`
}

// SyncPhase is how far a sync has got.
// +kubebuilder:validation:Enum=NotStarted;Pending;Completed;Failed
type SyncPhase string

// The phases of a sync.
const (
	SyncNotStarted SyncPhase = "NotStarted"
	SyncPending    SyncPhase = "Pending"
	SyncCompleted  SyncPhase = "Completed"
	SyncFailed     SyncPhase = "Failed"
)

// WanSyncStatus holds all that is needed to go on after a restart.
type WanSyncStatus struct {
	api.Status `json:",inline"`

	// Phase is Completed while Ready is true, and Failed while Stalled is.
	// +optional
	Phase SyncPhase `json:"status,omitempty"`

	// Message is that of the Ready condition.
	// +optional
	Message string `json:"message,omitempty"`

	// Maps has each map under <Hazelcast>__<map name>.
	// +optional
	Maps map[string]MapSync `json:"wanSyncMapsStatus,omitempty"`
}

// MapSync is the sync of one map.
type MapSync struct {
	// ResourceName is the Map's.
	// +optional
	ResourceName string `json:"resourceName,omitempty"`

	// +optional
	PublisherID string `json:"publisherId,omitempty"`

	// Phase is Pending from just before the request is sent.
	// +optional
	Phase SyncPhase `json:"phase,omitempty"`

	// +optional
	Message string `json:"message,omitempty"`

	// SyncID is the UUID that the cluster gave the sync.
	// +optional
	SyncID string `json:"syncId,omitempty"`

	// LastProgressTime is that of the request, and then of the latest news.
	// +optional
	LastProgressTime *metav1.Time `json:"lastProgressTime,omitempty"`

	// Members are those that the cluster had at the request.
	// +listType=atomic
	// +optional
	Members []MemberSync `json:"members,omitempty"`
}

// MemberSync is one member's share of a sync.
type MemberSync struct {
	PodName string `json:"podName"`

	// UID is the member's UUID.
	UID string `json:"uid"`

	// After is the member's clock, in milliseconds, at its last event before the
	// request. It tells this sync from earlier ones if the answer is lost.
	// +optional
	After int64 `json:"after,omitempty"`

	// +optional
	PartitionsToSync int32 `json:"partitionsToSync,omitempty"`
	// +optional
	PartitionsSynced int32 `json:"partitionsSynced,omitempty"`
	// +optional
	RecordsSynced int64 `json:"recordsSynced,omitempty"`
	// +optional
	Finished bool `json:"finished,omitempty"`
}

// WanSyncList is a list of WanSyncs.
//
// +kubebuilder:object:root=true
type WanSyncList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []WanSync `json:"items"`
}
