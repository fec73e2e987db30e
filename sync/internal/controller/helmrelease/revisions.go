package helmrelease

import (
	"context"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
)

var _ app.RevisionLister = Kind{}

// Revisions implements app.RevisionLister. The status has the charts of the last few, and the
// labels of Helm's Secrets tell of the older ones. The Secrets' content is not read.
func (Kind) Revisions(ctx context.Context, api client.Reader, a *app.App) []app.Revision {
	status, byNumber := typed(a.Object).Status, map[int]app.Revision{}
	for _, s := range status.History {
		byNumber[s.Version] = app.Revision{Number: s.Version, At: s.LastDeployed.Time, Status: s.Status, Chart: s.VersionedChartName(), AppVersion: s.AppVersion}
	}
	var stored metav1.PartialObjectMetadataList
	stored.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("SecretList"))
	if len(status.History) > 0 && status.StorageNamespace != "" && !a.Remote {
		// Without the right, the status is all there is.
		_ = api.List(ctx, &stored, client.InNamespace(status.StorageNamespace), client.MatchingLabels{"owner": "helm", "name": status.History[0].Name})
	}
	for _, secret := range stored.Items {
		if number, err := strconv.Atoi(secret.Labels["version"]); err == nil {
			r := byNumber[number]
			r.Number, r.At, r.Status = number, secret.CreationTimestamp.Time, secret.Labels["status"]
			byNumber[number] = r
		}
	}
	return slices.SortedFunc(maps.Values(byNumber), func(a, b app.Revision) int { return b.Number - a.Number })
}
