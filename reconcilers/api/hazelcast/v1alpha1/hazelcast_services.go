package v1alpha1

// ExecutorService runs tasks on the members.
type ExecutorService struct {
	// +kubebuilder:default=default
	// +optional
	Name string `json:"name,omitempty"`

	// PoolSize is the number of threads on each member.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:default=8
	// +optional
	PoolSize int32 `json:"poolSize,omitempty"`

	// QueueCapacity limits the waiting tasks on each member; 0 doesn't.
	// +kubebuilder:validation:Minimum=0
	// +optional
	QueueCapacity int32 `json:"queueCapacity,omitempty"`

	// UserCodeNamespace is where the tasks' classes are looked up.
	// +optional
	UserCodeNamespace string `json:"userCodeNamespace,omitempty"`
}

// DurableExecutorService runs tasks that survive the loss of a member.
type DurableExecutorService struct {
	// +kubebuilder:default=default
	// +optional
	Name string `json:"name,omitempty"`

	// PoolSize is the number of threads on each member.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:default=16
	// +optional
	PoolSize int32 `json:"poolSize,omitempty"`

	// Durability is the number of backups of a task.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:default=1
	// +optional
	Durability *int32 `json:"durability,omitempty"`

	// Capacity limits the tasks.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:default=100
	// +optional
	Capacity int32 `json:"capacity,omitempty"`

	// UserCodeNamespace is where the tasks' classes are looked up.
	// +optional
	UserCodeNamespace string `json:"userCodeNamespace,omitempty"`
}

// ScheduledExecutorService runs durable tasks later, or repeatedly.
type ScheduledExecutorService struct {
	DurableExecutorService `json:",inline"`

	// CapacityPolicy is what the capacity applies to.
	// +kubebuilder:validation:Enum=PER_NODE;PER_PARTITION
	// +kubebuilder:default=PER_NODE
	// +optional
	CapacityPolicy string `json:"capacityPolicy,omitempty"`
}

// Jet sets up the stream engine, which SQL also needs.
type Jet struct {
	CodeSources `json:",inline"`

	// +kubebuilder:default=true
	// +optional
	Enabled *bool `json:"enabled,omitempty"`

	// ResourceUploadEnabled lets clients send a job's code.
	// +optional
	ResourceUploadEnabled bool `json:"resourceUploadEnabled,omitempty"`

	// +optional
	Instance *JetInstance `json:"instance,omitempty"`

	// +optional
	EdgeDefaults *JetEdgeDefaults `json:"edgeDefaults,omitempty"`
}

// JetInstance tunes the engine. What is not set has Hazelcast's default.
type JetInstance struct {
	// +kubebuilder:validation:Minimum=1
	// +optional
	CooperativeThreadCount *int32 `json:"cooperativeThreadCount,omitempty"`
	// +kubebuilder:validation:Minimum=1
	// +optional
	FlowControlPeriodMillis *int32 `json:"flowControlPeriodMillis,omitempty"`
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=6
	// +optional
	BackupCount *int32 `json:"backupCount,omitempty"`
	// +kubebuilder:validation:Minimum=0
	// +optional
	ScaleUpDelayMillis *int32 `json:"scaleUpDelayMillis,omitempty"`
	// +optional
	LosslessRestartEnabled bool `json:"losslessRestartEnabled,omitempty"`
	// +kubebuilder:validation:Minimum=1
	// +optional
	MaxProcessorAccumulatedRecords *int64 `json:"maxProcessorAccumulatedRecords,omitempty"`
}

// JetEdgeDefaults tunes the links between the stages of a job.
type JetEdgeDefaults struct {
	// +optional
	QueueSize *int32 `json:"queueSize,omitempty"`
	// +optional
	PacketSizeLimit *int32 `json:"packetSizeLimit,omitempty"`
	// +optional
	ReceiveWindowMultiplier *int32 `json:"receiveWindowMultiplier,omitempty"`
}

// SQL sets up the query engine.
type SQL struct {
	// StatementTimeout is in milliseconds; 0 is none.
	// +kubebuilder:validation:Minimum=0
	// +optional
	StatementTimeout int32 `json:"statementTimeout,omitempty"`

	// CatalogPersistenceEnabled keeps mappings and views on disk.
	// +optional
	CatalogPersistenceEnabled bool `json:"catalogPersistenceEnabled,omitempty"`
}

// ManagementCenterAccess says what Management Center may do on the members.
type ManagementCenterAccess struct {
	// +optional
	ScriptingEnabled bool `json:"scriptingEnabled,omitempty"`
	// +optional
	ConsoleEnabled bool `json:"consoleEnabled,omitempty"`
	// +optional
	DataAccessEnabled bool `json:"dataAccessEnabled,omitempty"`
}

// UserCodeNamespaces turns on separate class loaders for users' code. It needs Enterprise.
type UserCodeNamespaces struct {
	// +optional
	ClassFilter *JavaFilter `json:"classFilter,omitempty"`
}

// Serialization says how objects become bytes.
type Serialization struct {
	// +kubebuilder:validation:Enum=Native;BigEndian;LittleEndian
	// +kubebuilder:default=BigEndian
	// +optional
	ByteOrder string `json:"byteOrder,omitempty"`
	// +optional
	OverrideDefaultSerializers bool `json:"overrideDefaultSerializers,omitempty"`
	// +optional
	EnableCompression bool `json:"enableCompression,omitempty"`
	// +optional
	EnableSharedObject bool `json:"enableSharedObject,omitempty"`
	// +optional
	AllowUnsafe bool `json:"allowUnsafe,omitempty"`

	// DataSerializableFactories are class names. A factory's id is its index.
	// +optional
	DataSerializableFactories []string `json:"dataSerializableFactories,omitempty"`

	// PortableFactories are class names. A factory's id is its index.
	// +optional
	PortableFactories []string `json:"portableFactories,omitempty"`

	// +optional
	GlobalSerializer *GlobalSerializer `json:"globalSerializer,omitempty"`
	// +optional
	Serializers []Serializer `json:"serializers,omitempty"`
	// +optional
	CompactSerialization *CompactSerialization `json:"compactSerialization,omitempty"`
	// +optional
	JavaSerializationFilter *JavaFilter `json:"javaSerializationFilter,omitempty"`
}

// GlobalSerializer handles the classes that no other serializer does.
type GlobalSerializer struct {
	ClassName string `json:"className"`
	// +optional
	OverrideJavaSerialization bool `json:"overrideJavaSerialization,omitempty"`
}

// Serializer gives the class typeClass the serializer className.
type Serializer struct {
	TypeClass string `json:"typeClass"`
	ClassName string `json:"className"`
}

// CompactSerialization registers classes for the compact format.
// +kubebuilder:validation:MinProperties=1
type CompactSerialization struct {
	// +optional
	Serializers []string `json:"serializers,omitempty"`
	// Classes are serialized by reflection.
	// +optional
	Classes []string `json:"classes,omitempty"`
}

// JavaFilter says which classes may be loaded.
// +kubebuilder:validation:MinProperties=1
type JavaFilter struct {
	// +optional
	Blacklist *JavaClasses `json:"blacklist,omitempty"`
	// +optional
	Whitelist *JavaClasses `json:"whitelist,omitempty"`
}

// JavaClasses selects classes.
// +kubebuilder:validation:MinProperties=1
type JavaClasses struct {
	// +optional
	Classes []string `json:"classes,omitempty"`
	// +optional
	Packages []string `json:"packages,omitempty"`
	// +optional
	Prefixes []string `json:"prefixes,omitempty"`
}
