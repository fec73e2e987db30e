package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Gate chooses which commit of its branch a GitRepository publishes: the newest that passes all of
// the rules.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Source",type=string,JSONPath=`.spec.sourceRef.name`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type Gate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec GateSpec `json:"spec"`

	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status GateStatus `json:"status,omitzero"`
}

// GateSpec has the rules. With none, each commit is admitted at once.
type GateSpec struct {
	// SourceRef names a GitRepository in this namespace, which must follow a branch.
	// +kubebuilder:validation:XValidation:rule="self.name == oldSelf.name",message="a Gate keeps its source; make another Gate"
	// +kubebuilder:validation:XValidation:rule="!has(self.kind) || self.kind == 'GitRepository'",message="a Gate needs a GitRepository"
	SourceRef SourceRef `json:"sourceRef"`

	// ProviderRef names the Provider that is asked for the checks. It defaults to that of the
	// source's Report.
	// +optional
	ProviderRef ProviderRef `json:"providerRef,omitzero"`

	// RequiredChecks are the names of the statuses that must be green on a commit.
	// +kubebuilder:validation:MaxItems=20
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=255
	// +listType=atomic
	// +optional
	RequiredChecks []string `json:"requiredChecks,omitempty"`

	// Soak is how long the checks must have been green. Without checks, it is how long the commit
	// must have been on the branch.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^([0-9]{1,5}(\.[0-9]+)?(ms|s|m|h)){1,4}$`
	// +optional
	Soak metav1.Duration `json:"soak,omitzero"`

	// Windows say when commits are admitted: within none that denies and, if any allows, within one
	// of those.
	// +kubebuilder:validation:MaxItems=50
	// +listType=atomic
	// +optional
	Windows []Window `json:"windows,omitempty"`

	// Manual admits a commit only by `lockstep promote`.
	// +optional
	Manual bool `json:"manual,omitempty"`

	// Rollback goes back to the last healthy commit when one turns red after it has changed the
	// cluster. It needs a Report.
	// +optional
	Rollback bool `json:"rollback,omitempty"`

	// Suspend keeps the admitted commit. Only `lockstep promote` and `lockstep rollback` change it.
	// +optional
	Suspend bool `json:"suspend,omitempty"`
}

// WindowAction is what a window does to the commits that wait.
//
// +kubebuilder:validation:Enum=allow;deny
type WindowAction string

// The actions.
const (
	Allow WindowAction = "allow"
	Deny  WindowAction = "deny"
)

