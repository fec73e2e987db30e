package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Cache configures a JCache.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=ch
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.state`
// +kubebuilder:printcolumn:name="Hazelcast-Resource",type=string,JSONPath=`.spec.hazelcastResourceName`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.message`
type Cache struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec CacheSpec `json:"spec"`

	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status StructureStatus `json:"status,omitzero"`
}

// Parts returns what the Cache has in common with the other data structures.
func (s *Cache) Parts() (*StructureSpec, *StructureStatus) { return &s.Spec.StructureSpec, &s.Status }

// CacheSpec describes a Cache.
//
// +kubebuilder:validation:XValidation:rule="has(self.keyType) ? has(oldSelf.keyType) && self.keyType == oldSelf.keyType : !has(oldSelf.keyType)",message="keyType is immutable",fieldPath=".keyType"
// +kubebuilder:validation:XValidation:rule="has(self.valueType) ? has(oldSelf.valueType) && self.valueType == oldSelf.valueType : !has(oldSelf.valueType)",message="valueType is immutable",fieldPath=".valueType"
// +kubebuilder:validation:XValidation:rule="has(self.inMemoryFormat) ? has(oldSelf.inMemoryFormat) && self.inMemoryFormat == oldSelf.inMemoryFormat : !has(oldSelf.inMemoryFormat)",message="inMemoryFormat is immutable",fieldPath=".inMemoryFormat"
// +kubebuilder:validation:XValidation:rule="has(self.eventJournal) ? has(oldSelf.eventJournal) && self.eventJournal == oldSelf.eventJournal : !has(oldSelf.eventJournal)",message="eventJournal is immutable",fieldPath=".eventJournal"
// +kubebuilder:validation:XValidation:rule="has(self.persistenceEnabled) ? has(oldSelf.persistenceEnabled) && self.persistenceEnabled == oldSelf.persistenceEnabled : !has(oldSelf.persistenceEnabled)",message="persistenceEnabled is immutable",fieldPath=".persistenceEnabled"
type CacheSpec struct {
	StructureSpec `json:",inline"`
	Backups       `json:",inline"`

	// KeyType is the class of the keys.
	// +optional
	KeyType string `json:"keyType,omitempty"`

	// ValueType is the class of the values.
	// +optional
	ValueType string `json:"valueType,omitempty"`

	// +kubebuilder:default=BINARY
	// +optional
	InMemoryFormat InMemoryFormat `json:"inMemoryFormat,omitempty"`

	// +optional
	EventJournal *EventJournal `json:"eventJournal,omitempty"`

	// PersistenceEnabled keeps the data on disk. The cluster needs persistence.
	// +kubebuilder:default=false
	// +optional
	PersistenceEnabled bool `json:"persistenceEnabled"`
}

// CacheList is a list of Caches.
//
// +kubebuilder:object:root=true
type CacheList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Cache `json:"items"`
}
