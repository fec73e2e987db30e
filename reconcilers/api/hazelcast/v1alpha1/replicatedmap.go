package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ReplicatedMap configures a map of which every member has a whole copy.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=rmap
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.state`
// +kubebuilder:printcolumn:name="Hazelcast-Resource",type=string,JSONPath=`.spec.hazelcastResourceName`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.message`
type ReplicatedMap struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec ReplicatedMapSpec `json:"spec"`

	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status StructureStatus `json:"status,omitzero"`
}

// Parts returns what the ReplicatedMap has in common with the other data structures.
func (s *ReplicatedMap) Parts() (*StructureSpec, *StructureStatus) {
	return &s.Spec.StructureSpec, &s.Status
}

// ReplicatedMapSpec describes a ReplicatedMap.
//
// +kubebuilder:validation:XValidation:rule="has(self.asyncFillup) ? has(oldSelf.asyncFillup) && self.asyncFillup == oldSelf.asyncFillup : !has(oldSelf.asyncFillup)",message="asyncFillup is immutable",fieldPath=".asyncFillup"
// +kubebuilder:validation:XValidation:rule="has(self.inMemoryFormat) ? has(oldSelf.inMemoryFormat) && self.inMemoryFormat == oldSelf.inMemoryFormat : !has(oldSelf.inMemoryFormat)",message="inMemoryFormat is immutable",fieldPath=".inMemoryFormat"
type ReplicatedMapSpec struct {
	StructureSpec `json:",inline"`

	// AsyncFillup lets a new member answer reads before its copy is complete.
	// +kubebuilder:default=true
	// +optional
	AsyncFillup *bool `json:"asyncFillup,omitempty"`

	// +kubebuilder:validation:Enum=OBJECT;BINARY
	// +kubebuilder:default=OBJECT
	// +optional
	InMemoryFormat string `json:"inMemoryFormat,omitempty"`
}

// ReplicatedMapList is a list of ReplicatedMaps.
//
// +kubebuilder:object:root=true
type ReplicatedMapList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ReplicatedMap `json:"items"`
}
