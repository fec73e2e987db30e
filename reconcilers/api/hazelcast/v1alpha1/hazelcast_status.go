package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/reconcilers/api"
)

// Phase sums up a cluster's conditions.
// +kubebuilder:validation:Enum=Pending;Running;Failed;Terminating
type Phase string

// The phases of a cluster.
const (
	PhasePending     Phase = "Pending"
	PhaseRunning     Phase = "Running"
	PhaseFailed      Phase = "Failed"
	PhaseTerminating Phase = "Terminating"
)

// HazelcastStatus is what was last seen of the cluster.
type HazelcastStatus struct {
	api.Status `json:",inline"`

	// Phase is Running while Ready is true, and Failed while Stalled is.
	// +optional
	Phase Phase `json:"phase,omitempty"`

	// Message is that of the Ready condition.
	// +optional
	Message string `json:"message,omitempty"`

	// ClusterSize is the number of pods.
	// +optional
	ClusterSize int32 `json:"clusterSize,omitempty"`

	// Selector selects the pods.
	// +optional
	Selector string `json:"selector,omitempty"`

	// +optional
	Cluster ClusterStatus `json:"hazelcastClusterStatus,omitzero"`

	// Members has an entry for each pod.
	// +listType=atomic
	// +optional
	Members []MemberStatus `json:"members,omitempty"`

	// HeldSet names a stop or restart that waits for an approval, since it would lose data.
	// +optional
	HeldSet string `json:"heldSet,omitempty"`

	// +optional
	Restore *RestoreStatus `json:"restore,omitempty"`
}

// ClusterStatus describes the cluster as a whole.
type ClusterStatus struct {
	// ReadyMembers counts the members that are ready and in the cluster, and
	// those that are wanted: "2/3".
	// +optional
	ReadyMembers string `json:"readyMembers,omitempty"`
}

// MemberStatus describes a pod, and the member in it.
type MemberStatus struct {
	// +optional
	PodName string `json:"podName,omitempty"`

	// UID is the member's UUID in the cluster.
	// +optional
	UID string `json:"uid,omitempty"`

	// +optional
	IP string `json:"ip,omitempty"`

	// Version is that of Hazelcast.
	// +optional
	Version string `json:"version,omitempty"`

	// State is the member's own: STARTING, ACTIVE, PASSIVE or SHUT_DOWN.
	// +optional
	State string `json:"state,omitempty"`

	// Master marks the member that coordinates the cluster.
	// +optional
	Master bool `json:"master,omitempty"`

	// Lite marks a member that holds no data.
	// +optional
	Lite bool `json:"lite,omitempty"`

	// OwnedPartitions counts the partitions whose primary copy the member has.
	// +optional
	OwnedPartitions int32 `json:"ownedPartitions,omitempty"`

	// Connected says that the member answers Lockstep.
	// +optional
	Connected bool `json:"connected"`

	// Reason says in a word what is wrong with the member.
	// +optional
	Reason string `json:"reason,omitempty"`

	// Message explains the reason.
	// +optional
	Message string `json:"message,omitempty"`

	// RestartCount is that of the member's container.
	// +optional
	RestartCount int32 `json:"restartCount"`
}

// RestoreState is how far the members are with loading persisted data.
// +kubebuilder:validation:Enum=Unknown;InProgress;Succeeded;Failed
type RestoreState string

// The states of a restore.
const (
	RestoreUnknown    RestoreState = "Unknown"
	RestoreInProgress RestoreState = "InProgress"
	RestoreSucceeded  RestoreState = "Succeeded"
	RestoreFailed     RestoreState = "Failed"
)

// RestoreStatus describes the loading of persisted data.
type RestoreStatus struct {
	// +optional
	State RestoreState `json:"state,omitempty"`

	// RemainingValidationTime is how many seconds the members will still wait for each other.
	// +optional
	RemainingValidationTime int64 `json:"remainingValidationTime,omitempty"`

	// RemainingDataLoadTime is how many seconds they may still take to load.
	// +optional
	RemainingDataLoadTime int64 `json:"remainingDataLoadTime,omitempty"`

	// ActiveSince is when the oldest member had started, the last time that the
	// cluster was seen active. A passive cluster is activated once after each start.
	// +optional
	ActiveSince *metav1.Time `json:"activeSince,omitempty"`
}
