package main

import (
	"context"
	"fmt"
	"time"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/overview"
	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/screen"
	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/inspect"
)

type promoteFlags struct {
	cluster           clusterFlags
	namespace, source string
}

func newPromoteCommand() *cobra.Command {
	var f promoteFlags
	cmd := &cobra.Command{
		Use:   "promote [COMMIT]",
		Short: "Let a commit through its Gate, whatever the rules say",
		Long: `Let a commit through its Gate, whatever the rules say. The Gate records who did that.

COMMIT is any Git revision on the source's branch, after the admitted commit. It defaults to
the newest that waits. One that was rolled back must be named.`,
		Example: `  lockstep promote
  lockstep promote -n flux-system --source fleet 3f2a9c1`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              f.run,
	}
	f.cluster.bind(cmd.Flags())
	bindScope(cmd.Flags(), &f.namespace)
	bindGitRepository(cmd, &f.source)
	return cmd
}

func (f *promoteFlags) run(cmd *cobra.Command, args []string) error {
	ctx, out := cmd.Context(), screen.Of(cmd.OutOrStdout())
	c, err := f.cluster.client()
	if err != nil {
		return err
	}
	source, err := findGitRepository(ctx, c, f.namespace, f.source, func(s *sourcev1.GitRepository) bool {
		gate, _ := inspect.GateOf(ctx, c, client.ObjectKeyFromObject(s)) // It is read again below.
		return gate != nil
	})
	if err != nil {
		return err
	}
	gate, err := usableGateOf(ctx, c, source)
	if err != nil {
		return err
	} else if gate == nil {
		return fmt.Errorf("%s has no Gate, so it takes each commit by itself", client.ObjectKeyFromObject(source))
	}

	var commit string
	if len(args) > 0 {
		commit, err = resolveCommit(ctx, args[0])
	} else {
		commit, err = newestWaiting(ctx, c, gate)
	}
	if err != nil {
		return err
	} else if commit == "" {
		out.Lines(screen.Plain, "", "No commit waits. "+inspect.DescribeAdmission(gate.Status.Admitted)+".")
		return nil
	}
	done, err := askGate(ctx, c, gate, source, v1alpha1.Promoted, commit)
	out.Lines(screen.Plain, "", done)
	return err
}

// usableGateOf returns a source's Gate, or nil. It fails if a Gate could have no say.
func usableGateOf(ctx context.Context, c client.Reader, source *sourcev1.GitRepository) (*v1alpha1.Gate, error) {
	if !inspect.FollowsBranch(source) {
		return nil, fmt.Errorf("%s follows no branch; change its spec.ref instead", client.ObjectKeyFromObject(source))
	}
	gate, err := inspect.GateOf(ctx, c, client.ObjectKeyFromObject(source))
	return gate, withInstallHint(err)
}

// newestWaiting has a Gate look at its branch first, for a push of a moment ago. It is empty if no commit waits.
func newestWaiting(ctx context.Context, c client.WithWatch, gate *v1alpha1.Gate) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, gateTimeout)
	defer cancel()
	var asked unstructured.Unstructured
	asked.SetGroupVersionKind(overview.GateKind)
	asked.SetNamespace(gate.Namespace)
	asked.SetName(gate.Name)
	if err := reconcileNow(ctx, c, &asked, time.Now().Format(time.RFC3339Nano)); err != nil {
		return "", fmt.Errorf("asking the Gate %s to look at its branch: %w", gate.Name, err)
	}
	if err := c.Get(ctx, client.ObjectKeyFromObject(gate), gate); err != nil || len(gate.Status.Waiting) == 0 {
		return "", err
	}
	return gate.Status.Waiting[0].Commit, nil
}
