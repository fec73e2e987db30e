package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Report gives each commit of a source one status, for all that it changes in
// this cluster.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Commit",type=string,JSONPath=`.status.shortCommit`
// +kubebuilder:printcolumn:name="State",type=string,JSONPath=`.status.commits[0].state`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Context",type=string,JSONPath=`.status.context`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Description",type=string,JSONPath=`.status.commits[0].description`
type Report struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec ReportSpec `json:"spec"`

	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status ReportStatus `json:"status,omitzero"`
}

// ReportSpec describes a Report.
type ReportSpec struct {
	Repository `json:",inline"`

	// Context names the status. It defaults to lockstep/<cluster name>. If another Report on the
	// same repository has that, or the source is an OCIRepository, this one's namespace and name follow.
	// +kubebuilder:validation:MaxLength=200
	// +optional
	Context string `json:"context,omitempty"`

	// Suspend stops the judging and the posting.
	// +optional
	Suspend bool `json:"suspend,omitempty"`
}

// ReportStatus has the verdicts, and what the next one is reckoned from.
type ReportStatus struct {
	Status `json:",inline"`

	// Context is the name under which the statuses are posted.
	// +optional
	Context string `json:"context,omitempty"`

	// ShortCommit is the beginning of the newest commit's name.
	// +optional
	ShortCommit string `json:"shortCommit,omitempty"`

	// Commits are the recent ones, and those whose verdict is yet to be posted,
	// newest first.
	// +listType=atomic
	// +optional
	Commits []CommitVerdict `json:"commits,omitempty"`

	// Archived counts the older ones that were moved to CommitRecords.
	// +optional
	Archived int64 `json:"archived,omitempty"`

	// Apps are the source's apps. Of more than a hundred, it has only those that a commit is judged by, or that are not healthy.
	// +listType=atomic
	// +optional
	Apps []App `json:"apps,omitempty"`

	// OtherApps are the rest.
	// +optional
	OtherApps PackedApps `json:"otherApps,omitzero"`
}

// Current returns the newest commit that the apps have been given, or nil.
func (s *ReportStatus) Current() *CommitVerdict {
	for i := range s.Commits {
		if !s.Commits[i].NotApplied {
			return &s.Commits[i]
		}
	}
	return nil
}

// CommitVerdict is the verdict on one commit.
type CommitVerdict struct {
	Verdict `json:",inline"`

	// Artifact is the revision of the last OCI artifact that was made from the commit. For an
	// artifact that names no commit, Commit is its digest, and nothing is posted.
	// +optional
	Artifact string `json:"artifact,omitempty"`

	// Skipped is set if the commit came and went between two polls.
	// +optional
	Skipped bool `json:"skipped,omitempty"`

	// NotApplied is set if no app was given the commit. The source has refused it or, if Gated is
	// set, its Gate has not admitted it.
	// +optional
	NotApplied bool `json:"notApplied,omitempty"`
	// +optional
	Gated bool `json:"gated,omitempty"`

	// Ahead is set if it is green while the change of an earlier commit is not known to be healthy.
	// BrokenApps counts the apps that fail through no fault of its own.
	// +optional
	Ahead bool `json:"ahead,omitempty"`
	// +optional
	BrokenApps int `json:"brokenApps,omitempty"`

	// Undone is set if a rollback has taken it back, and RolledBack if that was because of this
	// commit. Restored is set if a rollback has gone to it.
	// +optional
	Undone bool `json:"undone,omitempty"`
	// +optional
	RolledBack bool `json:"rolledBack,omitempty"`
	// +optional
	Restored bool `json:"restored,omitempty"`

	// SupersededBy is the first commit that replaced a change of this one before it was healthy.
	// +optional
	SupersededBy string `json:"supersededBy,omitempty"`

	// Refused is the forge's answer if it has refused this verdict for good. It is not
	// posted then, and not tried again.
	// +optional
	Refused string `json:"refused,omitempty"`

	// FetchedAt is when the source got the commit, and DecidedAt when it got its first verdict.
	// +optional
	FetchedAt metav1.MicroTime `json:"fetchedAt,omitzero"`
	// +optional
	DecidedAt metav1.MicroTime `json:"decidedAt,omitzero"`

	// GreenAt is when it first was green.
	// +optional
	GreenAt metav1.MicroTime `json:"greenAt,omitzero"`

	// Outcomes are those of the first 50 apps that it affected or broke, failures first.
	// MoreApps counts the others.
	// +listType=atomic
	// +optional
	Outcomes []Outcome `json:"outcomes,omitempty"`
	// +optional
	MoreApps int `json:"moreApps,omitempty"`

	// Earlier are the states that those apps had settled in and have left: the first ten, and the last ten.
	// +listType=atomic
	// +optional
	Earlier []EarlierOutcome `json:"earlier,omitempty"`
}

