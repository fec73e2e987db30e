package kustomization

import (
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lockstep-gitops/lockstep/sync/internal/kube/metrics"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/prune"
)

// count adds a pass to the metrics. An app has a series only once it has something to count.
func (p *pass) count() {
	metrics.CountLookups("apply", p.Result.Spared, p.Result.Verified)
	for _, change := range p.Result.Changes {
		if change.Repair {
			metrics.DriftRepairs.WithLabelValues(p.ks.Namespace, p.ks.Name).Inc()
		}
	}
	switch h := p.hindrance; {
	case !apimeta.IsStatusConditionTrue(p.ks.Status.Conditions, v1alpha1.PruneHeldCondition):
		metrics.HeldDeletions.DeleteLabelValues(p.ks.Namespace, p.ks.Name)
	case h != nil && h.held:
		metrics.HeldDeletions.WithLabelValues(p.ks.Namespace, p.ks.Name).Set(float64(len(prune.All(h.Deletions))))
	}
}

func countRender(isNew bool) {
	if isNew {
		metrics.CountLookups("render", 0, 1)
	} else {
		metrics.CountLookups("render", 1, 0)
	}
}

func dropSeries(key types.NamespacedName) {
	metrics.DriftRepairs.DeleteLabelValues(key.Namespace, key.Name)
	metrics.HeldDeletions.DeleteLabelValues(key.Namespace, key.Name)
}
