package kustomization

import (
	"context"
	"slices"
	"time"

	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/health"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

// silencePatience is how long a new object's controller has to write a status. Some
// never do.
const silencePatience = 30 * time.Second

// heedSilence takes the health from new objects that are expected to get conditions
// and have no status yet. It also returns when the first of them passes all the same.
func (p *pass) heedSilence(ctx context.Context, objects []apply.Object) (heeded []apply.Object, wakeAt time.Time) {
	heeded = slices.Clone(objects)
	for i, obj := range objects {
		if obj.Health.SilentSince.IsZero() || !p.Client.DeclaresConditions(ctx, obj.Ref.GVK) {
			continue
		}
		if end := obj.Health.SilentSince.Add(silencePatience); time.Now().Before(end) {
			heeded[i].Health = health.Verdict{State: health.Progressing, Message: "its controller has written no status yet"}
			wakeAt = kube.Earliest(wakeAt, end)
		} else {
			p.silent = append(p.silent, obj.Ref.String())
		}
	}
	return heeded, wakeAt
}
