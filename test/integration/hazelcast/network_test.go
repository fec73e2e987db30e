package hazelcast_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
)

func TestNetworkPolicyYieldsToAnothersAndAMemberNeedsAnOutsideAddress(t *testing.T) {
	f := startWithoutJava(t)
	policy := func(name, selector string) string {
		return "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: " + name + "}, spec: {podSelector: {matchLabels: {" + selector + "}}}}"
	}
	f.Apply(policy("web", "app: web"))
	hz := f.cluster("clusterSize: 1, labels: {team: a}, exposeExternally: {discoveryServiceType: NodePort}")
	f.awaitNames("networkpolicies", "web", "hz-member-port")

	// Beside this one, which admits nothing, it would open every other port.
	f.Apply(policy("hz", "team: a"))
	f.RequestReconcile(hz)
	f.awaitNames("networkpolicies", "web", "hz")
	f.Kubectl("delete", "networkpolicy", "hz")
	f.awaitNames("networkpolicies", "web", "hz-member-port")

	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: f.Namespace}}
	require.NoError(t, f.Client.Create(t.Context(), node))
	pod := &corev1.Pod{ObjectMeta: f.Meta("hz-0")}
	f.AwaitExists(pod)
	require.NoError(t, f.Client.SubResource("binding").Create(t.Context(), pod, &corev1.Binding{Target: corev1.ObjectReference{Name: node.Name}}))
	assert.Regexp(t, "node "+node.Name+" has no ExternalIP.*NodePortNodeName", f.awaitStalled(hz, "NoExternalIP"))

	f.cluster("clusterSize: 1, exposeExternally: {discoveryServiceType: NodePort, memberAccess: NodePortNodeName}")
	f.AwaitNotReady(hz, "Rolling")
	endpoint := &v1alpha1.HazelcastEndpoint{ObjectMeta: f.Meta("hz-0")}
	f.Get(endpoint)
	assert.Contains(t, endpoint.Status.Address, node.Name+":")
	f.Delete(node)
}
