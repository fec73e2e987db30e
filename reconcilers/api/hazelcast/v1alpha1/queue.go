package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Queue configures a blocking queue.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=q
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.state`
// +kubebuilder:printcolumn:name="Hazelcast-Resource",type=string,JSONPath=`.spec.hazelcastResourceName`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.message`
type Queue struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec QueueSpec `json:"spec"`

	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status StructureStatus `json:"status,omitzero"`
}

// Parts returns what the Queue has in common with the other data structures.
func (s *Queue) Parts() (*StructureSpec, *StructureStatus) { return &s.Spec.StructureSpec, &s.Status }

// QueueSpec describes a Queue.
//
// +kubebuilder:validation:XValidation:rule="has(self.maxSize) ? has(oldSelf.maxSize) && self.maxSize == oldSelf.maxSize : !has(oldSelf.maxSize)",message="maxSize is immutable",fieldPath=".maxSize"
// +kubebuilder:validation:XValidation:rule="has(self.emptyQueueTTLSeconds) ? has(oldSelf.emptyQueueTTLSeconds) && self.emptyQueueTTLSeconds == oldSelf.emptyQueueTTLSeconds : !has(oldSelf.emptyQueueTTLSeconds)",message="emptyQueueTTLSeconds is immutable",fieldPath=".emptyQueueTTLSeconds"
// +kubebuilder:validation:XValidation:rule="has(self.priorityComparatorClassName) ? has(oldSelf.priorityComparatorClassName) && self.priorityComparatorClassName == oldSelf.priorityComparatorClassName : !has(oldSelf.priorityComparatorClassName)",message="priorityComparatorClassName is immutable",fieldPath=".priorityComparatorClassName"
type QueueSpec struct {
	StructureSpec `json:",inline"`
	Backups       `json:",inline"`

	// MaxSize limits the items; 0 doesn't.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:default=0
	// +optional
	MaxSize int32 `json:"maxSize"`

	// EmptyQueueTTLSeconds is how long an empty queue lasts; -1 is for ever.
	// +kubebuilder:validation:Minimum=-1
	// +kubebuilder:default=-1
	// +optional
	EmptyQueueTTLSeconds *int32 `json:"emptyQueueTTLSeconds,omitempty"`

	// PriorityComparatorClassName makes it a priority queue.
	// +optional
	PriorityComparatorClassName string `json:"priorityComparatorClassName,omitempty"`
}

// QueueList is a list of Queues.
//
// +kubebuilder:object:root=true
type QueueList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Queue `json:"items"`
}