// An EarlierOutcome is how an app was from a time on, until that changed.
type EarlierOutcome struct {
	App       string           `json:"app"`
	State     State            `json:"state"`
	SettledAt metav1.MicroTime `json:"settledAt"`

	// +optional
	Cause string `json:"cause,omitempty"`
}

// Outcome is what a commit came to in one app.
type Outcome struct {
	App   string `json:"app"`
	State State  `json:"state"`

	// Cause explains a failure. Held is set if that is only a deletion which waits for an approval.
	// +optional
	Cause string `json:"cause,omitempty"`
	// +optional
	Held bool `json:"held,omitempty"`

	// Change sums up what was written, and Objects names the first of that.
	// +optional
	Change string `json:"change,omitempty"`
	// +listType=atomic
	// +optional
	Objects []string `json:"objects,omitempty"`

	// Deleted names what was deleted.
	// +optional
	Deleted Deleted `json:"deleted,omitzero"`

	// WrittenAt is the time of the first write, and SettledAt when it got its state.
	// +optional
	WrittenAt metav1.MicroTime `json:"writtenAt,omitzero"`
	// +optional
	SettledAt metav1.MicroTime `json:"settledAt,omitzero"`
}

// App is how a Kustomization stands at the newest commit.
type App struct {
	// Name has the namespace before it, if that is not the Report's.
	Name string `json:"name"`

	// Generation and Fingerprint identify what the app was last asked to be.
	Generation  int64  `json:"generation"`
	Fingerprint string `json:"fingerprint"`

	// Affected is set if that changed with the newest commit, or since.
	// +optional
	Affected bool `json:"affected,omitempty"`

	// AwaitedBy is the earlier commit that changed it, until that change is healthy or replaced.
	// +optional
	AwaitedBy string `json:"awaitedBy,omitempty"`

	// ResumedBy is a later commit that waits for the same change: it has resumed the app, or deletes an
	// object that the app has yet to give up.
	// +optional
	ResumedBy string `json:"resumedBy,omitempty"`

	// ReleasedBy is a commit that has ended the app's hold since, and so waits for the same deletions.
	// +optional
	ReleasedBy string `json:"releasedBy,omitempty"`

	// Presumed is set if only the app's own status says that the commit has changed it, and Git does
	// not. That commit waits for the app, but is not superseded when a later one changes it.
	// +optional
	Presumed bool `json:"presumed,omitempty"`

	// MustStay is set while a commit's change to it is not healthy, and no parent could remove it.
	// Deleting it by hand then fails that commit.
	// +optional
	MustStay bool `json:"mustStay,omitempty"`

	// Change says what was written for it.
	// +optional
	Change string `json:"change,omitempty"`

	// Deleted names what it deleted.
	// +optional
	Deleted Deleted `json:"deleted,omitzero"`

	// State is pending from a change until the app is healthy or has failed.
	State State `json:"state"`

	// Cause explains a failure.
	// +optional
	Cause string `json:"cause,omitempty"`

	// WasHealthy is set once the app has been healthy at the newest commit.
	// +optional
	WasHealthy bool `json:"wasHealthy,omitempty"`

	// HeldSet names the deletions that have been held, until the app is healthy or is changed again.
	// +optional
	HeldSet string `json:"heldSet,omitempty"`

	// WasHeld is set once they have been held at the newest commit, which therefore does not end that hold.
	// +optional
	WasHeld bool `json:"wasHeld,omitempty"`

	// IsDeleted is set while the app itself is being deleted.
	// +optional
	IsDeleted bool `json:"isDeleted,omitempty"`
}

// PackedApps is a list of apps in one field.
type PackedApps struct {
	// Count is how many there are.
	Count int `json:"count"`

	// Records is the list as JSON, compressed with gzip.
	Records []byte `json:"records"`
}

// GetConditions returns the status's conditions.
func (r *Report) GetConditions() []metav1.Condition { return r.Status.Conditions }

// SetConditions replaces the status's conditions.
func (r *Report) SetConditions(conditions []metav1.Condition) { r.Status.Conditions = conditions }

// ReportList is a list of Reports.
//
// +kubebuilder:object:root=true
type ReportList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Report `json:"items"`
}

// OfGitRepository returns the first of the Reports that judges a source's commits, or nil.
func (l *ReportList) OfGitRepository(source types.NamespacedName) (found *Report) {
	for i := range l.Items {
		r := &l.Items[i]
		isIts := r.Namespace == source.Namespace && r.Spec.SourceRef.Name == source.Name && r.Spec.SourceRef.Kind != "OCIRepository" && !r.Spec.Suspend
		if isIts && (found == nil || r.Name < found.Name) {
			found = r
		}
	}
	return found
}
