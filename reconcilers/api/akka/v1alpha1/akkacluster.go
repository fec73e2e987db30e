package v1alpha1

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/reconcilers/api"
)

// SplitBrainCondition is Unknown while running nodes contradict each other, and
// True once that has lasted too long to be gossip on its way.
const SplitBrainCondition = "SplitBrain"

// AkkaCluster is a Deployment whose pods form an Akka or Apache Pekko cluster.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:subresource:scale:specpath=.spec.replicas,statuspath=.status.replicas,selectorpath=.status.selector
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Leader",type=string,JSONPath=`.status.cluster.leader`,priority=1
// +kubebuilder:printcolumn:name="Oldest",type=string,JSONPath=`.status.cluster.oldest`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63",message="metadata.name must fit in a label: up to 63 characters"
type AkkaCluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec AkkaClusterSpec `json:"spec"`

	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status AkkaClusterStatus `json:"status,omitzero"`
}

// AkkaClusterSpec has the fields of a Deployment's spec. It does not embed that
// type, whose selector is required.
type AkkaClusterSpec struct {
	// Replicas has a default because the scale subresource cannot be read without it. A Deployment
	// that is taken over keeps its own count.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:default=1
	// +optional
	Replicas *int32 `json:"replicas,omitempty"`

	// Selector defaults to the label app with the cluster's name, which the pods then get.
	// +optional
	Selector *metav1.LabelSelector `json:"selector,omitempty"`

	Template corev1.PodTemplateSpec `json:"template"`

	// Strategy defaults to replacing one pod at a time, the new one first.
	// +optional
	Strategy appsv1.DeploymentStrategy `json:"strategy,omitzero"`

	// +optional
	MinReadySeconds int32 `json:"minReadySeconds,omitempty"`
	// +optional
	RevisionHistoryLimit *int32 `json:"revisionHistoryLimit,omitempty"`
	// +optional
	Paused bool `json:"paused,omitempty"`
	// +optional
	ProgressDeadlineSeconds *int32 `json:"progressDeadlineSeconds,omitempty"`
}

// AkkaClusterStatus is what the nodes last said.
type AkkaClusterStatus struct {
	api.Status `json:",inline"`

	// Replicas is the Deployment's number of pods.
	// +optional
	Replicas int32 `json:"replicas,omitempty"`
	// Selector finds the pods, for an autoscaler.
	// +optional
	Selector string `json:"selector,omitempty"`

	// ManagementHost is the address of the pod whose answer Cluster is.
	// +optional
	ManagementHost string `json:"managementHost,omitempty"`
	// +optional
	ManagementPort int32 `json:"managementPort,omitempty"`
	// LastUpdate is when Cluster last changed.
	// +optional
	LastUpdate metav1.Time `json:"lastUpdate,omitzero"`
	// Cluster is absent while no pod answers as a member.
	// +optional
	Cluster Membership `json:"cluster,omitzero"`
}

// Membership is the cluster as one node sees it.
type Membership struct {
	// +optional
	Members []Member `json:"members,omitempty"`
	// +optional
	Unreachable []Unreachable `json:"unreachable,omitempty"`
	// +optional
	Leader Address `json:"leader,omitempty"`
	// Oldest hosts the singletons that have no role.
	// +optional
	Oldest Address `json:"oldest,omitempty"`
	// +optional
	OldestPerRole map[string]Address `json:"oldestPerRole,omitempty"`
}

// Address names a node, as in akka://system@host:port.
type Address string

// Member is a node that has joined.
type Member struct {
	Node Address `json:"node"`
	// Status is Joining, Up, Leaving or the like. An unreachable member keeps its own.
	Status string `json:"status"`
	// +optional
	Roles []string `json:"roles,omitempty"`
}

// Unreachable is a member whose heartbeats are missed.
type Unreachable struct {
	Node Address `json:"node"`
	// +optional
	ObservedBy []Address `json:"observedBy,omitempty"`
}

// AkkaClusterList is a list of AkkaClusters.
//
// +kubebuilder:object:root=true
type AkkaClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []AkkaCluster `json:"items"`
}
