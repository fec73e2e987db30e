package v1alpha1

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// CheckpointCondition holds an app's [Checkpoint] as JSON in its message. An app that is
// plainly healthy needs none. Its transition time is that of the Ready condition that it was
// stored with: see [WithoutSuperseded].
const CheckpointCondition = "Checkpoint"

// checkpointVersion is the format that this release writes. Format 1 had no such
// condition: see [migrateFromFormat1].
const checkpointVersion = 2

// Checkpoint is all that Lockstep must know of an app after a restart, or in another shard,
// and for which Flux's status has no field.
//
// +kubebuilder:object:generate=false
type Checkpoint struct {
	Progress Progress `json:"progress,omitzero"`
	// Baseline is set while a prune is unfinished.
	Baseline *Baseline `json:"baseline,omitempty"`
	// HeldSet names the objects whose deletion is held. It is what an approval quotes.
	HeldSet string `json:"heldSet,omitempty"`
	Hold    Hold   `json:"hold,omitzero"`
	// Moving are the objects that the app no longer renders, and that wait for their next owner.
	Moving ObjectSet `json:"moving,omitempty"`
	// Suspended are the apps that the prune waits for, at any depth. Each goes once it is resumed.
	Suspended ObjectSet `json:"suspended,omitempty"`
	// Protected are those whose last manifest in Git had a mark against pruning that the live
	// object lacks.
	Protected ObjectSet `json:"protected,omitempty"`
	Trailers  Trailers  `json:"trailers,omitzero"`
	// Tolerated are those that passed only by Flux's rules of health when Lockstep first saw
	// them, each with the manifest that it had then.
	Tolerated ObjectSet `json:"tolerated,omitempty"`
	// MarkedByHand are those that a mark on the live object keeps Lockstep from writing, each with
	// the last manifest that reached it.
	MarkedByHand   ManifestVersions `json:"markedByHand,omitempty"`
	SuspendedSpecs SuspendedSpecs   `json:"suspendedSpecs,omitzero"`
	// LeftFields are the fields that other controllers keep, each with the value that Git had for it.
	LeftFields ManifestVersions `json:"leftFields,omitempty"`
	// Affected is set while apps of other sources have yet to be healthy with this one's change.
	Affected Affected `json:"affected,omitzero"`
	// AffectedEarlier has those that were not yet healthy with an earlier change when the next one came.
	AffectedEarlier Affected `json:"affectedEarlier,omitzero"`
	// Sensitive is set for an app that has secret values among its inputs, or has had some.
	Sensitive *Sensitive `json:"sensitive,omitempty"`
	// Applied is the revision at which a release last succeeded. Its own status has only the chart's version.
	Applied string `json:"applied,omitempty"`
	// Followed is set for an app of a generated artifact.
	Followed Followed `json:"followed,omitzero"`
	// Refusal is all that a GitRepository stores, and only while its branch is at such a commit.
	Refusal Refusal `json:"refusal,omitzero"`
	// Signed is all that an OCIRepository or a HelmChart stores, and only with spec.verify.
	Signed Signed `json:"signed,omitzero"`
}

// Followed names the source whose commits reach an app through an artifact, and the revisions of
// it that the app has attempted and applied last. Flux's fields have the artifact's.
//
// +kubebuilder:object:generate=false
type Followed struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Attempted string `json:"attempted,omitempty"`
	Applied   string `json:"applied,omitempty"`
}

// Signed says with which key a source's artifact was verified.
//
// +kubebuilder:object:generate=false
type Signed struct {
	// Artifact is the digest in the status, and Manifest the one in the registry that is signed.
	Artifact string `json:"artifact"`
	Manifest string `json:"manifest"`
	// Key is the SHA-256 of the public key.
	Key string `json:"key"`
}

// A Refusal is a commit that a source does not take, and why.
//
// +kubebuilder:object:generate=false
type Refusal struct {
	Commit string `json:"commit"`
	Cause  string `json:"cause"`
}

