package command_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"

	"github.com/lockstep-gitops/lockstep/test/internal/pods"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

// It is not parallel, because the commands look at every namespace.
func TestAdoptStopsFluxOnlyWhenNothingIsLostAndUndoStartsItAgain(t *testing.T) {
	r := rig.New(t)
	r.Apply(sample.FluxController("kustomize-controller", "--default-service-account=default", "--feature-gates=GroupChangeLog=true") +
		sample.FluxController("helm-controller", "--default-service-account=default", "--feature-gates=UseHelm3Defaults=true") +
		sample.FluxController("source-controller") + sample.FluxController("notification-controller") +
		"---\n{apiVersion: v1, kind: Service, metadata: {name: webhook-receiver}, spec: {selector: {app: notification-controller}, ports: [{port: 80}]}}")
	keyless := r.Apply("{apiVersion: source.toolkit.fluxcd.io/v1, kind: OCIRepository, metadata: {name: keyless}, spec: {interval: 10m, url: 'oci://127.0.0.1/a', verify: {provider: cosign}}}")[0]
	adopt := func(args ...string) rig.Result {
		return r.Run(append([]string{"adopt", "--namespace=" + r.Namespace}, args...)...)
	}
	state := func() string {
		return r.Kubectl("get", "deployments,services", "--output=jsonpath={range .items[*]}{.metadata.name}={.spec.replicas}{.spec.selector.app} {end}")
	}
	before := state()

	checked, stopped := r.Run("check"), adopt("--yes")
	assert.Equal(t, []int{0, 1}, []int{checked.ExitCode, stopped.ExitCode})
	assert.Contains(t, checked.Stdout, "(keyless)\n  OCIRepository/"+r.Namespace+"/keyless")
	assert.Contains(t, stopped.Stdout, "--drop=GroupChangeLog")
	r.Delete(keyless)
	assert.Zero(t, adopt("--drop=GroupChangeLog", "--dry-run").ExitCode)
	assert.Contains(t, adopt("--drop=GroupChangeLog").Stderr, "nothing was changed")
	assert.Equal(t, before, state())

	failed := adopt("--drop=GroupChangeLog", "--yes", "--image="+pods.NeverReady, "--timeout=1s")
	assert.Contains(t, failed.Stderr, "Flux goes on as before")
	assert.Contains(t, state(), "kustomize-controller=1")

	const release = "{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: web}, spec: {interval: 10m, chartRef: {kind: OCIRepository, name: web}}}"
	const revision = "{apiVersion: v1, kind: Secret, metadata: {name: sh.helm.release.v1.web.v1, labels: {owner: helm, name: web, version: '1', status: %s}}}"
	web := r.Apply(release)[0]
	assert.Contains(t, adopt("--drop=GroupChangeLog", "--keep=helm-controller", "--yes", "--image=example.com/lockstep:v1").Stdout, "Keep source-controller: helm-controller needs it")
	r.Apply(fmt.Sprintf(revision, "pending-upgrade"))
	assert.Contains(t, adopt("--drop=GroupChangeLog", "--yes", "--timeout=5s").Stderr, "under way in HelmRelease/"+r.Namespace+"/web")
	assert.Regexp(t, "helm-controller=1 .* source-controller=1", state())
	r.Apply(fmt.Sprintf(revision, "deployed"))

	for range 2 {
		result := adopt("--drop=GroupChangeLog", "--yes", "--image=example.com/lockstep:v1", "--", "--cluster-name=prod")
		require.Zero(t, result.ExitCode, result.Stderr)
	}
	assert.Equal(t, "helm-controller=0 kustomize-controller=0 lockstep=1 notification-controller=0 source-controller=0 lockstep= webhook-receiver= ", state())
	lockstep, theirs := &appsv1.Deployment{ObjectMeta: r.Meta("lockstep")}, &appsv1.Deployment{ObjectMeta: r.Meta("source-controller")}
	r.Get(lockstep)
	r.Get(theirs)
	assert.Subset(t, lockstep.Spec.Template.Spec.Containers[0].Args, []string{"--default-service-account=default", "--helm-feature-gates=UseHelm3Defaults=true", "--cluster-name=prod"})
	assert.Equal(t, "disabled", theirs.Annotations["kustomize.toolkit.fluxcd.io/reconcile"])

	require.Zero(t, r.Run("install", "--namespace="+r.Namespace, "--image=example.com/lockstep:v2").ExitCode)
	r.Get(lockstep)
	assert.Contains(t, lockstep.Spec.Template.Spec.Containers[0].Args, "--default-service-account=default", "an upgrade keeps the tenancy")

	held := r.App("repo", "held")
	for _, app := range []string{"kustomization/held", "helmrelease/web"} {
		r.Kubectl("patch", app, "--subresource=status", "--type=merge",
			`--patch={"status":{"conditions":[{"type":"PruneHeld","status":"True","reason":"CarriesData","message":"","lastTransitionTime":"2026-01-01T00:00:00Z"}]}}`)
	}
	assert.Contains(t, adopt("--undo", "--yes").Stderr, fmt.Sprintf("held back in %s/held, HelmRelease/%[1]s/web", r.Namespace))
	r.Edit(held, func() { held.Spec.Suspend = true })
	r.Delete(web)
	gate := r.Apply("{apiVersion: lockstep.gitops/v1alpha1, kind: Gate, metadata: {name: gate}, spec: {sourceRef: {name: repo}}}")[0]
	assert.Contains(t, adopt("--undo", "--yes").Stderr, "past these Gates: "+r.Namespace+"/gate")
	r.Delete(gate)

	r.Kubectl("set", "image", "deployment/source-controller", "manager="+pods.NeverReady)
	assert.Contains(t, adopt("--undo", "--yes", "--timeout=2s").Stderr, "waiting for source-controller to be ready")
	assert.Contains(t, state(), "source-controller=0", "Lockstep has the sources again")
	r.Kubectl("set", "image", "deployment/source-controller", "manager=source-controller")
	assert.Contains(t, adopt("--drop=GroupChangeLog", "--keep=source-controller", "--yes").Stdout, "source-controller started")

	result := adopt("--undo", "--yes")
	require.Zero(t, result.ExitCode, result.Stderr)
	assert.Equal(t, before, strings.NewReplacer("lockstep=1 ", "", "lockstep= ", "").Replace(state()))
	assert.NotContains(t, r.Kubectl("get", "deployments,services", "--output=yaml"), "reconcile: disabled")
	r.Kubectl("delete", "deployments", "helm-controller", "source-controller") // They would count for the other tests.
}
