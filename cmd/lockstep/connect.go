package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/spf13/cobra"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/connect"
	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/flux"
	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/inspect"
)

type connectFlags struct {
	waitFlags
	options            connect.Options
	tokenStdin, export bool
}

func newConnectCommand() *cobra.Command {
	var f connectFlags
	cmd := &cobra.Command{
		Use:   "connect URL --path FOLDER",
		Short: "Keep the cluster in step with a folder of a repository",
		Long: `Check that the repository and its commit statuses can be read, make a Secret, a
GitRepository, a Kustomization, a Provider and a Report, and wait for the first verdict.

The token is taken from ` + connect.TokenVariable + `, from standard input or, for the forge's public
host only, from GITHUB_TOKEN, GITLAB_TOKEN, GITEA_TOKEN, BITBUCKET_TOKEN or
AZURE_DEVOPS_EXT_PAT. Without one, a public repository is followed and gets no statuses.
Run it again to change the token.`,
		Example: `  lockstep connect https://github.com/acme/fleet --path clusters/prod
  gh auth token | lockstep connect https://github.com/acme/fleet --path clusters/prod --token-stdin
  # Only print the objects. With these flags it needs no network.
  lockstep connect https://git.example.com/acme/fleet --path . --forge gitea --branch main --export`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              f.run,
	}
	flags := cmd.Flags()
	f.bind(cmd)
	f.options.Interval = time.Minute
	flags.StringVar(&f.options.Path, "path", "", "the `folder` of the repository to apply")
	flags.StringVar(&f.options.Branch, "branch", "", "the branch to follow (default: the repository's)")
	flags.StringVar(&f.options.Name, "name", "", "name of the objects (default: the repository's)")
	flags.StringVarP(&f.options.Namespace, "namespace", "n", flux.Namespace, "namespace of the objects")
	flags.Var((*span)(&f.options.Interval), "interval", "how often to poll")
	flags.StringVar(&f.options.Forge, "forge", "", "one of "+strings.Join(connect.Forges(), ", ")+" (default: recognised)")
	flags.StringVar(&f.options.Username, "username", "", "the user that goes with the token, if Git needs one")
	flags.BoolVar(&f.tokenStdin, "token-stdin", false, "read the token from standard input")
	flags.BoolVar(&f.export, "export", false, "print YAML, with the token, instead of applying it; needs no cluster")
	complete(cmd, "forge", cobra.FixedCompletions(connect.Forges(), cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

func (f *connectFlags) run(cmd *cobra.Command, args []string) error {
	if err := f.fillOptions(cmd, args[0]); err != nil {
		return err
	}
	objects := f.options.Objects()
	if !f.export || f.options.Branch == "" {
		tip, err := inspect.CheckAccess(cmd.Context(), objects.Source, objects.Provider, objects.Secret)
		if err != nil && f.options.Token == "" {
			return fmt.Errorf("%w; for a private repository, set %s or pass --token-stdin", err, connect.TokenVariable)
		} else if err != nil {
			return err
		}
		objects.Source.Spec.Reference.Branch, f.follower.Commit = tip.Branch, tip.Commit
	}
	if objects.Report == nil {
		fmt.Fprintln(cmd.ErrOrStderr(), "Commits get no statuses, as those need a forge and a token.")
	}
	if f.export {
		return export(cmd, objects)
	}
	c, err := f.cluster.client()
	if err != nil {
		return err
	}
	if err := objects.Apply(cmd.Context(), c, cmd.ErrOrStderr()); err != nil {
		return withInstallHint(err)
	}
	f.namespace, f.follower.Source = f.options.Namespace, f.options.Name
	if err := f.await(cmd, c); err != nil || objects.Report == nil {
		return err
	}
	return awaitPost(cmd.Context(), c, objects.Report)
}

func (f *connectFlags) fillOptions(cmd *cobra.Command, address string) (err error) {
	w := &f.options
	if w.URL, err = connect.ParseURL(address); err != nil {
		return err
	}
	w.Name, w.Token = cmp.Or(w.Name, connect.NameOf(w.URL)), connect.TokenFor(w.URL)
	switch problems := validation.IsDNS1123Label(w.Name); {
	case w.Path == "":
		return errors.New("--path must name the folder to apply, or . for the whole repository")
	case len(problems) > 0:
		return fmt.Errorf("--name is %q: %s", w.Name, problems[0])
	case w.Forge != "" && !slices.Contains(connect.Forges(), w.Forge):
		return fmt.Errorf("--forge is %q; it must be one of %s", w.Forge, strings.Join(connect.Forges(), ", "))
	}
	if f.tokenStdin {
		input, err := io.ReadAll(cmd.InOrStdin())
		if w.Token = string(input); err != nil || strings.TrimSpace(w.Token) == "" {
			return cmp.Or(err, errors.New("standard input has no token"))
		}
	}
	if w.Token = strings.TrimSpace(strings.TrimPrefix(w.Token, "\ufeff")); w.Forge == "" && w.Token != "" {
		w.Forge, err = connect.Recognise(cmd.Context(), w.URL)
	}
	return err
}

func export(cmd *cobra.Command, objects connect.Objects) error {
	scheme, schemeErr := newScheme()
	manifests, err := objects.Manifests(scheme)
	if err := cmp.Or(schemeErr, err); err != nil {
		return err
	}
	if objects.Secret != nil {
		fmt.Fprintln(cmd.ErrOrStderr(), "The Secret has your token: encrypt it, or keep it out of Git.")
	}
	return printYAML(cmd.OutOrStdout(), manifests)
}

// awaitPost learns whether the token may write, which no check could tell without writing.
func awaitPost(ctx context.Context, c client.WithWatch, report *v1alpha1.Report) error {
	const patience = 15 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	err := awaitObject(ctx, c, report, func() bool {
		return slices.ContainsFunc(report.Status.Commits, func(v v1alpha1.CommitVerdict) bool { return v.Posted == v.State })
	})
	if ready := apimeta.FindStatusCondition(report.Status.Conditions, meta.ReadyCondition); err != nil && ready != nil {
		return fmt.Errorf("the commit is live, but its status cannot be posted: %s", ready.Message)
	}
	return err
}
