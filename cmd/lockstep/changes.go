package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/screen"
	"github.com/lockstep-gitops/lockstep/sync/inspect"
)

// maxMarkdown is a little less than GitHub takes in a comment.
const maxMarkdown = 60_000

var actionColours = map[string]screen.Colour{
	"reject": screen.Red, "delete": screen.Red, "recreate": screen.Red, "clash": screen.Yellow, "take-over": screen.Yellow,
	"abandon": screen.Yellow, "create": screen.Green,
}

func bindStrict(flags *pflag.FlagSet, strict *bool) {
	flags.BoolVar(strict, "strict", false, "also exit with 2 if the change may affect something that was not followed")
}

// printChanges ends with a caveat, unless that is empty. It fails if applying them would or, if
// strict, if they are not all known.
func printChanges(cmd *cobra.Command, output format, all []inspect.Changes, caveat string, strict bool) error {
	out := screen.Of(cmd.OutOrStdout())
	switch output.chosen {
	case asJSON:
		if err := printJSON(cmd.OutOrStdout(), all); err != nil {
			return err
		}
	case asMarkdown:
		changed := slices.DeleteFunc(slices.Clone(all), inspect.Changes.IsEmpty)
		for _, changes := range inspect.Condense(all) {
			out.Print(screen.Plain, changes.Markdown(maxMarkdown/max(len(changed), 1))+"\n")
		}
		out.Lines(screen.Plain, "", caveat)
	default:
		for _, changes := range inspect.Condense(all) {
			printAsText(out, changes)
		}
		out.Lines(screen.Faint, "", caveat)
	}
	if slices.ContainsFunc(all, func(changes inspect.Changes) bool { return changes.Fails }) {
		return exitError{errors.New("the change would be rejected"), exitNo}
	}
	if strict && slices.ContainsFunc(all, func(changes inspect.Changes) bool { return len(changes.Unfollowed) > 0 }) {
		return exitError{errors.New("the change may affect what was not followed"), exitNo}
	}
	return nil
}

func printAsText(out screen.Screen, changes inspect.Changes) {
	out.Lines(screen.Bold, "", changes.Subject+": "+changes.Summary)
	if changes.Waits != "" {
		out.Lines(screen.Yellow, "  ", "a merge will wait at the Gate for "+changes.Waits)
	}
	for _, hold := range changes.Holds {
		out.Lines(screen.Yellow, "  ", "held: "+hold)
	}
	for _, u := range changes.Unfollowed {
		out.Lines(screen.Yellow, "  ", "not followed: "+u.Name+": "+u.Why)
	}
	for _, release := range changes.Releases {
		printRelease(out, release)
	}
	for _, change := range changes.Objects {
		out.Lines(actionColours[change.Action], "  ", describeChange(change))
		out.Lines(screen.Red, "      ", change.Problem)
		printDiff(out, change.Diff)
	}
	for _, what := range changes.Unseen {
		out.Lines(screen.Faint, "  ", "not seen, for lack of rights: "+what)
	}
	if changes.Broken > 0 {
		out.Lines(screen.Yellow, "  ", fmt.Sprint("Apps that cannot be built here, with or without the change: ", changes.Broken))
	}
	for _, line := range changes.SkippedLines() {
		out.Lines(screen.Faint, "  ", "not rendered: "+line)
	}
}

func printRelease(out screen.Screen, release inspect.Release) {
	out.Lines(screen.Plain, "  ", release.App+": "+release.Summary)
	for _, note := range release.Notes {
		out.Lines(screen.Yellow, "    ", note)
	}
	for _, hook := range release.Hooks {
		out.Lines(screen.Plain, "    ", "runs the "+hook.Event+" hook "+hook.Object)
		printDiff(out, hook.Diff)
	}
}

func printDiff(out screen.Screen, diff string) {
	for line := range strings.Lines(diff) {
		out.Lines(map[byte]screen.Colour{'+': screen.Green, '-': screen.Red, '@': screen.Faint}[line[0]], "      ", line)
	}
}

func describeChange(change inspect.Change) string {
	text := change.Action + " app " + change.App
	if change.Object != "" {
		text = change.Action + " " + change.Object + " in " + change.App
	}
	if change.Other != "" {
		text += map[string]string{"move": ", from ", "clash": " and "}[change.Action] + change.Other
	}
	if change.Replaces != "" {
		text += ", in place of " + change.Replaces
	}
	if len(change.Follows) > 0 {
		text += ", to use " + strings.Join(change.Follows, ", ")
	}
	if change.HoldsData {
		text += " (may take data with it)"
	}
	if change.Unchecked != "" {
		text += " (not fully known: " + change.Unchecked + ")"
	}
	return text
}
