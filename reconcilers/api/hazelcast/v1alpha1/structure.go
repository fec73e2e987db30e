package v1alpha1

import (
	"cmp"

	"github.com/lockstep-gitops/lockstep/reconcilers/api"
)

// Structure is a Map, MultiMap, Topic, ReplicatedMap, Queue or Cache.
// +kubebuilder:object:generate=false
type Structure interface {
	GetName() string
	Parts() (*StructureSpec, *StructureStatus)
}

// NameOf returns the name that clients know a structure by.
func NameOf(s Structure) string {
	spec, _ := s.Parts()
	return cmp.Or(spec.Name, s.GetName())
}

// StructureSpec is what all data structures have.
//
// +kubebuilder:validation:XValidation:rule="has(self.hazelcastResourceName) ? has(oldSelf.hazelcastResourceName) && self.hazelcastResourceName == oldSelf.hazelcastResourceName : !has(oldSelf.hazelcastResourceName)",message="hazelcastResourceName is immutable",fieldPath=".hazelcastResourceName"
// +kubebuilder:validation:XValidation:rule="has(self.name) ? has(oldSelf.name) && self.name == oldSelf.name : !has(oldSelf.name)",message="name is immutable",fieldPath=".name"
// +kubebuilder:validation:XValidation:rule="has(self.userCodeNamespace) ? has(oldSelf.userCodeNamespace) && self.userCodeNamespace == oldSelf.userCodeNamespace : !has(oldSelf.userCodeNamespace)",message="userCodeNamespace is immutable",fieldPath=".userCodeNamespace"
type StructureSpec struct {
	// HazelcastResourceName names the Hazelcast, in this namespace.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	HazelcastResourceName string `json:"hazelcastResourceName"`

	// Name is what clients ask for. It defaults to the object's name.
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	Name string `json:"name,omitempty"`

	// UserCodeNamespace is where classes are looked up. It needs Enterprise.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	UserCodeNamespace string `json:"userCodeNamespace,omitempty"`
}

// Backups says how many copies of the data other members keep.
//
// +kubebuilder:validation:XValidation:rule="self.backupCount + self.asyncBackupCount <= 6",message="backupCount and asyncBackupCount may not exceed 6 together",fieldPath=".backupCount"
// +kubebuilder:validation:XValidation:rule="has(self.backupCount) ? has(oldSelf.backupCount) && self.backupCount == oldSelf.backupCount : !has(oldSelf.backupCount)",message="backupCount is immutable",fieldPath=".backupCount"
// +kubebuilder:validation:XValidation:rule="has(self.asyncBackupCount) ? has(oldSelf.asyncBackupCount) && self.asyncBackupCount == oldSelf.asyncBackupCount : !has(oldSelf.asyncBackupCount)",message="asyncBackupCount is immutable",fieldPath=".asyncBackupCount"
type Backups struct {
	// BackupCount counts the copies that a write waits for.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=6
	// +kubebuilder:default=1
	// +optional
	BackupCount *int32 `json:"backupCount,omitempty"`

	// AsyncBackupCount counts the copies that it does not wait for.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=6
	// +kubebuilder:default=0
	// +optional
	AsyncBackupCount int32 `json:"asyncBackupCount"`
}

// InMemoryFormat is how values are held. NATIVE needs Enterprise.
// +kubebuilder:validation:Enum=BINARY;OBJECT;NATIVE
type InMemoryFormat string

// FormatNative holds values outside the heap.
const FormatNative InMemoryFormat = "NATIVE"

// EventJournal keeps the latest changes for streaming.
type EventJournal struct {
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:default=10000
	// +optional
	Capacity int32 `json:"capacity,omitempty"`

	// TimeToLiveSeconds is how long an event is kept; 0 is for ever.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:default=0
	// +optional
	TimeToLiveSeconds int32 `json:"timeToLiveSeconds"`
}

// State is how far a piece of configuration has got.
// +kubebuilder:validation:Enum=Pending;Persisting;Success;Failed;Terminating
type State string

// The states of a data structure and of a replication.
const (
	StatePending State = "Pending"
	// StatePersisting is on the members, and not yet in the file that they start from.
	StatePersisting  State = "Persisting"
	StateSuccess     State = "Success"
	StateFailed      State = "Failed"
	StateTerminating State = "Terminating"
)

// StructureStatus is the status of every data structure.
type StructureStatus struct {
	api.Status `json:",inline"`

	// State is Success while Ready is true, and Failed while Stalled is.
	// +optional
	State State `json:"state,omitempty"`

	// Message is that of the Ready condition.
	// +optional
	Message string `json:"message,omitempty"`

	// MemberStatuses has the state on each member, by its UUID.
	// +optional
	MemberStatuses map[string]State `json:"memberStatuses,omitempty"`
}
