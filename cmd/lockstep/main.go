// Command lockstep keeps a Kubernetes cluster in step with Git repositories.
package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"
	_ "golang.org/x/crypto/x509roots/fallback" // The image has no certificate store.
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"
)

func main() {
	if err := newRootCommand().ExecuteContext(signals.SetupSignalHandler()); err != nil {
		fmt.Fprintln(os.Stderr, "lockstep:", err)
		os.Exit(1)
	}
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "lockstep",
		Short:         "Keep a Kubernetes cluster in step with Git, and tell Git the truth about it",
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
		newInstallCommand(),
		newRunCommand(),
	)
	return root
}
