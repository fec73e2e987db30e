package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Map configures a distributed map.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.state`
// +kubebuilder:printcolumn:name="Hazelcast-Resource",type=string,JSONPath=`.spec.hazelcastResourceName`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.message`
type Map struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec MapSpec `json:"spec"`

	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status StructureStatus `json:"status,omitzero"`
}

// Parts returns what the Map has in common with the other data structures.
func (s *Map) Parts() (*StructureSpec, *StructureStatus) { return &s.Spec.StructureSpec, &s.Status }

// MapSpec describes a Map.
//
// +kubebuilder:validation:XValidation:rule="has(self.inMemoryFormat) ? has(oldSelf.inMemoryFormat) && self.inMemoryFormat == oldSelf.inMemoryFormat : !has(oldSelf.inMemoryFormat)",message="inMemoryFormat is immutable",fieldPath=".inMemoryFormat"
// +kubebuilder:validation:XValidation:rule="has(self.indexes) ? has(oldSelf.indexes) && self.indexes == oldSelf.indexes : !has(oldSelf.indexes)",message="indexes is immutable",fieldPath=".indexes"
// +kubebuilder:validation:XValidation:rule="has(self.nearCache) ? has(oldSelf.nearCache) && self.nearCache == oldSelf.nearCache : !has(oldSelf.nearCache)",message="nearCache is immutable",fieldPath=".nearCache"
// +kubebuilder:validation:XValidation:rule="has(self.eventJournal) ? has(oldSelf.eventJournal) && self.eventJournal == oldSelf.eventJournal : !has(oldSelf.eventJournal)",message="eventJournal is immutable",fieldPath=".eventJournal"
// +kubebuilder:validation:XValidation:rule="has(self.persistenceEnabled) ? has(oldSelf.persistenceEnabled) && self.persistenceEnabled == oldSelf.persistenceEnabled : !has(oldSelf.persistenceEnabled)",message="persistenceEnabled is immutable",fieldPath=".persistenceEnabled"
// +kubebuilder:validation:XValidation:rule="has(self.tieredStore) ? has(oldSelf.tieredStore) && self.tieredStore == oldSelf.tieredStore : !has(oldSelf.tieredStore)",message="tieredStore is immutable",fieldPath=".tieredStore"
// +kubebuilder:validation:XValidation:rule="!(self.persistenceEnabled && has(self.tieredStore))",message="persistenceEnabled and tieredStore exclude each other",fieldPath=".tieredStore"
// +kubebuilder:validation:XValidation:rule="!has(self.tieredStore) || self.inMemoryFormat == 'NATIVE'",message="tieredStore needs inMemoryFormat NATIVE",fieldPath=".tieredStore"
// +kubebuilder:validation:XValidation:rule="self.eviction.maxSizePolicy != 'ENTRY_COUNT' && !self.eviction.maxSizePolicy.contains(self.inMemoryFormat == 'NATIVE' ? 'HEAP' : 'NATIVE')",message="eviction.maxSizePolicy must be PER_NODE, PER_PARTITION, or about the memory that inMemoryFormat uses",fieldPath=".eviction"
type MapSpec struct {
	StructureSpec `json:",inline"`
	Backups       `json:",inline"`

	// TimeToLiveSeconds is how long an entry lasts after a write; 0 is for ever.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:default=0
	// +optional
	TimeToLiveSeconds int32 `json:"timeToLiveSeconds"`

	// MaxIdleSeconds is how long an entry lasts unused; 0 is for ever.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:default=0
	// +optional
	MaxIdleSeconds int32 `json:"maxIdleSeconds"`

	// +kubebuilder:default={evictionPolicy:NONE,maxSizePolicy:PER_NODE}
	// +optional
	Eviction Eviction `json:"eviction,omitzero"`

	// +kubebuilder:default=BINARY
	// +optional
	InMemoryFormat InMemoryFormat `json:"inMemoryFormat,omitempty"`

	// +optional
	EventJournal *EventJournal `json:"eventJournal,omitempty"`

	// PersistenceEnabled keeps the data on disk. The cluster needs persistence.
	// +kubebuilder:default=false
	// +optional
	PersistenceEnabled bool `json:"persistenceEnabled"`

	// +kubebuilder:validation:MaxItems=64
	// +optional
	Indexes []Index `json:"indexes,omitempty"`

	// +optional
	NearCache *NearCache `json:"nearCache,omitempty"`

	// +optional
	TieredStore *TieredStore `json:"tieredStore,omitempty"`

	// MapStore changes only when the members restart.
	// +optional
	MapStore *MapStore `json:"mapStore,omitempty"`

	// EntryListeners change only when the members restart.
	// +optional
	EntryListeners []EntryListener `json:"entryListeners,omitempty"`

	// Attributes change only when the members restart.
	// +kubebuilder:validation:MaxItems=256
	// +listType=map
	// +listMapKey=name
	// +optional
	Attributes []Attribute `json:"attributes,omitempty"`

	// MerkleTree changes only when the members restart. It needs Enterprise.
	// +optional
	MerkleTree *MerkleTree `json:"merkleTree,omitempty"`
}

// MapList is a list of Maps.
//
// +kubebuilder:object:root=true
type MapList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Map `json:"items"`
}