// A Window is a time that recurs. It follows the clocks of its time zone.
type Window struct {
	Action WindowAction `json:"action"`

	// Schedule says when it begins, in the five fields of cron.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=200
	Schedule string `json:"schedule"`

	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^([0-9]{1,5}(\.[0-9]+)?(ms|s|m|h)){1,4}$`
	Duration metav1.Duration `json:"duration"`

	// TimeZone is a name such as Europe/Berlin. It defaults to UTC.
	// +kubebuilder:validation:MaxLength=100
	// +optional
	TimeZone string `json:"timeZone,omitempty"`
}

// GateStatus has the commit that the source may publish, and those that it may not.
type GateStatus struct {
	Status `json:",inline"`

	// Admitted is the commit that the source publishes.
	// +optional
	Admitted Admission `json:"admitted,omitzero"`

	// Followed is a digest of the repository and the ref that the admitted commit was chosen from.
	// +optional
	Followed string `json:"followed,omitempty"`

	// Tip is the newest commit of the branch.
	// +optional
	Tip string `json:"tip,omitempty"`

	// Waiting are the commits after the admitted one, newest first and at most 100.
	// +listType=atomic
	// +optional
	Waiting []WaitingCommit `json:"waiting,omitempty"`

	// Undone are the last 100 commits that a rollback has taken back. No rule admits one again that
	// is at fault, or has such a commit beneath it.
	// +listType=atomic
	// +optional
	Undone []UndoneCommit `json:"undone,omitempty"`

	// Overrides are the last 50 promotions and rollbacks, newest first.
	// +listType=atomic
	// +optional
	Overrides []Admission `json:"overrides,omitempty"`

	// RollbackSince is when spec.rollback was set. A commit that had its verdict before is left alone.
	// +optional
	RollbackSince metav1.MicroTime `json:"rollbackSince,omitzero"`

	// LastRequest is the answer to the last promotion or rollback that a person asked for.
	// +optional
	LastRequest RequestAnswer `json:"lastRequest,omitzero"`
}

// AdmissionReason says how a commit has come through a Gate.
//
// +kubebuilder:validation:Enum=Inherited;Passed;Promoted;RolledBack
type AdmissionReason string

// The reasons.
const (
	// Inherited is the commit that the source had when the Gate came.
	Inherited AdmissionReason = "Inherited"
	Passed    AdmissionReason = "Passed"
	Promoted  AdmissionReason = "Promoted"
	// RolledBack is an earlier commit that a rollback has brought back.
	RolledBack AdmissionReason = "RolledBack"
)

// An Admission is a commit's way through a Gate.
type Admission struct {
	Commit string           `json:"commit"`
	Reason AdmissionReason  `json:"reason"`
	At     metav1.MicroTime `json:"at"`

	// From is the commit that was admitted before.
	// +optional
	From string `json:"from,omitempty"`

	// By is the person who asked for it, if one did.
	// +optional
	By string `json:"by,omitempty"`
}

// A WaitingCommit has yet to pass a rule.
type WaitingCommit struct {
	Commit string `json:"commit"`

	// Since is when the Gate first saw it.
	Since metav1.Time `json:"since"`

	// For is what it waits for, and Until when that will end, if that is known.
	For string `json:"for"`
	// +optional
	Until metav1.Time `json:"until,omitzero"`

	// GreenSince is when the soak began. Checks identifies the statuses that were green then.
	// +optional
	GreenSince metav1.MicroTime `json:"greenSince,omitzero"`
	// +optional
	Checks string `json:"checks,omitempty"`
}

// An UndoneCommit was admitted before a rollback went back behind it.
type UndoneCommit struct {
	Commit string `json:"commit"`

	// To is the commit that the rollback went to, and By the person who asked for it, if one did.
	To string `json:"to"`
	// +optional
	By string `json:"by,omitempty"`

	// AtFault is set if the rollback was because of this commit.
	// +optional
	AtFault bool `json:"atFault,omitempty"`
}

// GateRequestAnnotation holds a [GateRequest] as JSON.
const GateRequestAnnotation = "lockstep.gitops/request"

// A GateRequest asks a Gate to admit a commit, whatever its rules say. It is acted on once.
//
// +kubebuilder:object:generate=false
type GateRequest struct {
	// ID tells it from the last. Gate keeps a copy of the Gate, as from a backup, from acting on it again.
	ID   string    `json:"id"`
	Gate types.UID `json:"gate"`
	// Reason is Promoted or RolledBack.
	Reason AdmissionReason `json:"reason"`
	// Commit is its name, or the beginning of that.
	Commit string `json:"commit"`
	By     string `json:"by,omitempty"`
}

// A RequestAnswer says what became of a request.
type RequestAnswer struct {
	ID string `json:"id"`

	// Refusal is empty if the commit was admitted.
	// +optional
	Refusal string `json:"refusal,omitempty"`
}

// GetConditions returns the status's conditions.
func (g *Gate) GetConditions() []metav1.Condition { return g.Status.Conditions }

// SetConditions replaces the status's conditions.
func (g *Gate) SetConditions(conditions []metav1.Condition) { g.Status.Conditions = conditions }

// GateList is a list of Gates.
//
// +kubebuilder:object:root=true
type GateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Gate `json:"items"`
}

// AwaitingGateReason is that of a GitRepository whose Gate has admitted no commit yet.
const AwaitingGateReason = "AwaitingGate"
