package inspect

import (
	"context"

	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/archive"
	"github.com/lockstep-gitops/lockstep/sync/internal/gate"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/gitrepo"
)

// A HistoryEntry is a verdict, and when its commit went out.
type HistoryEntry = archive.Entry

// History returns all verdicts that a Report has or has had, newest first. It leaves out the old
// ones if it may not read them.
func History(ctx context.Context, api client.Reader, report *v1alpha1.Report) ([]HistoryEntry, error) {
	entries, err := archive.History(ctx, api, report)
	if archive.IsUnavailable(err) {
		return entries, nil
	}
	return entries, err
}

// VerdictOn returns the verdict that a Report has or has had on a commit, given its name or the beginning of that.
// It is nil if there is none that may be read.
func VerdictOn(ctx context.Context, api client.Reader, report *v1alpha1.Report, commit string) (*v1alpha1.CommitVerdict, error) {
	verdict, err := archive.Find(ctx, api, report, commit)
	if archive.IsUnavailable(err) {
		return nil, nil
	}
	return verdict, err
}

// Attempts returns the revisions that an app's own status remembers, newest first.
func (s AppState) Attempts() (entries []HistoryEntry) {
	for _, attempt := range s.app.Status.History {
		verdict := v1alpha1.Verdict{Commit: attempt.Metadata["revision"], State: v1alpha1.Failure, Description: s.LocalName() + ": " + attempt.LastReconciledStatus}
		if attempt.LastReconciledStatus == meta.ReconciliationSucceededReason {
			verdict.State = v1alpha1.Success
		}
		outcomes := []v1alpha1.Outcome{{App: AppName(s.Key, s.Source.Namespace), State: verdict.State}}
		entries = append(entries, HistoryEntry{CommitVerdict: v1alpha1.CommitVerdict{Verdict: verdict, Outcomes: outcomes}, At: attempt.FirstReconciled.Time})
	}
	return entries
}

// GateOf returns the Gate that counts for a GitRepository, or nil.
func GateOf(ctx context.Context, api client.Reader, source types.NamespacedName) (*v1alpha1.Gate, error) {
	return gate.Of(ctx, api, source)
}

// DescribeAdmission says how a commit has come through a Gate.
func DescribeAdmission(a v1alpha1.Admission) string { return gate.DescribeAdmission(a) }

// LastHealthy returns the commit that a rollback from the running one goes to, or nil.
func LastHealthy(report *v1alpha1.Report, running string) *v1alpha1.CommitVerdict {
	return gate.LastHealthy(report.Status.Commits, running)
}

// FollowsBranch reports whether a source can have a Gate.
func FollowsBranch(source *sourcev1.GitRepository) bool {
	return gitrepo.Ref(source).FollowedBranch() != ""
}
