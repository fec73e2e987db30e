package kustomization

import (
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/health"
)

// judgeAndExplain is judge, with the pods' own reasons added to a failure. Pods
// are read only then, under the app's identity, and once for each verdict.
func (p *pass) judgeAndExplain(ctx context.Context, objects []apply.Object, start time.Time) judgement {
	now := time.Now()
	if j := judge(objects, start, p.ks.GetTimeout(), now); j.status != metav1.ConditionFalse {
		return j
	}
	explained, left := slices.Clone(objects), maxNamed
	for i, obj := range explained {
		if obj.Health.State == health.Healthy || left == 0 {
			continue
		}
		left--
		if trouble := p.podTrouble(ctx, obj); trouble != "" {
			explained[i].Health.Message = trouble + " (" + obj.Health.Message + ")"
		}
	}
	return judge(explained, start, p.ks.GetTimeout(), now)
}

// podTrouble is empty if the pods have no complaint, or cannot be read.
func (p *pass) podTrouble(ctx context.Context, obj apply.Object) string {
	if p.memory.secrets == nil {
		return "" // A pod's reason may quote a Secret, which could not be hidden.
	}
	trouble, known := p.memory.podTroubles[obj]
	if known {
		return trouble
	}
	if live, err := p.Client.Get(ctx, obj.Ref); err == nil {
		if selection, ok := health.PodsOf(live); ok {
			pods, _ := p.Client.ListPods(ctx, obj.Ref.Namespace, selection)
			trouble = health.Trouble(pods)
		}
	}
	p.memory.podTroubles[obj] = trouble
	return trouble
}
