package environment

import (
	"net/netip"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
)

func desired(spec v1alpha1.EnvironmentSpec) Desired {
	preview := &v1alpha1.Preview{ObjectMeta: metav1.ObjectMeta{Name: "shop"}, Spec: v1alpha1.PreviewSpec{Environment: &spec}}
	return Desired{Preview: preview, Number: 7, Commit: "abc"}
}

func TestOnlyAHostThatNoOtherPullRequestHasIsOwn(t *testing.T) {
	for url, want := range map[string]string{
		"https://PR-${PR_NUMBER}.example.com:8443/a": "host=pr-7.example.com",
		"http://${PR_NAMESPACE}.${DOMAIN}":           "host=shop-pr-7.example.org",
		"http://${PR_COMMIT}.example.com":            "host=abc.example.com",
		"https://shop.example.com/pr-${PR_NUMBER}":   "",
		"https://${DOMAIN}":                          "",
		"https://${UNKNOWN}.example.com":             "",
		"":                                           "",
	} {
		assert.Equal(t, want, desired(v1alpha1.EnvironmentSpec{URL: url, Substitute: map[string]string{"DOMAIN": "example.org"}}).allowances(), url)
	}
}

func TestAllowancesAreEnforcedAnewWhenTheyChangeOrAnExemptionEnds(t *testing.T) {
	const allowed, enforced, exempt, now = allowancesAnnotation, enforcedAnnotation, exemptAnnotation, "host=pr-7.example.com"
	for name, c := range map[string]struct{ current, want map[string]string }{
		"never isolated": {nil, labels.Set{allowed: now, exempt: "abc"}},
		"still exempt":   {labels.Set{allowed: now, exempt: "abc", enforced: "true"}, labels.Set{allowed: now, exempt: "abc", enforced: "true"}},
		"a new commit":   {labels.Set{allowed: now, exempt: "old", enforced: "true"}, labels.Set{allowed: now}},
		"unchanged":      {labels.Set{allowed: now, enforced: "true", "other": "kept"}, labels.Set{allowed: now, enforced: "true", "other": "kept"}},
		"changed":        {labels.Set{allowed: "", enforced: "true"}, labels.Set{allowed: now}},
	} {
		assert.Equal(t, c.want, desired(v1alpha1.EnvironmentSpec{URL: "https://pr-${PR_NUMBER}.example.com"}).namespaceAnnotations(c.current), name)
	}
}

// A party is the other end of a connection: a pod, or else an address.
type party struct {
	namespace, labels, address string
	port                       int32
}

// isAdmitted reads a rule as the API's documentation says.
func (p party) isAdmitted(t *testing.T, peers []peer, ports []port) bool {
	t.Helper()
	selects := func(selector *metav1.LabelSelector, set labels.Set) bool {
		parsed, err := metav1.LabelSelectorAsSelector(selector)
		require.NoError(t, err)
		return selector == nil || parsed.Matches(set)
	}
	namespace := labels.Set{corev1.LabelMetadataName: p.namespace}
	if p.namespace == "shop-pr-7" || p.namespace == "shop-pr-8" {
		namespace[previewLabel] = "shop"
	}
	pod, err := labels.ConvertSelectorToLabelsMap(p.labels)
	require.NoError(t, err)
	hasPort := len(ports) == 0 || slices.ContainsFunc(ports, func(open port) bool { return open.Port.IntVal == p.port })
	return hasPort && (len(peers) == 0 || slices.ContainsFunc(peers, func(open peer) bool {
		switch {
		case open.IPBlock != nil:
			return p.address != "" && netip.MustParsePrefix(open.IPBlock.CIDR).Contains(netip.MustParseAddr(p.address))
		case p.namespace == "", open.NamespaceSelector == nil && p.namespace != "shop-pr-7":
			return false
		default:
			return selects(open.NamespaceSelector, namespace) && selects(open.PodSelector, pod)
		}
	}))
}

func TestWhatTheNetworkPolicyAdmits(t *testing.T) {
	d := desired(v1alpha1.EnvironmentSpec{})
	var err error
	d.Cluster, err = readCluster(t.Context(), fake.NewClientBuilder().WithObjects(
		&discoveryv1.EndpointSlice{
			ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "kubernetes"},
			Endpoints:  []discoveryv1.Endpoint{{Addresses: []string{"192.0.2.1"}}, {Addresses: []string{"2001:db8::1"}}},
			Ports:      []discoveryv1.EndpointPort{{Port: new(int32(6443))}},
		},
		&corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: "kube-dns"}, Spec: corev1.ServiceSpec{ClusterIPs: []string{"10.96.0.10"}}},
	).Build(), "flux-system")
	require.NoError(t, err)
	admits := func(p party) (in, out bool) {
		spec := d.networkPolicySpec()
		assert.Len(t, spec.PolicyTypes, 2)
		return slices.ContainsFunc(spec.Ingress, func(r networkingv1.NetworkPolicyIngressRule) bool { return p.isAdmitted(t, r.From, r.Ports) }),
			slices.ContainsFunc(spec.Egress, func(r networkingv1.NetworkPolicyEgressRule) bool { return p.isAdmitted(t, r.To, r.Ports) })
	}
	nginx, gateway := party{namespace: "edge", labels: nameLabel + "=ingress-nginx"}, party{namespace: "gateway"}

	for p, want := range map[party]struct{ in, out bool }{
		{namespace: "shop-pr-7"}: {in: true, out: true},
		nginx:                    {in: true},
		{namespace: "flux-system", labels: nameLabel + "=lockstep"}: {in: true},
		{namespace: "kube-system", port: 53}:                        {out: true},
		{address: "10.96.0.10", port: 53}:                           {out: true},
		{address: "169.254.20.10", port: 53}:                        {out: true},
		{address: "192.0.2.1", port: 6443}:                          {out: true},
		{address: "2001:db8::1", port: 6443}:                        {out: true},

		gateway:                                                   {},
		{namespace: "flux-system"}:                                {},
		{namespace: "kube-system", port: 443}:                     {},
		{namespace: "prod", port: 53}:                             {},
		{namespace: "shop-pr-8", labels: nginx.labels}:            {},
		{namespace: "shop-pr-8", labels: nameLabel + "=lockstep"}: {},
		{address: "169.254.20.10", port: 80}:                      {},
		{address: "192.0.2.1", port: 10250}:                       {},
		{address: "198.51.100.1", port: 443}:                      {},
	} {
		in, out := admits(p)
		assert.Equal(t, want.in, in, "from %+v", p)
		assert.Equal(t, want.out, out, "to %+v", p)
	}

	d.Preview.Spec.Environment.Network.IngressController = []peer{{NamespaceSelector: labelIn(corev1.LabelMetadataName, gateway.namespace)}}
	fromNginx, _ := admits(nginx)
	fromGateway, _ := admits(gateway)
	assert.False(t, fromNginx)
	assert.True(t, fromGateway)
}
