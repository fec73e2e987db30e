package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/flux"
	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/worktree"
	"github.com/lockstep-gitops/lockstep/sync/compat"
)

func newCheckCommand() *cobra.Command {
	var cluster clusterFlags
	cmd := &cobra.Command{
		Use:   "check [DIR]",
		Short: "List what a cluster or repository uses of Flux that Lockstep lacks",
		Long: `List what Flux's objects in the cluster, or in the manifests beneath DIR, use that
Lockstep lacks, and which of Flux's controllers has to stay for it.

Manifests are read as they are written, before patches and substitution. The exit
code is 1 if something would stop working, whichever controllers stay.`,
		Example: `  lockstep check
  lockstep check ./clusters/production`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeFolders,
		RunE: func(cmd *cobra.Command, args []string) error {
			needs, err := findUnsupported(cmd, &cluster, args)
			if err != nil {
				return err
			}
			return printUnsupported(cmd.OutOrStdout(), needs)
		},
	}
	cluster.bind(cmd.Flags())
	return cmd
}

func findUnsupported(cmd *cobra.Command, cluster *clusterFlags, args []string) ([]flux.Unsupported, error) {
	if len(args) == 0 {
		c, err := cluster.client()
		if err != nil {
			return nil, err
		}
		return flux.ScanCluster(cmd.Context(), c)
	}
	tree, err := worktree.Open(args[0], "")
	if err != nil {
		return nil, err
	}
	defer tree.Close()
	needs, unread, err := flux.ScanFolder(tree, tree.Dir)
	for _, problem := range unread {
		fmt.Fprintln(cmd.ErrOrStderr(), "lockstep: warning: not checked in full:", problem)
	}
	return needs, err
}

func printUnsupported(out io.Writer, needs []flux.Unsupported) error {
	const maxListed = 5
	objects, findings, blocked := map[compat.Finding][]string{}, []compat.Finding{}, 0
	for _, need := range needs {
		if objects[need.Finding] == nil {
			findings = append(findings, need.Finding)
		}
		objects[need.Finding] = append(objects[need.Finding], need.Object)
	}
	for _, finding := range findings {
		users := objects[finding]
		if finding.Controller == "" {
			blocked += len(users)
			fmt.Fprintf(out, "Not supported: %s\n", finding.Lack)
		} else {
			fmt.Fprintf(out, "Keep %s for %s\n", finding.Controller, finding.Lack)
			if more := len(users) - maxListed; more > 0 {
				users = append(users[:maxListed], fmt.Sprintf("and %d more", more))
			}
		}
		fmt.Fprintln(out, "  "+strings.Join(users, "\n  "))
	}
	if len(needs) == 0 {
		fmt.Fprintln(out, "Lockstep supports all that was checked.")
	}
	if blocked > 0 {
		return fmt.Errorf("objects that would stop working: %d", blocked)
	}
	return nil
}
