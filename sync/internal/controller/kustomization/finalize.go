package kustomization

import (
	"context"
	"errors"
	"fmt"
	"time"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/handover"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

// finalize deletes the objects of a deleted Kustomization, as its policy says,
// and then lets it go.
func (r *reconciler) finalize(ctx context.Context, d *draft) (time.Time, error) {
	if !controllerutil.ContainsFinalizer(d.Object, kube.Finalizer) {
		return time.Time{}, nil
	}
	if d.Object.Status.Inventory == nil || !app.DeletesObjects(d.Object) {
		return time.Time{}, d.RemoveFinalizer(ctx)
	}
	p, err := r.newPass(d)
	if err != nil {
		return time.Time{}, err
	}
	result := p.dismantle(ctx)
	if result.state == succeeded {
		p.announceChanges(ctx)
		return time.Time{}, d.RemoveFinalizer(ctx)
	}
	if err := p.report(ctx, result); err != nil {
		return time.Time{}, err
	}
	return p.memory.schedule(p.ks, result, time.Time{}, time.Now()), nil
}

func (p *pass) dismantle(ctx context.Context) outcome {
	orphan := func(why string) outcome {
		p.emit(ctx, corev1.EventTypeWarning, meta.PruneFailedReason, fmt.Sprintf("%d objects are left in place: %s", len(p.Inventory), why))
		return outcome{state: succeeded}
	}
	p.memory.variables = nil
	if uninstalling, err := p.reconciler.isUninstalling(ctx); err != nil {
		return failure(meta.PruneFailedReason, err)
	} else if uninstalling {
		return orphan("the CRD of Kustomizations is being deleted")
	}
	if err := p.connect(ctx); apierrors.IsNotFound(err) || errors.Is(err, errNoKubeconfig) {
		// The inventory names objects of another cluster, whose namesakes here must stay.
		return orphan(err.Error())
	} else if err != nil {
		return failure(meta.PruneFailedReason, err)
	}
	if account := p.reconciler.Account(p.ks.Spec.ServiceAccountName); account != "" && p.ks.Spec.KubeConfig == nil {
		err := p.reconciler.api.Get(ctx, types.NamespacedName{Namespace: p.ks.Namespace, Name: account}, &corev1.ServiceAccount{})
		if apierrors.IsNotFound(err) {
			return orphan("ServiceAccount " + account + " is gone")
		} else if err != nil {
			return failure(meta.PruneFailedReason, err)
		}
	}

	if p.memory.secrets == nil {
		_ = p.loadVariables(ctx) // Only to hide them. They may have gone first.
	}
	delete(p.Inventory, p.selfID())
	p.open(ctx)
	p.Disown()
	if err := p.prune(ctx); err != nil {
		return failure(meta.PruneFailedReason, err)
	}
	if wakeAt := p.noteHindrance(); p.hindrance != nil {
		return progress("Waiting to delete its objects: "+p.hindrance.hide(p.hindrance.Why), wakeAt)
	}
	if deadline := p.terminationDeadline(ctx); time.Now().Before(deadline) {
		return progress(fmt.Sprintf("Waiting for %d objects to terminate", len(p.Inventory)), kube.Earliest(deadline, time.Now().Add(pollInterval)))
	}
	return outcome{state: succeeded}
}

// terminationDeadline is how long the app stays for objects that are terminating. Besides
// its policy, that is for as long as they may need something that goes after it.
func (p *pass) terminationDeadline(ctx context.Context) time.Time {
	if len(p.Inventory) == 0 {
		return time.Time{}
	}
	deadline := p.LastDeletion().Add(p.ks.GetTimeout())
	census, err := p.reconciler.claims.Census(ctx, p.ks)
	if err != nil || p.ks.GetDeletionPolicy() == kustomizev1.DeletionPolicyWaitForTermination || census.IsAwaited() ||
		!census.IsDeletedByHand() && p.IsFinalizing(p.ks.GetTimeout()) {
		return deadline
	}
	return time.Time{}
}

// isCutOff reports whether a deleted app would wait in vain for its source to be rendered.
func (p *pass) isCutOff(census *handover.Census) bool {
	return p.lack.state == stalled || p.lack == unavailable(app.Source(p.ks), "not found") || p.lack.state == failed && census.IsDeletedByHand()
}

// isUninstalling reports whether Kustomizations are deleted because their CRD is, as by
// `helm uninstall` of Flux. Nobody means the workloads by that.
func (r *reconciler) isUninstalling(ctx context.Context) (bool, error) {
	var crd metav1.PartialObjectMetadata
	crd.SetGroupVersionKind(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"))
	err := r.api.Get(ctx, types.NamespacedName{Name: "kustomizations." + app.Kind.Group}, &crd)
	if apierrors.IsForbidden(err) {
		return false, nil
	}
	return crd.DeletionTimestamp != nil, err
}
