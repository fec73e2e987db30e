package v1alpha1

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The annotations of a Hazelcast that let it lose data.
const (
	// ApprovalAnnotation takes the value of status.heldSet, and releases that one hold.
	ApprovalAnnotation = "lockstep.gitops/approve-loss"
	// DisposableAnnotation waives all approvals if it is "true", as it does for a prune.
	DisposableAnnotation = "lockstep.gitops/disposable"
)

// Hazelcast is a cluster of Hazelcast members.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=hz
// +kubebuilder:subresource:status
// +kubebuilder:subresource:scale:specpath=.spec.clusterSize,statuspath=.status.clusterSize,selectorpath=.status.selector
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Members",type=string,JSONPath=`.status.hazelcastClusterStatus.readyMembers`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.message`
// +kubebuilder:validation:XValidation:rule="self.metadata.name.matches('^[a-z]([-a-z0-9]{0,50}[a-z0-9])?$')",message="metadata.name must suit a Service and a StatefulSet: up to 52 lower-case letters, digits and dashes, beginning with a letter"
type Hazelcast struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +kubebuilder:default={}
	// +optional
	Spec HazelcastSpec `json:"spec"`

	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status HazelcastStatus `json:"status,omitzero"`
}

// HazelcastSpec describes a cluster.
//
// +kubebuilder:validation:XValidation:rule="has(self.highAvailabilityMode) ? has(oldSelf.highAvailabilityMode) && self.highAvailabilityMode == oldSelf.highAvailabilityMode : !has(oldSelf.highAvailabilityMode)",message="highAvailabilityMode is immutable",fieldPath=".highAvailabilityMode"
// +kubebuilder:validation:XValidation:rule="has(self.persistence) == has(oldSelf.persistence)",message="persistence cannot be turned on or off after creation",fieldPath=".persistence"
// +kubebuilder:validation:XValidation:rule="has(self.cpSubsystem) == has(oldSelf.cpSubsystem)",message="cpSubsystem cannot be turned on or off after creation",fieldPath=".cpSubsystem"
// +kubebuilder:validation:XValidation:rule="has(self.localDevices) == has(oldSelf.localDevices)",message="localDevices cannot be added or removed after creation",fieldPath=".localDevices"
// +kubebuilder:validation:XValidation:rule="self.?sql.catalogPersistenceEnabled.orValue(false) || !oldSelf.?sql.catalogPersistenceEnabled.orValue(false)",message="sql.catalogPersistenceEnabled cannot be turned off",fieldPath=".sql"
// +kubebuilder:validation:XValidation:rule="!has(self.cpSubsystem) || self.clusterSize in [0, 3, 5, 7]",message="clusterSize must be 0, 3, 5 or 7 with cpSubsystem",fieldPath=".clusterSize"
// +kubebuilder:validation:XValidation:rule="!has(self.cpSubsystem) || self.clusterSize == oldSelf.clusterSize || self.clusterSize == 0 || oldSelf.clusterSize == 0",message="clusterSize can change only to and from 0 with cpSubsystem",fieldPath=".clusterSize"
// +kubebuilder:validation:XValidation:rule="!has(self.cpSubsystem) || has(self.cpSubsystem.pvc) || has(self.persistence)",message="cpSubsystem.pvc is required without persistence",fieldPath=".cpSubsystem"
// +kubebuilder:validation:XValidation:rule="has(self.persistence) || !self.?sql.catalogPersistenceEnabled.orValue(false)",message="sql.catalogPersistenceEnabled needs persistence",fieldPath=".sql"
// +kubebuilder:validation:XValidation:rule="has(self.persistence) || !self.?jet.instance.losslessRestartEnabled.orValue(false)",message="jet.instance.losslessRestartEnabled needs persistence",fieldPath=".jet"
// +kubebuilder:validation:XValidation:rule="!has(self.persistence) || !has(self.nativeMemory) || self.nativeMemory.allocatorType == 'POOLED'",message="nativeMemory.allocatorType must be POOLED with persistence",fieldPath=".nativeMemory"
// +kubebuilder:validation:XValidation:rule="!has(self.localDevices) || size(self.localDevices) == 0 || has(self.nativeMemory)",message="localDevices needs nativeMemory",fieldPath=".localDevices"
// +kubebuilder:validation:XValidation:rule="has(self.licenseKeySecretName) && size(self.licenseKeySecretName) > 0 || has(self.licenseKeySecret) && size(self.licenseKeySecret) > 0 || !(has(self.persistence) || has(self.tls) || has(self.nativeMemory) || has(self.cpSubsystem) || has(self.userCodeNamespaces))",messageExpression="(has(self.persistence) ? 'persistence' : has(self.tls) ? 'tls' : has(self.nativeMemory) ? 'nativeMemory' : has(self.cpSubsystem) ? 'cpSubsystem' : 'userCodeNamespaces') + ' needs Hazelcast Enterprise: set licenseKeySecretName'",fieldPath=".licenseKeySecretName"
// +kubebuilder:validation:XValidation:rule="has(self.licenseKeySecretName) && size(self.licenseKeySecretName) > 0 || has(self.licenseKeySecret) && size(self.licenseKeySecret) > 0 || !has(self.repository) || !self.repository.endsWith('hazelcast-enterprise')",message="repository is that of Hazelcast Enterprise: set licenseKeySecretName",fieldPath=".licenseKeySecretName"
type HazelcastSpec struct {
	// ClusterSize is the number of members. At 0 all of them stop, which waits
	// for an approval if they hold data that is not persisted.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=300
	// +kubebuilder:default=3
	// +optional
	ClusterSize *int32 `json:"clusterSize,omitempty"`

	// ClusterName is what clients must present to connect.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:default=dev
	// +optional
	ClusterName string `json:"clusterName,omitempty"`

	// Repository is the members' image without its tag. With a licence, the
	// default stands for the Enterprise image.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=255
	// +kubebuilder:default="docker.io/hazelcast/hazelcast"
	// +optional
	Repository string `json:"repository,omitempty"`

	// Version is the image's tag.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:default="5.7.0"
	// +optional
	Version string `json:"version,omitempty"`

	// ImagePullPolicy is as on a container.
	// +kubebuilder:validation:Enum=Always;Never;IfNotPresent
	// +kubebuilder:default=IfNotPresent
	// +optional
	ImagePullPolicy corev1.PullPolicy `json:"imagePullPolicy,omitempty"`

	// ImagePullSecrets are as on a pod.
	// +optional
	ImagePullSecrets []corev1.LocalObjectReference `json:"imagePullSecrets,omitempty"`

	// LicenseKeySecretName names a Secret whose key license-key holds an Enterprise licence.
	// +optional
	LicenseKeySecretName string `json:"licenseKeySecretName,omitempty"`

	// LicenseKeySecret is the former name of licenseKeySecretName.
	// +optional
	LicenseKeySecret string `json:"licenseKeySecret,omitempty"`

	// Labels are added to the pods, the StatefulSet, the Services and the Secret.
	// +optional
	Labels map[string]string `json:"labels,omitempty"`

	// Annotations are added wherever labels are.
	// +optional
	Annotations map[string]string `json:"annotations,omitempty"`

	// ServiceAccountName names an account to use instead of one made for the cluster.
	// +optional
	ServiceAccountName string `json:"serviceAccountName,omitempty"`

	// Resources are those of each member's container. A cluster that is created with
	// no word on memory gets a request and a limit of 1Gi.
	// +optional
	Resources *corev1.ResourceRequirements `json:"resources,omitempty"`

	// Env is added to each member's environment.
	// +kubebuilder:validation:MaxItems=128
	// +kubebuilder:validation:XValidation:rule="self.all(e, !e.name.startsWith('HZ_'))",message="env may not set HZ_ variables: use properties or customConfigCmName"
	// +kubebuilder:validation:XValidation:rule="self.all(e, !(e.name in ['JAVA_OPTS', 'CLASSPATH', 'LOGGING_LEVEL']))",message="env may not set JAVA_OPTS, CLASSPATH or LOGGING_LEVEL: use jvm.args, userCodeDeployment or loggingLevel"
	// +optional
	Env []corev1.EnvVar `json:"env,omitempty"`

	// +optional
	Scheduling *Scheduling `json:"scheduling,omitempty"`

	// HighAvailabilityMode keeps an entry's backups on other nodes or in other
	// zones, and spreads the members accordingly.
	// +optional
	HighAvailabilityMode HighAvailabilityMode `json:"highAvailabilityMode,omitempty"`

	// +optional
	JVM *JVM `json:"jvm,omitempty"`

	// LoggingLevel is that of the members.
	// +kubebuilder:validation:Enum=OFF;FATAL;ERROR;WARN;INFO;DEBUG;TRACE;ALL
	// +kubebuilder:default=INFO
	// +optional
	LoggingLevel string `json:"loggingLevel,omitempty"`

	// Properties are Hazelcast's system properties.
	// +optional
	Properties map[string]string `json:"properties,omitempty"`

	// CustomConfigCmName names a ConfigMap whose key hazelcast holds further member YAML.
	// +optional
	CustomConfigCmName string `json:"customConfigCmName,omitempty"`

	// +optional
	ExposeExternally *ExposeExternally `json:"exposeExternally,omitempty"`

	// +optional
	AdvancedNetwork *AdvancedNetwork `json:"advancedNetwork,omitempty"`

	// +optional
	TLS *TLS `json:"tls,omitempty"`

	// ExecutorServices are added to running members. Changing one restarts them.
	// +listType=map
	// +listMapKey=name
	// +optional
	ExecutorServices []ExecutorService `json:"executorServices,omitempty"`

	// DurableExecutorServices are added to running members. Changing one restarts them.
	// +listType=map
	// +listMapKey=name
	// +optional
	DurableExecutorServices []DurableExecutorService `json:"durableExecutorServices,omitempty"`

	// ScheduledExecutorServices are added to running members. Changing one restarts them.
	// +listType=map
	// +listMapKey=name
	// +optional
	ScheduledExecutorServices []ScheduledExecutorService `json:"scheduledExecutorServices,omitempty"`

	// +kubebuilder:default={}
	// +optional
	Jet *Jet `json:"jet,omitempty"`

	// +optional
	SQL *SQL `json:"sql,omitempty"`

	// +optional
	Serialization *Serialization `json:"serialization,omitempty"`

	// +optional
	ManagementCenter *ManagementCenterAccess `json:"managementCenter,omitempty"`

	// +optional
	UserCodeDeployment *UserCodeDeployment `json:"userCodeDeployment,omitempty"`

	// +optional
	UserCodeNamespaces *UserCodeNamespaces `json:"userCodeNamespaces,omitempty"`

	// +optional
	Persistence *Persistence `json:"persistence,omitempty"`

	// +optional
	CPSubsystem *CPSubsystem `json:"cpSubsystem,omitempty"`

	// +optional
	NativeMemory *NativeMemory `json:"nativeMemory,omitempty"`

	// LocalDevices are the disks of tiered storage.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:XValidation:rule="size(self) == size(oldSelf) && self.all(d, oldSelf.exists(o, o.name == d.name))",message="localDevices cannot be added, removed or renamed after creation"
	// +optional
	LocalDevices []LocalDevice `json:"localDevices,omitempty"`

	// +optional
	Agent *Agent `json:"agent,omitempty"`
}

// Size returns the number of members that are wanted.
func (s *HazelcastSpec) Size() int32 {
	if s.ClusterSize == nil {
		return 3
	}
	return *s.ClusterSize
}

// LicenseSecret returns the name of the licence's Secret. It is empty for an
// open-source cluster.
func (s *HazelcastSpec) LicenseSecret() string {
	return cmp.Or(s.LicenseKeySecretName, s.LicenseKeySecret)
}

// HazelcastList is a list of Hazelcasts.
//
// +kubebuilder:object:root=true
type HazelcastList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Hazelcast `json:"items"`
}
