package v1alpha1

import (
	"cmp"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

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

// PrunedAnnotation has the UID of a child app, from just before its parent deletes it. The data of
// an app that is deleted without it is held.
const PrunedAnnotation = "lockstep.gitops/pruned"

// DisposableAnnotation lets an object be deleted without an approval, if its value is "true".
const DisposableAnnotation = "lockstep.gitops/disposable"

// Deleted sums up the objects that an app has deleted, and those that went with its children.
type Deleted struct {
	Count int `json:"count"`
	// Names has the first three, with commas between them.
	Names string `json:"names"`
}

const maxDeletedNames = 3

// And adds other objects.
func (d Deleted) And(more Deleted) Deleted {
	if d.Count == 0 || more.Count == 0 {
		return cmp.Or(d, more)
	}
	names := strings.Split(d.Names+", "+more.Names, ", ")
	return Deleted{Count: d.Count + more.Count, Names: strings.Join(names[:min(len(names), maxDeletedNames)], ", ")}
}

// String names the first, and counts the rest.
func (d Deleted) String() string {
	if d.Count > maxDeletedNames {
		return fmt.Sprintf("%s and %d more", d.Names, d.Count-maxDeletedNames)
	}
	return d.Names
}
