package overview

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/inspect"
)

// An Entry is one line of the history: a commit's verdict, or a promotion or a rollback.
type Entry struct {
	// At is zero for a commit that has not gone out.
	At time.Time `json:"at,omitzero"`
	// Source is namespace/name.
	Source  string `json:"source"`
	Commit  string `json:"commit"`
	State   State  `json:"state"`
	Message string `json:"message"`
	// Apps are those that it has affected.
	Apps []string `json:"apps,omitempty"`
}

// History lists what has gone out from the sources of a namespace, or of all, newest first. name
// chooses one, unless it is empty. For a source without a Report, its apps' own statuses tell.
func History(ctx context.Context, c client.Reader, namespace, name string) ([]Entry, error) {
	l, err := List(ctx, c, namespace)
	if err != nil {
		return nil, err
	}
	gates, err := listGates(ctx, c, namespace)
	if err != nil {
		return nil, err
	}
	all := []Entry{}
	for i := range l.Reports.Items {
		report := &l.Reports.Items[i]
		source := sourceKey{cmp.Or(report.Spec.SourceRef.Kind, GitRepositoryKind.Kind), client.ObjectKey{Namespace: report.Namespace, Name: report.Spec.SourceRef.Name}}
		if l.reportOf(source) != report || cmp.Or(name, source.Name) != source.Name {
			continue
		}
		verdicts, err := inspect.History(ctx, c, report)
		if err != nil {
			return nil, err
		}
		all = append(all, entriesOf(source.ObjectKey, verdicts)...)
	}
	for _, a := range l.Apps {
		if l.reportOf(sourceKey{a.SourceKind, a.Source}) == nil && cmp.Or(name, a.Source.Name) == a.Source.Name {
			all = append(all, entriesOf(a.Source, a.Attempts())...)
		}
	}
	for _, gate := range gates {
		for _, a := range gate.Status.Overrides {
			if source := gate.Spec.SourceRef.Name; cmp.Or(name, source) == source {
				all = append(all, Entry{At: a.At.Time, Source: gate.Namespace + "/" + source, Commit: a.Commit, State: Decision, Message: inspect.DescribeAdmission(a)})
			}
		}
	}
	now := time.Now()
	slices.SortStableFunc(all, func(a, b Entry) int { return cmp.Or(b.At, now).Compare(cmp.Or(a.At, now)) })
	// A Gate that has replaced another has its decisions too.
	return slices.CompactFunc(all, func(a, b Entry) bool { return a.State == Decision && a.Message == b.Message && a.At.Equal(b.At) }), nil
}

func entriesOf(source client.ObjectKey, verdicts []inspect.HistoryEntry) []Entry {
	entries := make([]Entry, len(verdicts))
	for i, v := range verdicts {
		entries[i] = Entry{At: v.At, Source: source.String(), Commit: v.Commit, State: verdictStates[v.State], Message: v.Description}
		if _, commit, isRevision := strings.Cut(v.Commit, "sha1:"); isRevision {
			entries[i].Commit = commit
		}
		if v.Gated && v.State == v1alpha1.Pending {
			entries[i].State = Waiting
		} else if v.Undone && !v.RolledBack {
			entries[i].State, entries[i].Message = Superseded, "Rolled back with another commit; before that: "+v.Description
		}
		for _, outcome := range v.Outcomes {
			entries[i].Apps = append(entries[i].Apps, outcome.App)
		}
	}
	return entries
}

// listGates finds none in a cluster that lacks the kind, or for an account that may not read it.
func listGates(ctx context.Context, c client.Reader, namespace string) ([]v1alpha1.Gate, error) {
	var gates v1alpha1.GateList
	if err := c.List(ctx, &gates, client.InNamespace(namespace)); err != nil && !apimeta.IsNoMatchError(err) && !apierrors.IsForbidden(err) {
		return nil, err
	}
	return gates.Items, nil
}
