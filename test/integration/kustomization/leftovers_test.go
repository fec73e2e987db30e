package kustomization_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

// workload is one with more fields in its spec, its pod and its container.
func workload(kind, name, spec, pod, container string) string {
	return fmt.Sprintf("---\n{apiVersion: apps/v1, kind: %s, metadata: {name: %s}, spec: {selector: {matchLabels: {app: %[2]s}}, "+
		"template: {metadata: {labels: {app: %[2]s}}, spec: {containers: [{name: main, image: web, %[5]s}], %[4]s}}, %[3]s}}\n", kind, name, spec, pod, container)
}

func serviceWith(name, spec string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: Service, metadata: {name: %s}, spec: {%s}}\n", name, spec)
}

func (f *fixture) kubectlApply(manifests string) {
	f.t.Helper()
	path := filepath.Join(f.TempDir(), "manifests.yaml")
	require.NoError(f.t, os.WriteFile(path, []byte(manifests), 0o600))
	f.Kubectl("apply", "--filename="+path)
}

// planOf returns what lockstep plan says of some files.
func (f *fixture) planOf(files rig.Files) rig.Result {
	f.t.Helper()
	require.NoError(f.t, f.Repo().Gitea().Write(files))
	return f.Run("plan", f.Repo().Dir, "--namespace", f.Namespace, "--source", sourceName)
}

func TestLeftoversGiveWayAndTheObjectsStay(t *testing.T) {
	f := prepare(t)
	group := f.Namespace + ".example.com"
	tuned, crd := "pools."+group+"/tuned", "crd/widgets."+group
	converted := func(conversion string) string {
		return sample.WidgetCRD(group, "Namespaced", "v1") + "  conversion: {" + conversion + "}\n"
	}
	f.Apply(poolCRD(group))
	f.Kubectl("wait", "--for=condition=Established", "crd/pools."+group)
	f.kubectlApply(serviceWith("web", "type: NodePort, ports: [{name: http, port: 80}]") + pool(group, "tuned", "tuning: fast") +
		workload("DaemonSet", "agent", "", "volumes: [{name: data, emptyDir: {}}]",
			"ports: [{name: http, containerPort: 80}], env: [{name: A, value: a}], livenessProbe: {httpGet: {port: 80}}"))
	fixed := func(port int) string {
		return serviceWith("fixed", fmt.Sprintf("type: NodePort, ports: [{name: http, port: %d, nodePort: 30011}]", port))
	}
	f.kubectlApply(fixed(80))
	f.editAs("mesh", "service/web", `{"spec":{"externalIPs":["192.0.2.1"]}}`)
	f.editAs("pool-operator", tuned, `{"spec":{"note":"needed"}}`)
	f.begin(rig.Files{
		"a/own.yaml": workload("Deployment", "web", "", "", "") + workload("StatefulSet", "db", "", "volumes: [{name: data}]", "") +
			workload("Deployment", "robot", "", "serviceAccountName: robot", ""),
		"a/more.yaml": serviceWith("dual", "ipFamilyPolicy: PreferDualStack, ports: [{port: 80}]"),
		"a/crd.yaml":  converted("strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {service: {namespace: " + f.Namespace + ", name: none}}}"),
	})
	a := f.app("a", func(s *spec) { s.Force = true })
	f.awaitApplied(a)
	f.Kubectl("patch", "deployment/web", "--field-manager=injector", `--patch={"spec":{"template":{"spec":{"containers":[{"name":"sidecar","image":"proxy"}]}}}}`)
	f.editAs("cainjector", crd, fmt.Sprintf(`{"spec":{"conversion":{"webhook":{"clientConfig":{"caBundle":%q}}}}}`, startWebhook(t).caBundle))
	identities := func() string {
		return f.Kubectl("get", "deployment/web", "deployment/robot", "statefulset/db", "daemonset/agent", "service/web", "service/fixed", "service/dual", tuned, crd, "--output=jsonpath={..uid} {..clusterIP}")
	}
	before := identities()

	next := rig.Files{
		"a/own.yaml": workload("Deployment", "web", "strategy: {type: Recreate}", "", "") + workload("Deployment", "robot", "", "", "") +
			workload("StatefulSet", "db", "updateStrategy: {type: OnDelete}", "volumes: [{name: data, secret: {secretName: db}}]", ""),
		"a/crd.yaml":  converted("strategy: None"),
		"a/more.yaml": fixed(81) + serviceWith("dual", "ports: [{port: 80}]"),
		"a/adopted.yaml": serviceWith("web", "type: NodePort, ports: [{name: http, port: 8080}]") + pool(group, "tuned", `mode: "off"`) +
			workload("DaemonSet", "agent", "", "volumes: [{name: data, configMap: {name: agent}}]",
				"ports: [{name: http, containerPort: 81}], env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}], livenessProbe: {tcpSocket: {port: 81}}"),
	}
	plan := f.planOf(next)
	assert.Zero(t, plan.ExitCode, plan.Stdout+plan.Stderr)
	assert.NotContains(t, strings.ToLower(plan.Stdout), "recreated")
	f.push(next)
	f.awaitApplied(a)

	assert.Equal(t, before, identities())
	for _, c := range []struct{ object, path, want string }{
		{"deployment/web", ".spec.strategy", `{"type":"Recreate"}`},
		{"deployment/web", ".spec.template.spec.containers[*].name", "sidecar main"},
		{"deployment/robot", ".spec.template.spec.serviceAccountName", ""},
		{"statefulset/db", ".spec.updateStrategy", `{"type":"OnDelete"}`},
		{"statefulset/db", ".spec.template.spec.volumes[0].emptyDir", ""},
		{"service/web", ".spec.ports[*].port", "8080"},
		{"service/web", ".spec.externalIPs[*]", "192.0.2.1"},
		{"service/fixed", ".spec.ports[*].port", "81"},
		{"service/dual", ".spec.ipFamilyPolicy", "SingleStack"},
		{"daemonset/agent", "..containerPort", "81"},
		{"daemonset/agent", "..httpGet", ""},
		{tuned, ".spec", `{"mode":"off","note":"needed"}`},
		{crd, ".spec.conversion", `{"strategy":"None"}`},
	} {
		assert.Equal(t, c.want, f.fieldOf(c.object, c.path), c.object+c.path)
	}
	mark := f.Mark()
	f.Reconcile(a)
	assert.Empty(t, f.Requests(mark).On("deployments", "statefulsets", "daemonsets", "services", "pools", "customresourcedefinitions").Writes())

	// Git owns what the update has set, and so can drop it.
	f.push(rig.Files{"a/own.yaml": strings.Replace(next["a/own.yaml"], "strategy: {type: Recreate}", "", 1)})
	f.awaitApplied(a)
	assert.Equal(t, "RollingUpdate", f.fieldOf("deployment/web", ".spec.strategy.type"))

	f.push(rig.Files{"a/adopted.yaml": strings.Replace(next["a/adopted.yaml"], `mode: "off"`, `mode: "on"`, 1)})
	f.awaitApplied(a)
	f.editAs("pool-operator", tuned, `{"spec":{"tuning":"needed"}}`)
	f.push(rig.Files{"a/adopted.yaml": next["a/adopted.yaml"]})
	assert.Contains(t, f.awaitFailure(a, meta.ReconciliationFailedReason), "clashes with fields that pool-operator has set")
	assert.Equal(t, before, identities(), "nor does force take away what a controller needs")
}

