// Package health judges one object by its own fields.
package health

import (
	"time"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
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
	// SilentSince is the creation time of an object that is healthy for want of any status.
	SilentSince time.Time
}

var jobKind = schema.GroupKind{Group: "batch", Kind: "Job"}

// Of judges an object by the rules of kstatus, except that a Job must complete.
func Of(obj *unstructured.Unstructured) Verdict {
	if obj.GroupVersionKind().GroupKind() == jobKind {
		return ofJob(obj)
	}
	result, err := status.Compute(obj)
	switch {
	case err != nil:
		return Verdict{State: Progressing, Message: "unreadable status: " + err.Error()}
	case result.Status == status.CurrentStatus && obj.Object["status"] == nil:
		return Verdict{State: Healthy, SilentSince: obj.GetCreationTimestamp().Time}
	case result.Status == status.CurrentStatus:
		return Verdict{State: Healthy}
	case result.Status == status.FailedStatus:
		return Verdict{State: Failed, Message: result.Message}
	default:
		return Verdict{State: Progressing, Message: result.Message}
	}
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
		return Verdict{State: Progressing, Message: "unreadable status: " + err.Error()}
	}
	for _, condition := range parsed.Status.Conditions {
		if condition.Status != "True" {
			continue
		}
		switch condition.Type {
		case "Complete":
			return Verdict{State: Healthy}
		case "Failed":
			return Verdict{State: Failed, Message: "Job failed: " + condition.Message}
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
