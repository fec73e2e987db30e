package source

import (
	"context"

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

// isSensitive reports whether an app has put a secret value into a source, as into its URL. An
// app without a record does not count: it may need this very source to make one.
func (o Options) isSensitive(ctx context.Context, kind string, source metav1.Object) bool {
	ref := cluster.Ref{GVK: sourcev1.GroupVersion.WithKind(kind), Namespace: source.GetNamespace(), Name: source.GetName()}
	record := app.Tracer{Graph: o.Apps.Graph(ctx)}.Record(cluster.OwnerOf(source))
	return record != nil && record.Objects.Has(ref.ID())
}
