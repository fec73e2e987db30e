package main

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lockstep-gitops/lockstep/sync/inspect"
)

const offlineCaveat = "No cluster was asked: nothing had a dry run, and neither Helm charts nor other sources were rendered."

func newDiffCommand() *cobra.Command {
	var options inspect.Options
	var output format
	var strict bool
	cmd := &cobra.Command{
		Use:   "diff BASE..HEAD [DIR]",
		Short: "Show which apps and objects differ between two revisions",
		Long: `Follow the Flux Kustomizations from DIR in two revisions of this clone, and show what
differs. It needs no cluster, and shows none of a Secret's values. In the second
revision, only the apps whose files, spec or variables differ are rendered again.

Revisions are written as for "git diff". Without DIR, it starts from each folder whose
Kustomizations no other applies: as a rule, one for each cluster.`,
		Example: `  lockstep diff HEAD~1..HEAD
  # What the work tree changes in one cluster.
  lockstep diff HEAD clusters/prod
  # What a branch brings, for a pull request.
  lockstep diff origin/main...HEAD -o markdown`,
		Args:              cobra.RangeArgs(1, 2),
		ValidArgsFunction: completeFolders,
		RunE: func(cmd *cobra.Command, args []string) error {
			var done func()
			options.Progress, done = showProgress(cmd)
			all, err := inspect.Diff(cmd.Context(), args[0], strings.Join(args[1:], ""), options)
			if done(); err != nil {
				return err
			}
			return printChanges(cmd, output, all, offlineCaveat, strict)
		},
	}
	output.bind(cmd, "text", asMarkdown, asJSON)
	bindStrict(cmd.Flags(), &strict)
	bindSource(cmd.Flags(), &options.Source)
	bindRenderLimits(cmd.Flags(), &options.Limits)
	return cmd
}

func bindSource(flags *pflag.FlagSet, source *string) {
	flags.StringVar(source, "source", "", "`name` of the GitRepository that this repository is (default: guessed)")
}
