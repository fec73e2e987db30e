package akka

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/reconcilers/internal/children"
)

// safeguardsAnnotation has a Deployment's safeguards, as JSON. One without it has none.
const safeguardsAnnotation = "lockstep.gitops/safeguards"

// safeguards are what Lockstep adds to a pod template to keep the cluster's state. Changing a
// template replaces every member, so they change only when the pods are replaced anyway.
type safeguards struct {
	// Template is the digest of the template without them.
	Template string `json:"template"`
	Spread   bool   `json:"spread,omitempty"`
	// ProbePort is 0 for no probe.
	ProbePort int32 `json:"probePort,omitempty"`
}

// guardedDeployment returns the Deployment with the safeguards that it can get without a rollout of
// their own. Current is nil if there is none yet.
func (p *pass) guardedDeployment(ctx context.Context, current *appsv1.Deployment) (*appsv1.Deployment, error) {
	template := p.deployment().Spec.Template
	encoded, err := json.Marshal(template)
	if err != nil {
		return nil, err
	}
	digest := sha256.Sum256(encoded)
	var inUse safeguards
	if current != nil {
		_ = json.Unmarshal([]byte(current.Annotations[safeguardsAnnotation]), &inUse) // If it is lost, the dry run below has them put back.
	}
	wanted := safeguards{
		Template: hex.EncodeToString(digest[:8]), Spread: true,
		ProbePort: probePort(&template.Spec, p.cluster.Status.ManagementPort, inUse.ProbePort),
	}
	isSameTemplate := inUse.Template == wanted.Template
	if inUse.Template = wanted.Template; current == nil || inUse == wanted || hasNoPodToKeep(current) {
		return p.deploymentWith(wanted), nil
	}
	if !isSameTemplate {
		if rolls, err := p.wouldRoll(ctx, current, p.deploymentWith(inUse)); err != nil || rolls {
			return p.deploymentWith(wanted), err
		}
	}
	return p.deploymentWith(inUse), nil
}

// hasNoPodToKeep is also true during a rollout that the spec did not start, as after `kubectl rollout restart`.
func hasNoPodToKeep(deployment *appsv1.Deployment) bool {
	return *deployment.Spec.Replicas == 0 || deployment.Status.UpdatedReplicas < deployment.Status.Replicas
}

func (p *pass) deploymentWith(guards safeguards) *appsv1.Deployment {
	deployment := p.deployment()
	pod := &deployment.Spec.Template.Spec
	if guards.Spread {
		pod.Affinity = children.SpreadOverHosts(pod, p.podSelector())
	}
	if guards.ProbePort != 0 {
		addMembershipProbe(pod, guards.ProbePort)
	}
	record, _ := json.Marshal(guards) // Its fields always encode.
	metav1.SetMetaDataAnnotation(&deployment.ObjectMeta, safeguardsAnnotation, string(record))
	return deployment
}

// wouldRoll reports whether applying next would change the pod template. Only the API server
// can tell, since it fills in defaults and keeps the fields of other managers.
func (p *pass) wouldRoll(ctx context.Context, current, next *appsv1.Deployment) (bool, error) {
	next.ResourceVersion = current.ResourceVersion
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(next)
	if err != nil {
		return false, err
	}
	preview := &unstructured.Unstructured{Object: fields}
	preview.SetGroupVersionKind(appsv1.SchemeGroupVersion.WithKind("Deployment"))
	err = p.client.Apply(ctx, client.ApplyConfigurationFromUnstructured(preview), client.ForceOwnership, client.DryRunAll)
	if apierrors.IsInvalid(err) {
		return true, nil // The apply itself tells of that.
	} else if err != nil {
		return false, staleIfConflict(fmt.Errorf("trying the Deployment in a dry run: %w", err))
	}
	var stored appsv1.Deployment
	err = runtime.DefaultUnstructuredConverter.FromUnstructured(preview.Object, &stored)
	return !equality.Semantic.DeepEqual(stored.Spec.Template, current.Spec.Template), err
}