// Trailers says which commits' approvals have had their effect, and so never count again.
//
// +kubebuilder:object:generate=false
type Trailers struct {
	// Spent are the last commits that had one.
	Spent RecentCommits `json:"spent,omitempty"`
	// ReadTo is the revision up to which they are read, if that is past the app's baseline.
	ReadTo string `json:"readTo,omitempty"`
}

// Hold is what the prune guard has held. It stays held until it is back in Git, or approved.
//
// +kubebuilder:object:generate=false
type Hold struct {
	Objects ObjectSet `json:"objects,omitempty"`
	// Guard is the setting that held them, Reason one word, and Why a clause.
	Guard  string `json:"guard,omitempty"`
	Reason string `json:"reason,omitempty"`
	Why    string `json:"why,omitempty"`
}

// Progress adds to Flux's conditions how far an app is.
//
// +kubebuilder:object:generate=false
type Progress struct {
	// Revision and Generation say which status it belongs to. Flux may have written another since.
	Revision   string `json:"revision,omitempty"`
	Generation int64  `json:"generation,omitempty"`
	// Fingerprint changes with what the app is asked to be: its spec, and its objects or, if
	// it cannot be rendered, the files that were read.
	Fingerprint string `json:"fingerprint,omitempty"`
	// Change sums up what has been written since the fingerprint changed.
	Change string `json:"change,omitempty"`
	// Deleted is what has been deleted since then.
	Deleted Deleted `json:"deleted,omitzero"`
	// Health is that of the app's own objects, without the child apps that are judged by
	// themselves. It is empty until all objects are applied.
	Health metav1.ConditionStatus `json:"health,omitempty"`
	// HealthCause explains a Health that is False.
	HealthCause string `json:"healthCause,omitempty"`
	// Culprit is the first object that cannot be applied or deleted, or is unhealthy.
	Culprit string `json:"culprit,omitempty"`
	// Since is when the app began to fail, or its own objects to be unhealthy.
	Since time.Time `json:"since,omitzero"`
	// AwaitsOthers is set while it waits to learn what other apps render, or what Git approves.
	AwaitsOthers bool `json:"awaitsOthers,omitempty"`
	// IsAhead is set while the checkpoint has apps of other sources, or suspended objects, that lack an earlier change.
	IsAhead bool `json:"isAhead,omitempty"`
}

// Baseline is an app as it was before the objects that it has yet to delete left Git. The
// inventory cannot tell that, as it has the new objects too.
//
// +kubebuilder:object:generate=false
type Baseline struct {
	Objects  int    `json:"objects"`
	Revision string `json:"revision,omitempty"`
	// WithinRevision is set if they left at that very revision, through a new spec or variable.
	WithinRevision bool `json:"withinRevision,omitempty"`
	// Approval is the set that the app's [ApprovalAnnotation] named already, so it was given
	// for an earlier hold.
	Approval string `json:"approval,omitempty"`
	// AwaitedResume is set if the prune has waited for a suspended app, and so was not shown as held meanwhile.
	AwaitedResume bool `json:"awaitedResume,omitempty"`
}

// RecentCommits has the short hashes of up to 20 commits, the oldest first.
type RecentCommits string

const maxRecentCommits, shortHashLength = 20, 12

// Has reports whether the commit with a full hash is among them.
func (c RecentCommits) Has(commit string) bool {
	return slices.Contains(strings.Fields(string(c)), commit[:shortHashLength])
}

// With adds commits by their full hashes.
func (c RecentCommits) With(commits ...string) RecentCommits {
	for _, commit := range commits {
		if !c.Has(commit) {
			all := append(strings.Fields(string(c)), commit[:shortHashLength])
			c = RecentCommits(strings.Join(all[max(0, len(all)-maxRecentCommits):], " "))
		}
	}
	return c
}

type versionedCheckpoint struct {
	Version int `json:"version"`
	Checkpoint
}

