package overview

import (
	"fmt"
	"strings"
	"time"

	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/screen"
	"github.com/lockstep-gitops/lockstep/sync/inspect"
)

// Shorten cuts the hashes in a revision to seven digits.
func Shorten(revision string) string { return hashes.ReplaceAllString(revision, "$2") }

// Moment gives a time in UTC, or as many spaces if it is zero.
func Moment(at time.Time) string {
	const layout = "2006-01-02 15:04:05Z"
	if at.IsZero() {
		return strings.Repeat(" ", len(layout))
	}
	return at.UTC().Format(layout)
}

// PrintState writes a state in its colour, in a column of its own.
func PrintState(out screen.Screen, state State) {
	out.Print(stateColours[state], fmt.Sprintf("%-13s", state))
}

// PrintApp writes one app in full.
func PrintApp(out screen.Screen, a inspect.AppDetail) {
	out.Print(screen.Bold, a.Kind+"/"+a.Namespace+"/"+a.Name+"  ")
	out.Lines(stateColours[State(a.Phase)], "", string(a.Phase))
	if a.Message != a.Held {
		out.Lines(screen.Plain, "  ", a.Message)
	}
	out.Print(screen.Plain, "\n")
	fact := func(name, text string) {
		if text != "" {
			out.Lines(screen.Plain, "", fmt.Sprintf("%-11s%s", name, strings.ReplaceAll(text, "\n", "\n"+strings.Repeat(" ", 11))))
		}
	}
	fact("Runs", Shorten(a.Running))
	fact("Failed", Shorten(a.Failed))
	fact("Source", strings.TrimSpace(a.Source+" "+a.Path))
	fact("Held", a.Held)
	fact("Waits for", strings.Join(a.WaitsFor, "\n"))

	heading := func(rows int, text string) {
		if rows > 0 {
			out.Print(screen.Bold, "\n"+text+"\n")
		}
	}
	heading(len(a.Objects), "HEALTH       OBJECT")
	for _, obj := range a.Objects {
		PrintState(out, State(obj.Health))
		out.Lines(screen.Plain, "", obj.Name)
		out.Lines(screen.Faint, strings.Repeat(" ", 15), strings.TrimSpace(obj.Message+"\n"+obj.Pod))
	}
	heading(len(a.Revisions), "REVISION  MADE                  STATUS            CHART")
	for _, r := range a.Revisions {
		out.Lines(screen.Plain, "", strings.TrimSpace(fmt.Sprintf("%-8d  %s  %-16s  %s", r.Number, Moment(r.At), r.Status, r.Chart)))
	}
	heading(len(a.Repairs), "REPAIRED              DRIFT")
	for _, r := range a.Repairs {
		if r.Times > 1 {
			r.Message += fmt.Sprintf(" (%d times)", r.Times)
		}
		out.Lines(screen.Plain, "", Moment(r.At)+"  "+r.Message)
	}
}
