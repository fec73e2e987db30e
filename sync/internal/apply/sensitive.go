package apply

import (
	"context"

	"github.com/go-logr/logr"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/redact"
)

// IsSensitive reports whether what other programs say of an object may quote a secret value. The
// owner is the app whose labels the live object has, or zero.
func (a Applier) IsSensitive(ref cluster.Ref, owner cluster.Owner) bool {
	return ref.GVK.GroupKind() == app.SecretKind || a.Sensitive != nil && a.Sensitive(ref, owner)
}

// unlogged returns the context for requests about an object. For a sensitive one it has no log,
// into which the client would copy the server's warnings.
func (a Applier) unlogged(ctx context.Context, ref cluster.Ref, owner cluster.Owner) context.Context {
	if a.IsSensitive(ref, owner) {
		return logr.NewContext(ctx, logr.Discard())
	}
	return ctx
}

// describeError words the failure of a request about one of the app's objects.
func (a Applier) describeError(ref cluster.Ref, err error) string {
	if a.IsSensitive(ref, a.Owner) {
		return redact.Error(err, kustomize.Object{})
	}
	return err.Error()
}
