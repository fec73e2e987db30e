package page

import (
	"net/http"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/archive"
)

// maxHistoryRows is more than a Report has as a rule.
const maxHistoryRows = 2 * archive.Size

type reportView struct {
	// Path leads to its history.
	Source, Path string
	Commits      table[commitRow]
}

type commitRow struct {
	archive.Entry
	Badge badge
	Path  string
}

func reportViewOf(report *v1alpha1.Report, entries []archive.Entry, around frame, limit int) reportView {
	key, rows := client.ObjectKeyFromObject(report), make([]commitRow, len(entries))
	for i, e := range entries {
		rows[i] = commitRow{e, badgeOf(e.CommitVerdict), around.Top + CommitPath(key, e.Commit)}
	}
	return reportView{sourceName(report), around.Top + CommitPath(key, ""), tableOf(rows, limit, func(row commitRow) bool {
		texts := []string{row.Commit, row.Description}
		for _, outcome := range row.Outcomes {
			texts = append(texts, outcome.App)
		}
		return around.Filter.admits(strings.Join(texts, " "), row.Badge)
	})}
}

func sourceName(report *v1alpha1.Report) string {
	return report.Namespace + "/" + report.Spec.SourceRef.Name
}

// readReport answers the request itself, and returns nil, if it cannot read the Report.
func (p *Page) readReport(w http.ResponseWriter, r *http.Request, around frame) *v1alpha1.Report {
	var report v1alpha1.Report
	err := p.Cache.Get(r.Context(), types.NamespacedName{Namespace: r.PathValue("namespace"), Name: r.PathValue("report")}, &report, client.UnsafeDisableDeepCopy)
	if !isFound(w, around, err) {
		return nil
	}
	return &report
}

func (p *Page) showHistory(w http.ResponseWriter, r *http.Request) {
	around := p.frame(r, "History")
	report := p.readReport(w, r, around)
	if report == nil {
		return
	}
	entries, err := archive.History(r.Context(), p.API, report)
	if err != nil && !archive.IsUnavailable(err) {
		fail(w, err)
		return
	}
	render(w, http.StatusOK, "history.html", struct {
		frame
		reportView
	}{around, reportViewOf(report, entries, around, maxHistoryRows)})
}
