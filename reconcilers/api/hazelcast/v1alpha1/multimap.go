package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// MultiMap configures a map with several values for each key.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=mmap
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.state`
// +kubebuilder:printcolumn:name="Hazelcast-Resource",type=string,JSONPath=`.spec.hazelcastResourceName`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.message`
type MultiMap struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec MultiMapSpec `json:"spec"`

	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status StructureStatus `json:"status,omitzero"`
}

// Parts returns what the MultiMap has in common with the other data structures.
func (s *MultiMap) Parts() (*StructureSpec, *StructureStatus) {
	return &s.Spec.StructureSpec, &s.Status
}

// MultiMapSpec describes a MultiMap.
//
// +kubebuilder:validation:XValidation:rule="has(self.binary) ? has(oldSelf.binary) && self.binary == oldSelf.binary : !has(oldSelf.binary)",message="binary is immutable",fieldPath=".binary"
// +kubebuilder:validation:XValidation:rule="has(self.collectionType) ? has(oldSelf.collectionType) && self.collectionType == oldSelf.collectionType : !has(oldSelf.collectionType)",message="collectionType is immutable",fieldPath=".collectionType"
type MultiMapSpec struct {
	StructureSpec `json:",inline"`
	Backups       `json:",inline"`

	// Binary holds values as bytes.
	// +kubebuilder:default=false
	// +optional
	Binary bool `json:"binary"`

	// CollectionType says whether the values of a key are unique or ordered.
	// +kubebuilder:validation:Enum=SET;LIST
	// +kubebuilder:default=SET
	// +optional
	CollectionType string `json:"collectionType,omitempty"`
}

// MultiMapList is a list of MultiMaps.
//
// +kubebuilder:object:root=true
type MultiMapList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []MultiMap `json:"items"`
}
