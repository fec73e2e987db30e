package page

import (
	"net/http"
	"regexp"
	"strconv"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/detail"
	"github.com/lockstep-gitops/lockstep/sync/internal/forge"
)

type appView struct {
	frame
	detail.App
	Badge    badge
	Concerns table[concern]
	// Parent is zero if there is none. Folder and File lead to the forge.
	Parent, Folder, File        link
	RunningCommit, FailedCommit link
	ObjectRows                  table[objectRow]
	Commands                    []string
}

// A link may be only a text.
type link struct{ Text, URL string }

type objectRow struct {
	detail.Object
	Badge badge
}

var healthBadges = map[detail.Health]badge{
	detail.Failed: failed, detail.Missing: {"Missing", failed.Class}, detail.Progressing: pending, detail.Unknown: {"Unknown", resting.Class}, detail.Healthy: healthy,
}

func (p *Page) showApp(w http.ResponseWriter, r *http.Request) {
	ctx, key := r.Context(), app.Key{Kind: r.PathValue("kind"), Namespace: r.PathValue("namespace"), Name: r.PathValue("name")}
	view := appView{frame: p.frame(r, app.Name(key, ""))}
	if p.Apps.Kinds.Of(key) == nil {
		render(w, http.StatusNotFound, "gone.html", view.frame)
		return
	}
	a, err := p.Apps.Get(ctx, key)
	if !isFound(w, view.frame, err) {
		return
	}
	view.App = p.details().Read(ctx, a, time.Now())
	view.Badge, view.Pending = phaseBadges[view.Phase], view.Phase == app.Progressing
	for _, c := range concernsOfApp(a, view.Summary, nil) {
		c.Path = ""
		view.Concerns.Rows = append(view.Concerns.Rows, c)
	}
	if a.Parent != (app.Key{}) {
		view.Parent = link{app.Name(a.Parent, ""), view.Top + appPath(a.Parent)}
	}
	view.RunningCommit.Text, view.FailedCommit.Text, view.Folder.Text = forge.ShortCommit(commitIn(view.Running)), forge.ShortCommit(commitIn(view.Failed)), view.Path
	if !a.Suspended {
		view.Commands = []string{commandFor("reconcile", key), commandFor("suspend", key) + " --reason '...'"}
	}
	if report := p.reportOf(ctx, a); report != nil {
		links := p.linksOf(ctx, report.Namespace, report.Spec.ProviderRef)
		view.RunningCommit.URL = view.Top + CommitPath(client.ObjectKeyFromObject(report), commitIn(view.Running))
		view.FailedCommit.URL = view.Top + CommitPath(client.ObjectKeyFromObject(report), commitIn(view.Failed))
		view.Commands = append(view.Commands, "lockstep rollback -n "+a.Source.Namespace+" --source "+a.Source.Name)
		if !a.HasArtifact() && view.Path != "" {
			view.Folder.URL, view.File = links.File(commitIn(view.Running), view.Path, 0), fileIn(view.Message, commitIn(view.Failed), links)
		}
	}
	rows := make([]objectRow, len(view.Objects))
	for i, obj := range view.Objects {
		rows[i] = objectRow{obj, healthBadges[obj.Health]}
	}
	view.ObjectRows = tableOf(rows, maxRows, func(row objectRow) bool { return view.Filter.admits(row.Name, row.Badge) })
	render(w, http.StatusOK, "app.html", view)
}

var namedFile = regexp.MustCompile(`(?:^|\s)(\w[\w./-]*\.(?:ya?ml|json))(?::(\d{1,7}))?:`)

// fileIn leads to the first file that a cause names, or nowhere.
func fileIn(cause, commit string, links forge.Links) link {
	match := namedFile.FindStringSubmatch(cause)
	if match == nil {
		return link{}
	}
	line, _ := strconv.Atoi(match[2]) // It may have none.
	return link{match[1], links.File(commit, match[1], line)}
}
