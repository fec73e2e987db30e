package flux

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
)

// CheckNothingHeld fails if starting the controllers would delete objects that Lockstep is
// holding back, or publish commits that it is. Flux has neither a guard nor Gates.
func (h Handover) CheckNothingHeld(ctx context.Context, adopted []appsv1.Deployment) error {
	var apps kustomizev1.KustomizationList
	var releases helmv2.HelmReleaseList
	for controller, list := range map[string]client.ObjectList{Kustomize: &apps, Helm: &releases} {
		if includes(adopted, controller) {
			if err := h.listIfServed(ctx, list); err != nil {
				return err
			}
		}
	}
	var holding []string
	for _, app := range apps.Items {
		if !app.Spec.Suspend && holdsDeletions(app.Status.Conditions) {
			holding = append(holding, app.Namespace+"/"+app.Name)
		}
	}
	for _, release := range releases.Items {
		if !release.Spec.Suspend && holdsDeletions(release.Status.Conditions) {
			holding = append(holding, nameOfRelease(&release))
		}
	}
	if len(holding) > 0 {
		return fmt.Errorf("nothing was changed, because Flux would delete at once what is held back in %s; put the objects back in Git, approve their deletion, or suspend the app",
			strings.Join(holding, ", "))
	}
	if includes(adopted, Source) {
		return h.checkNoGates(ctx)
	}
	return nil
}

func (h Handover) checkNoGates(ctx context.Context) error {
	var gates v1alpha1.GateList
	if err := h.listIfServed(ctx, &gates); err != nil || len(gates.Items) == 0 {
		return err
	}
	var names []string
	for _, gate := range gates.Items {
		names = append(names, gate.Namespace+"/"+gate.Name)
	}
	return fmt.Errorf("nothing was changed, because Flux would publish every commit past these Gates: %s; delete them first", strings.Join(names, ", "))
}

func holdsDeletions(conditions []metav1.Condition) bool {
	return apimeta.IsStatusConditionTrue(conditions, v1alpha1.PruneHeldCondition) || apimeta.IsStatusConditionTrue(conditions, v1alpha1.PrunePendingCondition)
}

func nameOfRelease(release *helmv2.HelmRelease) string {
	return helmv2.HelmReleaseKind + "/" + client.ObjectKeyFromObject(release).String()
}

func (h Handover) listIfServed(ctx context.Context, list client.ObjectList) error {
	if err := h.Client.List(ctx, list); !apimeta.IsNoMatchError(err) {
		return err
	}
	return nil
}

func (h Handover) sourcesAreServed(ctx context.Context) (bool, error) {
	for _, kind := range []string{sourcev1.GitRepositoryKind, sourcev1.OCIRepositoryKind, sourcev1.HelmChartKind, sourcev1.ExternalArtifactKind} {
		var sources unstructured.UnstructuredList
		sources.SetGroupVersionKind(sourcev1.GroupVersion.WithKind(kind))
		if err := h.listIfServed(ctx, &sources); err != nil || slices.ContainsFunc(sources.Items, lacksTarball) {
			return false, err
		}
	}
	return true, nil
}

func lacksTarball(source unstructured.Unstructured) bool {
	isSuspended, _, _ := unstructured.NestedBool(source.Object, "spec", "suspend")
	artifact, hasArtifact, _ := unstructured.NestedMap(source.Object, "status", "artifact")
	url, _ := artifact["url"].(string)
	return !isSuspended && hasArtifact && url == ""
}

// awaitIdleReleases waits until Helm is at work on no release. The next controller would find
// a revision half done, count it as failed, and make another.
func (h Handover) awaitIdleReleases(ctx context.Context) error {
	var busy []string
	err := h.await(ctx, "the Helm releases to be idle", func(ctx context.Context) (bool, error) {
		var releases helmv2.HelmReleaseList
		if err := h.listIfServed(ctx, &releases); err != nil || len(releases.Items) == 0 {
			return err == nil, err
		}
		var revisions metav1.PartialObjectMetadataList
		revisions.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("SecretList"))
		if err := h.Client.List(ctx, &revisions, client.MatchingLabels{"owner": "helm"}); err != nil {
			return false, err
		}
		before := busy
		if busy = busyReleases(releases.Items, revisions.Items); len(busy) > 0 && len(before) == 0 {
			fmt.Fprintln(h.Out, "Waiting for", strings.Join(busy, ", "))
		}
		return len(busy) == 0, nil
	})
	if err != nil && len(busy) > 0 {
		return fmt.Errorf("there is still an action under way in %s; run the command again when it is done, or suspend the release", strings.Join(busy, ", "))
	}
	return err
}

// busyReleases names those with an action under way. The revisions are Helm's Secrets.
func busyReleases(releases []helmv2.HelmRelease, revisions []metav1.PartialObjectMetadata) (busy []string) {
	newest, status := map[types.NamespacedName]int{}, map[types.NamespacedName]string{}
	for _, revision := range revisions {
		key := types.NamespacedName{Namespace: revision.Namespace, Name: revision.Labels["name"]}
		if version, _ := strconv.Atoi(revision.Labels["version"]); version > newest[key] {
			newest[key], status[key] = version, revision.Labels["status"]
		}
	}
	for _, release := range releases {
		stored := status[types.NamespacedName{Namespace: release.GetStorageNamespace(), Name: storedName(&release)}]
		isPending := release.Spec.KubeConfig == nil && (strings.HasPrefix(stored, "pending-") || stored == "uninstalling")
		// Only the status tells of a test, or of a release in another cluster.
		isAtWork := apimeta.IsStatusConditionTrue(release.Status.Conditions, meta.ReconcilingCondition) &&
			apimeta.IsStatusConditionPresentAndEqual(release.Status.Conditions, meta.ReadyCondition, metav1.ConditionUnknown)
		if !release.Spec.Suspend && (isPending || isAtWork) {
			busy = append(busy, nameOfRelease(&release))
		}
	}
	return busy
}

// storedName is a release's name as Flux fits it to Helm's limit.
func storedName(release *helmv2.HelmRelease) string {
	const limit, kept = 53, 40
	name := release.GetReleaseName()
	if len(name) <= limit {
		return name
	}
	return fmt.Sprintf("%s-%x", name[:kept], sha256.Sum256([]byte(name)))[:limit]
}
