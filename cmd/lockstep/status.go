package main

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/install"
	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/listwatch"
	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/overview"
	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/screen"
	"github.com/lockstep-gitops/lockstep/reconcilers"
	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/inspect"
)

// podInterval is how often --watch reads the pods of an app that is on its way. Their reasons are in no status yet.
const podInterval = 5 * time.Second

type statusFlags struct {
	appFlags

	watch  bool
	output format
}

func newStatusCommand() *cobra.Command {
	var f statusFlags
	cmd := &cobra.Command{
		Use:   "status [APP]",
		Short: "Show sources, verdicts, apps and embedded resources, with the cause of any trouble",
		Long: `Show sources, Gates, verdicts, apps and embedded resources, with the cause of any trouble.

With APP, show the commit that it runs and the one that has failed, its objects with their
health, what it holds and waits for, and its recent drift repairs.

` + appHelp,
		Example: `  lockstep status
  lockstep status web
  lockstep status -n flux-system --watch
  lockstep status -o json | jq '.. | objects | select(.state == "Failed")'`,
		Args: cobra.MaximumNArgs(1),
		RunE: f.run,
	}
	f.bind(cmd)
	f.output.bind(cmd, "text", asJSON)
	cmd.Flags().BoolVarP(&f.watch, "watch", "w", false, "show it again whenever it changes, until Ctrl-C")
	return cmd
}

func (f *statusFlags) run(cmd *cobra.Command, names []string) error {
	c, clientErr := f.cluster.client()
	if clientErr == nil && len(names) > 0 {
		return f.showApp(cmd, c, names)
	}
	definitions, err := install.Outlines(reconcilers.CRDs())
	if err := cmp.Or(clientErr, err); err != nil {
		return err
	}
	if definitions, err = withoutForeign(cmd.Context(), c, definitions); err != nil {
		return err
	}
	kinds := install.JudgedKinds(definitions)
	read := func(ctx context.Context) (overview.Overview, bool, error) {
		o, err := overview.Read(ctx, c, f.namespace, kinds)
		return o, o.HasProgressingApps(), err
	}
	return show(cmd, f, c, overview.Scopes(f.namespace, append(kinds, overview.GateKind)...), read, printOverview)
}

func (f *statusFlags) showApp(cmd *cobra.Command, c client.WithWatch, names []string) error {
	read := func(ctx context.Context) (inspect.AppDetail, bool, error) {
		apps, _, err := f.find(ctx, c, names)
		if err != nil {
			return inspect.AppDetail{}, false, err
		}
		return apps[0].Detail(ctx, c), apps[0].Phase == inspect.Progressing, nil
	}
	repairs := listwatch.Scope{
		Kind: corev1.SchemeGroupVersion.WithKind("Event"), IsOptional: true,
		Options: []client.ListOption{client.InNamespace(f.namespace), client.MatchingFields{"reason": v1alpha1.DriftRepairedReason}},
	}
	return show(cmd, f, c, append(overview.Scopes(f.namespace, overview.GateKind), repairs), read, func(cmd *cobra.Command, a inspect.AppDetail) {
		overview.PrintApp(screen.Of(cmd.OutOrStdout()), a)
	})
}

// show prints what read returns and, with --watch, again whenever that changes. read also
// reports whether an app is on its way.
func show[View any](
	cmd *cobra.Command, f *statusFlags, c client.WithWatch, scopes []listwatch.Scope,
	read func(context.Context) (View, bool, error), printText func(*cobra.Command, View),
) error {
	var shown *View
	err := listwatch.Follow(cmd.Context(), c, scopes, func(ctx context.Context) (_ bool, next time.Time, _ error) {
		now, isProgressing, err := read(ctx)
		if isProgressing || err != nil {
			next = time.Now().Add(podInterval)
		}
		switch {
		case err != nil && shown != nil && ctx.Err() == nil:
			fmt.Fprintln(cmd.ErrOrStderr(), "lockstep: warning:", err)
			return false, next, nil
		case err != nil, reflect.DeepEqual(&now, shown):
			return false, next, err
		}
		if shown = &now; f.output.chosen == asJSON {
			return !f.watch, next, printJSON(cmd.OutOrStdout(), now)
		}
		if f.watch {
			screen.Of(cmd.OutOrStdout()).Turn()
		}
		printText(cmd, now)
		return !f.watch, next, nil
	})
	return ignoreIfStopping(cmd.Context(), withInstallHint(err))
}

func printOverview(cmd *cobra.Command, o overview.Overview) {
	if o.Print(screen.Of(cmd.OutOrStdout())); len(o.Sources)+len(o.Apps)+len(o.Resources) == 0 {
		fmt.Fprintln(cmd.ErrOrStderr(), "Nothing is connected yet. `lockstep connect URL --path FOLDER` does that.")
	}
}
