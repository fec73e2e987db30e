package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/overview"
	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/screen"
	"github.com/lockstep-gitops/lockstep/sync/inspect"
)

type historyFlags struct {
	appFlags

	source string
	limit  uint
	output format
}

func newHistoryCommand() *cobra.Command {
	var f historyFlags
	cmd := &cobra.Command{
		Use:   "history [APP]",
		Short: "List what went out, when, and with what result",
		Long: `List what went out, when, and with what result, newest first. Promotions and rollbacks are
among it. With APP, list only the commits that affected that app.

A source with a Report has its last 500 commits. Any other has what its apps remember.`,
		Example: `  lockstep history
  lockstep history web --limit 0 -o json`,
		Args: cobra.MaximumNArgs(1),
		RunE: f.run,
	}
	f.bind(cmd)
	f.output.bind(cmd, "text", asJSON)
	cmd.Flags().StringVar(&f.source, "source", "", "list only the source with this `name`")
	cmd.Flags().UintVar(&f.limit, "limit", 30, "how many lines to show; 0 for all")
	complete(cmd, "source", completeNames(overview.GitRepositoryKind))
	return cmd
}

func (f *historyFlags) run(cmd *cobra.Command, names []string) error {
	c, err := f.cluster.client()
	if err != nil {
		return err
	}
	apps, _, err := f.find(cmd.Context(), c, names)
	if err != nil {
		return err
	}
	entries, err := overview.History(cmd.Context(), c, f.namespace, f.source)
	if err != nil {
		return err
	}
	for _, a := range apps {
		entries = slices.DeleteFunc(entries, func(e overview.Entry) bool {
			return e.Source != a.Source.String() || !slices.Contains(e.Apps, inspect.AppName(a.Key, a.Source.Namespace))
		})
	}
	shown := entries
	if f.limit > 0 && uint(len(entries)) > f.limit {
		shown = entries[:f.limit]
	}
	if f.output.chosen == asJSON {
		return printJSON(cmd.OutOrStdout(), shown)
	}
	printHistory(screen.Of(cmd.OutOrStdout()), shown)
	if more := len(entries) - len(shown); more > 0 {
		fmt.Fprintf(cmd.ErrOrStderr(), "%d more; --limit 0 shows all.\n", more)
	}
	return nil
}

func printHistory(out screen.Screen, entries []overview.Entry) {
	width := len("SOURCE")
	for _, e := range entries {
		width = max(width, len(e.Source))
	}
	out.Lines(screen.Bold, "", fmt.Sprintf("%-20s  %-*s  COMMIT   STATE        RESULT", "WHEN", width, "SOURCE"))
	for _, e := range entries {
		out.Print(screen.Plain, fmt.Sprintf("%s  %-*s  %-7s  ", overview.Moment(e.At), width, e.Source, overview.Shorten(e.Commit)))
		overview.PrintState(out, e.State)
		out.Print(screen.Plain, e.Message+"\n")
	}
}
