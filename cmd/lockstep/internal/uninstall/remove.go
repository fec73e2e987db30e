package uninstall

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	ssautils "github.com/fluxcd/pkg/ssa/utils"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/deployment"
	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/lease"
)

const pollInterval = 250 * time.Millisecond

// A Remover carries plans out. Each step can be repeated, so a removal that was cut short is
// finished by running it again.
type Remover struct {
	Client client.Client
	// Timeout bounds each wait.
	Timeout time.Duration
	Out     io.Writer
}

// Remove stops Lockstep, and then deletes what the plan says.
func (r Remover) Remove(ctx context.Context, p *Plan) error {
	leases := []types.NamespacedName{{Namespace: p.namespace, Name: lease.Name(labels.Everything())}}
	for _, installation := range p.removed {
		if err := r.stop(ctx, installation.Deployment); err != nil {
			return err
		}
		leases = append(leases, lease.Of(installation))
	}
	if err := r.removeKinds(ctx, p.kinds, p.losesController); err != nil {
		return err
	}
	if err := r.openBudgets(ctx); err != nil {
		return err
	}
	if err := r.deleteAll(ctx, p.objects); err != nil {
		return err
	}
	for _, key := range slices.Compact(leases) {
		if err := r.deleteLease(ctx, key); err != nil {
			return err
		}
	}
	return nil
}

// FinishDeletion completes a deletion of the manifests that was begun by other means, and
// hangs on finalizers for want of a Lockstep. Applying them before that would come to nothing.
func (r Remover) FinishDeletion(ctx context.Context, manifests []*unstructured.Unstructured) error {
	var kinds []kind
	var namespaces []client.Object
	for _, manifest := range manifests {
		if !ssautils.IsCRD(manifest) && !ssautils.IsNamespace(manifest) {
			continue
		}
		live := &metav1.PartialObjectMetadata{}
		live.SetGroupVersionKind(manifest.GroupVersionKind())
		switch err := r.Client.Get(ctx, client.ObjectKeyFromObject(manifest), live); {
		case client.IgnoreNotFound(err) != nil:
			return err
		case live.DeletionTimestamp == nil:
			continue
		case ssautils.IsCRD(manifest):
			k := kindOf(manifest)
			k.fate = deleted
			kinds = append(kinds, k)
		default:
			namespaces = append(namespaces, live)
		}
		fmt.Fprintln(r.Out, "Finishing the deletion of", nameOf(manifest))
	}
	if err := r.removeKinds(ctx, kinds, func(client.Object) bool { return true }); err != nil {
		return err
	}
	return r.awaitGone(ctx, namespaces)
}

// stop scales a Deployment to zero, and marks it, since Lockstep may apply itself from Git. It
// repeats that while there are pods: an apply that was under way may undo it.
func (r Remover) stop(ctx context.Context, d *appsv1.Deployment) error {
	const patch = `{"metadata":{"annotations":{"kustomize.toolkit.fluxcd.io/reconcile":"disabled"}},"spec":{"replicas":0}}`
	return r.await(ctx, func(ctx context.Context) (string, error) {
		if err := r.Client.Patch(ctx, d, client.RawPatch(types.MergePatchType, []byte(patch))); err != nil {
			return "", client.IgnoreNotFound(err)
		}
		if lingers, err := deployment.HasPods(ctx, r.Client, d); lingers || err != nil || d.Status.ObservedGeneration != d.Generation {
			return nameOf(d) + " to stop", err
		}
		return "", nil
	})
}

// deleteLease leaves a Lease that is in use, as by `lockstep run` on somebody's machine.
func (r Remover) deleteLease(ctx context.Context, key types.NamespacedName) error {
	holder, err := lease.Holder(ctx, r.Client, key)
	if err != nil {
		return err
	}
	if holder != "" {
		fmt.Fprintf(r.Out, "Take care: the Lockstep %s still holds the Lease %s; stop it\n", holder, key)
		return nil
	}
	return client.IgnoreNotFound(r.Client.Delete(ctx, &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}))
}

func (r Remover) deleteAll(ctx context.Context, objects []client.Object) error {
	for _, obj := range objects {
		if err := r.Client.Delete(ctx, obj); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("deleting %s: %w", obj.GetName(), err)
		}
	}
	return r.awaitGone(ctx, objects)
}

func (r Remover) awaitGone(ctx context.Context, objects []client.Object) error {
	return r.await(ctx, func(ctx context.Context) (string, error) {
		for ; len(objects) > 0; objects = objects[1:] {
			if err := r.Client.Get(ctx, client.ObjectKeyFromObject(objects[0]), objects[0]); !apierrors.IsNotFound(err) {
				return objects[0].GetName() + " to go", err
			}
		}
		return "", nil
	})
}

// await repeats a step until that names nothing more to wait for.
func (r Remover) await(ctx context.Context, step func(context.Context) (awaited string, err error)) error {
	var last string
	err := wait.PollUntilContextTimeout(ctx, pollInterval, r.Timeout, true, func(ctx context.Context) (bool, error) {
		awaited, err := step(ctx)
		last = cmp.Or(awaited, last)
		return awaited == "", err
	})
	if wait.Interrupted(err) {
		return fmt.Errorf("waiting for %s: %w; run the command again to go on", last, err)
	}
	return err
}
