// Package api holds what all kinds with an embedded reconciler have in common.
// The kinds themselves are in its subpackages, one for each API group.
//
// +kubebuilder:object:generate=true
package api

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// Finalizer keeps an object until what it stands for is confirmed gone.
	Finalizer = "lockstep.gitops/finalizer"

	// AdoptAnnotation names the id of an existing resource that an object
	// without one is to take as its own.
	AdoptAnnotation = "lockstep.gitops/adopt"

	// ForeignAnnotation lists, separated by commas, the ids of resources that
	// match an object's spec but belong to somebody else.
	ForeignAnnotation = "lockstep.gitops/foreign"

	// GeneratedAnnotation tells a disruption budget that Lockstep made, even an orphaned one, from
	// one to which a user has copied the labels.
	GeneratedAnnotation = "lockstep.gitops/generated"

	// KeepAnnotation leaves an outside resource in place when its object is
	// deleted, if it is "true".
	KeepAnnotation = "lockstep.gitops/keep"

	// ShowCauseAnnotation lets the status of an object that has a Secret's value give whole
	// messages, if it is "true". Its events and the log still do not.
	ShowCauseAnnotation = "lockstep.gitops/show-cause"

	// InstaclustrSecret names the Secret with a namespace's credentials for Instaclustr.
	InstaclustrSecret = "instaclustr"
)

// SecretFinalizer returns the finalizer with which an object holds the Secret that it needs
// to clean up.
func SecretFinalizer(kind, name string) string {
	return strings.ToLower(kind) + ".lockstep.gitops/" + name
}

// Status is the part of a status that is the same for every kind.
type Status struct {
	// ObservedGeneration is the generation that the conditions describe.
	// +kubebuilder:default=-1
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions are Ready, Reconciling and Stalled, as kstatus reads them.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// LastHandledReconcileAt is the last value of the annotation
	// reconcile.fluxcd.io/requestedAt that was acted on.
	// +optional
	LastHandledReconcileAt string `json:"lastHandledReconcileAt,omitempty"`

	// MatchedGeneration is the last generation that a resource which can change
	// was seen to match. If it differs from that one again, somebody changed it.
	// +optional
	MatchedGeneration int64 `json:"matchedGeneration,omitempty"`

	// Intent is present from just before a request to create is sent until
	// its result has been seen.
	// +optional
	Intent *Intent `json:"intent,omitempty"`
}

// Intent records a request to create a resource, so that the resource can be
// found again if the answer is lost.
type Intent struct {
	// Fingerprint is equal for requests whose results cannot be told apart.
	Fingerprint string `json:"fingerprint"`

	// Settings is a hash of the requested values of the fields that can change later.
	// +optional
	Settings string `json:"settings,omitempty"`

	// Preexisting has the ids of the resources that matched the request before
	// it was sent.
	// +listType=atomic
	// +optional
	Preexisting []string `json:"preexisting,omitempty"`

	// Deadline is when the request's result should have shown.
	Deadline metav1.Time `json:"deadline"`

	// Overdue is set once a search after the deadline has found nothing.
	// +optional
	Overdue bool `json:"overdue,omitempty"`
}
