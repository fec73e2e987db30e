package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/reconcilers/internal/lifecycle"
)

// replicas is the StatefulSet's count, or that of the pods if they have outlived it.
func (p *pass) replicas() int32 {
	switch {
	case p.set != nil:
		return *p.set.Spec.Replicas
	case len(p.pods) > 0:
		return p.pods[len(p.pods)-1].ordinal + 1
	default:
		return 0
	}
}

func (p *pass) rolloutState() rolloutState {
	now := rolloutState{pods: p.pods, replicas: p.replicas(), wanted: p.hz.Spec.Size(), persistent: p.hz.Spec.Persistence != nil}
	if p.set != nil && p.set.Status.ObservedGeneration == p.set.Generation {
		now.revision = p.set.Status.UpdateRevision
	}
	return now
}

// advance applies the StatefulSet and takes the next step. It returns an error
// made by lifecycle.Wait as underWay until the cluster is whole and up to date.
func (p *pass) advance(ctx context.Context, template corev1.PodTemplateSpec, now rolloutState) (underWay, err error) {
	if err := p.applySet(ctx, template, now.replicas); err != nil {
		return nil, err
	}
	p.applied = true
	if p.rolloutState().revision != now.revision {
		now.revision = "" // The template has just changed.
	}
	return p.takeStep(ctx, now, func(replicas int32) error { return p.applySet(ctx, template, replicas) })
}

// takeStep carries out the plan's next step, if that is safe, and returns as advance does.
func (p *pass) takeStep(ctx context.Context, now rolloutState, scale func(replicas int32) error) (underWay, err error) {
	next := now.plan()
	if next.reason == "" {
		return nil, p.recordRevision(ctx)
	}
	underWay = lifecycle.Wait(next.reason, "%s", next.message)
	if next.mustBeSafe != nil {
		if danger := p.whyUnsafe(ctx, next.mustBeSafe); danger != "" {
			return lifecycle.Wait(next.reason, "%s; %s", next.message, danger), nil
		}
		if allowed, err := p.mayRestart(ctx, now, next.restart); !allowed {
			return underWay, err
		}
	}
	if err := p.takeAway(ctx, next); err != nil || next.replicas == now.replicas {
		return underWay, err
	}
	return underWay, scale(next.replicas)
}

// mayRestart holds a restart that would lose data until it is approved. One approval covers a
// whole roll, or one member's move.
func (p *pass) mayRestart(ctx context.Context, now rolloutState, pods memberPods) (bool, error) {
	holding := pods.where(memberPod.mayHoldData)
	if len(holding) == 0 {
		return true, nil
	}
	loss, err := p.lossByRestart(ctx)
	if err != nil || loss == "" {
		return err == nil, err
	}
	if now.isOutdated(holding[0]) {
		return p.isApproved("roll", now.revision, loss), nil
	}
	return p.isApproved("move from a cordoned node", string(holding[0].pod.UID), loss), nil
}

func (p *pass) takeAway(ctx context.Context, next step) error {
	for _, s := range next.shutDown {
		ctrl.LoggerFrom(ctx).Info("Asking a member to hand over its data and exit", "pod", s.pod.Name)
		if err := s.member.Client.ShutDown(ctx); err != nil {
			return fmt.Errorf("shutting down %s: %w", s.pod.Name, err)
		}
	}
	for _, s := range next.restart {
		ctrl.LoggerFrom(ctx).Info("Restarting a member", "pod", s.pod.Name)
		if err := p.children.Delete(ctx, s.pod); err != nil {
			return err
		}
	}
	return nil
}

// recordRevision marks a roll as complete. With the strategy OnDelete older versions of
// Kubernetes never do, and monitoring then reports a rollout that is stuck.
func (p *pass) recordRevision(ctx context.Context) error {
	status := &p.set.Status
	if status.CurrentRevision == status.UpdateRevision || status.UpdatedReplicas != status.Replicas {
		return nil
	}
	patch := client.MergeFromWithOptions(p.set.DeepCopy(), client.MergeFromWithOptimisticLock{})
	status.CurrentRevision, status.CurrentReplicas = status.UpdateRevision, status.UpdatedReplicas
	if err := p.client.Status().Patch(ctx, p.set, patch); !apierrors.IsConflict(err) {
		return err
	}
	return nil // The change that it met wakes the cluster again.
}

func (p *pass) applySet(ctx context.Context, template corev1.PodTemplateSpec, replicas int32) error {
	set := &appsv1.StatefulSet{ObjectMeta: p.metaWithUserLabels(""), Spec: appsv1.StatefulSetSpec{
		Replicas:            &replicas,
		ServiceName:         p.hz.Name,
		Selector:            &metav1.LabelSelector{MatchLabels: p.children.LabelsOf(p.hz)},
		PodManagementPolicy: appsv1.ParallelPodManagement,
		// Kubernetes would go on as soon as a pod is ready, before its backups are.
		UpdateStrategy:       appsv1.StatefulSetUpdateStrategy{Type: appsv1.OnDeleteStatefulSetStrategyType},
		Template:             template,
		VolumeClaimTemplates: disksOf(p.hz, p.volume).claims,
	}}
	if p.set != nil {
		// They cannot change, and another operator may have labelled them.
		set.Spec.VolumeClaimTemplates = p.set.Spec.VolumeClaimTemplates
	}
	if err := p.children.Apply(ctx, p.hz, set); err != nil {
		return err
	}
	p.set = set
	return nil
}

// whyUnsafe says why no member may leave now, or is empty. It asks afresh: the watch
// may not yet show the pod that the last pass deleted.
func (p *pass) whyUnsafe(ctx context.Context, cluster memberPods) string {
	var pods corev1.PodList
	if err := p.children.ListLive(ctx, p.hz, &pods); err != nil {
		return fmt.Sprint("the pods cannot be listed: ", err)
	}
	unchanged := func(now, seen memberPod) bool { return now.startID() == seen.startID() && now.ready() == seen.ready() }
	if !slices.EqualFunc(memberPodsOf(p.hz.Name, pods.Items), p.pods, unchanged) {
		return "a pod has just changed"
	}

	dangers := make([]string, len(cluster))
	var asking sync.WaitGroup
	for i, s := range cluster {
		asking.Go(func() {
			if health, err := s.member.Client.Health(ctx); err != nil {
				dangers[i] = fmt.Sprintf("%s cannot tell whether the cluster is safe: %v", s.pod.Name, err)
			} else if !health.ClusterSafe || health.ClusterSize != len(cluster) {
				dangers[i] = "waiting for the cluster to be safe"
			}
		})
	}
	asking.Wait()
	return cmp.Or(dangers...)
}
