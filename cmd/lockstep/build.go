package main

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/worktree"
	"github.com/lockstep-gitops/lockstep/kustomize"
)

type buildFlags struct {
	options   kustomize.Options
	variables []string
	root      string
}

func newBuildCommand() *cobra.Command {
	var f buildFlags
	cmd := &cobra.Command{
		Use:   "build DIR",
		Short: "Print the objects that a folder renders to",
		Long: `Render a folder as a Kustomization would, and print its objects as YAML.
It needs no cluster and no network, and reads anywhere inside the Git work tree
around DIR.

Without a kustomization.yaml, it takes every .yaml and .yml file beneath DIR
that no .sourceignore excludes.`,
		Example: `  lockstep build apps/web

  # As with spec.targetNamespace and spec.postBuild.substitute.
  lockstep build apps/web --target-namespace staging --set replicas=2 --set region=eu

  # Outside Git, say how far up the bases lie.
  lockstep build . --root ../..`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("expected one folder, as in `lockstep build .`, but got %d", len(args))
			}
			return nil
		},
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		RunE:              func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0]) },
	}
	flags := cmd.Flags()
	flags.StringVar(&f.options.TargetNamespace, "target-namespace", "", "put every namespaced object in this namespace")
	flags.StringVar(&f.options.NamePrefix, "name-prefix", "", "replace the kustomization's namePrefix")
	flags.StringVar(&f.options.NameSuffix, "name-suffix", "", "replace the kustomization's nameSuffix")
	flags.StringArrayVar(&f.options.Components, "component", nil, "add the component in this `folder`, relative to DIR; repeatable")
	flags.StringArrayVar(&f.variables, "set", nil, "fill ${NAME} placeholders from `NAME=VALUE`; repeatable")
	flags.StringVar(&f.root, "root", "", "the repository's top `folder` (default: that of the Git work tree)")
	bindRenderLimits(flags, &f.options.Limits)
	return cmd
}

func (f *buildFlags) run(cmd *cobra.Command, dir string) error {
	variables, err := parseVariables(f.variables)
	if err != nil {
		return err
	}
	f.options.Substitution = &kustomize.Substitution{Variables: variables}

	tree, err := worktree.Open(dir, f.root)
	if err != nil {
		return err
	}
	defer tree.Close()

	result, err := kustomize.Build(cmd.Context(), tree, tree.Dir, f.options)
	if err != nil {
		if tree.Guessed {
			return fmt.Errorf("%w\nNo Git work tree was found, so the repository is %s; --root sets another", err, tree.Root)
		}
		return err
	}
	for _, warning := range result.Warnings {
		fmt.Fprintln(cmd.ErrOrStderr(), "lockstep: warning:", warning)
	}
	documents := make([][]byte, len(result.Objects))
	for i, object := range result.Objects {
		if documents[i], err = yaml.Marshal(object.Object); err != nil {
			return fmt.Errorf("%s: %w", object.File, err)
		}
	}
	_, err = cmd.OutOrStdout().Write(bytes.Join(documents, []byte("---\n")))
	return err
}

func parseVariables(assignments []string) (map[string]string, error) {
	variables := make(map[string]string, len(assignments))
	for i, assignment := range assignments {
		name, value, ok := strings.Cut(assignment, "=")
		if !ok {
			// The text may be a secret that has lost its name.
			return nil, fmt.Errorf("--set number %d must have the form NAME=VALUE", i+1)
		}
		variables[name] = value
	}
	return variables, nil
}
