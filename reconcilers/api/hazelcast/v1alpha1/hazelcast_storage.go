package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// RecoveryPolicy says whether a cluster may start without some members' data.
// +kubebuilder:validation:Enum=FullRecoveryOnly;PartialRecoveryMostRecent;PartialRecoveryMostComplete
type RecoveryPolicy string

// The policies of recovery.
const (
	FullRecoveryOnly            RecoveryPolicy = "FullRecoveryOnly"
	PartialRecoveryMostRecent   RecoveryPolicy = "PartialRecoveryMostRecent"
	PartialRecoveryMostComplete RecoveryPolicy = "PartialRecoveryMostComplete"
)

// StartupAction ends a recovery that cannot finish by itself.
// +kubebuilder:validation:Enum=ForceStart;PartialStart
type StartupAction string

const (
	// ForceStart deletes all persisted data.
	ForceStart StartupAction = "ForceStart"
	// PartialStart goes on without the data of the members that are missing.
	PartialStart StartupAction = "PartialStart"
)

// Persistence keeps data on each member's disk. It needs Enterprise.
//
// +kubebuilder:validation:XValidation:rule="!has(self.startupAction) || self.startupAction != 'PartialStart' || self.clusterDataRecoveryPolicy != 'FullRecoveryOnly'",message="persistence.startupAction PartialStart needs a partial clusterDataRecoveryPolicy"
type Persistence struct {
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="persistence.pvc is immutable"
	PVC VolumeClaim `json:"pvc"`

	// +kubebuilder:default=FullRecoveryOnly
	// +optional
	ClusterDataRecoveryPolicy RecoveryPolicy `json:"clusterDataRecoveryPolicy,omitempty"`

	// DataRecoveryTimeout is how many seconds each step of a recovery may take.
	// +kubebuilder:validation:Minimum=0
	// +optional
	DataRecoveryTimeout int32 `json:"dataRecoveryTimeout,omitempty"`

	// +optional
	StartupAction StartupAction `json:"startupAction,omitempty"`

	// +kubebuilder:default={}
	// +kubebuilder:validation:XValidation:rule="self == oldSelf || !(has(self.bucketConfig) || has(self.hotBackupResourceName) || has(self.localConfig))",message="persistence.restore is immutable, except that it can be removed"
	// +optional
	Restore Restore `json:"restore,omitzero"`

	// BaseDir has no effect, as in the Platform Operator: data is on the volume.
	// +optional
	BaseDir string `json:"baseDir,omitempty"`
}

// Restore names a backup to copy onto the volumes. That needs the Platform
// Operator's agent, and stalls the cluster.
// +kubebuilder:validation:MaxProperties=1
type Restore struct {
	// +optional
	BucketConfig *Bucket `json:"bucketConfig,omitempty"`
	// +optional
	HotBackupResourceName string `json:"hotBackupResourceName,omitempty"`
	// +optional
	LocalConfig *LocalBackup `json:"localConfig,omitempty"`
}

// LocalBackup is a backup on existing volumes.
type LocalBackup struct {
	// +kubebuilder:validation:Enum=persistence;hot-restart-persistence
	// +optional
	PVCNamePrefix string `json:"pvcNamePrefix,omitempty"`
	// +optional
	BaseDir string `json:"baseDir,omitempty"`
	// +optional
	BackupDir string `json:"backupDir,omitempty"`
	// +optional
	BackupFolder string `json:"backupFolder,omitempty"`
}

// VolumeClaim describes a volume that each member gets. It outlives the cluster.
type VolumeClaim struct {
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=4
	// +kubebuilder:validation:items:Enum=ReadWriteOnce;ReadOnlyMany;ReadWriteMany;ReadWriteOncePod
	AccessModes []corev1.PersistentVolumeAccessMode `json:"accessModes"`

	// +kubebuilder:default="8Gi"
	// +optional
	RequestStorage resource.Quantity `json:"requestStorage,omitzero"`

	// +optional
	StorageClassName *string `json:"storageClassName,omitempty"`
}

// CPSubsystem makes every member a member of the strongly consistent
// subsystem. It needs Enterprise.
//
// +kubebuilder:validation:XValidation:rule="has(self.pvc) ? has(oldSelf.pvc) && self.pvc == oldSelf.pvc : !has(oldSelf.pvc)",message="cpSubsystem.pvc is immutable"
// +kubebuilder:validation:XValidation:rule="self.?sessionTTLSeconds.orValue(300) > self.?sessionHeartbeatIntervalSeconds.orValue(5)",message="cpSubsystem.sessionTTLSeconds must exceed sessionHeartbeatIntervalSeconds"
// +kubebuilder:validation:XValidation:rule="self.?missingCpMemberAutoRemovalSeconds.orValue(14400) == 0 || self.?sessionTTLSeconds.orValue(300) <= self.?missingCpMemberAutoRemovalSeconds.orValue(14400)",message="cpSubsystem.sessionTTLSeconds may not exceed missingCpMemberAutoRemovalSeconds"
type CPSubsystem struct {
	// +optional
	SessionTTLSeconds *int32 `json:"sessionTTLSeconds,omitempty"`
	// +optional
	SessionHeartbeatIntervalSeconds *int32 `json:"sessionHeartbeatIntervalSeconds,omitempty"`
	// +optional
	MissingCPMemberAutoRemovalSeconds *int32 `json:"missingCpMemberAutoRemovalSeconds,omitempty"`
	// +optional
	FailOnIndeterminateOperationState *bool `json:"failOnIndeterminateOperationState,omitempty"`
	// +kubebuilder:validation:Minimum=1
	// +optional
	DataLoadTimeoutSeconds *int32 `json:"dataLoadTimeoutSeconds,omitempty"`

	// PVC gives the subsystem a volume of its own, instead of that of persistence.
	// +optional
	PVC *VolumeClaim `json:"pvc,omitempty"`
}

// NativeMemory keeps data outside the heap. It needs Enterprise.
type NativeMemory struct {
	// +kubebuilder:validation:Enum=STANDARD;POOLED
	// +kubebuilder:default=STANDARD
	// +optional
	AllocatorType string `json:"allocatorType,omitempty"`
	// +kubebuilder:default="512M"
	// +optional
	Size resource.Quantity `json:"size,omitzero"`
	// +optional
	MinBlockSize int32 `json:"minBlockSize,omitempty"`
	// +kubebuilder:default=4194304
	// +optional
	PageSize int32 `json:"pageSize,omitempty"`
	// +kubebuilder:default=12
	// +optional
	MetadataSpacePercentage int32 `json:"metadataSpacePercentage,omitempty"`
}

// LocalDevice is a disk for maps with a tiered store. It needs Enterprise.
type LocalDevice struct {
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`

	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="localDevices.pvc is immutable"
	PVC VolumeClaim `json:"pvc"`

	// +kubebuilder:validation:Minimum=512
	// +kubebuilder:default=4096
	// +optional
	BlockSize int32 `json:"blockSize,omitempty"`
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:default=4
	// +optional
	ReadIOThreadCount int32 `json:"readIOThreadCount,omitempty"`
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:default=4
	// +optional
	WriteIOThreadCount int32 `json:"writeIOThreadCount,omitempty"`
}
