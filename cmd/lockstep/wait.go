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

	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/overview"
	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/screen"
)

const (
	waitInterval = 500 * time.Millisecond
	// failureGrace lets an app notice a source that it has failed to find.
	failureGrace = 5 * time.Second
)

var commitName = regexp.MustCompile(`^[0-9a-f]{7,40}$`)

type waitFlags struct {
	cluster   clusterFlags
	namespace string
	follower  overview.Follower
	timeout   time.Duration
	output    format
}

func newWaitCommand() *cobra.Command {
	var f waitFlags
	cmd := &cobra.Command{
		Use:   "wait --commit SHA",
		Short: "Wait until a commit is live and healthy",
		Long: `Wait until a commit is live and healthy. If it fails, or a later commit replaces its change
first, print the cause and exit with 2; at the timeout, exit with 3.

Where the source has a Report, this is its verdict. Without one, all of the source's apps
must be healthy, and the source must be seen at that very commit. Suspended apps are
mentioned, and not waited for. An OCIRepository is at the commit that its artifact names
as its origin.`,
		Example: `  git push && lockstep wait --commit "$(git rev-parse HEAD)"
  lockstep wait --commit 3f2a9c1 --source fleet --timeout 30m -o json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if f.follower.Commit = strings.ToLower(f.follower.Commit); !commitName.MatchString(f.follower.Commit) {
				return fmt.Errorf("--commit is %q; it must be 7 to 40 digits of a commit's name, as from `git rev-parse HEAD`", f.follower.Commit)
			}
			c, err := f.cluster.client()
			if err != nil {
				return err
			}
			return f.await(cmd, c)
		},
	}
	flags := cmd.Flags()
	f.bind(cmd)
	bindScope(flags, &f.namespace)
	flags.StringVar(&f.follower.Commit, "commit", "", "the commit's name, or its first 7 digits")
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

// await follows the commit to its end, and prints that.
func (f *waitFlags) await(cmd *cobra.Command, c client.Reader) error {
	verdict, err := f.follow(cmd, c)
	short := fmt.Sprintf("%.7s", verdict.Commit)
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
func (f *waitFlags) follow(cmd *cobra.Command, c client.Reader) (verdict overview.Verdict, err error) {
	verdict = overview.Verdict{Commit: f.follower.Commit, Message: "the cluster has not answered"}
	var failingSince time.Time
	err = wait.PollUntilContextTimeout(cmd.Context(), waitInterval, f.timeout, true, func(ctx context.Context) (bool, error) {
		last := verdict
		listing, err := overview.List(ctx, c, f.namespace)
		if err == nil && f.namespace != "" {
			err = listing.Widen(ctx, c)
		}
		switch {
		case err == nil:
			verdict = f.follower.Judge(listing)
		case last.State == "" || ctx.Err() != nil:
			return false, cmp.Or(ctx.Err(), err)
		default:
			verdict.State, verdict.Message = overview.Progressing, err.Error()
		}
		if verdict.State != last.State {
			failingSince = time.Now()
		}
		if verdict.State == overview.Progressing && verdict.Message != last.Message {
			screen.Of(cmd.ErrOrStderr()).Lines(screen.Faint, "", "Waiting: "+verdict.Message)
		}
		isOver := verdict.IsFinal || time.Since(failingSince) > failureGrace
		return verdict.State == overview.Healthy || verdict.State != overview.Progressing && isOver, nil
	})
	return verdict, err
}
