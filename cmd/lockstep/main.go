// Command lockstep keeps a Kubernetes cluster in step with Git repositories.
package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"
	_ "golang.org/x/crypto/x509roots/fallback"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/screen"
)

//go:generate go test -run=TheReferenceIsCurrent . -update

func main() {
	if err := newRootCommand().ExecuteContext(signals.SetupSignalHandler()); err != nil {
		screen.Of(os.Stderr).Lines(screen.Plain, "", "lockstep: "+err.Error())
		os.Exit(exitCodeOf(err))
	}
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "lockstep",
		Short: "Keep a Kubernetes cluster in step with Git, and tell Git the truth about it",
		Long: `Keep a Kubernetes cluster in step with Git, and tell Git the truth about it.

Exit codes:
  0  Done
  1  The command could not do its job, or check has found what would stop working
  2  The commit has failed, an app cannot be built, or a change would be rejected
  3  The time to wait is over`,
		Example: `  lockstep install --crds-only && lockstep run
  lockstep connect https://github.com/acme/fleet --path clusters/prod
  lockstep status`,
		Version:       currentVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	root.AddCommand(
		newAdoptCommand(),
		newApproveCommand(),
		newBuildCommand(),
		newCheckCommand(),
		newConnectCommand(),
		newDiffCommand(),
		newHistoryCommand(),
		newInstallCommand(),
		newPlanCommand(),
		newPromoteCommand(),
		newReconcileCommand(),
		newResumeCommand(),
		newRollbackCommand(),
		newRunCommand(),
		newStatusCommand(),
		newSuspendCommand(),
		newUninstallCommand(),
		newVersionCommand(),
		newWaitCommand(),
	)
	for _, cmd := range root.Commands() {
		completeClusterFlags(cmd)
	}
	return root
}
