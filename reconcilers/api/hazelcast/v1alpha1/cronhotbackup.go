package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/reconcilers/api"
)

// CronHotBackup makes HotBackups on a schedule. It needs Enterprise.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=chb
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Schedule",type=string,JSONPath=`.spec.schedule`
// +kubebuilder:printcolumn:name="Suspended",type=boolean,JSONPath=`.spec.suspend`
// +kubebuilder:printcolumn:name="Hazelcast-Resource",type=string,JSONPath=`.spec.hotBackupTemplate.spec.hazelcastResourceName`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type CronHotBackup struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec CronHotBackupSpec `json:"spec"`

	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status CronHotBackupStatus `json:"status,omitzero"`
}

// CronHotBackupSpec says when to back up, and what.
type CronHotBackupSpec struct {
	// Schedule has the five fields of a crontab, or six with seconds first, or is a
	// word such as @daily. It is in UTC, unless it starts with CRON_TZ=.
	// +kubebuilder:validation:MinLength=1
	Schedule string `json:"schedule"`

	HotBackupTemplate HotBackupTemplate `json:"hotBackupTemplate"`

	// SuccessfulHotBackupsHistoryLimit is how many such objects are kept.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:default=5
	// +optional
	SuccessfulHotBackupsHistoryLimit *int32 `json:"successfulHotBackupsHistoryLimit,omitempty"`

	// FailedHotBackupsHistoryLimit is how many such objects are kept.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:default=3
	// +optional
	FailedHotBackupsHistoryLimit *int32 `json:"failedHotBackupsHistoryLimit,omitempty"`

	// Suspend stops the making of HotBackups.
	// +kubebuilder:default=false
	// +optional
	Suspend bool `json:"suspend"`
}

// HotBackupTemplate is what each HotBackup is made from.
type HotBackupTemplate struct {
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	Metadata TemplateMetadata `json:"metadata,omitzero"`

	Spec HotBackupSpec `json:"spec"`
}

// TemplateMetadata is the part of a template's metadata that is passed on.
type TemplateMetadata struct {
	// +optional
	Labels map[string]string `json:"labels,omitempty"`

	// +optional
	Annotations map[string]string `json:"annotations,omitempty"`
}

// CronHotBackupStatus outlasts the HotBackups that it speaks of.
type CronHotBackupStatus struct {
	api.Status `json:",inline"`

	// LastScheduleTime is when the latest HotBackup was made.
	// +optional
	LastScheduleTime *metav1.Time `json:"lastScheduleTime,omitempty"`

	// LastFinishedTime is when the latest HotBackup that has ended was made.
	// +optional
	LastFinishedTime *metav1.Time `json:"lastFinishedTime,omitempty"`

	// LastFailure says why that one failed, unless the spec has changed since.
	// +optional
	LastFailure string `json:"lastFailure,omitempty"`
}

// CronHotBackupList is a list of CronHotBackups.
//
// +kubebuilder:object:root=true
type CronHotBackupList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []CronHotBackup `json:"items"`
}
