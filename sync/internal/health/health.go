// Package health judges one object by its own fields.
package health

import (
	"time"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/lockstep-gitops/lockstep/sync/internal/cluster/mark"
	"github.com/lockstep-gitops/lockstep/sync/internal/redact"
)

// State says whether an object is what its spec asks for.
type State int

// The zero State is Progressing, so that nothing is healthy by omission.
const (
	Progressing State = iota
	Healthy
	Failed
)

// Verdict is the health of one object. A healthy one has no message, so its
// verdict stays equal however much its status churns.
type Verdict struct {
	State   State
	Message string
	// Outline says less, and quotes no value of the object. It is empty if Message quotes none.
	Outline string
	// SilentSince is the creation time of an object that is healthy for want of any status.
	SilentSince time.Time
	// UnusedClaimClass is the storage class of an unbound claim that no pod uses. The claim is
	// healthy if that class binds only for a consumer.
	UnusedClaimClass string
	// HasMalformedImage is set for a workload that is waited for in vain, unless a webhook replaces
	// that image in its pods.
	HasMalformedImage bool
	// PassesInFlux is set if the object is not healthy, though Flux's rules say that it is.
	PassesInFlux bool
	// SparesReady is set if the app's Ready must not wait for the object, because what it lacks
	// may come from an app that depends on this one.
	SparesReady bool
}

func waiting(message string) Verdict { return Verdict{State: Progressing, Message: message} }

var jobKind = schema.GroupKind{Group: "batch", Kind: "Job"}

// Of judges an object. It starts from the rules of kstatus, which are Flux's.
func Of(obj *unstructured.Unstructured) Verdict {
	verdict := byKind(obj)
	verdict.HasMalformedImage = verdict.State == Progressing && hasMalformedImage(obj)
	return verdict
}

func byKind(obj *unstructured.Unstructured) Verdict {
	gvk := obj.GroupVersionKind()
	if gvk.GroupKind() == jobKind {
		return ofJob(obj)
	}
	usual := byKstatus(obj)
	verdict := usual
	switch correct := corrections[gvk.GroupKind()]; {
	case obj.GetDeletionTimestamp() != nil:
	case mark.Suspended(obj):
		verdict = ofSuspended(obj)
	case awaitsGate(obj):
		verdict = Verdict{State: Healthy}
	case correct != nil && !statusLags(obj):
		verdict = correct(obj, usual)
	case status.GetLegacyConditionsFn(obj) == nil && !scheme.Scheme.Recognizes(gvk):
		verdict = ofCustomResource(obj)
	}
	verdict.PassesInFlux = verdict.State != Healthy && usual.State == Healthy
	return verdict
}

// statusLags reports whether the status as a whole speaks of another spec than the object's.
func statusLags(obj *unstructured.Unstructured) bool {
	observed, ok := observedGeneration(obj)
	return ok && observed != obj.GetGeneration()
}

func byKstatus(obj *unstructured.Unstructured) Verdict {
	result, err := status.Compute(obj)
	switch {
	case err != nil:
		return unreadable(err)
	case result.Status == status.CurrentStatus && obj.Object["status"] == nil:
		return Verdict{State: Healthy, SilentSince: obj.GetCreationTimestamp().Time}
	case result.Status == status.CurrentStatus:
		return Verdict{State: Healthy}
	case result.Status == status.FailedStatus:
		return Verdict{State: Failed, Message: result.Message, Outline: reasonOfResult(result)}
	default:
		return Verdict{State: Progressing, Message: result.Message, Outline: reasonOfResult(result)}
	}
}

func unreadable(err error) Verdict {
	return Verdict{State: Progressing, Message: "unreadable status: " + err.Error(), Outline: "unreadable status"}
}

func reasonOfResult(result *status.Result) string {
	if len(result.Conditions) == 0 {
		return result.Status.String()
	}
	return redact.Reason(result.Conditions[0].Reason, result.Status.String())
}

// Expires reports whether the cluster removes the object once it has finished.
func Expires(obj *unstructured.Unstructured) bool {
	if obj.GroupVersionKind().GroupKind() != jobKind || isSuspended(obj) {
		return false
	}
	_, found, _ := unstructured.NestedInt64(obj.Object, "spec", "ttlSecondsAfterFinished")
	return found
}

// ofJob looks at the outcome before anything else: a finished Job keeps it
// while its TTL removes it.
func ofJob(job *unstructured.Unstructured) Verdict {
	parsed, err := status.GetObjectWithConditions(job.Object)
	if err != nil {
		return unreadable(err)
	}
	for _, condition := range parsed.Status.Conditions {
		if condition.Status != "True" {
			continue
		}
		switch condition.Type {
		case "Complete":
			return Verdict{State: Healthy}
		case "Failed":
			return Verdict{State: Failed, Message: "Job failed: " + condition.Message, Outline: "Job failed: " + redact.Reason(condition.Reason, "Failed")}
		}
	}
	if isSuspended(job) {
		return Verdict{State: Healthy}
	}
	return Verdict{State: Progressing, Message: "Job has not completed"}
}

func isSuspended(job *unstructured.Unstructured) bool {
	suspended, _, _ := unstructured.NestedBool(job.Object, "spec", "suspend")
	return suspended
}
