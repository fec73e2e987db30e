package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/reconcilers/api"
)

// HotBackup has each member copy its persisted data to a folder on its own volume, once.
// It needs Enterprise.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=hb
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.state`
// +kubebuilder:printcolumn:name="Hazelcast-Resource",type=string,JSONPath=`.spec.hazelcastResourceName`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.message`
type HotBackup struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +kubebuilder:validation:XValidation:rule="self.hazelcastResourceName == oldSelf.hazelcastResourceName",message="hazelcastResourceName is immutable",fieldPath=".hazelcastResourceName"
	Spec HotBackupSpec `json:"spec"`

	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status HotBackupStatus `json:"status,omitzero"`
}

// HotBackupSpec names what to back up.
type HotBackupSpec struct {
	// HazelcastResourceName names the Hazelcast, in this namespace.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	HazelcastResourceName string `json:"hazelcastResourceName"`

	// BucketURI is not supported: it needs the Platform Operator's agent.
	// +optional
	BucketURI string `json:"bucketURI,omitempty"`

	// SecretName is for BucketURI, and has no effect without it.
	// +optional
	SecretName string `json:"secretName,omitempty"`

	// Secret is the former name of SecretName.
	// +optional
	Secret string `json:"secret,omitempty"`
}

// BackupState is how far a backup has got.
// +kubebuilder:validation:Enum=Unknown;Pending;NotStarted;InProgress;Failure;Success
type BackupState string

// The states of a backup.
const (
	BackupPending BackupState = "Pending"
	// BackupNotStarted lasts from just before the request until its answer.
	BackupNotStarted BackupState = "NotStarted"
	BackupInProgress BackupState = "InProgress"
	BackupFailure    BackupState = "Failure"
	BackupSuccess    BackupState = "Success"
)

// IsRunning reports whether a backup in this state has its cluster to itself.
func (s BackupState) IsRunning() bool { return s == BackupNotStarted || s == BackupInProgress }

// IsFinished reports whether the state is final.
func (s BackupState) IsFinished() bool { return s == BackupSuccess || s == BackupFailure }

// HotBackupStatus holds all that is needed to go on after a restart.
type HotBackupStatus struct {
	api.Status `json:",inline"`

	// +optional
	State BackupState `json:"state,omitempty"`

	// Message says what the backup waits for, or how it ended.
	// +optional
	Message string `json:"message,omitempty"`

	// BackupUUIDs is the Platform Operator's record of a backup that it made.
	// +listType=atomic
	// +optional
	BackupUUIDs []string `json:"backupUUIDs,omitempty"`

	// Requests counts those that may have reached the cluster.
	// +optional
	Requests int32 `json:"requests,omitempty"`

	// StartTime is when the cluster accepted the request.
	// +optional
	StartTime *metav1.MicroTime `json:"startTime,omitempty"`

	// Members has the UUID of each member at the request, by its pod's name.
	// +optional
	Members map[string]string `json:"members,omitempty"`

	// MadePassive is true from just before the cluster is made passive until it is active again.
	// +optional
	MadePassive bool `json:"madePassive,omitempty"`
}

// HotBackupList is a list of HotBackups.
//
// +kubebuilder:object:root=true
type HotBackupList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []HotBackup `json:"items"`
}
