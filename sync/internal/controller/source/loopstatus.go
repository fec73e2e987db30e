package source

import (
	"context"
	"fmt"

	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	corev1 "k8s.io/api/core/v1"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/transport"
)

// A description is Flux's words for an artifact.
type description struct {
	// reason and message are those of Ready.
	reason, message string
	// verified is the message of SourceVerified, or empty if the spec asks for no signature.
	verified string
	// newReason is that of a new artifact's event. Its message is event, then the source's URL
	// if it has one, and then origin.
	newReason, event, origin string
}

// A reasonedError carries what it means for the conditions.
type reasonedError struct {
	failure
	error
}

func (e reasonedError) Unwrap() error { return e.error }

func fetchFailed(reason string, err error) error {
	return reasonedError{failure{sourcev1.FetchFailedCondition, reason, false}, err}
}

func stalled(reason string, err error) error {
	return reasonedError{failure{sourcev1.FetchFailedCondition, reason, true}, err}
}

func unsupported(field string) error {
	return stalled(kube.UnsupportedFieldReason, fmt.Errorf("%w: %s", errUnsupported, field))
}

// storedGeneration is the one that the artifact in the status was made for, or zero.
// observedGeneration cannot tell, since it also moves on when a source stalls.
func storedGeneration(obj kube.Object) int64 {
	if c := apimeta.FindStatusCondition(obj.GetConditions(), sourcev1.ArtifactInStorageCondition); c != nil && c.Status == metav1.ConditionTrue {
		return c.ObservedGeneration
	}
	return 0
}

// markPulled reports whether the source was failing.
func markPulled(obj kube.Object, d description) (recovered bool) {
	recovered = apimeta.IsStatusConditionFalse(obj.GetConditions(), meta.ReadyCondition)
	kube.Set(obj, meta.ReadyCondition, metav1.ConditionTrue, d.reason, d.message)
	kube.Set(obj, sourcev1.ArtifactInStorageCondition, metav1.ConditionTrue, d.reason, d.message)
	kube.Remove(obj, meta.ReconcilingCondition, meta.StalledCondition)
	kube.Remove(obj, failureConditions...)
	if d.verified != "" {
		kube.Set(obj, sourcev1.SourceVerifiedCondition, metav1.ConditionTrue, meta.SucceededReason, d.verified)
	} else {
		kube.Remove(obj, sourcev1.SourceVerifiedCondition)
	}
	return recovered
}

// markPullFailed reports whether Ready has changed.
func markPullFailed(obj kube.Object, v view, err error, isHeld bool) (changed bool) {
	f := classify(err)
	if f.reason == chartVerificationReason {
		kube.Set(obj, sourcev1.SourceVerifiedCondition, metav1.ConditionFalse, sourcev1.VerificationError, err.Error())
	} else if f.condition != sourcev1.SourceVerifiedCondition && apimeta.IsStatusConditionFalse(obj.GetConditions(), sourcev1.SourceVerifiedCondition) {
		kube.Remove(obj, sourcev1.SourceVerifiedCondition)
	}
	if !isHeld {
		kube.Remove(obj, sourcev1.ArtifactInStorageCondition)
	}
	if f.stalls {
		*v.observedGeneration = obj.GetGeneration()
	}
	return markFailure(obj, f, err)
}

// clearStatus removes what an object has from the time before it was static, and the CRD's default for
// observedGeneration, with which it would never count as healthy.
func clearStatus(obj kube.Object, v view) {
	obj.SetConditions(nil)
	*v.artifact, *v.artifactURL, *v.observedGeneration, *v.request = nil, "", 0, meta.ReconcileRequestStatus{}
}

// acknowledgeRequest tells whoever asked for a poll that it is over.
func (v view) acknowledgeRequest(obj kube.Object) {
	if token, asked := meta.ReconcileAnnotationValue(obj.GetAnnotations()); asked {
		v.request.LastHandledReconcileAt = token
	}
}

// recordArtifactEvent records the event for a new artifact, or else for the end of a failure.
func (l *loop[T]) recordArtifactEvent(ctx context.Context, obj T, isNew bool) {
	v, d := l.kind.View(obj), l.kind.Describe(obj)
	reason, message := d.reason, d.event
	if isNew {
		reason = d.newReason
	}
	if v.url != "" && !l.isSensitive(ctx, l.name, obj) {
		message += fmt.Sprintf(" from '%s'", transport.RedactURLs(v.url))
	}
	message += d.origin
	a := *v.artifact
	l.Events.Record(obj, map[string]string{
		sourcev1.GroupVersion.Group + "/revision": a.Revision,
		sourcev1.GroupVersion.Group + "/digest":   a.Digest,
	}, corev1.EventTypeNormal, reason, message)
	ctrl.LoggerFrom(ctx).Info(message, "revision", a.Revision)
}
