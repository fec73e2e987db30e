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
// +kubebuilder:validation:XValidation:rule="has(self.eviction) ? has(oldSelf.eviction) && self.eviction == oldSelf.eviction : !has(oldSelf.eviction)",message="eviction is immutable",fieldPath=".eviction"
// +kubebuilder:validation:XValidation:rule="!has(self.eviction) || (self.inMemoryFormat == 'NATIVE') == (self.eviction.maxSizePolicy != 'ENTRY_COUNT')",message="eviction.maxSizePolicy must measure native memory with inMemoryFormat NATIVE, and be ENTRY_COUNT otherwise",fieldPath=".eviction"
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

	// Eviction limits the size. Without it, a member keeps about 10,000 entries.
	// +optional
	Eviction *CacheEviction `json:"eviction,omitempty"`

	// +optional
	EventJournal *EventJournal `json:"eventJournal,omitempty"`

	// PersistenceEnabled keeps the data on disk. The cluster needs persistence.
	// +kubebuilder:default=false
	// +optional
	PersistenceEnabled bool `json:"persistenceEnabled"`
}

// CacheEviction limits the size of a cache on each member.
type CacheEviction struct {
	// +kubebuilder:validation:Enum=LRU;LFU
	// +kubebuilder:default=LRU
	// +optional
	EvictionPolicy string `json:"evictionPolicy,omitempty"`

	// MaxSize is the limit; 0 is none.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:default=10000
	// +optional
	MaxSize *int32 `json:"maxSize,omitempty"`

	// +kubebuilder:validation:Enum=ENTRY_COUNT;USED_NATIVE_MEMORY_SIZE;USED_NATIVE_MEMORY_PERCENTAGE;FREE_NATIVE_MEMORY_SIZE;FREE_NATIVE_MEMORY_PERCENTAGE
	// +kubebuilder:default=ENTRY_COUNT
	// +optional
	MaxSizePolicy string `json:"maxSizePolicy,omitempty"`
}

// CacheList is a list of Caches.
//
// +kubebuilder:object:root=true
type CacheList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Cache `json:"items"`
}
