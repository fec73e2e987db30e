package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/screen"
	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/inspect"
)

// dryRunTimeout is how long `resume` waits to learn what it will undo.
const dryRunTimeout = time.Minute

type resumeFlags struct {
	appFlags
	consentFlags

	all bool
}

func newResumeCommand() *cobra.Command {
	var f resumeFlags
	cmd := &cobra.Command{
		Use:   "resume APP...",
		Short: "Show what resuming an app will undo, and resume it",
		Long: `Show what resuming an app will undo, and resume it. Lockstep finds that out with a dry run
of each object, at the commit that the source has now. On a terminal, it asks first.

` + appHelp,
		Example: `  lockstep resume web --dry-run
  lockstep resume web && lockstep wait --app web`,
		Args: namesOrAll(&f.all),
		RunE: f.run,
	}
	f.appFlags.bind(cmd)
	f.consentFlags.bind(cmd.Flags())
	cmd.Flags().BoolVar(&f.all, "all", false, "resume every app that was suspended by hand")
	return cmd
}

func (f *resumeFlags) run(cmd *cobra.Command, names []string) error {
	ctx, out := cmd.Context(), screen.Of(cmd.OutOrStdout())
	c, err := f.cluster.client()
	if err != nil {
		return err
	}
	apps, all, err := f.find(ctx, c, names)
	if err != nil {
		return err
	}
	for _, a := range apps {
		// An app that applies itself can learn of a later commit only by being resumed.
		if a.IsSuspendedInGit() && a.Parent != (inspect.AppKey{}) && !a.GoesWhenResumed(ctx, c) {
			return fmt.Errorf("%s is suspended in Git, so %s would suspend it again; change its spec.suspend there", a.Key.Ref(), a.Parent.Ref())
		}
	}
	if f.all {
		apps = slices.DeleteFunc(all, inspect.AppState.IsSuspendedInGit)
	}
	if apps = slices.DeleteFunc(slices.Clone(apps), func(a inspect.AppState) bool { return !isSuspended(a) }); len(apps) == 0 {
		out.Lines(screen.Plain, "", "Nothing to resume: no such app is suspended by hand.")
		return nil
	}
	if err := f.showChanges(ctx, c, out, apps); err != nil {
		return err
	}
	if agreed, err := f.askOnTerminal(cmd); !agreed {
		return err
	}
	resumption := annotating(map[string]*string{v1alpha1.SuspendedByAnnotation: nil, v1alpha1.SuspendReasonAnnotation: nil, v1alpha1.DryRunAnnotation: nil})
	resumption.Spec = &suspendField{}
	var failures error
	for _, a := range apps {
		err := client.IgnoreNotFound(resumption.apply(ctx, c, a.Object())) // A deleted app may go once its parent is resumed.
		if failures = errors.Join(failures, err); err == nil {
			out.Lines(screen.Green, "", a.Key.Ref().String()+" is resumed")
		}
	}
	return failures
}

// showChanges has Lockstep make the dry runs, since it has the files and the apps' rights.
func (f *resumeFlags) showChanges(ctx context.Context, c client.WithWatch, out screen.Screen, apps []inspect.AppState) error {
	request := rand.Text()
	for _, a := range apps {
		if err := annotating(map[string]*string{v1alpha1.DryRunAnnotation: &request}).apply(ctx, c, a.Object()); err != nil {
			return err
		}
	}
	isAnswered := func(a inspect.AppState) bool {
		return a.Condition(v1alpha1.ResumeChangesCondition).Reason == v1alpha1.DryRunReason(request)
	}
	// If no Lockstep has noticed the suspension, none is likely to answer.
	timeout := confirmationTimeout
	if slices.ContainsFunc(apps, func(a inspect.AppState) bool { return a.Message != "" }) {
		timeout = dryRunTimeout
	}
	waiting, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	apps, _ = f.awaitApps(waiting, c, apps, isAnswered) // Each app's lines say what is known.
	for _, a := range apps {
		out.Lines(screen.Bold, "", fmt.Sprintf("%s is %s", a.Key.Ref(), cmp.Or(a.Message, "suspended")))
		switch answer := a.Condition(v1alpha1.ResumeChangesCondition); {
		case !isAnswered(a):
			out.Lines(screen.Yellow, "  ", "Lockstep has not said what resuming would change. Edits by hand will be undone")
		case answer.Status == metav1.ConditionUnknown:
			out.Lines(screen.Yellow, "  ", "What resuming would change is unknown: "+answer.Message)
		default:
			out.Lines(screen.Plain, "  ", answer.Message)
		}
	}
	return ctx.Err()
}
