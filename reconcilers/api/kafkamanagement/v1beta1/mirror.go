package v1beta1

import (
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/reconcilers/api"
)

// InSyncCondition says whether a Mirror's lag is within its targetLatency.
const InSyncCondition = "InSync"

// Mirror copies topics from a Kafka cluster to that of a Kafka Connect cluster.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="State",type=string,JSONPath=`.status.status`
// +kubebuilder:printcolumn:name="ID",type=string,JSONPath=`.status.id`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type Mirror struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec MirrorSpec `json:"spec"`

	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status MirrorStatus `json:"status,omitzero"`
}

// MirrorSpec describes the mirror. Only its targetLatency can change.
//
// +kubebuilder:validation:XValidation:rule="self.sourceCluster == oldSelf.sourceCluster",message="sourceCluster is immutable",fieldPath=".sourceCluster"
type MirrorSpec struct {
	// KafkaConnectClusterID is the cluster that runs the mirror.
	// +kubebuilder:validation:Format=uuid
	// +kubebuilder:validation:MaxLength=36
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="kafkaConnectClusterId is immutable"
	KafkaConnectClusterID string `json:"kafkaConnectClusterId"`

	// TargetLatency is how many milliseconds of lag still count as in sync.
	// +kubebuilder:validation:Minimum=1000
	TargetLatency int32 `json:"targetLatency"`

	// MaxTasks limits the Kafka Connect tasks.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="maxTasks is immutable"
	MaxTasks int32 `json:"maxTasks"`

	// TopicsRegex selects the topics.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=16384
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="topicsRegex is immutable"
	TopicsRegex string `json:"topicsRegex"`

	// RenameMirroredTopics names the copies <alias>.<topic>.
	// +kubebuilder:default=false
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="renameMirroredTopics is immutable"
	// +optional
	RenameMirroredTopics bool `json:"renameMirroredTopics"`

	// SourceCluster has one element.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=1
	SourceCluster []SourceCluster `json:"sourceCluster"`
}

// SourceCluster is where the topics come from.
//
// +kubebuilder:validation:XValidation:rule="(has(self.managedCluster) && size(self.managedCluster) == 1) != (has(self.externalCluster) && size(self.externalCluster) == 1)",message="give exactly one of managedCluster and externalCluster"
type SourceCluster struct {
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Alias string `json:"alias"`

	// +kubebuilder:validation:MaxItems=1
	// +optional
	ManagedCluster []ManagedCluster `json:"managedCluster,omitempty"`

	// +kubebuilder:validation:MaxItems=1
	// +optional
	ExternalCluster []ExternalCluster `json:"externalCluster,omitempty"`
}

// ManagedCluster is a Kafka cluster that Instaclustr runs.
type ManagedCluster struct {
	// +kubebuilder:validation:Format=uuid
	SourceKafkaClusterID string `json:"sourceKafkaClusterId"`

	// +kubebuilder:default=false
	// +optional
	UsePrivateIPs bool `json:"usePrivateIps"`
}

// ExternalCluster is any other Kafka cluster.
//
// +kubebuilder:validation:XValidation:rule="has(self.sourceConnectionProperties) != has(self.sourceConnectionPropertiesSecretRef)",message="give exactly one of sourceConnectionProperties and sourceConnectionPropertiesSecretRef"
type ExternalCluster struct {
	// SourceConnectionProperties are those of a Kafka client.
	// +kubebuilder:validation:MinLength=1
	// +optional
	SourceConnectionProperties string `json:"sourceConnectionProperties,omitempty"`

	// SourceConnectionPropertiesSecretRef takes them from a Secret in this
	// namespace. It is read until the object has its mirror, and not after that.
	// +optional
	SourceConnectionPropertiesSecretRef *SecretKeyRef `json:"sourceConnectionPropertiesSecretRef,omitempty"`
}

// SecretKeyRef names one value of a Secret.
type SecretKeyRef struct {
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`

	// +kubebuilder:default=properties
	// +optional
	Key string `json:"key,omitempty"`
}

// MirrorStatus is what was last seen of the mirror.
type MirrorStatus struct {
	api.Status   `json:",inline"`
	api.Tracking `json:",inline"`

	// ID is Instaclustr's id for the mirror.
	// +optional
	ID string `json:"id,omitempty"`

	// AccountID is the Instaclustr account that holds the mirror.
	// +optional
	AccountID string `json:"accountId,omitempty"`

	// PropertiesHash is a salted hash of the connection properties that the Secret had
	// when this object got its mirror. It tells a renamed Mirror from one with a new password.
	// +optional
	PropertiesHash string `json:"propertiesHash,omitempty"`

	// State is as Instaclustr reports it.
	// +optional
	State string `json:"status,omitempty"`

	// +optional
	ConnectorName string `json:"connectorName,omitempty"`

	// TargetLatency is the value in force.
	// +optional
	TargetLatency int32 `json:"targetLatency,omitempty"`

	// Connectors are shown without their configuration, which can hold passwords.
	// +listType=atomic
	// +optional
	Connectors []Connector `json:"connectors,omitempty"`

	// +listType=atomic
	// +optional
	MirroredTopics []MirroredTopic `json:"mirroredTopics,omitempty"`
}

// Connector is one of the Kafka Connect connectors behind a mirror.
type Connector struct {
	Name   string `json:"name"`
	Status string `json:"status"`
}

// MirroredTopic is how the copying of one topic goes.
type MirroredTopic struct {
	Name string `json:"name"`
	// AverageLatency is in milliseconds.
	AverageLatency resource.Quantity `json:"averageLatency"`
	AverageRate    resource.Quantity `json:"averageRate"`
}

// MirrorList is a list of Mirrors.
//
// +kubebuilder:object:root=true
type MirrorList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Mirror `json:"items"`
}
