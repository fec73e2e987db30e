package v1alpha1

import corev1 "k8s.io/api/core/v1"

// HighAvailabilityMode names the failure that a cluster is to survive.
// +kubebuilder:validation:Enum=NODE;ZONE
type HighAvailabilityMode string

// The modes of high availability.
const (
	HighAvailabilityNode HighAvailabilityMode = "NODE"
	HighAvailabilityZone HighAvailabilityMode = "ZONE"
)

// Scheduling places the members. Its fields are as on a pod.
type Scheduling struct {
	// +optional
	Affinity *corev1.Affinity `json:"affinity,omitempty"`
	// +optional
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`
	// +optional
	NodeSelector map[string]string `json:"nodeSelector,omitempty"`
	// +optional
	TopologySpreadConstraints []corev1.TopologySpreadConstraint `json:"topologySpreadConstraints,omitempty"`
}

// JVM tunes the members' Java virtual machines.
//
// +kubebuilder:validation:XValidation:rule="!has(self.args) || !self.?memory.initialRAMPercentage.hasValue() || !self.args.exists(a, a.startsWith('-XX:InitialRAMPercentage'))",message="jvm.args repeats jvm.memory.initialRAMPercentage"
// +kubebuilder:validation:XValidation:rule="!has(self.args) || !self.?memory.minRAMPercentage.hasValue() || !self.args.exists(a, a.startsWith('-XX:MinRAMPercentage'))",message="jvm.args repeats jvm.memory.minRAMPercentage"
// +kubebuilder:validation:XValidation:rule="!has(self.args) || !self.?memory.maxRAMPercentage.hasValue() || !self.args.exists(a, a.startsWith('-XX:MaxRAMPercentage'))",message="jvm.args repeats jvm.memory.maxRAMPercentage"
// +kubebuilder:validation:XValidation:rule="!has(self.args) || !self.?gc.logging.orValue(false) || !('-verbose:gc' in self.args)",message="jvm.args repeats jvm.gc.logging"
// +kubebuilder:validation:XValidation:rule="!has(self.args) || !self.?gc.collector.hasValue() || !self.args.exists(a, a in ['-XX:+UseSerialGC', '-XX:+UseParallelGC', '-XX:+UseG1GC'])",message="jvm.args repeats jvm.gc.collector"
type JVM struct {
	// +optional
	Memory *JVMMemory `json:"memory,omitempty"`

	// +optional
	GC *JVMGC `json:"gc,omitempty"`

	// Args are further options. They come last, and so win over Lockstep's.
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MaxLength=4096
	// +optional
	Args []string `json:"args,omitempty"`
}

// Percentage is a number from 0 to 100, such as "75.0".
// +kubebuilder:validation:Pattern=`^(100(\.0+)?|[0-9]{1,2}(\.[0-9]+)?)$`
type Percentage string

// JVMMemory sizes the heap as a share of the container's memory.
type JVMMemory struct {
	// +optional
	InitialRAMPercentage Percentage `json:"initialRAMPercentage,omitempty"`
	// +optional
	MinRAMPercentage Percentage `json:"minRAMPercentage,omitempty"`
	// +optional
	MaxRAMPercentage Percentage `json:"maxRAMPercentage,omitempty"`
}

// JVMGC sets up garbage collection.
type JVMGC struct {
	// Logging logs each collection.
	// +optional
	Logging bool `json:"logging,omitempty"`

	// +kubebuilder:validation:Enum=Serial;Parallel;G1
	// +optional
	Collector string `json:"collector,omitempty"`
}

// UserCodeDeployment puts the user's classes on the members' class path.
type UserCodeDeployment struct {
	CodeSources `json:",inline"`

	// ClientEnabled lets clients send classes to the members.
	// +optional
	ClientEnabled bool `json:"clientEnabled,omitempty"`

	// TriggerSequence restarts the members whenever it changes.
	// +optional
	TriggerSequence string `json:"triggerSequence,omitempty"`
}

// CodeSources say where files come from.
type CodeSources struct {
	// ConfigMaps name ConfigMaps whose keys are the files.
	// +optional
	ConfigMaps []string `json:"configMaps,omitempty"`

	// BucketConfig needs the Platform Operator's agent, and stalls the cluster.
	// +optional
	BucketConfig *Bucket `json:"bucketConfig,omitempty"`

	// RemoteURLs name files that each pod downloads before its member starts, by HTTP or HTTPS.
	// +optional
	RemoteURLs []string `json:"remoteURLs,omitempty"`
}

// Bucket is a place in an object store.
type Bucket struct {
	// +kubebuilder:validation:MinLength=6
	BucketURI string `json:"bucketURI"`

	// SecretName names the Secret with the credentials.
	// +optional
	SecretName string `json:"secretName,omitempty"`

	// Secret is the former name of secretName.
	// +optional
	Secret string `json:"secret,omitempty"`
}

// Agent describes the Platform Operator's sidecar, which Lockstep doesn't run.
// Anything but that operator's defaults stalls the cluster.
type Agent struct {
	// +optional
	Repository string `json:"repository,omitempty"`
	// +optional
	Version string `json:"version,omitempty"`
	// +optional
	Resources *corev1.ResourceRequirements `json:"resources,omitempty"`
}
