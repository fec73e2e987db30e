package v1alpha1

import "k8s.io/apimachinery/pkg/api/resource"

// EvictionPolicy chooses the entries to drop.
// +kubebuilder:validation:Enum=NONE;LRU;LFU;RANDOM
type EvictionPolicy string

// MaxSizePolicy says what a maximum size measures.
// +kubebuilder:validation:Enum=PER_NODE;PER_PARTITION;USED_HEAP_SIZE;USED_HEAP_PERCENTAGE;FREE_HEAP_SIZE;FREE_HEAP_PERCENTAGE;USED_NATIVE_MEMORY_SIZE;USED_NATIVE_MEMORY_PERCENTAGE;FREE_NATIVE_MEMORY_SIZE;FREE_NATIVE_MEMORY_PERCENTAGE;ENTRY_COUNT
type MaxSizePolicy string

// Eviction limits the size of a map.
type Eviction struct {
	// +kubebuilder:default=NONE
	// +optional
	EvictionPolicy EvictionPolicy `json:"evictionPolicy,omitempty"`

	// MaxSize is the limit; 0 is none.
	// +kubebuilder:validation:Minimum=0
	// +optional
	MaxSize int32 `json:"maxSize,omitempty"`

	// +kubebuilder:default=PER_NODE
	// +optional
	MaxSizePolicy MaxSizePolicy `json:"maxSizePolicy,omitempty"`
}

// Index speeds up the queries on some attributes.
//
// +kubebuilder:validation:XValidation:rule="self.type != 'BITMAP' || size(self.attributes) == 1",message="a BITMAP index takes one attribute",fieldPath=".attributes"
type Index struct {
	// +kubebuilder:validation:MaxLength=253
	// +optional
	Name string `json:"name,omitempty"`

	// +kubebuilder:validation:Enum=SORTED;HASH;BITMAP
	Type string `json:"type"`

	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=255
	// +kubebuilder:validation:items:MaxLength=253
	// +kubebuilder:validation:items:Pattern=`[^.\s]\s*$`
	// +listType=set
	Attributes []string `json:"attributes"`

	// +optional
	BitmapIndexOptions *BitmapIndexOptions `json:"bitMapIndexOptions,omitempty"`
}

// BitmapIndexOptions say how an entry is identified in a bitmap index.
type BitmapIndexOptions struct {
	// +kubebuilder:validation:Pattern=`^\S+$`
	// +kubebuilder:validation:MaxLength=253
	UniqueKey string `json:"uniqueKey"`

	// +kubebuilder:validation:Enum=OBJECT;LONG;RAW
	UniqueKeyTransition string `json:"uniqueKeyTransition"`
}

// NearCache keeps a member's recent reads beside it.
type NearCache struct {
	// +kubebuilder:default=default
	// +optional
	Name string `json:"name,omitempty"`

	// +kubebuilder:default=BINARY
	// +optional
	InMemoryFormat InMemoryFormat `json:"inMemoryFormat,omitempty"`

	// +kubebuilder:default=true
	// +optional
	InvalidateOnChange *bool `json:"invalidateOnChange,omitempty"`

	// +kubebuilder:default=true
	// +optional
	CacheLocalEntries *bool `json:"cacheLocalEntries,omitempty"`

	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:default=0
	// +optional
	TimeToLiveSeconds int32 `json:"timeToLiveSeconds"`

	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:default=0
	// +optional
	MaxIdleSeconds int32 `json:"maxIdleSeconds"`

	// +kubebuilder:default={evictionPolicy:NONE,maxSizePolicy:ENTRY_COUNT}
	// +optional
	Eviction NearCacheEviction `json:"eviction,omitzero"`
}

// NearCacheEviction limits the size of a near cache.
type NearCacheEviction struct {
	// +kubebuilder:default=NONE
	// +optional
	EvictionPolicy EvictionPolicy `json:"evictionPolicy,omitempty"`

	// +kubebuilder:default=ENTRY_COUNT
	// +optional
	MaxSizePolicy MaxSizePolicy `json:"maxSizePolicy,omitempty"`

	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:default=0
	// +optional
	Size int32 `json:"size"`
}

// TieredStore spills a map onto one of the cluster's localDevices. It needs Enterprise.
type TieredStore struct {
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^\S+$`
	DiskDeviceName string `json:"diskDeviceName"`

	// MemoryCapacity is the part that stays in memory.
	// +kubebuilder:default="256M"
	// +optional
	MemoryCapacity resource.Quantity `json:"memoryCapacity,omitzero"`
}

// MapStore reads and writes a map's entries through a class of the user's.
type MapStore struct {
	// +kubebuilder:validation:Pattern=`^\S+$`
	ClassName string `json:"className"`

	// +kubebuilder:validation:Enum=LAZY;EAGER
	// +kubebuilder:default=LAZY
	// +optional
	InitialMode string `json:"initialMode,omitempty"`

	// WriteDelaySeconds above 0 writes behind instead of through.
	// +kubebuilder:validation:Minimum=0
	// +optional
	WriteDelaySeconds int32 `json:"writeDelaySeconds,omitempty"`

	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:default=1
	// +optional
	WriteBatchSize int32 `json:"writeBatchSize,omitempty"`

	// +kubebuilder:default=true
	// +optional
	WriteCoalescing *bool `json:"writeCoalescing,omitempty"`

	// PropertiesSecretName names a Secret whose entries the class is given.
	// +optional
	PropertiesSecretName string `json:"propertiesSecretName,omitempty"`
}

// EntryListener is a class that hears of changes to entries.
type EntryListener struct {
	// +kubebuilder:validation:Pattern=`^\S+$`
	ClassName string `json:"className"`

	// +kubebuilder:default=true
	// +optional
	IncludeValues *bool `json:"includeValues,omitempty"`

	// Local limits it to the entries of its own member.
	// +optional
	Local bool `json:"local,omitempty"`
}

// Attribute is a computed attribute for queries.
type Attribute struct {
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-zA-Z0-9][a-zA-Z0-9_]*$`
	// +kubebuilder:validation:XValidation:rule="self != 'this'",message="an attribute may not be named this"
	Name string `json:"name"`

	// +kubebuilder:validation:Pattern=`^\S+$`
	ExtractorClassName string `json:"extractorClassName"`
}

// MerkleTree lets a WAN sync send only what differs.
type MerkleTree struct {
	// +kubebuilder:validation:Minimum=2
	// +kubebuilder:validation:Maximum=27
	// +kubebuilder:default=10
	// +optional
	Depth int32 `json:"depth,omitempty"`
}
