package notify

import (
	"maps"
	"os"
	"time"

	eventv1 "github.com/fluxcd/pkg/apis/event/v1beta1"
	"github.com/fluxcd/pkg/apis/meta"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clientrecord "k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A Recorder tells of what happens to the objects of one kind.
type Recorder struct {
	Kind schema.GroupVersionKind
	// Controller is the name of Flux's controller for the kind.
	Controller string
	Kubernetes clientrecord.EventRecorder
	// Send takes events to Alerts. It must not block.
	Send func(*Event)
}

// Record writes a Kubernetes Event, and notifies.
func (r Recorder) Record(obj client.Object, annotations map[string]string, eventType, reason, message string) {
	r.Kubernetes.AnnotatedEventf(obj, annotations, eventType, reason, "%s", message)
	r.Notify(obj, annotations, eventType, reason, message)
}

// RecordWarning records a Warning that is no failure. It is sent as information, because
// notification-controller turns every error into a failed commit status.
func (r Recorder) RecordWarning(obj client.Object, annotations map[string]string, reason, message string) {
	r.Kubernetes.AnnotatedEventf(obj, annotations, corev1.EventTypeWarning, reason, "%s", message)
	r.Notify(obj, annotations, corev1.EventTypeNormal, reason, message)
}

// Notify tells Alerts alone, which costs no request to the cluster.
func (r Recorder) Notify(obj client.Object, annotations map[string]string, eventType, reason, message string) {
	r.Send(r.event(obj, annotations, eventType, reason, message))
}

// Remind says that a failure lasts. See [Event.IsReminder].
func (r Recorder) Remind(obj client.Object, annotations map[string]string, reason, message string) {
	e := r.event(obj, annotations, corev1.EventTypeWarning, reason, message)
	e.IsReminder = true
	r.Send(e)
}

func (r Recorder) event(obj client.Object, annotations map[string]string, eventType, reason, message string) *Event {
	e := NewEvent(obj, r.Kind)
	e.Timestamp, e.Reason, e.Message, e.ReportingController = metav1.Now(), reason, message, r.Controller
	e.ReportingInstance, _ = os.Hostname() // The field is optional.
	maps.Copy(e.Metadata, annotations)
	if eventType == corev1.EventTypeWarning {
		e.Severity = eventv1.EventSeverityError
	}
	if reason != meta.ProgressingReason {
		// An outcome is told only when it changes, so none may be dropped as a repeat.
		e.SetMetadata(eventv1.MetaTokenKey, e.Timestamp.Format(time.RFC3339Nano))
	}
	return &e
}
