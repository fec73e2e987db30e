package main

import (
	"os"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lockstep-gitops/lockstep/sync/inspect"
)

const offlineCaveat = "No cluster was asked, so nothing had a dry run."

func newDiffCommand() *cobra.Command {
	options := inspect.Options{RenderCache: cacheFolder("renders")}
	var output format
	var strict bool
	cmd := &cobra.Command{
		Use:   "diff BASE..HEAD [DIR]",
		Short: "Show which apps and objects differ between two revisions",
		Long: `Follow the Flux Kustomizations and HelmReleases from DIR in two revisions of this clone,
and show what differs. It needs no cluster, and shows none of a Secret's values.

Revisions are written as for "git diff". Without DIR, it finds the repository's clusters,
and shows each change under those that get it.

Charts and OCI artifacts are fetched with your Helm and Docker credentials, and kept
in a cache. Only the releases that the change touches need their charts.

Renders are kept in lockstep/renders in your cache folder, so a later run builds only
the apps whose inputs differ. You can delete that folder at any time.`,
		Example: `  lockstep diff HEAD~1..HEAD
  # What the work tree changes in one cluster.
  lockstep diff HEAD clusters/prod
  # What a branch brings, for a pull request.
  lockstep diff origin/main...HEAD -o markdown`,
		Args:              cobra.RangeArgs(1, 2),
		ValidArgsFunction: completeFolders,
		RunE: func(cmd *cobra.Command, args []string) error {
			collectGarbageSeldom()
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
	bindDownloads(cmd.Flags(), &options.Downloads)
	bindRenderLimits(cmd.Flags(), &options.Limits)
	return cmd
}

// collectGarbageSeldom trades memory for time, unless the user has chosen otherwise. Builds make much
// garbage, and their results stay to the end, so each collection goes over those again.
func collectGarbageSeldom() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(300)
	}
}

func bindSource(flags *pflag.FlagSet, source *string) {
	flags.StringVar(source, "source", "", "`name` of the source that this repository is (default: found by itself)")
}
