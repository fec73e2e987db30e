package apply

import (
	"context"

	"github.com/go-logr/logr"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/health"
	"github.com/lockstep-gitops/lockstep/sync/internal/redact"
)

// IsSensitive reports whether what other programs say of an object may quote a secret value. The
// owner is the app whose labels the live object has, or zero.
func (a Applier) IsSensitive(ref cluster.Ref, owner cluster.Owner) bool {
	return ref.GVK.GroupKind() == app.SecretKind || a.Sensitive != nil && a.Sensitive(ref, owner)
}

// A Takeover is an object that is about to be written, and has another app's labels.
type Takeover struct {
	Ref  cluster.Ref
	From cluster.Owner
	// KeepsValues is set if the write may leave values that the other app has given it.
	KeepsValues bool
	// HasComplaint is set if its status has a message that Lockstep would repeat.
	HasComplaint bool
}

// Takeovers returns what Write would take from other apps than one.
func (b *Batch) Takeovers(self cluster.Owner) (taken []Takeover) {
	for _, s := range pick(b.steps, write) {
		if from := s.owner(); s.live != nil && from != self && from != (cluster.Owner{}) {
			taken = append(taken, Takeover{s.ref, from, s.createOnly || len(s.ignored) > 0, cluster.Observe(s.live).Health.State != health.Healthy})
		}
	}
	return taken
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
