package main

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/flux"
	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/install"
)

type adoptFlags struct {
	cluster  clusterFlags
	workload install.Workload
	options  flux.PlanOptions
	timeout  time.Duration

	consent consentFlags
	undo    bool
}

func newAdoptCommand() *cobra.Command {
	var f adoptFlags
	cmd := &cobra.Command{
		Use:   "adopt [-- RUN-FLAGS]",
		Short: "Take over from Flux in place, or hand back to it",
		Long: `Show a plan and, once you agree, install Lockstep and stop the controllers of Flux
that it replaces. No object of yours is changed, and Git needs no edit.

Flux's tenancy flags and Helm's feature gates are carried over. A setting that cannot
be stops the take-over, or keeps helm-controller or source-watcher running if it is theirs.
Flags after -- are added to the Deployment's "lockstep run".`,
		Example: `  lockstep adopt --dry-run
  lockstep adopt --image registry.example.com/lockstep:v1 -- --cluster-name=prod
  lockstep adopt --undo`,
		Args: runFlagsAfterDash,
		RunE: f.run,
	}
	flags := cmd.Flags()
	f.cluster.bind(flags)
	flags.StringVarP(&f.workload.Namespace, "namespace", "n", flux.Namespace, "namespace of Flux's controllers")
	flags.StringVar(&f.workload.Image, "image", "", "Lockstep's container "+imageUsage)
	flags.StringSliceVar(&f.options.Keep, "keep", nil, "leave helm-controller, source-watcher, source-controller or notification-controller running")
	flags.StringSliceVar(&f.options.Drop, "drop", nil, "go on without this flag, feature gate or environment variable of Flux's")
	flags.DurationVar(&f.timeout, "timeout", 5*time.Minute, "how long to wait for each controller")
	flags.BoolVar(&f.undo, "undo", false, "hand back to Flux")
	f.consent.bind(flags)
	return cmd
}

func (f *adoptFlags) run(cmd *cobra.Command, runFlags []string) error {
	for _, name := range f.options.Keep {
		if name != flux.Helm && name != flux.Watcher && name != flux.Source && name != flux.Notification {
			return fmt.Errorf("--keep is %q; it must be %s, %s, %s or %s", name, flux.Helm, flux.Watcher, flux.Source, flux.Notification)
		}
	}
	c, err := f.cluster.client()
	if err != nil {
		return err
	}
	handover := flux.Handover{Client: c, Namespace: f.workload.Namespace, Timeout: f.timeout, Out: cmd.OutOrStdout()}
	if f.undo {
		return f.handBack(cmd, handover)
	}

	plan, err := flux.MakePlan(cmd.Context(), c, f.workload.Namespace, f.options)
	if err != nil {
		return err
	}
	plan.RunFlags = append(plan.RunFlags, runFlags...)
	if plan.Describe(handover.Out); len(plan.Blockers) > 0 {
		return errors.New("the take-over is stopped, and nothing was changed")
	}
	if err := handover.CheckNothingHeld(cmd.Context(), plan.Resumed); err != nil {
		return err
	}
	if agreed, err := f.consent.ask(cmd); !agreed {
		return err
	}
	f.workload.RunFlags = plan.RunFlags
	if err := new(installFlags).installInto(cmd, c, &f.workload, io.Discard); err != nil {
		return err
	}
	fmt.Fprintln(handover.Out, "Lockstep installed")
	if err := handover.TakeOver(cmd.Context(), plan.Replaced); err != nil {
		return err
	}
	if err := handover.HandBack(cmd.Context(), plan.Resumed); err != nil {
		return err
	}
	fmt.Fprintln(handover.Out, "Lockstep has taken over. `lockstep adopt --undo` hands back.")
	return nil
}

func (f *adoptFlags) handBack(cmd *cobra.Command, handover flux.Handover) error {
	adopted, err := handover.Adopted(cmd.Context())
	if err != nil {
		return err
	}
	if len(adopted) == 0 {
		return fmt.Errorf("namespace %s has no controller that `lockstep adopt` stopped; if it was deleted, `flux install` brings it back", handover.Namespace)
	}
	if err := handover.CheckNothingHeld(cmd.Context(), adopted); err != nil {
		return err
	}
	for _, d := range adopted {
		fmt.Fprintln(handover.Out, "Start", d.Name)
	}
	if agreed, err := f.consent.ask(cmd); !agreed {
		return err
	}
	if err := handover.HandBack(cmd.Context(), adopted); err != nil {
		return err
	}
	fmt.Fprintln(handover.Out, "Flux is back. Lockstep stays, and runs only its embedded reconcilers.")
	return nil
}
