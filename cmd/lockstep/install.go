package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/flux"
	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/install"
	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/uninstall"
	"github.com/lockstep-gitops/lockstep/reconcilers"
	"github.com/lockstep-gitops/lockstep/sync"
)

const (
	defaultImage = "localhost/lockstep:latest"
	imageUsage   = "image (default: the installed one, or else " + defaultImage + ")"
	// removalTimeout allows for the garbage collector, which takes up to 30 s to notice a new kind.
	removalTimeout = 5 * time.Minute
)

type installFlags struct {
	cluster  clusterFlags
	workload install.Workload
	export   bool
	crdsOnly bool
	force    bool
	drop     []string
	families familyFlags
}

func newInstallCommand() *cobra.Command {
	var f installFlags
	cmd := &cobra.Command{
		Use:   "install [-- RUN-FLAGS]",
		Short: "Install the CRDs, RBAC and Deployment",
		Long: `Install or upgrade Lockstep in a cluster: its CRDs, account, RBAC and Deployment.
Flags after -- are passed to the Deployment's "lockstep run".
An upgrade keeps the image and every flag that it is not given anew.

No image is published. "make image" builds one; push it, and name it with --image.`,
		Example: `  # Enough for "lockstep run" on this machine.
  lockstep install --crds-only

  lockstep install --image registry.example.com/lockstep:v1 -- --cluster-name=prod
  lockstep install --image registry.example.com/lockstep:v1 --export > lockstep.yaml`,
		Args: runFlagsAfterDash,
		RunE: func(cmd *cobra.Command, args []string) error {
			f.workload.RunFlags = args
			return f.run(cmd)
		},
	}
	flags := cmd.Flags()
	f.cluster.bind(flags)
	bindInstallNamespace(flags, &f.workload.Namespace)
	flags.StringVar(&f.workload.Image, "image", "", "container "+imageUsage)
	flags.StringSliceVar(&f.drop, "drop", nil, "take this flag, named without its dashes, off the Deployment")
	flags.BoolVar(&f.export, "export", false, "print YAML instead of applying it; needs no cluster")
	flags.BoolVar(&f.crdsOnly, "crds-only", false, "only the CRDs")
	flags.BoolVar(&f.force, "force-conflicts", false, "overwrite fields that another tool has set, and another operator's CRDs")
	f.families.bind(flags)
	return cmd
}

func bindInstallNamespace(flags *pflag.FlagSet, namespace *string) {
	flags.StringVarP(namespace, "namespace", "n", "", "namespace of the Deployment (default: where Lockstep is installed, or else "+flux.Namespace+")")
}

// installNamespace returns the given namespace, or else the one that has Lockstep, or else
// the one where the flux CLI looks.
func installNamespace(ctx context.Context, c client.Reader, given string) (string, error) {
	if given != "" {
		return given, nil
	}
	installations, _, err := install.Installations(ctx, c)
	if err != nil && !apierrors.IsForbidden(err) {
		return "", err
	}
	namespaces := sets.New[string]()
	for _, installation := range installations {
		namespaces.Insert(installation.Namespace)
	}
	switch found := sets.List(namespaces); {
	case len(found) == 0 || namespaces.Has(flux.Namespace):
		return flux.Namespace, nil
	case len(found) == 1:
		return found[0], nil
	default:
		return "", fmt.Errorf("the namespaces %s each have a Lockstep; name one with --namespace", strings.Join(found, ", "))
	}
}

func runFlagsAfterDash(cmd *cobra.Command, args []string) error {
	if len(args) > 0 && cmd.ArgsLenAtDash() != 0 {
		return fmt.Errorf("unexpected argument %q; flags for `lockstep run` go after --", args[0])
	}
	run := newRunCommand()
	if err := run.ParseFlags(args); err != nil {
		return fmt.Errorf("flags for `lockstep run`: %w", err)
	}
	return run.ValidateArgs(run.Flags().Args())
}

// manifests returns the CRDs, and the objects of a workload unless that is nil.
func manifests(workload *install.Workload) ([]*unstructured.Unstructured, error) {
	objects, err := install.Definitions(sync.CRDs(), reconcilers.CRDs())
	if err != nil || workload == nil {
		return objects, err
	}
	more, err := workload.Objects()
	return append(objects, more...), err
}

// ownDefinitions returns the names of Lockstep's CRDs.
func ownDefinitions() ([]string, error) {
	return install.DefinitionNames(sync.CRDs(), reconcilers.CRDs())
}

func (f *installFlags) run(cmd *cobra.Command) error {
	workload := &f.workload
	if f.crdsOnly {
		workload = nil
	}
	for _, family := range families {
		if cmd.Flags().Changed(family.Name) {
			f.workload.RunFlags = append(f.workload.RunFlags, fmt.Sprintf("--%s=%t", family.Name, *f.families[family.Name]))
		}
	}
	if f.export {
		f.workload.Namespace, f.workload.Image = cmp.Or(f.workload.Namespace, flux.Namespace), cmp.Or(f.workload.Image, defaultImage)
		objects, err := manifests(workload)
		if err != nil {
			return err
		}
		return printYAML(cmd.OutOrStdout(), f.families.overriddenBy(workload).withoutUnwanted(objects))
	}
	c, err := f.cluster.client()
	if err != nil {
		return err
	}
	return f.installInto(cmd, c, workload, cmd.OutOrStdout())
}

func (f *installFlags) installInto(cmd *cobra.Command, c client.Client, workload *install.Workload, out io.Writer) error {
	var report []string
	if workload != nil {
		var err error
		if report, err = f.upgrade(cmd.Context(), c, workload); err != nil {
			return err
		}
	}
	objects, err := manifests(workload)
	if err != nil {
		return err
	}
	chosen, err := f.families.overriddenBy(workload).choose(cmd.Context(), c, metav1.NamespaceAll, objects, f.force)
	if err != nil {
		return err
	}
	for _, news := range chosen.news {
		fmt.Fprintln(cmd.ErrOrStderr(), news)
	}
	if err := (uninstall.Remover{Client: c, Timeout: removalTimeout, Out: cmd.OutOrStdout()}).FinishDeletion(cmd.Context(), chosen.objects); err != nil {
		return err
	}
	if err := install.Apply(cmd.Context(), c, chosen.objects, f.force, chosen.leftovers, out); err != nil {
		return err
	}
	for _, line := range report {
		fmt.Fprintln(cmd.OutOrStdout(), line)
	}
	return nil
}

// upgrade completes a workload from the installed one, and says what changes.
func (f *installFlags) upgrade(ctx context.Context, c client.Reader, workload *install.Workload) (report []string, err error) {
	if workload.Namespace, err = installNamespace(ctx, c, workload.Namespace); err != nil {
		return nil, err
	}
	live, err := install.Live(ctx, c, workload.Namespace)
	if live == nil {
		workload.Image = cmp.Or(workload.Image, defaultImage)
		return nil, err
	}
	upgrade := install.Upgrade{Image: workload.Image, RunFlags: workload.RunFlags, Drop: f.drop, Known: newRunCommand().Flags()}
	*workload, report = upgrade.Of(*live)
	return report, nil
}
