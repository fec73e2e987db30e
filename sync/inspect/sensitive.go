package inspect

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/redact"
)

func tracerOf(ctx context.Context, api client.Reader) app.Tracer {
	return app.Tracer{Graph: app.Lister{Reader: api, Kinds: kinds}.Graph(ctx)}
}

// A Quoter learns from the apps' statuses what may be repeated of an object's own words.
type Quoter struct{ Reader client.Reader }

// Quote returns the message of an object's condition, or only the reason if an app has put a
// Secret's value into the object.
func (q Quoter) Quote(ctx context.Context, kind schema.GroupVersionKind, obj metav1.Object, condition metav1.Condition) string {
	ref := cluster.Ref{GVK: kind, Namespace: obj.GetNamespace(), Name: obj.GetName()}
	if condition.Message == "" || !tracerOf(ctx, q.Reader).IsSensitive(ref, cluster.OwnerOf(obj)) {
		return condition.Message
	}
	return redact.Condition(condition)
}
