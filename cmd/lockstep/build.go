package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/screen"
	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/worktree"
	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/inspect"
)

type buildFlags struct {
	options   kustomize.Options
	variables []string
	root      string
	recursive bool
	source    string
	downloads inspect.Downloads
	output    format
}

func newBuildCommand() *cobra.Command {
	var f buildFlags
	cmd := &cobra.Command{
		Use:   "build DIR",
		Short: "Print the objects that a folder renders to",
		Long: `Render a folder as a Kustomization would, and print its objects as YAML.
It needs no cluster, and reads anywhere inside the Git work tree
around DIR.

Without a kustomization.yaml, it takes every .yaml and .yml file beneath DIR
that no .sourceignore excludes.

With --recursive it also renders the Flux Kustomizations and HelmReleases that DIR leads
to, and tells on standard error what it could not know without the cluster. It fetches
their charts and OCI artifacts as "diff" does. Without DIR, it renders each of the
repository's clusters.`,
		Example: `  lockstep build apps/web

  # As with spec.targetNamespace and spec.postBuild.substitute.
  lockstep build apps/web --target-namespace staging --set replicas=2 --set region=eu

  # All that a cluster gets from this repository.
  lockstep build --recursive clusters/prod

  # Outside Git, say how far up the bases lie.
  lockstep build . --root ../..`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 && (len(args) > 1 || !f.recursive) {
				return fmt.Errorf("expected one folder, as in `lockstep build .`, but got %d", len(args))
			}
			return nil
		},
		ValidArgsFunction: completeFolders,
		RunE:              func(cmd *cobra.Command, args []string) error { return f.run(cmd, strings.Join(args, "")) },
	}
	flags := cmd.Flags()
	flags.StringVar(&f.options.TargetNamespace, "target-namespace", "", "put every namespaced object in this namespace")
	flags.StringVar(&f.options.NamePrefix, "name-prefix", "", "replace the kustomization's namePrefix")
	flags.StringVar(&f.options.NameSuffix, "name-suffix", "", "replace the kustomization's nameSuffix")
	flags.StringArrayVar(&f.options.Components, "component", nil, "add the component in this `folder`, relative to DIR; repeatable")
	flags.StringArrayVar(&f.variables, "set", nil, "fill ${NAME} placeholders from `NAME=VALUE`; repeatable")
	flags.StringVar(&f.root, "root", "", "the repository's top `folder` (default: that of the Git work tree)")
	flags.BoolVarP(&f.recursive, "recursive", "R", false, "follow the Flux Kustomizations and HelmReleases that DIR has")
	bindSource(flags, &f.source)
	bindDownloads(flags, &f.downloads)
	f.output.bind(cmd, "yaml", asJSON)
	bindRenderLimits(flags, &f.options.Limits)
	for _, field := range []string{"target-namespace", "name-prefix", "name-suffix", "component", "set"} {
		cmd.MarkFlagsMutuallyExclusive("recursive", field)
	}
	return cmd
}

func (f *buildFlags) run(cmd *cobra.Command, dir string) error {
	variables, err := parseVariables(f.variables)
	if err != nil {
		return err
	}
	f.options.Substitution = &kustomize.Substitution{Variables: variables}

	tree, err := worktree.Open(cmp.Or(dir, f.root, "."), f.root)
	if err != nil {
		return err
	}
	defer tree.Close()

	if f.recursive {
		return f.buildTree(cmd, tree, dir)
	}

	result, err := kustomize.Build(cmd.Context(), tree, tree.Dir, f.options)
	if err != nil {
		if tree.Guessed {
			return fmt.Errorf("%w\nNo Git work tree was found, so the repository is %s; --root sets another", err, tree.Root)
		}
		return err
	}
	for _, warning := range slices.Concat(result.Warnings, inspect.UnknownFields(result.Objects)) {
		fmt.Fprintln(cmd.ErrOrStderr(), "lockstep: warning:", warning)
	}
	objects := make([]*unstructured.Unstructured, len(result.Objects))
	for i, object := range result.Objects {
		objects[i] = object.Unstructured
	}
	if f.output.chosen == asJSON {
		return printJSON(cmd.OutOrStdout(), objects)
	}
	return printYAML(cmd.OutOrStdout(), objects)
}

// buildTree prints what it can, also if some apps fail. Without a folder it takes all clusters.
func (f *buildFlags) buildTree(cmd *cobra.Command, tree *worktree.Tree, dir string) error {
	rendering, done := showProgress(cmd)
	options := inspect.Options{Source: f.source, Limits: f.options.Limits, Downloads: f.downloads, Progress: rendering}
	if dir == "" || !tree.Guessed {
		options.Clone = tree.Root
	}
	if dir != "" {
		dir = tree.Dir
	}
	apps, err := inspect.Build(cmd.Context(), tree, dir, options)
	if done(); err != nil {
		return err
	}
	var failures []error
	for _, app := range apps {
		name := app.Namespace + "/" + app.Name
		heading := fmt.Sprintf("%s %q", app.Kind, name)
		if app.Kind != "Kustomization" {
			name = app.Kind + "/" + name
		}
		if dir == "" {
			name, heading = app.Cluster+": "+name, fmt.Sprintf("%s of %q", heading, app.Cluster)
		}
		for _, note := range app.Notes {
			screen.Of(cmd.ErrOrStderr()).Lines(screen.Plain, "lockstep: note: ", name+": "+note)
		}
		if app.Error != "" {
			failures = append(failures, errors.New(name+": "+app.Error))
		}
		if f.output.chosen != asJSON && len(app.Objects) > 0 {
			fmt.Fprintf(cmd.OutOrStdout(), "---\n# %s\n", heading)
			err = errors.Join(err, printYAML(cmd.OutOrStdout(), app.Objects))
		}
	}
	if f.output.chosen == asJSON {
		err = printJSON(cmd.OutOrStdout(), apps)
	}
	if err == nil && len(failures) > 0 {
		return exitError{errors.Join(failures...), exitNo}
	}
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
