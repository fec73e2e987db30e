package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/inspect"
)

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
		Short: "Let a Kustomization delete the objects that it holds back",
		Long: `Show the deletions that a Kustomization holds, and approve exactly those. If a later
commit would delete others too, it is held again.

A commit with the trailer "` + v1alpha1.ApprovalTrailer + `" does the same from Git.

With hazelcast/NAME, approve the stop or restart that a Hazelcast holds because it would
lose data.`,
		Example: `  lockstep approve -n flux-system web --dry-run
  lockstep approve -n flux-system web

  # Only if it is still the set that the dry run showed.
  lockstep approve -n flux-system web --set 3f2a9c1b4d5e

  lockstep approve -n shop hazelcast/cache`,
		ValidArgsFunction: completeNames(kustomizev1.GroupVersion.WithKind(kustomizev1.KustomizationKind)),
		RunE:              f.run,
	}
	flags := cmd.Flags()
	f.cluster.bind(flags)
	flags.StringVarP(&f.namespace, "namespace", "n", "", "namespace of the Kustomizations (default: the kubeconfig context's)")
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
		approve := f.approve
		if cluster, named := strings.CutPrefix(strings.ToLower(name), hazelcastPrefix); named {
			key.Name, approve = cluster, f.approveLoss
		}
		if err := approve(cmd.Context(), c, key, cmd.OutOrStdout()); err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
	}
	return nil
}

func (f *approveFlags) approve(ctx context.Context, c client.Client, key client.ObjectKey, out io.Writer) error {
	var ks kustomizev1.Kustomization
	if err := c.Get(ctx, key, &ks); apierrors.IsNotFound(err) {
		return errors.New("there is no such Kustomization" + suggestApprovals(ctx, c, ""))
	} else if err != nil {
		return err
	}
	set := v1alpha1.HeldSet(v1alpha1.WithoutSuperseded(ks.Status.Conditions))
	switch {
	case set == "":
		return errors.New("it holds no deletion")
	case f.set != "" && f.set != set:
		return fmt.Errorf("it now holds the set %s, not %s", set, f.set)
	}
	fmt.Fprintln(out, apimeta.FindStatusCondition(ks.Status.Conditions, v1alpha1.PruneHeldCondition).Message)
	if f.dryRun {
		return nil
	}
	return storeApproval(ctx, c, &ks, v1alpha1.ApprovalAnnotation, set, out)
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
			commands = append(commands, fmt.Sprintf("\n  lockstep approve -n %s %s", a.Key.Namespace, a.Key.Name))
		}
	}
	if len(commands) == 0 {
		return "; none holds a deletion"
	}
	return "; these hold deletions:" + strings.Join(commands, "")
}