func TestImmutableFieldsAreKnownWithoutTheirWording(t *testing.T) {
	f := prepare(t)
	group := f.Namespace + ".example.com"
	zoned, guarded, headless := "pools."+group+"/zoned", "pools."+group+"/guarded", "service/headless"
	const ports = "ports: [{port: 80}]"
	f.Apply(poolCRD(group))
	hook := startWebhook(t)
	f.begin(rig.Files{
		"a/service.yaml": serviceWith("headless", "clusterIP: None, "+ports),
		"a/plain.yaml":   serviceWith("plain", "type: ClusterIP, "+ports),
		"a/zoned.yaml":   pool(group, "zoned", "zone: a"),
		"a/guarded.yaml": pool(group, "guarded", "note: a"),
	})
	a := f.app("a")
	f.awaitApplied(a)
	uid := func(object string) string { return f.fieldOf(object, ".metadata.uid") }
	first := map[string]string{zoned: uid(zoned), guarded: uid(guarded), headless: uid(headless)}

	// To drop a default, or an address that the server could have chosen, changes nothing.
	f.push(rig.Files{"a/plain.yaml": serviceWith("plain", "clusterIP: "+f.fieldOf("service/plain", ".spec.clusterIP")+", "+ports)})
	f.awaitApplied(a)
	f.push(rig.Files{"a/plain.yaml": serviceWith("plain", ports)})
	f.awaitApplied(a)

	const kept = "spec.clusterIP: Forbidden: the manifest drops this field, but it is immutable"
	dropped := rig.Files{"a/service.yaml": serviceWith("headless", ports)}
	assert.Contains(t, f.planOf(dropped).Stdout, kept)
	f.push(dropped)
	assert.Contains(t, f.awaitFailure(a, meta.ReconciliationFailedReason), kept)

	f.push(rig.Files{"a/zoned.yaml": pool(group, "zoned", "zone: b, size: 101")})
	f.Edit(a, func() { a.Spec.Force = true })
	assert.Contains(t, f.awaitFailure(a, meta.ReconciliationFailedReason), "its replacement would be refused")
	assert.Equal(t, first[zoned], uid(zoned))

	f.Apply(hook.configuration(group))
	f.breakWebhook(hook, deniesUpdates, guarded)
	f.push(rig.Files{"a/zoned.yaml": pool(group, "zoned", "zone: b"), "a/guarded.yaml": pool(group, "guarded", "note: b")})
	assert.Contains(t, f.awaitFailure(a, meta.ReconciliationFailedReason), "any update would be refused")
	assert.Equal(t, first[guarded], uid(guarded))

	hook.mode.Store(deniesChanges)
	f.RequestReconcile(a)
	f.awaitApplied(a)
	for object, was := range first {
		assert.NotEqual(t, was, uid(object), object)
	}
	assert.NotEqual(t, "None", f.fieldOf(headless, ".spec.clusterIP"))
}
