package v1alpha1

import (
	"crypto/sha256"
	"fmt"
)

// SuspendedCondition says who has suspended an app, and why. Its transition time is when.
const SuspendedCondition = "Suspended"

// The reasons of [SuspendedCondition].
const (
	SuspendedByHandReason = "ByHand"
	SuspendedInGitReason  = "InGit"
)

// `lockstep suspend` sets these annotations together with spec.suspend.
const (
	SuspendedByAnnotation   = "lockstep.gitops/suspended-by"
	SuspendReasonAnnotation = "lockstep.gitops/suspend-reason"
)

// DryRunAnnotation asks, with any new value, what resuming a suspended app would do.
const DryRunAnnotation = "lockstep.gitops/dry-run-resume"

// ResumeChangesCondition is the answer to [DryRunAnnotation]. If it is true, its message has a line for
// each change. If it is unknown, the message says why.
const ResumeChangesCondition = "ResumeChanges"

// DryRunReason is the reason of the [ResumeChangesCondition] that answers a value of the annotation.
func DryRunReason(request string) string {
	sum := sha256.Sum256([]byte(request))
	return fmt.Sprintf("Request%x", sum[:6])
}

// DriftRepairedReason is that of the event which names a repaired object, and who had changed it.
const DriftRepairedReason = "DriftRepaired"
