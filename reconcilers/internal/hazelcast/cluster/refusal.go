package cluster

import (
	"context"
	"slices"
	"time"

	fluxmeta "github.com/fluxcd/pkg/apis/meta"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/reconcilers/internal/lifecycle"
)

const (
	reasonPodRefused = "PodRefused"

	// refusalPatience outlasts a refusal that passes, as by a quota that still counts the pod before.
	refusalPatience = 10 * time.Second
)

// checkPodsAreAdmitted says why a pod is missing, if the API server has refused it. Only the
// StatefulSet's events tell of that.
func (p *pass) checkPodsAreAdmitted(ctx context.Context) error {
	if wanted := *p.set.Spec.Replicas; len(p.pods) >= int(wanted) || p.set.Status.Replicas >= wanted {
		return nil
	}
	var events corev1.EventList
	err := p.live.List(ctx, &events, client.InNamespace(p.hz.Namespace), client.MatchingFields{"involvedObject.uid": string(p.set.UID), "reason": "FailedCreate"})
	if err != nil || len(events.Items) == 0 {
		return err
	}
	latest := slices.MaxFunc(events.Items, func(a, b corev1.Event) int { return a.LastTimestamp.Compare(b.LastTimestamp.Time) })
	if p.hasBeenRefusedForLong() {
		return lifecycle.Stall(reasonPodRefused, "%s", latest.Message)
	}
	return lifecycle.Wait(reasonPodRefused, "%s", latest.Message)
}

func (p *pass) hasBeenRefusedForLong() bool {
	for kind, patience := range map[string]time.Duration{fluxmeta.ReconcilingCondition: refusalPatience, fluxmeta.StalledCondition: 0} {
		c := meta.FindStatusCondition(p.hz.Status.Conditions, kind)
		if c != nil && c.Reason == reasonPodRefused && c.ObservedGeneration == p.hz.Generation && time.Since(c.LastTransitionTime.Time) >= patience {
			return true
		}
	}
	return false
}
