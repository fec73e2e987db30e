package inspect

import (
	"context"
	"slices"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/health"
)

var workloadKinds = []string{"Deployment", "StatefulSet", "DaemonSet", "Job", "Pod"}

// PodTroubles gives the reasons of the pods behind an app's workloads that are not healthy,
// also before the app's timeout puts one in its status. What cannot be read is left out.
func PodTroubles(ctx context.Context, api client.Reader, ks *kustomizev1.Kustomization) (troubles []string) {
	inventory, err := apply.ReadInventory(ks.Status.Inventory)
	if err != nil || ks.Spec.KubeConfig != nil {
		return nil
	}
	for _, ref := range inventory.Refs() {
		var live unstructured.Unstructured
		live.SetGroupVersionKind(ref.GVK)
		if !slices.Contains(workloadKinds, ref.GVK.Kind) || api.Get(ctx, client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, &live) != nil {
			continue
		}
		selection, hasPods := health.PodsOf(&live)
		var pods corev1.PodList
		if !hasPods || health.Of(&live).State == health.Healthy || api.List(ctx, &pods, &client.ListOptions{Namespace: ref.Namespace, Raw: &selection}) != nil {
			continue
		}
		if trouble := health.Trouble(pods.Items); trouble != "" {
			troubles = append(troubles, ref.String()+": "+trouble)
		}
	}
	return troubles
}
