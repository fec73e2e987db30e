package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/flux"
	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/install"
	"github.com/lockstep-gitops/lockstep/reconcilers"
	"github.com/lockstep-gitops/lockstep/sync"
)

const defaultImage = "localhost/lockstep:latest"

type installFlags struct {
	cluster  clusterFlags
	workload install.Workload
	export   bool
	crdsOnly bool
	force    bool
	families familyFlags
}

func newInstallCommand() *cobra.Command {
	var f installFlags
	cmd := &cobra.Command{
		Use:   "install [-- RUN-FLAGS]",
		Short: "Install the CRDs, RBAC and Deployment",
		Long: `Install or upgrade Lockstep in a cluster: its CRDs, account, RBAC and Deployment.
Flags after -- are passed to the Deployment's "lockstep run".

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
	flags.StringVarP(&f.workload.Namespace, "namespace", "n", flux.Namespace, "namespace of the Deployment; the default is where the flux CLI looks")
	flags.StringVar(&f.workload.Image, "image", defaultImage, "container image")
	flags.BoolVar(&f.export, "export", false, "print YAML instead of applying it; needs no cluster")
	flags.BoolVar(&f.crdsOnly, "crds-only", false, "only the CRDs")
	flags.BoolVar(&f.force, "force-conflicts", false, "overwrite fields that another tool has set, and another operator's CRDs")
	f.families.bind(flags)
	return cmd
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
		if cmd.Flags().Changed(family.name) {
			f.workload.RunFlags = append(f.workload.RunFlags, fmt.Sprintf("--%s=%t", family.name, *f.families[family.name]))
		}
	}
	if f.export {
		objects, err := manifests(workload)
		if err == nil {
			objects, err = f.families.overriddenBy(workload).leaveOut(cmd.Context(), nil, objects, nil)
		}
		if err != nil {
			return err
		}
		return printYAML(cmd.OutOrStdout(), objects)
	}
	c, err := f.cluster.client()
	if err != nil {
		return err
	}
	return f.installInto(cmd, c, workload, cmd.OutOrStdout())
}

func (f *installFlags) installInto(cmd *cobra.Command, c client.Client, workload *install.Workload, out io.Writer) error {
	if workload != nil {
		inherited, err := flux.Inherited(cmd.Context(), c, workload.Namespace, workload.RunFlags)
		if err != nil {
			return err
		}
		if workload.RunFlags = append(inherited, workload.RunFlags...); len(inherited) > 0 {
			fmt.Fprintln(cmd.ErrOrStderr(), "Keeping the Deployment's flags", strings.Join(inherited, " "))
		}
	}
	var detector client.Reader
	if !f.force {
		detector = c
	}
	objects, err := manifests(workload)
	if err == nil {
		objects, err = f.families.overriddenBy(workload).leaveOut(cmd.Context(), detector, objects, func(news string) { fmt.Fprintln(cmd.ErrOrStderr(), news) })
	}
	if err != nil {
		return err
	}
	return install.Apply(cmd.Context(), c, objects, f.force, out)
}
