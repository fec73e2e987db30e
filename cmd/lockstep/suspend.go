package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/screen"
	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/inspect"
)

// confirmationTimeout is how long `suspend` waits for Lockstep to let go.
const confirmationTimeout = 15 * time.Second

type suspendFlags struct {
	appFlags

	all    bool
	reason string
}

func newSuspendCommand() *cobra.Command {
	var f suspendFlags
	cmd := &cobra.Command{
		Use:   "suspend APP...",
		Short: "Stop applying an app, and stop repairing its drift",
		Long: `Stop applying an app, and stop repairing its drift. Once this returns, you can edit its
objects by hand. That lasts until someone resumes it, or a commit changes its spec.suspend.

` + appHelp,
		Example: `  lockstep suspend web --reason "hotfix for the checkout"
  lockstep suspend -n shop HelmRelease/postgres
  lockstep suspend --all --reason "incident"`,
		Args: namesOrAll(&f.all),
		RunE: f.run,
	}
	f.bind(cmd)
	cmd.Flags().BoolVar(&f.all, "all", false, "suspend every app")
	cmd.Flags().StringVarP(&f.reason, "reason", "m", "", "why; it shows in status, on the page and on the forge")
	return cmd
}

func namesOrAll(all *bool) cobra.PositionalArgs {
	return func(_ *cobra.Command, names []string) error {
		if *all == (len(names) > 0) {
			return errors.New("name some apps, or give --all")
		}
		return nil
	}
}

func isSuspended(a inspect.AppState) bool { return a.Phase == inspect.Suspended }

func (f *suspendFlags) run(cmd *cobra.Command, names []string) error {
	ctx, out := cmd.Context(), screen.Of(cmd.OutOrStdout())
	c, err := f.cluster.client()
	if err != nil {
		return err
	}
	apps, all, err := f.find(ctx, c, names)
	if err != nil {
		return err
	} else if f.all {
		apps = all
	}
	suspension := annotating(map[string]*string{v1alpha1.SuspendedByAnnotation: new(whoAmI(ctx, c)), v1alpha1.SuspendReasonAnnotation: &f.reason})
	suspension.Spec = &suspendField{new(true)}
	// One that cannot be suspended keeps no other from it.
	var failures error
	apps = slices.DeleteFunc(slices.Clone(apps), func(a inspect.AppState) bool {
		if isSuspended(a) {
			out.Lines(screen.Faint, "", a.Key.Ref().String()+" was suspended before, and keeps that reason")
			return false
		}
		err := suspension.apply(ctx, c, a.Object())
		failures = errors.Join(failures, err)
		return err != nil
	})

	isConfirmed := func(a inspect.AppState) bool { return a.Condition(v1alpha1.SuspendedCondition).Status != "" }
	waiting, cancel := context.WithTimeout(ctx, confirmationTimeout)
	defer cancel()
	apps, _ = f.awaitApps(waiting, c, apps, isConfirmed) // Each line says what is known.
	for _, a := range apps {
		if isConfirmed(a) {
			out.Lines(screen.Plain, "", fmt.Sprintf("%s is %s", a.Key.Ref(), a.Message))
		} else {
			out.Lines(screen.Yellow, "", a.Key.Ref().String()+" is suspended. Lockstep has not confirmed that: it may be away, or a Helm action may be ending")
		}
	}
	if going := childrenThatGoOn(apps, all); len(going) > 0 {
		out.Lines(screen.Yellow, "", "These apps beneath go on: "+strings.Join(going, ", "))
	}
	return failures
}

func childrenThatGoOn(suspended, all []inspect.AppState) (names []string) {
	isAmong := func(key inspect.AppKey) bool {
		return slices.ContainsFunc(suspended, func(a inspect.AppState) bool { return a.Key == key })
	}
	for _, a := range all {
		if isAmong(a.Parent) && !isAmong(a.Key) && !isSuspended(a) {
			names = append(names, a.Key.Ref().String())
		}
	}
	return names
}
