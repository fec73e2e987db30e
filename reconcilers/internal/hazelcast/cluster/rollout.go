package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/lockstep-gitops/lockstep/reconcilers/internal/lifecycle"
)

// advance applies the StatefulSet and takes the next step. It returns an error
// made by lifecycle.Wait as underWay until the cluster is whole and up to date.
func (p *pass) advance(ctx context.Context, template corev1.PodTemplateSpec, addressed int32) (underWay, err error) {
	now := rolloutState{pods: p.pods, wanted: p.hz.Spec.Size(), addressed: addressed}
	if p.set != nil {
		now.replicas = *p.set.Spec.Replicas
	} else if len(p.pods) > 0 {
		now.replicas = p.pods[len(p.pods)-1].ordinal + 1 // They have outlived their StatefulSet.
	}
	if err := p.applySet(ctx, template, now.replicas); err != nil {
		return nil, err
	}
	if p.set.Status.ObservedGeneration == p.set.Generation {
		now.revision = p.set.Status.UpdateRevision
	}

	next := now.plan()
	if next.mustBeSafe != nil {
		if danger := p.whyUnsafe(ctx, next.mustBeSafe); danger != "" {
			return lifecycle.Wait(next.reason, "%s; %s", next.message, danger), nil
		}
	}
	for _, s := range next.restart {
		ctrl.LoggerFrom(ctx).Info("Restarting a member", "pod", s.pod.Name)
		if err := p.children.Delete(ctx, s.pod); err != nil {
			return nil, err
		}
	}
	if next.replicas != now.replicas {
		if err := p.applySet(ctx, template, next.replicas); err != nil {
			return nil, err
		}
	}
	if next.reason == "" {
		return nil, nil
	}
	return lifecycle.Wait(next.reason, "%s", next.message), nil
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
		VolumeClaimTemplates: disksOf(p.hz).claims,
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
