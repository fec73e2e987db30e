// Package notify has Flux's events: how they are recorded, and which of them an
// Alert carries.
package notify

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"strings"
	"time"

	notificationv1 "github.com/fluxcd/notification-controller/api/v1beta3"
	eventv1 "github.com/fluxcd/pkg/apis/event/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// AnnotationPrefix begins the annotations that an object gives to its events.
const AnnotationPrefix = eventv1.Group + "/"

// Event is what Flux's controllers post, and what a generic Provider receives.
type Event struct {
	eventv1.Event `json:",inline"`

	// Labels are the object's, or nil if they are not known.
	Labels labels.Set `json:"-"`
	// IsReminder marks a failure that was told before and lasts. Only Alertmanager gets it,
	// and only if it is not firing there already, as after a restart.
	IsReminder bool `json:"-"`
	// EndedAt is when the failure was seen to be over, or zero. It too is for Alertmanager.
	EndedAt time.Time `json:"-"`
}

// NewEvent returns an informational event about an object, with the object's labels and
// event annotations.
func NewEvent(obj client.Object, gvk schema.GroupVersionKind) Event {
	e := Event{Labels: labels.Merge(obj.GetLabels(), nil)}
	e.Severity, e.Metadata = eventv1.EventSeverityInfo, map[string]string{}
	e.InvolvedObject = corev1.ObjectReference{
		APIVersion: gvk.GroupVersion().String(), Kind: gvk.Kind,
		Namespace: obj.GetNamespace(), Name: obj.GetName(), UID: obj.GetUID(), ResourceVersion: obj.GetResourceVersion(),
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

// SetMetadata sets a key of the metadata, under the prefix of the object's API group.
func (e *Event) SetMetadata(key, value string) { e.Metadata[e.prefix()+key] = value }

// IsUpdate reports whether the event only says that an app is at a revision.
func (e *Event) IsUpdate() bool {
	return e.Metadata[e.prefix()+eventv1.MetaCommitStatusKey] == eventv1.MetaCommitStatusUpdateValue
}

// DedupKey is the same for an event and its repeats.
func (e *Event) DedupKey() [sha256.Size]byte {
	parts := []string{e.InvolvedObject.Kind, e.InvolvedObject.Namespace, e.InvolvedObject.Name, e.Message}
	for _, key := range []string{eventv1.MetaRevisionKey, eventv1.MetaOriginRevisionKey, eventv1.MetaTokenKey} {
		parts = append(parts, e.Metadata[e.prefix()+key])
	}
	return sha256.Sum256(fmt.Appendf(nil, "%q", parts))
}

// ForAlert returns the event as an Alert sends it. The metadata is merged in Flux's order,
// the last prevailing, and its keys lose their prefixes.
func (e *Event) ForAlert(alert *notificationv1.Alert) *Event {
	sent := *e
	sent.Metadata = withoutPrefix(AnnotationPrefix, e.Metadata)
	maps.Copy(sent.Metadata, alert.Spec.EventMetadata)
	if alert.Spec.Summary != "" {
		sent.Metadata["summary"] = alert.Spec.Summary
	}
	for key, value := range withoutPrefix(e.prefix(), e.Metadata) {
		if key != eventv1.MetaTokenKey && key != eventv1.MetaDigestKey && key != eventv1.MetaChecksumKey {
			sent.Metadata[key] = value
		}
	}
	return &sent
}

func withoutPrefix(prefix string, metadata map[string]string) map[string]string {
	found := map[string]string{}
	for key, value := range metadata {
		if name, ok := strings.CutPrefix(key, prefix); ok {
			found[name] = value
		}
	}
	return found
}
