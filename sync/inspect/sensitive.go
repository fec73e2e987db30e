package inspect

import (
	"context"
	"crypto/sha256"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/redact"
)

func tracerOf(ctx context.Context, api client.Reader) app.Tracer {
	return app.Tracer{Graph: app.Lister{Reader: api, Kinds: kinds}.Graph(ctx)}
}

func isSensitive(ctx context.Context, api client.Reader, kind schema.GroupVersionKind, obj metav1.Object) bool {
	return tracerOf(ctx, api).IsSensitive(cluster.Ref{GVK: kind, Namespace: obj.GetNamespace(), Name: obj.GetName()}, cluster.OwnerOf(obj))
}

// maxPublic bounds the versions of objects that a [Sensitivity] remembers.
const maxPublic = 10_000

// Sensitivity tells a controller which of its objects have a Secret's value. An app records that
// before it writes an object, but a cache may hear of the object first. So before a version of an
// object counts as public, the API server is asked once.
type Sensitivity struct {
	cache, api client.Reader
	public     *lru.Cache
}

// NewSensitivity takes a reader that is cached, and one that is not.
func NewSensitivity(cache, api client.Reader) Sensitivity {
	return Sensitivity{cache, api, lru.New(maxPublic)}
}

// IsSensitive reports whether an app has put a Secret's value into an object, or may have.
func (s Sensitivity) IsSensitive(ctx context.Context, kind schema.GroupVersionKind, obj metav1.Object) bool {
	if isSensitive(ctx, s.cache, kind, obj) {
		return true
	}
	version := sha256.Sum256(fmt.Append(nil, obj.GetUID(), obj.GetGeneration(), obj.GetLabels(), obj.GetAnnotations()))
	if _, isPublic := s.public.Get(version); !isPublic && isSensitive(ctx, s.api, kind, obj) {
		return true
	}
	s.public.Add(version, nil)
	return false
}

// A Quoter learns from the apps' statuses what may be repeated of an object's own words.
type Quoter struct{ Reader client.Reader }

// Quote returns the message of an object's condition, or only the reason if an app has put a
// Secret's value into the object.
func (q Quoter) Quote(ctx context.Context, kind schema.GroupVersionKind, obj metav1.Object, condition metav1.Condition) string {
	if condition.Message == "" || !isSensitive(ctx, q.Reader, kind, obj) {
		return condition.Message
	}
	return redact.Condition(condition)
}
