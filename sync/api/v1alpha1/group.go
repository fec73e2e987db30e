// Package v1alpha1 holds Lockstep's own kinds.
//
// +kubebuilder:object:generate=true
// +groupName=lockstep.gitops
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion identifies this API.
var GroupVersion = schema.GroupVersion{Group: "lockstep.gitops", Version: "v1alpha1"}

// AddToScheme registers the kinds of this API.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &Report{}, &ReportList{}, &Preview{}, &PreviewList{}, &Gate{}, &GateList{}, &CommitRecord{}, &CommitRecordList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}

// Repository says where the commits come from and where the news goes.
type Repository struct {
	// SourceRef names a GitRepository in this namespace or, for a Report, an OCIRepository.
	SourceRef SourceRef `json:"sourceRef"`

	// ProviderRef names a Provider in this namespace, for the same repository.
	ProviderRef ProviderRef `json:"providerRef"`
}

// SourceRef names a source.
type SourceRef struct {
	// Kind is GitRepository unless it is given.
	// +kubebuilder:validation:Enum=GitRepository;OCIRepository
	// +optional
	Kind string `json:"kind,omitempty"`

	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
}

// ProviderRef names a Provider.
type ProviderRef struct {
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
}

// State is a verdict, in the words of a commit status.
//
// +kubebuilder:validation:Enum=pending;success;failure;superseded
type State string

// The states.
const (
	Pending State = "pending"
	Success State = "success"
	Failure State = "failure"
	// Superseded is neither green nor red: a later commit replaced the change before it was healthy.
	Superseded State = "superseded"
)

// Verdict is a commit status.
type Verdict struct {
	Commit      string `json:"commit"`
	State       State  `json:"state"`
	Description string `json:"description"`

	// Posted is the state that the forge was last given. It is cleared when the
	// description changes, so the verdict stands there once it equals State.
	// +optional
	Posted State `json:"posted,omitempty"`
}

// Set changes the verdict. A pending status is posted once, whatever its
// description becomes: forges keep every post, and some refuse the repeat.
func (v *Verdict) Set(state State, description string) {
	if v.Posted == state && state != Pending && v.Description != description {
		v.Posted = ""
	}
	v.State, v.Description = state, description
}

// Status is the part of a status that a Report, a Preview and a Gate have.
type Status struct {
	// ObservedGeneration is the generation that the conditions describe.
	// +kubebuilder:default=-1
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions say whether Lockstep can do what the spec asks, and not how a
	// commit or a pull request fares.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// LastHandledReconcileAt is the last value of the annotation
	// reconcile.fluxcd.io/requestedAt that was acted on.
	// +optional
	LastHandledReconcileAt string `json:"lastHandledReconcileAt,omitempty"`
}
