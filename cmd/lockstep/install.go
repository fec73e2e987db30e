package main

import (
	"fmt"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/install"
	"github.com/lockstep-gitops/lockstep/reconcilers"
	"github.com/lockstep-gitops/lockstep/sync"
)

type installFlags struct {
	cluster  clusterFlags
	workload install.Workload
	export   bool
	crdsOnly bool
	force    bool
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
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 && cmd.ArgsLenAtDash() != 0 {
				return fmt.Errorf("unexpected argument %q; flags for `lockstep run` go after --", args[0])
			}
			run := newRunCommand()
			if err := run.ParseFlags(args); err != nil {
				return fmt.Errorf("flags for `lockstep run`: %w", err)
			}
			return run.ValidateArgs(run.Flags().Args())
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			f.workload.RunFlags = args
			return f.run(cmd)
		},
	}
	flags := cmd.Flags()
	f.cluster.bind(flags)
	flags.StringVarP(&f.workload.Namespace, "namespace", "n", "flux-system", "namespace of the Deployment; the default is where the flux CLI looks")
	flags.StringVar(&f.workload.Image, "image", "localhost/lockstep:latest", "container image")
	flags.BoolVar(&f.export, "export", false, "print YAML instead of applying it; needs no cluster")
	flags.BoolVar(&f.crdsOnly, "crds-only", false, "only the CRDs")
	flags.BoolVar(&f.force, "force-conflicts", false, "overwrite fields that another tool has set")
	return cmd
}

func (f *installFlags) run(cmd *cobra.Command) error {
	objects, err := install.Definitions(sync.CRDs(), reconcilers.CRDs())
	if err != nil {
		return err
	}
	if !f.crdsOnly {
		workload, err := f.workload.Objects()
		if err != nil {
			return err
		}
		objects = append(objects, workload...)
	}
	if f.export {
		return install.Export(cmd.OutOrStdout(), objects)
	}

	config, err := f.cluster.restConfig()
	if err != nil {
		return err
	}
	c, err := client.New(config, client.Options{})
	if err != nil {
		return fmt.Errorf("connecting to %s: %w", config.Host, err)
	}
	return install.Apply(cmd.Context(), c, objects, f.force, cmd.OutOrStdout())
}
