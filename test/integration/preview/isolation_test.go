package preview_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

const (
	ownHost = "pr-1.example.com"
	backend = `{service: {name: web, port: {number: 80}}}`

	routeDefinition = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: httproutes.gateway.networking.k8s.io, annotations: {api-approved.kubernetes.io: unapproved}}
spec:
  group: gateway.networking.k8s.io
  names: {kind: HTTPRoute, plural: httproutes}
  scope: Namespaced
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]`
)

func manifest(apiVersion, kind, metadata, spec string) string {
	return fmt.Sprintf("---\n{apiVersion: %s, kind: %s, metadata: {%s}, spec: {%s}}\n", apiVersion, kind, metadata, spec)
}

func service(name, spec string) string {
	return manifest("v1", "Service", "name: "+name, "ports: [{port: 80}], "+spec)
}

func ingress(name, spec string) string {
	return manifest("networking.k8s.io/v1", "Ingress", "name: "+name, spec)
}

func annotatedIngress(name, annotation string) string {
	return manifest("networking.k8s.io/v1", "Ingress", "name: "+name+", annotations: {"+annotation+"}", "rules: [{host: "+ownHost+"}]")
}

func route(name, spec string) string {
	return manifest("gateway.networking.k8s.io/v1", "HTTPRoute", "name: "+name, spec)
}

func openPolicy(metadata string) string {
	return manifest("networking.k8s.io/v1", "NetworkPolicy", metadata, "podSelector: {}, ingress: [{}], egress: [{}]")
}

// dryRun returns the API server's refusals of manifests in an environment. It asks as an
// administrator unless told otherwise, and so as any operator that acts for a pull request.
func (s *scene) dryRun(pr *pull, manifests string, flags ...string) string {
	s.t.Helper()
	path := filepath.Join(s.TempDir(), "manifests.yaml")
	require.NoError(s.t, os.WriteFile(path, []byte(manifests), 0o600))
	return s.TryKubectl(append(flags, "--namespace="+s.namespaceOf(pr).Name, "apply", "--server-side", "--force-conflicts", "--validate=false", "--dry-run=server", "--filename="+path)...).Stderr
}

func TestAnEnvironmentIsIsolatedUntilItsPreviewOpensIt(t *testing.T) {
	s := prepare(t)
	s.AwaitCondition(s.Apply(routeDefinition)[0], "Established", "True", "")
	s.begin(rig.Files{"web/a.yaml": service("web", "") + ingress("web", `rules: [{host: "pr-${PR_NUMBER}.example.com"}]`)})
	s.previewEnvironments(envSpec{URL: "https://pr-${PR_NUMBER}.example.com:8443/shop"})
	pr := s.open(rig.Files{"web/policies.yaml": openPolicy("name: open") + openPolicy("name: lockstep-preview")})
	s.sync(pr)
	s.awaitComment(pr, "is healthy")

	s.assertClaimsAreRefused(pr)
	s.assertNetworkPolicyIsOutOfReach(pr)

	s.commitTo(pr, rig.Files{"web/b.yaml": service("node", "type: NodePort") + ingress("shop", "rules: [{host: shop.example.com}]")})
	s.sync(pr)
	comment := s.awaitComment(pr, "has failed")
	assert.Contains(t, comment, "cannot have a Service of type NodePort, unless the Preview's spec.environment.network.services lists it")
	assert.Contains(t, comment, "cannot claim the host shop.example.com; it has "+ownHost)

	database := networkingv1.NetworkPolicyEgressRule{To: []networkingv1.NetworkPolicyPeer{{IPBlock: &networkingv1.IPBlock{CIDR: "192.0.2.0/24"}}}}
	s.Edit(s.preview, func() {
		s.preview.Spec.Environment.Network = v1alpha1.Network{
			Hosts: []string{"shop.example.com", "*.pr-${PR_NUMBER}.example.com"}, Annotations: []string{"nginx.ingress.kubernetes.io/auth-url"},
			Services: []v1alpha1.ServiceFeature{v1alpha1.NodePort, v1alpha1.ExternalIP, v1alpha1.ExternalName},
			Egress:   []networkingv1.NetworkPolicyEgressRule{database},
		}
	})
	s.awaitComment(pr, "is healthy")
	policy := &networkingv1.NetworkPolicy{ObjectMeta: s.inside(pr, "lockstep-preview")}
	s.Get(policy)
	assert.Contains(t, policy.Spec.Egress, database)
	assert.Empty(t, s.dryRun(pr, service("ip", "externalIPs: [192.0.2.1]")+service("name", "type: ExternalName, externalName: db.example.com")+
		ingress("below", "rules: [{host: api."+ownHost+"}]")+annotatedIngress("auth", "nginx.ingress.kubernetes.io/auth-url: x")))
	assert.Contains(t, s.dryRun(pr, ingress("near", "rules: [{host: x"+ownHost+"}]")), "cannot claim")

	// What is closed again is taken away, even while the forge is down.
	s.forge.Break()
	s.Edit(s.preview, func() { s.preview.Spec.Environment.Network = v1alpha1.Network{} })
	s.AwaitGone(&corev1.Service{ObjectMeta: s.inside(pr, "node")})
	s.AwaitGone(&networkingv1.Ingress{ObjectMeta: s.inside(pr, "shop")})
	s.Get(&corev1.Service{ObjectMeta: s.inside(pr, "web")})
	s.Get(&networkingv1.Ingress{ObjectMeta: s.inside(pr, "web")})
	s.Get(policy)
	assert.NotContains(t, policy.Spec.Egress, database)
}

func (s *scene) assertClaimsAreRefused(pr *pull) {
	s.t.Helper()
	const anyHost, pod = "cannot claim all hosts", "containers: [{name: c, image: x"
	cases := []struct{ manifest, refusal string }{
		{service("%s", "type: NodePort"), "of type NodePort"},
		{service("%s", "type: ExternalName, externalName: db.prod.svc"), "of type ExternalName"},
		{service("%s", "type: LoadBalancer"), "services.loadbalancers"},
		{service("%s", "type: LoadBalancer, loadBalancerIP: 192.0.2.1"), "externalIPs or loadBalancerIP"},
		{service("%s", "externalIPs: [192.0.2.1]"), "externalIPs or loadBalancerIP"},
		{manifest("v1", "Service", "name: %s, annotations: {external-dns.alpha.kubernetes.io/hostname: shop.example.com}", "clusterIP: None"), "the annotation external-dns"},
		{ingress("%s", "rules: [{host: "+ownHost+"}, {host: pr-2.example.com}]"), "the host pr-2.example.com"},
		{ingress("%s", `rules: [{host: "*.example.com"}]`), `the host \*.example.com`},
		{ingress("%s", "rules: [{http: {paths: [{path: /, pathType: Prefix, backend: "+backend+"}]}}]"), anyHost},
		{ingress("%s", "rules: [{host: "+ownHost+"}], defaultBackend: "+backend), anyHost},
		{ingress("%s", "rules: [{host: "+ownHost+"}], tls: [{hosts: [shop.example.com]}]"), "the host shop.example.com"},
		{ingress("%s", "rules: [{host: "+ownHost+"}], tls: [{secretName: tls}]"), anyHost},
		{annotatedIngress("%s", "nginx.ingress.kubernetes.io/server-alias: shop.example.com"), "the annotation .*server-alias"},
		{annotatedIngress("%s", "nginx.ingress.kubernetes.io/server-snippet: x"), "the annotation .*server-snippet"},
		{route("%s", "hostnames: [shop.example.com]"), "the host shop.example.com"},
		{route("%s", "hostnames: []"), anyHost},
		{route("%s", ""), anyHost},
		{manifest("v1", "Pod", "name: %s", pod+", ports: [{containerPort: 80, hostPort: 80}]}]"), "violates PodSecurity.*hostPort"},
		{manifest("apps/v1", "Deployment", "name: %s", "selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {"+pod+", ports: [{containerPort: 80, hostPort: 80}]}]}}"), "or a hostPort"},
		{manifest("batch/v1", "CronJob", "name: %s", "schedule: '@daily', jobTemplate: {spec: {template: {spec: {hostNetwork: true, restartPolicy: Never, "+pod+"}]}}}}"), "use hostNetwork"},
		{manifest("v1", "Pod", "name: %s, annotations: {k8s.v1.cni.cncf.io/networks: prod/lan}", pod+"}]"), "the annotation k8s.v1.cni"},
		{helmRelease("%s", "serviceAccountName: lockstep-preview, "+chartFrom("db", "kind: HelmRepository, name: own")), "only while Lockstep serves them"},
		{openPolicy("name: %s, ownerReferences: [{apiVersion: hazelcast.com/v1alpha1, kind: Hazelcast, name: hz, uid: hz}]"), "or add one"},
	}
	var manifests strings.Builder
	for i, c := range cases {
		fmt.Fprintf(&manifests, c.manifest, fmt.Sprint("case-", i))
	}
	refusals := s.dryRun(pr, manifests.String())
	for i, c := range cases {
		assert.Regexp(s.t, fmt.Sprintf(`"case-%d" is .*%s`, i, c.refusal), refusals)
	}

	assert.Empty(s.t, s.dryRun(pr, ingress("tls", "rules: [{host: "+ownHost+"}], tls: [{hosts: ["+ownHost+"]}]")+route("own", "hostnames: ["+ownHost+"]")+
		annotatedIngress("dns", "external-dns.alpha.kubernetes.io/hostname: "+ownHost+", nginx.ingress.kubernetes.io/proxy-body-size: 8m")+
		manifest("v1", "Pod", "name: plain", pod+"}]")+sample.Deployment("web", "web")+sample.Job("job", "job")+openPolicy("name: administrators")))
	assert.Zero(s.t, s.TryKubectl("create", "service", "nodeport", "outside", "--tcp=80", "--dry-run=server").ExitCode, "other namespaces are free")
}

func (s *scene) assertNetworkPolicyIsOutOfReach(pr *pull) {
	s.t.Helper()
	namespace := s.namespaceOf(pr).Name
	inside, asAccount, asPod := "--namespace="+namespace, "--as=system:serviceaccount:"+s.Namespace+":"+namespace, "--as=system:serviceaccount:"+namespace+":default"
	assert.Equal(s.t, "lockstep-preview", s.Kubectl(inside, "get", "networkpolicies", "--output=jsonpath={.items[*].metadata.name}"))
	policy := &networkingv1.NetworkPolicy{ObjectMeta: s.inside(pr, "lockstep-preview")}
	s.Get(policy)
	assert.NotContains(s.t, policy.Spec.Ingress, networkingv1.NetworkPolicyIngressRule{})

	refusals := s.dryRun(pr, openPolicy("name: open")+manifest("discovery.k8s.io/v1", "EndpointSlice", "name: web", "")+manifest("v1", "Endpoints", "name: web", "")+route("own", ""), asAccount)
	for _, resource := range []string{"networkpolicies", "endpointslices", "endpoints", "httproutes"} {
		assert.Contains(s.t, refusals, `cannot patch resource "`+resource+`"`)
	}

	// Not even the right helps, which extraRules may give.
	s.Kubectl(inside, "create", "rolebinding", "pod", "--clusterrole=cluster-admin", "--serviceaccount="+namespace+":default")
	s.Eventually(func(c *assert.CollectT) {
		const refusal = "cannot change its NetworkPolicy or add one"
		assert.Contains(c, s.dryRun(pr, openPolicy("name: open"), asPod), refusal)
		assert.Contains(c, s.dryRun(pr, openPolicy("name: lockstep-preview"), asPod), refusal)
		assert.Contains(c, s.TryKubectl(inside, asPod, "delete", "networkpolicy", "lockstep-preview").Stderr, refusal)
		assert.Contains(c, s.dryRun(pr, sample.App(namespace, source, "child"), asPod), "cannot hold Flux's or Lockstep's kinds")
	})
}
