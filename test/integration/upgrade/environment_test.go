package upgrade_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

// exposed is what an environment could have before environments were isolated.
const exposed = `
{apiVersion: v1, kind: Service, metadata: {name: node}, spec: {type: NodePort, ports: [{port: 80}]}}
---
{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: lockstep-preview}, spec: {podSelector: {}, ingress: [{}]}}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: open, finalizers: [example.com/held], annotations: {kustomize.toolkit.fluxcd.io/prune: disabled}}
spec: {podSelector: {}, ingress: [{}]}`

// environment names the namespace and the app of the first pull request.
func (s *scene) environment() string { return v1alpha1.EnvironmentName(s.Namespace, 1) }

// isIsolation is true of the writes that isolate the environment, and give its releases their account.
func (s *scene) isIsolation(r rig.Request) bool {
	isAccount := slices.Contains([]string{"serviceaccounts", "rolebindings"}, r.Resource) && strings.HasPrefix(r.Name, v1alpha1.EnvironmentAccount)
	return strings.HasPrefix(r.Resource, "validatingadmissionpolic") || strings.HasPrefix(r.Name, s.environment()) ||
		r.Namespace == s.environment() && (isAccount || slices.Contains([]string{"networkpolicies", "roles"}, r.Resource))
}

// awaitIsolation waits until the environment's app is ready under its new spec.
func (s *scene) awaitIsolation() {
	s.t.Helper()
	ks := s.app(s.environment())
	s.AwaitObject(ks, "to drop NetworkPolicies", func() bool { return ks.Status.ObservedGeneration > 1 })
	s.AwaitReady(ks)
}

func TestAnUpgradeIsolatesAnEnvironmentAndKeepsItHealthy(t *testing.T) {
	s := newScene(t)
	upgrade := s.UsePreviousRelease()
	// Another test's upgrade may have left it.
	s.Kubectl("delete", "--ignore-not-found", "validatingadmissionpolicybinding", "lockstep-environments")
	s.begin(rig.Files{"root/a.yaml": sample.ConfigMap("a", "1"), "web/exposed.yaml": exposed}, []string{"root"})
	s.push(rig.Files{"root/web.yaml": s.child("web")})
	s.awaitVerdict(gitea.Success)
	preview, _ := s.openPreview()
	inside := func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: s.environment(), Name: name} }
	service, policy := &corev1.Service{ObjectMeta: inside("node")}, &networkingv1.NetworkPolicy{ObjectMeta: inside("lockstep-preview")}
	s.Get(service)
	uid := service.UID

	s.lockstep.Stop()
	s.forge.Break()
	upgrade()
	s.lockstep.Restart()

	s.AwaitGone(&networkingv1.NetworkPolicy{ObjectMeta: inside("open")})
	s.forge.Mend()
	s.Reconcile(preview)
	s.awaitIsolation()
	s.Get(policy)
	assert.Len(t, policy.Spec.PolicyTypes, 2)
	assert.NotContains(t, policy.Spec.Ingress, networkingv1.NetworkPolicyIngressRule{})
	s.Get(service)
	assert.Equal(t, uid, service.UID, "what was claimed stays until the next push")

	s.Repo().Git("switch", "topic")
	s.Repo().Push(rig.Files{"web/more.yaml": sample.ConfigMap("more", "2")})
	s.Eventually(func(c *assert.CollectT) {
		s.Reconcile(preview)
		assert.Contains(c, preview.Status.PullRequests[0].Environment.Message, "cannot have a Service of type NodePort")
	})
	assert.False(t, s.Exists(service))
}
