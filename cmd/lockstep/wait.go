package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/listwatch"
	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/overview"
	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/screen"
)

const (
	// failureGrace lets an app notice a source that it has failed to find.
	failureGrace = 5 * time.Second
	// errorPause is how soon an API server that has failed is asked again.
	errorPause = time.Second
)

var commitName = regexp.MustCompile(`^[0-9a-f]{7,40}$`)

type waitFlags struct {
	cluster   clusterFlags
	namespace string
	follower  overview.Follower
	app       string
	timeout   time.Duration
	output    format
}

func newWaitCommand() *cobra.Command {
	var f waitFlags
	cmd := &cobra.Command{
		Use:   "wait --commit REVISION",
		Short: "Wait until a commit is live and healthy",
		Long: `Wait until a commit is live and healthy. If it fails, or a later commit replaces its change
first, print the cause and exit with 2; at the timeout, exit with 3.

Where the source has a Report, this is its verdict. Without one, all of the source's apps
must be healthy, and the source must be seen at that very commit. A suspended app is then
waited for. An OCIRepository is at the commit that its artifact names as its origin.

With --app, only that app counts. With --all, every app of the source must be healthy, also one
that was broken before. Without --commit, both wait for what the sources have now.`,
		Example: `  git push && lockstep wait --commit HEAD
  lockstep wait --commit v1.4.0 --app web
  lockstep wait --commit 3f2a9c1 --source fleet --timeout 30m -o json`,
		Args: cobra.NoArgs,
		RunE: f.run,
	}
	flags := cmd.Flags()
	f.bind(cmd)
	bindScope(flags, &f.namespace)
	flags.StringVar(&f.follower.Commit, "commit", "", "any Git `revision` of the clone that you are in, or 7 to 40 digits of a commit's name")
	flags.StringVar(&f.app, "app", "", "count only the app with this `name`")
	flags.BoolVar(&f.follower.All, "all", false, "count every app, and not only those that the commit affects")
	cmd.MarkFlagsMutuallyExclusive("app", "all")
	complete(cmd, "app", completeNames(overview.KustomizationKind))
	flags.StringVar(&f.follower.Source, "source", "", "count only the GitRepository or OCIRepository with this `name` (default: all that get the commit)")
	flags.BoolVar(&f.follower.MustBeNewest, "newest", false, "take no verdict from before the source is seen at the commit, as after a rollback")
	complete(cmd, "source", completeNames(sourcev1.GroupVersion.WithKind(sourcev1.GitRepositoryKind)))
	return cmd
}

func (f *waitFlags) bind(cmd *cobra.Command) {
	f.cluster.bind(cmd.Flags())
	f.output.bind(cmd, "text", asJSON)
	f.timeout = 10 * time.Minute
	cmd.Flags().Var((*span)(&f.timeout), "timeout", "how long to wait")
}

func (f *waitFlags) run(cmd *cobra.Command, _ []string) (err error) {
	switch {
	case f.follower.Commit != "":
		if f.follower.Commit, err = resolveCommit(cmd.Context(), f.follower.Commit); err != nil {
			return fmt.Errorf("--commit: %w", err)
		}
	case cmd.Flags().Changed("commit"), f.app == "" && !f.follower.All:
		return errors.New("--commit must name a Git revision, such as HEAD")
	}
	c, err := f.cluster.client()
	if err != nil {
		return err
	}
	if f.app != "" {
		apps, _, err := (&appFlags{f.cluster, f.namespace}).find(cmd.Context(), c, []string{f.app})
		if err != nil {
			return err
		}
		f.follower.App, f.follower.Source = apps[0].Key, cmp.Or(f.follower.Source, apps[0].Source.Name)
	}
	return f.await(cmd, c)
}

// await follows the commit to its end, and prints that.
func (f *waitFlags) await(cmd *cobra.Command, c client.WithWatch) error {
	verdict, err := f.follow(cmd, c)
	short := cmp.Or(fmt.Sprintf("%.7s", verdict.Commit), f.app, "the cluster")
	switch {
	case cmd.Context().Err() != nil:
		return errors.New("interrupted")
	case err != nil && !wait.Interrupted(err):
		return withInstallHint(err)
	case verdict.State == overview.Failed:
		err = exitError{fmt.Errorf("%s has failed: %s", short, verdict.Message), exitNo}
	case verdict.State == overview.Superseded:
		err = exitError{fmt.Errorf("%s is superseded: %s", short, verdict.Message), exitNo}
	case verdict.State != overview.Healthy:
		err = exitError{fmt.Errorf("%s is not live after %s: %s", short, f.timeout, verdict.Message), exitTimeout}
	}
	if f.output.chosen == asJSON {
		return cmp.Or(printJSON(cmd.OutOrStdout(), verdict), err)
	}
	if err == nil {
		screen.Of(cmd.OutOrStdout()).Lines(screen.Green, "", short+": "+verdict.Message)
	}
	return err
}

// follow rides out an API server that is away, once it has answered.
func (f *waitFlags) follow(cmd *cobra.Command, c client.WithWatch) (verdict overview.Verdict, err error) {
	verdict = overview.Verdict{Commit: f.follower.Commit, Message: "the cluster has not answered"}
	var failingSince time.Time
	ctx, cancel := context.WithTimeout(cmd.Context(), f.timeout)
	defer cancel()
	err = listwatch.Follow(ctx, c, overview.WideScopes(f.namespace), func(ctx context.Context) (_ bool, next time.Time, _ error) {
		last := verdict
		listing, err := overview.List(ctx, c, f.namespace)
		if err == nil && f.namespace != "" && f.follower.Commit != "" {
			err = listing.Widen(ctx, c)
		}
		if err == nil && f.follower.Commit != "" {
			err = listing.Recall(ctx, c, f.follower.Commit)
		}
		switch {
		case err == nil:
			verdict, next = f.follower.Judge(listing), listing.NextChange()
		case last.State == "" || ctx.Err() != nil:
			return false, next, cmp.Or(ctx.Err(), err)
		default:
			verdict.State, verdict.Message, next = overview.Progressing, err.Error(), time.Now().Add(errorPause)
		}
		if verdict.State != last.State {
			failingSince = time.Now()
		}
		if verdict.State == overview.Progressing && verdict.Message != last.Message {
			line := verdict.Message
			if !strings.HasPrefix(line, "Waiting ") {
				line = "Waiting: " + line
			}
			screen.Of(cmd.ErrOrStderr()).Lines(screen.Faint, "", line)
		}
		if verdict.State != overview.Progressing {
			next = failingSince.Add(failureGrace)
			return verdict.State == overview.Healthy || verdict.IsFinal || time.Now().After(next), next, nil
		}
		return false, next, nil
	})
	return verdict, err
}
