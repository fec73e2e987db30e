package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/inspect"
)

const releasePrefix = "helmrelease/"

type approveFlags struct {
	cluster   clusterFlags
	namespace string
	set       string
	dryRun    bool
}

func newApproveCommand() *cobra.Command {
	var f approveFlags
	cmd := &cobra.Command{
		Use:   "approve NAME...",
		Short: "Let an app delete the objects that it holds back",
		Long: `Show the deletions that a Kustomization holds, and approve exactly those. If a later
commit would delete others too, it is held again.

A commit with the trailer "` + v1alpha1.ApprovalTrailer + `" does the same from Git.

With HelmRelease/NAME, do the same for a release.

With hazelcast/NAME, approve the stop or restart that a Hazelcast holds because it would
lose data.`,
		Example: `  lockstep approve -n flux-system web --dry-run
  lockstep approve -n flux-system web

  # Only if it is still the set that the dry run showed.
  lockstep approve -n flux-system web --set 3f2a9c1b4d5e

  lockstep approve -n shop HelmRelease/postgres
  lockstep approve -n shop hazelcast/cache`,
		ValidArgsFunction: completeNames(kustomizev1.GroupVersion.WithKind(kustomizev1.KustomizationKind)),
		RunE:              f.run,
	}
	flags := cmd.Flags()
	f.cluster.bind(flags)
	flags.StringVarP(&f.namespace, "namespace", "n", "", "namespace of the apps (default: the kubeconfig context's)")
	flags.StringVar(&f.set, "set", "", "fail unless this is the set that is held")
	flags.BoolVar(&f.dryRun, "dry-run", false, "only show what is held")
	return cmd
}

func (f *approveFlags) run(cmd *cobra.Command, names []string) error {
	c, err := f.cluster.client()
	if err != nil {
		return err
	}
	if len(names) == 0 {
		return errors.New("name a Kustomization" + suggestApprovals(cmd.Context(), c, f.namespace))
	}
	if f.namespace, err = f.cluster.namespaceOr(f.namespace); err != nil {
		return err
	}
	for _, name := range names {
		key := client.ObjectKey{Namespace: f.namespace, Name: name}
		approve := f.approveFor(&kustomizev1.Kustomization{}, kustomizev1.KustomizationKind)
		if cluster, named := strings.CutPrefix(strings.ToLower(name), hazelcastPrefix); named {
			key.Name, approve = cluster, f.approveLoss
		} else if release, named := strings.CutPrefix(strings.ToLower(name), releasePrefix); named {
			key.Name, approve = release, f.approveFor(&helmv2.HelmRelease{}, helmv2.HelmReleaseKind)
		}
		if err := approve(cmd.Context(), c, key, cmd.OutOrStdout()); err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
	}
	return nil
}

// anApp is a Kustomization or a HelmRelease.
type anApp interface {
	client.Object
	GetConditions() []metav1.Condition
}

// approveFor returns the approval of one kind of app, which is read into an empty one.
func (f *approveFlags) approveFor(held anApp, kind string) func(context.Context, client.Client, client.ObjectKey, io.Writer) error {
	return func(ctx context.Context, c client.Client, key client.ObjectKey, out io.Writer) error {
		if err := c.Get(ctx, key, held); apierrors.IsNotFound(err) {
			return errors.New("there is no such " + kind + suggestApprovals(ctx, c, ""))
		} else if err != nil {
			return err
		}
		return f.approve(ctx, c, held, out)
	}
}

func (f *approveFlags) approve(ctx context.Context, c client.Client, held anApp, out io.Writer) error {
	set := v1alpha1.HeldSet(v1alpha1.WithoutSuperseded(held.GetConditions()))
	switch {
	case set == "":
		return errors.New("it holds no deletion")
	case f.set != "" && f.set != set:
		return fmt.Errorf("it now holds the set %s, not %s", set, f.set)
	}
	fmt.Fprintln(out, apimeta.FindStatusCondition(held.GetConditions(), v1alpha1.PruneHeldCondition).Message)
	if f.dryRun {
		return nil
	}
	return storeApproval(ctx, c, held, v1alpha1.ApprovalAnnotation, set, out)
}

func storeApproval(ctx context.Context, c client.Client, obj client.Object, annotation, set string, out io.Writer) error {
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, annotation, set))
	if err := c.Patch(ctx, obj, patch, client.FieldOwner("lockstep")); err != nil {
		return err
	}
	fmt.Fprintf(out, "Approved the set %s of %s.\n", set, client.ObjectKeyFromObject(obj))
	return nil
}

// suggestApprovals ends an error with the commands that would work, if those can be found.
func suggestApprovals(ctx context.Context, c client.Reader, namespace string) string {
	apps, err := inspect.Apps(ctx, c, namespace)
	if err != nil {
		return ""
	}
	var commands []string
	for _, a := range apps {
		if a.HeldSet != "" {
			commands = append(commands, fmt.Sprintf("\n  lockstep approve -n %s %s", a.Key.Namespace, a.LocalName()))
		}
	}
	if len(commands) == 0 {
		return "; none holds a deletion"
	}
	return "; these hold deletions:" + strings.Join(commands, "")
}
