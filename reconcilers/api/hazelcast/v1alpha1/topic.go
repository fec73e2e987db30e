package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Topic configures a channel to publish and subscribe to.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.state`
// +kubebuilder:printcolumn:name="Hazelcast-Resource",type=string,JSONPath=`.spec.hazelcastResourceName`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.message`
type Topic struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec TopicSpec `json:"spec"`

	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status StructureStatus `json:"status,omitzero"`
}

// Parts returns what the Topic has in common with the other data structures.
func (s *Topic) Parts() (*StructureSpec, *StructureStatus) { return &s.Spec.StructureSpec, &s.Status }

// TopicSpec describes a Topic.
//
// +kubebuilder:validation:XValidation:rule="has(self.globalOrderingEnabled) ? has(oldSelf.globalOrderingEnabled) && self.globalOrderingEnabled == oldSelf.globalOrderingEnabled : !has(oldSelf.globalOrderingEnabled)",message="globalOrderingEnabled is immutable",fieldPath=".globalOrderingEnabled"
// +kubebuilder:validation:XValidation:rule="has(self.multiThreadingEnabled) ? has(oldSelf.multiThreadingEnabled) && self.multiThreadingEnabled == oldSelf.multiThreadingEnabled : !has(oldSelf.multiThreadingEnabled)",message="multiThreadingEnabled is immutable",fieldPath=".multiThreadingEnabled"
// +kubebuilder:validation:XValidation:rule="!(self.globalOrderingEnabled && self.multiThreadingEnabled)",message="globalOrderingEnabled and multiThreadingEnabled exclude each other",fieldPath=".multiThreadingEnabled"
type TopicSpec struct {
	StructureSpec `json:",inline"`

	// GlobalOrderingEnabled gives all subscribers the messages in one order.
	// +kubebuilder:default=false
	// +optional
	GlobalOrderingEnabled bool `json:"globalOrderingEnabled"`

	// MultiThreadingEnabled delivers messages side by side, in no order.
	// +kubebuilder:default=false
	// +optional
	MultiThreadingEnabled bool `json:"multiThreadingEnabled"`
}

// TopicList is a list of Topics.
//
// +kubebuilder:object:root=true
type TopicList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Topic `json:"items"`
}
