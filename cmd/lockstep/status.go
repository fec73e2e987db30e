package main

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/install"
	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/overview"
	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/screen"
	"github.com/lockstep-gitops/lockstep/reconcilers"
)

// watchInterval is how often --watch looks.
const watchInterval = 2 * time.Second

type statusFlags struct {
	cluster   clusterFlags
	namespace string
	watch     bool
	output    format
}

func newStatusCommand() *cobra.Command {
	var f statusFlags
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show sources, verdicts, apps and embedded resources, with the cause of any trouble",
		Example: `  lockstep status
  lockstep status -n flux-system --watch
  lockstep status -o json | jq '.. | objects | select(.state == "Failed")'`,
		Args: cobra.NoArgs,
		RunE: f.run,
	}
	f.cluster.bind(cmd.Flags())
	f.output.bind(cmd, "text", asJSON)
	bindScope(cmd.Flags(), &f.namespace)
	cmd.Flags().BoolVarP(&f.watch, "watch", "w", false, "show it again whenever it changes, until Ctrl-C")
	return cmd
}

func (f *statusFlags) run(cmd *cobra.Command, _ []string) error {
	c, clientErr := f.cluster.client()
	definitions, err := install.Definitions(reconcilers.CRDs())
	if err := cmp.Or(clientErr, err); err != nil {
		return err
	}
	if definitions, err = withoutForeign(cmd.Context(), c, definitions); err != nil {
		return err
	}
	kinds := install.JudgedKinds(definitions)
	var shown *overview.Overview
	err = wait.PollUntilContextCancel(cmd.Context(), watchInterval, true, func(ctx context.Context) (bool, error) {
		now, err := overview.Read(ctx, c, f.namespace, kinds)
		switch {
		case err != nil && shown != nil && ctx.Err() == nil:
			fmt.Fprintln(cmd.ErrOrStderr(), "lockstep: warning:", err)
			return false, nil
		case err != nil, reflect.DeepEqual(&now, shown):
			return false, err
		}
		shown = &now
		return !f.watch, f.print(cmd, now)
	})
	return ignoreIfStopping(cmd.Context(), withInstallHint(err))
}

func (f *statusFlags) print(cmd *cobra.Command, o overview.Overview) error {
	if f.output.chosen == asJSON {
		return printJSON(cmd.OutOrStdout(), o)
	}
	out := screen.Of(cmd.OutOrStdout())
	if f.watch {
		out.Turn()
	}
	if o.Print(out); len(o.Sources)+len(o.Apps)+len(o.Resources) == 0 {
		fmt.Fprintln(cmd.ErrOrStderr(), "Nothing is connected yet. `lockstep connect URL --path FOLDER` does that.")
	}
	return nil
}
