package environment

import (
	"context"
	"errors"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
)

const releaseRole = objectName + "-releases"

var releaseKind = helmv2.GroupVersion.WithKind(helmv2.HelmReleaseKind)

// releaseParts are the right to have releases, and the account that those act as. What they may
// say is the admission policy's to decide.
func (d Desired) releaseParts() []part {
	role := &rbacv1.Role{ObjectMeta: d.metaInEnvironment(releaseRole)}
	account := &corev1.ServiceAccount{ObjectMeta: d.metaInEnvironment(v1alpha1.EnvironmentAccount)}
	return []part{
		{role, func() {
			role.Rules = []rbacv1.PolicyRule{manage(releaseKind.Group, "helmreleases"), manage(sourcev1.GroupVersion.Group, "helmrepositories", "ocirepositories")}
		}},
		d.binding(releaseRole),
		{account, func() { account.AutomountServiceAccountToken = new(false) }},
	}
}

// dropReleases deletes those of a terminating namespace without an uninstall, which could neither
// start a hook there nor count on its rights. Their objects go with the namespace.
func dropReleases(ctx context.Context, c client.Client, namespace string) error {
	releases, err := listIfServed(ctx, c, releaseKind, client.InNamespace(namespace))
	for _, release := range releases {
		dropErr := c.Delete(ctx, release.DeepCopy())
		if dropErr == nil {
			dropErr = c.Patch(ctx, &release, client.RawPatch(types.MergePatchType, []byte(`{"metadata": {"finalizers": null}}`)))
		}
		err = errors.Join(err, client.IgnoreNotFound(dropErr))
	}
	return err
}

// removeHelmCharts deletes those that the releases of a namespace, which is gone, had in others.
func removeHelmCharts(ctx context.Context, c client.Client, namespace string) error {
	ofReleases := client.MatchingLabels{releaseKind.Group + "/namespace": namespace}
	charts, err := listIfServed(ctx, c, sourcev1.GroupVersion.WithKind(sourcev1.HelmChartKind), ofReleases)
	for _, chart := range charts {
		if chart.Name == namespace+"-"+cluster.ReleaseOf(&chart).Name {
			err = errors.Join(err, client.IgnoreNotFound(c.Delete(ctx, &chart)))
		}
	}
	return err
}

// listIfServed finds nothing of a kind that the cluster lacks, or that Lockstep has no rights for.
func listIfServed(ctx context.Context, c client.Client, kind schema.GroupVersionKind, option client.ListOption) ([]metav1.PartialObjectMetadata, error) {
	var list metav1.PartialObjectMetadataList
	list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	err := c.List(ctx, &list, option)
	if meta.IsNoMatchError(err) || apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
		return nil, nil
	}
	for i := range list.Items {
		list.Items[i].SetGroupVersionKind(kind)
	}
	return list.Items, err
}
