// Package notify has Flux's events: how they are recorded, and which of them an
// Alert carries.
package notify

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"strings"

	notificationv1 "github.com/fluxcd/notification-controller/api/v1beta3"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// The severities.
const (
	Info  = "info"
	Error = "error"
)

// An event whose metadata has Update at CommitStatusKey only says that an app is at a
// revision.
const (
	CommitStatusKey = "commit_status"
	Update          = "update"
)

// AnnotationPrefix begins the annotations that an object gives to its events.
const AnnotationPrefix = "event.toolkit.fluxcd.io/"

// tokenKey tells apart events that are otherwise the same.
const tokenKey = "token"

// Event is what Flux's controllers post, and what a generic Provider receives.
type Event struct {
	InvolvedObject      corev1.ObjectReference `json:"involvedObject"`
	Severity            string                 `json:"severity"`
	Timestamp           metav1.Time            `json:"timestamp"`
	Message             string                 `json:"message"`
	Reason              string                 `json:"reason"`
	Metadata            map[string]string      `json:"metadata,omitempty"`
	ReportingController string                 `json:"reportingController"`
	ReportingInstance   string                 `json:"reportingInstance,omitempty"`

	// Labels are the object's, or nil if they are not known.
	Labels labels.Set `json:"-"`
}

// About returns an event about an object, with no more than that gives it.
func About(obj client.Object, gvk schema.GroupVersionKind) Event {
	e := Event{
		InvolvedObject: corev1.ObjectReference{
			APIVersion: gvk.GroupVersion().String(), Kind: gvk.Kind,
			Namespace: obj.GetNamespace(), Name: obj.GetName(), UID: obj.GetUID(), ResourceVersion: obj.GetResourceVersion(),
		},
		Severity: Info, Metadata: map[string]string{}, Labels: labels.Merge(obj.GetLabels(), nil),
	}
	for key, value := range obj.GetAnnotations() {
		if strings.HasPrefix(key, AnnotationPrefix) {
			e.Metadata[key] = value
		}
	}
	return e
}

// prefix begins the keys of the metadata that the object's controller gives.
func (e *Event) prefix() string { return e.InvolvedObject.GroupVersionKind().Group + "/" }

// Give adds to the controller's metadata.
func (e *Event) Give(key, value string) { e.Metadata[e.prefix()+key] = value }

// IsUpdate reports whether the event only says that an app is at a revision.
func (e *Event) IsUpdate() bool { return e.Metadata[e.prefix()+CommitStatusKey] == Update }

// Identity is the same for an event and its repeats.
func (e *Event) Identity() [sha256.Size]byte {
	o, p := e.InvolvedObject, e.prefix()
	parts := []string{o.Kind, o.Namespace, o.Name, e.Message, e.Metadata[p+"revision"], e.Metadata[p+"originRevision"], e.Metadata[p+tokenKey]}
	return sha256.Sum256(fmt.Appendf(nil, "%q", parts))
}

// For returns the event as an Alert sends it. The metadata is merged in Flux's order,
// the last prevailing, and its keys lose their prefixes.
func (e *Event) For(alert *notificationv1.Alert) *Event {
	sent := *e
	sent.Metadata = beneath(AnnotationPrefix, e.Metadata)
	maps.Copy(sent.Metadata, alert.Spec.EventMetadata)
	if alert.Spec.Summary != "" {
		sent.Metadata["summary"] = alert.Spec.Summary
	}
	for key, value := range beneath(e.prefix(), e.Metadata) {
		if key != tokenKey && key != "digest" && key != "checksum" {
			sent.Metadata[key] = value
		}
	}
	return &sent
}

func beneath(prefix string, metadata map[string]string) map[string]string {
	found := map[string]string{}
	for key, value := range metadata {
		if name, ok := strings.CutPrefix(key, prefix); ok {
			found[name] = value
		}
	}
	return found
}
