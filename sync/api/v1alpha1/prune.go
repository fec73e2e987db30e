package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// The conditions that Lockstep adds to a Kustomization. Each is there only while it is true.
const (
	// PruneHeldCondition says that deletions wait for a person.
	PruneHeldCondition = "PruneHeld"
	// PrunePendingCondition says that they wait for something that is under way.
	PrunePendingCondition = "PrunePending"
	// ClashCondition says that objects are left to another Kustomization that renders them too.
	ClashCondition = "Clash"
)

// HandOverReason is that of a pending prune whose objects all wait for a new owner.
const HandOverReason = "AwaitingHandOver"

// OtherValuesReason is that of a clash in which an object is not as the app renders it.
const OtherValuesReason = "OtherValues"

// The ways to approve a held prune.
const (
	// ApprovalTrailer is a line of a commit's message.
	ApprovalTrailer = "Lockstep-Prune: allow"
	// ApprovalAnnotation, on the Kustomization, takes the name that [HeldSet] returns.
	ApprovalAnnotation = "lockstep.gitops/approve-prune"
)

// HeldSet names the set of objects whose deletion an app's conditions say is held. It is
// empty if none is.
func HeldSet(conditions []metav1.Condition) string {
	checkpoint, _ := ReadCheckpoint(conditions) // The app's Ready condition tells of one that cannot be read.
	return checkpoint.HeldSet
}

// DisposableAnnotation lets an object be deleted without an approval, if its value is "true".
const DisposableAnnotation = "lockstep.gitops/disposable"