// Encode gives the message of the [CheckpointCondition].
func (c Checkpoint) Encode() string {
	encoded, _ := json.Marshal(versionedCheckpoint{checkpointVersion, c}) // It has only strings, numbers and a recent time.
	return string(encoded)
}

// ReadCheckpoint returns the checkpoint among an app's conditions, in whichever format it
// was stored. It is zero if there is none.
func ReadCheckpoint(conditions []metav1.Condition) (Checkpoint, error) {
	var stored Checkpoint
	if condition := apimeta.FindStatusCondition(conditions, CheckpointCondition); condition != nil {
		var decoded versionedCheckpoint
		if err := json.Unmarshal([]byte(condition.Message), &decoded); err != nil {
			return Checkpoint{}, fmt.Errorf("the condition %s is damaged: %w", CheckpointCondition, err)
		}
		if decoded.Version != checkpointVersion {
			return Checkpoint{}, fmt.Errorf("the condition %s has format %d, and this Lockstep knows only up to %d", CheckpointCondition, decoded.Version, checkpointVersion)
		}
		stored = decoded.Checkpoint
	}
	if !apimeta.IsStatusConditionTrue(conditions, PruneHeldCondition) && !apimeta.IsStatusConditionTrue(conditions, PrunePendingCondition) {
		stored.Baseline, stored.HeldSet, stored.Suspended = nil, "", "" // An older Lockstep has finished that prune.
	} else if stored.Baseline == nil {
		stored.Baseline, stored.HeldSet = migrateFromFormat1(conditions)
	}
	return stored, nil
}

// TieCheckpointToReady lets [WithoutSuperseded] tell whether Flux writes a status later.
func TieCheckpointToReady(conditions []metav1.Condition) {
	if checkpoint := apimeta.FindStatusCondition(conditions, CheckpointCondition); checkpoint != nil {
		checkpoint.LastTransitionTime = apimeta.FindStatusCondition(conditions, meta.ReadyCondition).LastTransitionTime
	}
}

// WithoutSuperseded returns an app's conditions without Lockstep's own, if Flux has
// reconciled the app since they were stored. Flux keeps conditions that it does not know, so
// a PruneHeld would outlast the objects that Flux has pruned. Each of its reconciliations
// gives Ready a new transition time, which then differs from the checkpoint's.
func WithoutSuperseded(conditions []metav1.Condition) []metav1.Condition {
	checkpoint, ready := apimeta.FindStatusCondition(conditions, CheckpointCondition), apimeta.FindStatusCondition(conditions, meta.ReadyCondition)
	if checkpoint == nil || ready == nil || checkpoint.LastTransitionTime.Equal(&ready.LastTransitionTime) {
		return conditions
	}
	return slices.DeleteFunc(slices.Clone(conditions), func(c metav1.Condition) bool {
		return slices.Contains([]string{CheckpointCondition, PruneHeldCondition, PrunePendingCondition, ClashCondition, LiveCondition}, c.Type)
	})
}

var format1 = regexp.MustCompile(`\nIt had (\d{1,9}) objects? (at|until a change at) revision (.*?)\.(?: Set ([0-9a-f]+)\.)?$`)

// migrateFromFormat1 reads the last line of the condition of an unfinished prune, where
// format 1 kept the baseline and the held set.
func migrateFromFormat1(conditions []metav1.Condition) (_ *Baseline, heldSet string) {
	for _, conditionType := range []string{PruneHeldCondition, PrunePendingCondition} {
		condition := apimeta.FindStatusCondition(conditions, conditionType)
		if condition == nil {
			continue
		}
		if match := format1.FindStringSubmatch(condition.Message); match != nil {
			objects, _ := strconv.Atoi(match[1]) // They are digits.
			return &Baseline{Objects: objects, Revision: match[3], WithinRevision: match[2] != "at"}, match[4]
		}
	}
	return nil, ""
}
