package main

import (
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/uninstall"
)

type uninstallFlags struct {
	cluster   clusterFlags
	consent   consentFlags
	namespace string
	timeout   time.Duration
}

func newUninstallCommand() *cobra.Command {
	var f uninstallFlags
	cmd := &cobra.Command{
		Use:   "uninstall",
		Short: "Remove Lockstep, and leave all that it has deployed",
		Long: `Remove Lockstep's Deployment, account, RBAC and CRDs, with the objects of those kinds.
Every workload, volume and outside resource stays, and so does the namespace.
CRDs that Flux, another operator or another Lockstep uses stay too.

On a terminal it shows its plan and asks first.`,
		Example: `  lockstep uninstall --dry-run
  lockstep uninstall -n lockstep-system --yes`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	flags := cmd.Flags()
	f.cluster.bind(flags)
	f.consent.bind(flags)
	bindInstallNamespace(flags, &f.namespace)
	flags.DurationVar(&f.timeout, "timeout", removalTimeout, "how long to wait for each step")
	return cmd
}

func (f *uninstallFlags) run(cmd *cobra.Command) error {
	ctx, out := cmd.Context(), cmd.OutOrStdout()
	c, err := f.cluster.client()
	if err != nil {
		return err
	}
	namespace, err := installNamespace(ctx, c, f.namespace)
	if err != nil {
		return err
	}
	definitions, err := manifests(nil)
	if err == nil {
		definitions, err = withoutForeign(ctx, c, definitions)
	}
	if err != nil {
		return err
	}
	plan, err := uninstall.MakePlan(ctx, c, namespace, definitions)
	if err != nil {
		return err
	}
	plan.Describe(out)
	f.consent.yes = f.consent.yes || !term.IsTerminal(int(os.Stdin.Fd()))
	if agreed, err := f.consent.ask(cmd); !agreed {
		return err
	}
	if err := (uninstall.Remover{Client: c, Timeout: f.timeout, Out: out}).Remove(ctx, plan); err != nil {
		return err
	}
	fmt.Fprintln(out, "Lockstep is removed.")
	return nil
}
