package overview

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"

	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/screen"
)

var stateColours = map[State]screen.Colour{Healthy: screen.Green, Progressing: screen.Yellow, Waiting: screen.Yellow, Failed: screen.Red, Held: screen.Red, Suspended: screen.Faint}

// A row is an item with the branches that lead to it, and those that pass beneath it.
type row struct {
	Item
	label, margin string
}

// Print writes a table for each part that has something.
func (o Overview) Print(out screen.Screen) {
	var tables [][]row
	width := 0
	for i, items := range [][]Item{o.Sources, o.Gates, o.Verdicts, o.Apps, o.Resources} {
		rows := []row{{label: []string{"SOURCE", "GATE", "VERDICT", "APP", "RESOURCE"}[i]}}
		for _, item := range items {
			rows = append(rows, rowsOf(item, "", "")...)
		}
		for _, r := range rows {
			width = max(width, utf8.RuneCountInString(r.label))
		}
		if len(items) > 0 {
			tables = append(tables, rows)
		}
	}
	for i, rows := range tables {
		if i > 0 {
			out.Print(screen.Plain, "\n")
		}
		out.Lines(screen.Bold, "", fmt.Sprintf("%-*s  %-11s  REVISION", width, rows[0].label, "STATE"))
		for _, r := range rows[1:] {
			out.Print(screen.Plain, fmt.Sprintf("%-*s  ", width, r.label))
			out.Print(stateColours[r.State], fmt.Sprintf("%-11s", r.State))
			if r.FailedRevision != "" {
				r.Revision = cmp.Or(r.Revision, "none") + ", and " + r.FailedRevision + " has failed"
			}
			out.Print(screen.Plain, strings.TrimRight("  "+Shorten(r.Revision), " ")+"\n")
			out.Lines(screen.Faint, r.margin, strings.Join(append([]string{r.Message}, r.Pods...), "\n"))
			out.Lines(screen.Faint, r.margin, r.Held)
		}
	}
}

var hashes = regexp.MustCompile(`(sha\d+:)?([0-9a-f]{7})[0-9a-f]{33,}`)

func rowsOf(item Item, branch, trunk string) []row {
	name, beneath := item.Namespace+"/"+item.Name, "   "
	if !item.isApp && isEmbedded(item.Kind) || item.Kind == helmv2.HelmReleaseKind {
		name = item.Kind + "/" + name
	}
	if len(item.Children) > 0 {
		beneath = "│  "
	}
	rows := []row{{item, branch + name, trunk + beneath}}
	for i, child := range item.Children {
		if i < len(item.Children)-1 {
			rows = append(rows, rowsOf(child, trunk+"├─ ", trunk+"│  ")...)
		} else {
			rows = append(rows, rowsOf(child, trunk+"└─ ", trunk+"   ")...)
		}
	}
	return rows
}
