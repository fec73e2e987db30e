package main

import (
	"cmp"
	"context"
	"slices"
	"strings"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/flux"
	"github.com/lockstep-gitops/lockstep/sync/inspect"
)

type planFlags struct {
	cluster clusterFlags
	options inspect.PlanOptions
	output  format
	strict  bool

	families familyFlags
	// isBesideSourceController is set by connect.
	isBesideSourceController bool
}

func newPlanCommand() *cobra.Command {
	var f planFlags
	cmd := &cobra.Command{
		Use:   "plan [DIR]",
		Short: "Show what the work tree would do to the cluster",
		Long: `Show the plan that a pull request would get if it had the work tree around DIR, with
all that is not yet committed. It is merged into the commit that the cluster has, and
each changed object gets a dry run. Nothing is written, here or there.

The dry runs need your right to write those objects, or to impersonate the app's account.
Charts are fetched as for diff, with your own credentials.`,
		Example: `  lockstep plan
  lockstep plan --context staging --source fleet -o markdown`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeFolders,
		RunE:              f.run,
	}
	f.bind(cmd)
	f.output.bind(cmd, "text", asMarkdown, asJSON)
	bindStrict(cmd.Flags(), &f.strict)
	bindSource(cmd.Flags(), &f.options.Source)
	complete(cmd, "source", completeNames(sourcev1.GroupVersion.WithKind(sourcev1.GitRepositoryKind)))
	return cmd
}

// bind adds the flags of any command that makes a plan against a cluster.
func (f *planFlags) bind(cmd *cobra.Command) {
	flags := cmd.Flags()
	f.cluster.bind(flags)
	bindScope(flags, &f.options.Namespace)
	flags.StringVar(&f.options.DefaultServiceAccount, "default-service-account", "", "as the cluster's Lockstep has it")
	flags.Var(pruneGuard(&f.options.PruneGuard), "prune-guard", "as the cluster's Lockstep has it")
	flags.StringSliceVar(&f.options.Replaces, "replaces", []string{flux.Kustomize}, "as the cluster's Lockstep has it")
	f.families.bind(flags)
	for _, family := range families {
		flags.Lookup(family.Name).Usage = "as the cluster's Lockstep has it"
	}
	bindDownloads(flags, &f.options.Downloads)
	bindRenderLimits(flags, &f.options.Limits)
}

// connect completes the options with what the cluster tells.
func (f *planFlags) connect(ctx context.Context) (*rest.Config, client.WithWatch, error) {
	config, configErr := f.cluster.restConfig()
	c, err := f.cluster.client()
	own, ownErr := ownDefinitions()
	if err := cmp.Or(configErr, err, ownErr); err != nil {
		return nil, nil, err
	}
	f.options.OwnNamespace, f.options.OwnDefinitions = flux.Namespace, own
	f.options.CheckKind = f.families.kindCheck(c, f.options.Namespace)
	// Who may not look for Flux gets the plan of a cluster without it.
	detector := flux.Detector{Client: c, Namespaces: []string{flux.Namespace}, WatchNamespace: f.options.Namespace, Shard: labels.Everything(), Replaces: f.options.Replaces}
	if division, err := detector.Detect(ctx); err == nil {
		f.options.BesideHelmController = division.Running.Helm || slices.Contains(division.Presumed(), flux.Helm)
		f.isBesideSourceController = division.Running.Source
	}
	return config, c, nil
}

func (f *planFlags) run(cmd *cobra.Command, args []string) error {
	config, c, err := f.connect(cmd.Context())
	if err != nil {
		return err
	}
	var done func()
	f.options.Progress, done = showProgress(cmd)
	changes, err := inspect.Plan(cmd.Context(), config, c, cmp.Or(strings.Join(args, ""), "."), f.options)
	if done(); err != nil {
		return withInstallHint(err)
	}
	return printChanges(cmd, f.output, []inspect.Changes{changes}, "", f.strict)
}
