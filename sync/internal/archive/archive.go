// Package archive keeps the verdicts that are too old for their Report, each in a CommitRecord.
package archive

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

// Size is how many records a Report has. Each further one overwrites the oldest, so none is ever
// listed or deleted for that.
const Size = 500

const (
	reportLabel = "lockstep.gitops/report-uid"
	commitLabel = "lockstep.gitops/commit"
	// labelledDigits is how much of a commit's name that label has.
	labelledDigits = 24
)

// IsUnavailable is true of the error of a cluster that lacks the kind, or an account that lacks the right.
func IsUnavailable(err error) bool {
	return apimeta.IsNoMatchError(err) || apierrors.IsNotFound(err) || apierrors.IsForbidden(err)
}

// Add stores a verdict, and counts it in the Report's status. If that status is then lost, the
// next try overwrites the same record.
func Add(ctx context.Context, c client.Writer, report *v1alpha1.Report, verdict v1alpha1.CommitVerdict) error {
	record := &v1alpha1.CommitRecord{
		TypeMeta: metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "CommitRecord"},
		ObjectMeta: metav1.ObjectMeta{
			Namespace: report.Namespace, Name: fmt.Sprintf("%s-%d", report.UID, report.Status.Archived%Size),
			Labels:          labelsOf(report, verdict.Commit),
			OwnerReferences: []metav1.OwnerReference{{APIVersion: v1alpha1.GroupVersion.String(), Kind: "Report", Name: report.Name, UID: report.UID}},
		},
		Sequence: report.Status.Archived, Verdict: verdict,
	}
	manifest, err := json.Marshal(record)
	if err == nil {
		err = c.Patch(ctx, record, client.RawPatch(types.ApplyPatchType, manifest), client.FieldOwner(kube.FieldManager), client.ForceOwnership)
	}
	if err == nil {
		report.Status.Archived++
	}
	return err
}

// labelsOf encodes the commit, which may be a digest or any text of a request.
func labelsOf(report *v1alpha1.Report, commit string) client.MatchingLabels {
	return client.MatchingLabels{reportLabel: string(report.UID), commitLabel: fmt.Sprintf("%.*x", labelledDigits, commit)}
}

// Find returns the newest verdict that a Report has or has had on a commit, given its name or the beginning of that, or nil.
func Find(ctx context.Context, api client.Reader, report *v1alpha1.Report, commit string) (_ *v1alpha1.CommitVerdict, err error) {
	isIt := func(v v1alpha1.CommitVerdict) bool { return strings.HasPrefix(v.Commit, commit) }
	verdicts, labels := report.Status.Commits, labelsOf(report, commit)
	if len(commit) < labelledDigits {
		delete(labels, commitLabel)
	}
	if !slices.ContainsFunc(verdicts, isIt) {
		verdicts, err = list(ctx, api, report, labels)
	}
	if i := slices.IndexFunc(verdicts, isIt); i >= 0 {
		return &verdicts[i], nil
	}
	return nil, err
}

// An Entry is a verdict with the time at which its commit went out. A skipped commit has that of the
// one that brought it, and one that was never applied may have none.
type Entry struct {
	v1alpha1.CommitVerdict
	At time.Time
}

// History returns all verdicts that a Report has or has had, newest first.
func History(ctx context.Context, api client.Reader, report *v1alpha1.Report) ([]Entry, error) {
	archived, err := list(ctx, api, report, client.MatchingLabels{reportLabel: string(report.UID)})
	var entries []Entry
	var at time.Time
	for _, v := range slices.Concat(report.Status.Commits, archived) {
		at = cmp.Or(v.FetchedAt.Time, at)
		entries = append(entries, Entry{v, at})
	}
	// A Report keeps a few old verdicts for a rollback.
	dated := entries[max(0, slices.IndexFunc(entries, func(e Entry) bool { return !e.At.IsZero() })):]
	slices.SortStableFunc(dated, func(a, b Entry) int { return b.At.Compare(a.At) })
	return entries, err
}

func list(ctx context.Context, api client.Reader, report *v1alpha1.Report, labels client.MatchingLabels) (verdicts []v1alpha1.CommitVerdict, _ error) {
	if report.Status.Archived == 0 {
		return nil, nil
	}
	var records v1alpha1.CommitRecordList
	err := api.List(ctx, &records, client.InNamespace(report.Namespace), labels)
	slices.SortFunc(records.Items, func(a, b v1alpha1.CommitRecord) int { return cmp.Compare(b.Sequence, a.Sequence) })
	for _, record := range records.Items {
		verdicts = append(verdicts, record.Verdict)
	}
	return verdicts, err
}
