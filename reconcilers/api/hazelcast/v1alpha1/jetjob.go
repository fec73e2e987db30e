package v1alpha1

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/reconcilers/api"
)

// JetJob runs a jar's job on a cluster's stream engine.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=jj
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Id",type=string,priority=1,JSONPath=`.status.id`
// +kubebuilder:printcolumn:name="Hazelcast-Resource",type=string,priority=1,JSONPath=`.spec.hazelcastResourceName`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.status) || has(oldSelf.status.phase) && oldSelf.status.phase in ['Failed', 'ExecutionFailed'] || (!has(oldSelf.status.id) || oldSelf.status.id == 0) && !has(oldSelf.status.intent) || self.spec.hazelcastResourceName == oldSelf.spec.hazelcastResourceName && self.spec.jarName == oldSelf.spec.jarName && (has(self.spec.name) ? has(oldSelf.spec.name) && self.spec.name == oldSelf.spec.name : !has(oldSelf.spec.name)) && (has(self.spec.mainClass) ? has(oldSelf.spec.mainClass) && self.spec.mainClass == oldSelf.spec.mainClass : !has(oldSelf.spec.mainClass)) && (has(self.spec.remoteURL) ? has(oldSelf.spec.remoteURL) && self.spec.remoteURL == oldSelf.spec.remoteURL : !has(oldSelf.spec.remoteURL))",message="the cluster, name, jar and main class are immutable once the job is submitted, unless it fails or is canceled: cancel it first, or give the JetJob a new name",fieldPath=".spec"
type JetJob struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec JetJobSpec `json:"spec"`

	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status JetJobStatus `json:"status,omitzero"`
}

// JobName returns the name that the cluster knows the job by.
func (j *JetJob) JobName() string { return cmp.Or(j.Spec.Name, j.Name) }

// JetJobSpec says what to run, and where.
type JetJobSpec struct {
	// HazelcastResourceName names the Hazelcast, in this namespace.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	HazelcastResourceName string `json:"hazelcastResourceName"`

	// Name is the job's, and unique in its cluster. It defaults to the object's name.
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	Name string `json:"name,omitempty"`

	// State is what the job should be in. Restarted restarts it once, and is then as Running.
	// +kubebuilder:default=Running
	// +optional
	State JetJobState `json:"state,omitempty"`

	// JarName is <ConfigMap>/<key>, or a file in the members' folder /opt/hazelcast/jetJobJars.
	// With remoteURL it is only a label.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	JarName string `json:"jarName"`

	// MainClass defaults to the one in the jar's manifest.
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	MainClass string `json:"mainClass,omitempty"`

	// RemoteURL is where Lockstep downloads the jar from, by HTTP or HTTPS.
	// +kubebuilder:validation:MaxLength=8192
	// +optional
	RemoteURL string `json:"remoteURL,omitempty"`

	// BucketConfig needs the Platform Operator's agent, and stalls a job that is yet to be submitted.
	// +optional
	BucketConfig *Bucket `json:"bucketConfig,omitempty"`

	// InitialSnapshotResourceName names a JetJobSnapshot. Lockstep does not serve that kind, so
	// this stalls a job that is yet to be submitted.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	InitialSnapshotResourceName string `json:"initialSnapshotResourceName,omitempty"`
}

// JetJobState is what a user asks of a job.
// +kubebuilder:validation:Enum=Running;Suspended;Canceled;Restarted
type JetJobState string

// The states that a user may ask for.
const (
	JobStateRunning   JetJobState = "Running"
	JobStateSuspended JetJobState = "Suspended"
	JobStateCanceled  JetJobState = "Canceled"
	JobStateRestarted JetJobState = "Restarted"
)

// JetJobPhase is how far a job has got.
// +kubebuilder:validation:Enum=Failed;NotRunning;Starting;Running;Suspended;SuspendedExportingSnapshot;Completing;ExecutionFailed;Completed
type JetJobPhase string

// The phases of a job. All but JobFailed are the cluster's own.
const (
	// JobFailed is for a jar that gave no job, and for a job that the cluster has lost.
	JobFailed                     JetJobPhase = "Failed"
	JobNotRunning                 JetJobPhase = "NotRunning"
	JobStarting                   JetJobPhase = "Starting"
	JobRunning                    JetJobPhase = "Running"
	JobSuspended                  JetJobPhase = "Suspended"
	JobSuspendedExportingSnapshot JetJobPhase = "SuspendedExportingSnapshot"
	JobCompleting                 JetJobPhase = "Completing"
	// JobExecutionFailed is also the phase of a canceled job.
	JobExecutionFailed JetJobPhase = "ExecutionFailed"
	JobCompleted       JetJobPhase = "Completed"
)

// IsFinal reports whether a job in this phase will never run again.
func (p JetJobPhase) IsFinal() bool {
	return p == JobFailed || p == JobExecutionFailed || p == JobCompleted
}

// JetJobStatus holds all that is needed to go on after a restart.
type JetJobStatus struct {
	api.Status `json:",inline"`
	JetJobRun  `json:",inline"`

	// HandledGeneration is the last generation whose state the job was given.
	// +optional
	HandledGeneration int64 `json:"handledGeneration,omitempty"`
}

// JetJobRun describes one submission of a job.
type JetJobRun struct {
	// ID is the one that the cluster gave the job.
	// +optional
	ID int64 `json:"id,omitempty"`

	// +optional
	Phase JetJobPhase `json:"phase,omitempty"`

	// +optional
	SubmissionTime *metav1.Time `json:"submissionTime,omitempty"`

	// +optional
	CompletionTime *metav1.Time `json:"completionTime,omitempty"`

	// FailureText has the exceptions that ended the job, or says why it could not be submitted.
	// +optional
	FailureText string `json:"failureText,omitempty"`

	// +optional
	SuspensionCause string `json:"suspensionCause,omitempty"`

	// Canceled tells a job that was canceled from one that failed.
	// +optional
	Canceled bool `json:"canceled,omitempty"`

	// ClusterID is that of the cluster which has the job. A full restart changes it.
	// +optional
	ClusterID string `json:"clusterId,omitempty"`

	// JarDigest stands for the jar that was submitted. A job that has failed is submitted
	// again when the jar changes.
	// +optional
	JarDigest string `json:"jarDigest,omitempty"`

	// ReplacedExecution is the id of the execution that was last to be restarted or resumed.
	// While the job still has that one, the request has not arrived.
	// +optional
	ReplacedExecution int64 `json:"replacedExecution,omitempty"`
}

// JetJobList is a list of JetJobs.
//
// +kubebuilder:object:root=true
type JetJobList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []JetJob `json:"items"`
}
