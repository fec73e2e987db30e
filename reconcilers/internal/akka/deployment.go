package akka

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/reconcilers/internal/lifecycle"
)

// serviceNameVariables tell Cluster Bootstrap which pods to look for.
var serviceNameVariables = []string{"AKKA_CLUSTER_BOOTSTRAP_SERVICE_NAME", "PEKKO_CLUSTER_BOOTSTRAP_SERVICE_NAME"}

// stoppedAnnotation marks a Deployment that the spec, and not an autoscaler, scaled to zero.
// An autoscaler ignores a target without replicas, so only the spec can scale it up again.
const stoppedAnnotation = "lockstep.gitops/stopped"

// applyDeployment returns the Deployment as stored. Current is nil if there is none yet.
func (p *pass) applyDeployment(ctx context.Context, current *appsv1.Deployment, drain drainPlan) (*appsv1.Deployment, error) {
	deployment, err := p.guardedDeployment(ctx, current)
	if err != nil {
		return nil, err
	}
	if drain.surge {
		*deployment.Spec.Replicas++
	}
	if *deployment.Spec.Replicas == 0 {
		deployment.Annotations[stoppedAnnotation] = "true"
	} else if current != nil && *current.Spec.Replicas != *deployment.Spec.Replicas && current.Annotations[stoppedAnnotation] == "" {
		autoscaled, err := p.deploymentIsAutoscaled(ctx)
		if err != nil {
			return nil, err
		}
		// The autoscaler also removes a second member that was added for a move.
		if autoscaled && (!drain.surge || *current.Spec.Replicas > 1) {
			deployment.Spec.Replicas = current.Spec.Replicas
		}
	}
	if current != nil {
		// An autoscaler may have acted since, and must not be undone.
		deployment.ResourceVersion = current.ResourceVersion
	}
	return deployment, staleIfConflict(p.children.Apply(ctx, p.cluster, deployment))
}

// staleIfConflict ends a pass quietly if it has worked from an object that has changed since.
func staleIfConflict(err error) error {
	if apierrors.IsConflict(err) {
		return lifecycle.ErrNotKnownYet
	}
	return err
}

// deploymentIsAutoscaled looks for an autoscaler that targets the Deployment and not the
// AkkaCluster, as it had to while the kind had no scale subresource.
func (p *pass) deploymentIsAutoscaled(ctx context.Context) (bool, error) {
	var autoscalers autoscalingv2.HorizontalPodAutoscalerList
	if err := p.live.List(ctx, &autoscalers, client.InNamespace(p.cluster.Namespace)); err != nil {
		return false, fmt.Errorf("listing autoscalers: %w", err)
	}
	return slices.ContainsFunc(autoscalers.Items, func(a autoscalingv2.HorizontalPodAutoscaler) bool {
		return a.Spec.ScaleTargetRef.Kind == "Deployment" && a.Spec.ScaleTargetRef.Name == p.cluster.Name
	}), nil
}

// deployment is the spec with its defaults, and without safeguards.
func (p *pass) deployment() *appsv1.Deployment {
	spec, name := p.cluster.Spec.DeepCopy(), p.cluster.Name
	template := &spec.Template
	template.Labels = labels.Merge(template.Labels, p.children.LabelsOf(p.cluster))
	if spec.Selector == nil {
		spec.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{"app": name}}
		template.Labels["app"] = name
	}
	// Upstream's last CRD dropped the pods' labels, so its objects have a selector alone.
	template.Labels = labels.Merge(spec.Selector.MatchLabels, template.Labels)
	template.Spec.ServiceAccountName = cmp.Or(p.namedAccount(), name)
	for i := range template.Spec.Containers {
		nameService(&template.Spec.Containers[i], name)
	}
	completeStrategy(&spec.Strategy)
	return &appsv1.Deployment{ObjectMeta: p.meta(), Spec: appsv1.DeploymentSpec(*spec)}
}

func nameService(container *corev1.Container, name string) {
	for _, variable := range serviceNameVariables {
		if !slices.ContainsFunc(container.Env, func(v corev1.EnvVar) bool { return v.Name == variable }) {
			container.Env = append(container.Env, corev1.EnvVar{Name: variable, Value: name})
		}
	}
}

// completeStrategy spells out even Kubernetes' own defaults. Left to the server
// they would not be ours to remove, and would bar a change to Recreate.
func completeStrategy(strategy *appsv1.DeploymentStrategy) {
	surge, unavailable := intstr.FromString("25%"), intstr.FromString("25%")
	if strategy.Type == "" {
		strategy.Type, surge, unavailable = appsv1.RollingUpdateDeploymentStrategyType, intstr.FromInt32(1), intstr.FromInt32(0)
	}
	if strategy.Type == appsv1.RollingUpdateDeploymentStrategyType {
		given := cmp.Or(strategy.RollingUpdate, &appsv1.RollingUpdateDeployment{})
		strategy.RollingUpdate = &appsv1.RollingUpdateDeployment{MaxSurge: cmp.Or(given.MaxSurge, &surge), MaxUnavailable: cmp.Or(given.MaxUnavailable, &unavailable)}
	}
}
