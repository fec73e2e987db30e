package engine

import (
	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/decide"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube/metrics"
)

// count adds a result to the metrics. An app has a series only once it has something to count.
func count(a *app.App, r result) {
	metrics.SuspendedSince.DeleteLabelValues(a.Namespace, app.LocalName(a.Key))
	metrics.CountLookups("apply", r.apply.Spared, r.apply.Verified)
	for _, change := range r.apply.Changes {
		if change.Repair {
			metrics.DriftRepairs.WithLabelValues(a.Namespace, app.LocalName(a.Key)).Inc()
		}
	}
	switch b := r.prune.blocker; {
	case !a.Has(v1alpha1.PruneHeldCondition):
		metrics.HeldDeletions.DeleteLabelValues(a.Namespace, app.LocalName(a.Key))
	case b != nil && b.Action == decide.Hold:
		metrics.HeldDeletions.WithLabelValues(a.Namespace, app.LocalName(a.Key)).Set(float64(len(decide.All(b.Deletions))))
	}
}

func countRender(isNew bool) {
	if isNew {
		metrics.CountLookups("render", 0, 1)
	} else {
		metrics.CountLookups("render", 1, 0)
	}
}

func dropSeries(key app.Key) {
	metrics.SuspendedSince.DeleteLabelValues(key.Namespace, app.LocalName(key))
	metrics.DriftRepairs.DeleteLabelValues(key.Namespace, app.LocalName(key))
	metrics.HeldDeletions.DeleteLabelValues(key.Namespace, app.LocalName(key))
}
