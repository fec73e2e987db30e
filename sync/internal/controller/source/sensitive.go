package source

import (
	"context"
	"slices"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/redact"
)

// withheldError says only what sort of failure it wraps.
type withheldError struct{ error }

func (e withheldError) Error() string { return classify(e.error).reason + redact.Withheld }
func (e withheldError) Unwrap() error { return e.error }

// isSensitive reports whether an app has put a secret value into a source, as into its URL. The cache
// may hear of the source before the app's record, so the API server has the last word.
func (o Options) isSensitive(ctx context.Context, kind string, source metav1.Object) bool {
	ref := cluster.Ref{GVK: sourcev1.GroupVersion.WithKind(kind), Namespace: source.GetNamespace(), Name: source.GetName()}
	owner := cluster.OwnerOf(source)
	return slices.ContainsFunc([]app.Lister{o.Apps, o.Apps.Uncached()}, func(apps app.Lister) bool {
		tracer := app.Tracer{Graph: apps.Graph(ctx)}
		if a := o.Apps.Graph(ctx)(owner); a != nil && a.Source.Kind == kind && a.Source.Namespace == ref.Namespace && a.Source.Name == ref.Name {
			// An app needs its own source to make a record, so the lack of one does not count.
			record := tracer.Record(owner)
			return record != nil && record.Objects.Has(ref.ID())
		}
		return tracer.IsSensitive(ref, owner)
	})
}
