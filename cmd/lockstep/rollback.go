package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/overview"
	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/screen"
	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/inspect"
)

type rollbackFlags struct {
	planFlags
	consentFlags
}

func newRollbackCommand() *cobra.Command {
	var f rollbackFlags
	cmd := &cobra.Command{
		Use:   "rollback [COMMIT]",
		Short: "Show the plan for going back to the last healthy commit, and go there",
		Long: `Show the plan for going back to an earlier commit, and go there. On a terminal, it asks first.
COMMIT is any Git revision. It defaults to the last commit at which every app was healthy.

The source stays there until its branch gets a new commit. Git is not changed. If the source
has no Gate, this makes one with no rules. The prune guard holds what it would for any commit.

The plan's files come from the clone that you are in, or else from the source's repository.`,
		Example: `  lockstep rollback --dry-run
  lockstep rollback -n flux-system --source fleet 3f2a9c1`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              f.run,
	}
	f.planFlags.bind(cmd)
	f.consentFlags.bind(cmd.Flags())
	bindGitRepository(cmd, &f.options.Source)
	return cmd
}

func (f *rollbackFlags) run(cmd *cobra.Command, args []string) error {
	ctx, out := cmd.Context(), screen.Of(cmd.OutOrStdout())
	config, c, err := f.connect(ctx)
	if err != nil {
		return err
	}
	var reports v1alpha1.ReportList
	if err := c.List(ctx, &reports, client.InNamespace(f.options.Namespace)); err != nil {
		return withInstallHint(err)
	}
	source, err := findGitRepository(ctx, c, f.options.Namespace, f.options.Source, func(s *sourcev1.GitRepository) bool {
		return reports.OfGitRepository(client.ObjectKeyFromObject(s)) != nil
	})
	if err != nil {
		return err
	} else if f.isBesideSourceController {
		return errors.New("the GitRepositories are left to Flux's source-controller, which knows no rollback; revert the commit in Git")
	}
	gate, gateErr := usableGateOf(ctx, c, source)
	to, err := targetOf(ctx, c, source, reports.OfGitRepository(client.ObjectKeyFromObject(source)), strings.Join(args, ""))
	if err := cmp.Or(gateErr, err); err != nil {
		return err
	} else if gate != nil && slices.ContainsFunc(gate.Status.Waiting, func(w v1alpha1.WaitingCommit) bool { return strings.HasPrefix(w.Commit, to.Commit) }) {
		return fmt.Errorf("%.7s has not been here: it waits at the Gate, and `lockstep promote` admits it", to.Commit)
	}

	out.Lines(screen.Bold, "", fmt.Sprintf("%s goes back from %.7s to %.7s", client.ObjectKeyFromObject(source), inspect.CommitOf(source), to.Commit))
	out.Lines(screen.Faint, "  ", to.Description)
	var done func()
	f.options.Progress, done = showProgress(cmd)
	changes, err := inspect.PlanRollback(ctx, config, c, ".", source, to.Commit, f.options)
	if done(); err != nil {
		out.Lines(screen.Yellow, "", "There is no plan: "+err.Error())
	} else {
		printAsText(out, changes)
	}
	if names := suspendedAppsOf(ctx, c, source); len(names) > 0 {
		out.Lines(screen.Yellow, "", "These apps are suspended, and go back only when they are resumed: "+strings.Join(names, ", "))
	}
	if agreed, err := f.askOnTerminal(cmd); !agreed {
		return err
	}
	if gate == nil {
		if gate, err = createGate(ctx, c, source); err != nil {
			return err
		}
	}
	result, err := askGate(ctx, c, gate, source, v1alpha1.RolledBack, to.Commit)
	out.Lines(screen.Plain, "", result)
	return err
}

// suspendedAppsOf names the apps of a source, and the releases beneath them, that take no commit.
func suspendedAppsOf(ctx context.Context, c client.Reader, source *sourcev1.GitRepository) (names []string) {
	apps, _ := inspect.Apps(ctx, c, "") // A rollback needs no right to list them.
	isOfSource := func(a inspect.AppState) bool {
		return a.SourceKind == sourcev1.GitRepositoryKind && a.Source == client.ObjectKeyFromObject(source)
	}
	for _, a := range apps {
		if isSuspended(a) && slices.ContainsFunc(apps, func(b inspect.AppState) bool { return (b.Key == a.Key || b.Key == a.Parent) && isOfSource(b) }) {
			names = append(names, a.Key.Ref().String())
		}
	}
	return names
}

// targetOf returns the commit that a revision names or, without one, the last healthy commit. Its
// description is empty if the Report, which may be nil, has none.
func targetOf(ctx context.Context, c client.Reader, source *sourcev1.GitRepository, report *v1alpha1.Report, revision string) (to v1alpha1.Verdict, err error) {
	running := inspect.CommitOf(source)
	if revision == "" {
		if report == nil {
			return to, fmt.Errorf("%s has no Report to tell which commit was healthy; name one of `lockstep history`", source.Name)
		} else if healthy := inspect.LastHealthy(report, running); healthy != nil {
			return healthy.Verdict, nil
		}
		return to, errors.New("no earlier commit is known to have been healthy here; name one of `lockstep history`")
	}
	if to.Commit, err = resolveCommit(ctx, revision); err != nil {
		return to, err
	} else if strings.HasPrefix(running, to.Commit) {
		return to, fmt.Errorf("%s is at %.7s already", source.Name, running)
	}
	// Only the plan needs the whole name, so an error here stops nothing.
	entries, _ := overview.History(ctx, c, source.Namespace, source.Name)
	for _, e := range entries {
		if strings.HasPrefix(e.Commit, to.Commit) && e.State != overview.Decision {
			return v1alpha1.Verdict{Commit: e.Commit, Description: e.Message}, nil
		}
	}
	return to, nil
}

func createGate(ctx context.Context, c client.Client, source *sourcev1.GitRepository) (*v1alpha1.Gate, error) {
	gate := &v1alpha1.Gate{
		ObjectMeta: metav1.ObjectMeta{Namespace: source.Namespace, Name: source.Name},
		Spec:       v1alpha1.GateSpec{SourceRef: v1alpha1.SourceRef{Name: source.Name}},
	}
	err := c.Create(ctx, gate, client.FieldOwner("lockstep"))
	if apierrors.IsAlreadyExists(err) {
		gate.Name, gate.GenerateName = "", source.Name+"-"
		err = c.Create(ctx, gate, client.FieldOwner("lockstep"))
	}
	return gate, err
}
