package helm_test

import (
	"fmt"
	"strings"
	"testing"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/test/internal/charts"
	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/pods"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

const fromValues = "valuesFrom: [{kind: ConfigMap, name: values, valuesKey: value}]"

func values(text string) string { return sample.ConfigMap("values", text) }

func TestACommitMakesOneUpgradeOfARealHelmRelease(t *testing.T) {
	notes := charts.Files{"templates/NOTES.txt": "Say {{ .Values.greeting }}", "templates/hook.yaml": hook("migrate", "pre-install,pre-upgrade", pods.Succeed)}
	f := start(t, rig.Files{releaseFile: release("web", "1.0.0", fromValues), "apps/values.yaml": values("greeting: one")}, web("1.0.0", notes), web("2.0.0", notes))
	hr := f.release("web")
	assert.Equal(t, helmv2.InstallSucceededReason, f.AwaitReady(hr).Reason)
	assert.Equal(t, map[string]string{"value": "one", "chart": "1.0.0", "revision": "1"}, f.config("web").Data)
	assert.Len(t, hr.Status.Inventory.Entries, 2)

	f.push(rig.Files{releaseFile: release("web", "2.0.0", fromValues), "apps/values.yaml": values("greeting: two")})
	f.awaitOnly(gitea.Success)
	assert.Equal(t, map[string]string{"value": "two", "chart": "2.0.0", "revision": "2"}, f.config("web").Data)
	assert.Equal(t, []string{"superseded", "deployed"}, f.revisions("web"))
	assert.Contains(t, f.AwaitReady(hr).Message, "Helm upgrade succeeded for release "+f.Namespace+"/web.v2 with chart web@2.0.0")
	assert.Regexp(t, `web\s+\S+\s+2\s.*deployed\s+web-2.0.0`, f.helm("list"))
	all := f.helm("get", "all", "web")
	for _, part := range []string{"Say two", "greeting: two", "image: app:1", "# Source: web/templates/config.yaml", "name: migrate"} {
		assert.Contains(t, all, part)
	}
	assert.Contains(t, f.Run("status", "-n", f.Namespace).Stdout, "HelmRelease/"+f.Namespace+"/web")

	f.push(rig.Files{"apps/values.yaml": values("greeting: three")})
	f.awaitOnly(gitea.Success)
	assert.Equal(t, "three", f.config("web").Data["value"], "green means live")

	mark := f.Mark()
	f.push(rig.Files{"apps/other.yaml": sample.ServiceAccount("other")})
	f.awaitOnly(gitea.Success)
	assert.Empty(t, f.Requests(mark).On("helmreleases", "helmcharts", "configmaps", "deployments"), "an untouched release costs no request")

	// Git has the last word.
	f.helm("rollback", "web", "1", "--no-hooks", "--force-conflicts")
	f.awaitRevisions("web", "superseded", "superseded", "superseded", "superseded", "deployed")
	assert.Equal(t, "three", f.config("web").Data["value"])
}

func TestARestartWritesNothing(t *testing.T) {
	f := start(t, rig.Files{releaseFile: release("web", "1.0.0", "driftDetection: {mode: enabled}", "install: {serverSideApply: false}")}, web("1.0.0", nil))
	f.lockstep.Stop()
	mark := f.Mark()
	f.lockstep.Restart()
	f.push(rig.Files{"README": "x"})
	f.awaitOnly(gitea.Success)
	assert.Empty(t, f.Requests(mark).Writes().On("helmreleases", "helmcharts", "secrets", "configmaps", "deployments"))
}

func TestAChartInGitIsUpgradedOnlyForItsOwnFiles(t *testing.T) {
	const chart = "chart: {spec: {chart: ./charts/web, reconcileStrategy: Revision, sourceRef: {kind: GitRepository, name: repo}}}"
	files := web("1.0.0", nil).Under("charts/web")
	files[releaseFile] = releaseOf("web", chart)
	f := start(t, files)

	mark := f.Mark()
	f.push(rig.Files{"charts/other/README": "x"})
	f.awaitOnly(gitea.Success)
	assert.Empty(t, f.Requests(mark).On("helmreleases", "helmcharts", "configmaps", "deployments"))

	f.push(rig.Files{"charts/web/templates/more.yaml": sample.ConfigMap("more", "{{ .Values.greeting }}"), releaseFile: releaseOf("web", chart, "values: {greeting: two}")})
	f.awaitOnly(gitea.Success)
	assert.Equal(t, "two", f.config("more").Data["value"])
	assert.Equal(t, []string{"superseded", "deployed"}, f.revisions("web"))

	// Of two commits in one push, the first breaks the chart.
	commits := f.Repo().PushEach(rig.Files{"charts/web/templates/more.yaml": "a: b\n{{ .Values.no.such }}\n"}, rig.Files{"README": "x"})
	f.Repo().Poll()
	assert.Contains(t, f.Repo().AwaitStatus(commits[0], verdictName, gitea.Failure).Description, "web/templates/more.yaml:2")
	f.Repo().AwaitStatus(commits[1], verdictName, gitea.Success)
}

func TestAnOCIChartFollowsItsDigest(t *testing.T) {
	f := prepare(t)
	registry := f.Registry()
	digest := registry.PushChart(web("1.0.0", nil))
	registry.PushChart(web("2.0.0", charts.Files{"templates/label.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: label, labels: {version: '{{ .Chart.Version }}'}}}"}))
	source := func(tag string) string {
		return fmt.Sprintf(`{apiVersion: source.toolkit.fluxcd.io/v1, kind: OCIRepository, metadata: {name: web},
  spec: {url: %q, interval: 10m, insecure: true, secretRef: {name: %s}, ref: {tag: %s}}}`, registry.URL+"/web", registry.Secret, tag)
	}
	f.begin(rig.Files{releaseFile: releaseOf("web", "chartRef: {kind: OCIRepository, name: web}"), "apps/source.yaml": source("1.0.0")})
	f.awaitOnly(gitea.Success)
	assert.Equal(t, "1.0.0+"+digest[7:19], f.config("web").Data["chart"])

	f.push(rig.Files{"apps/source.yaml": source("2.0.0")})
	f.awaitOnly(gitea.Failure)
	hr := f.release("web")
	assert.Contains(t, f.AwaitNotReady(hr, helmv2.UpgradeFailedReason).Message, "DisableChartDigestTracking")
	assert.Equal(t, digest, hr.Status.History[1].OCIDigest)
}

func TestValuesTakeEffectAtOnceAndSecretOnesStayHidden(t *testing.T) {
	const canary = "c4n4ry-value"
	f := prepare(t, web("1.0.0", charts.Files{
		"templates/check.yaml": `{{ if .Values.refuse }}{{ fail (printf "bad %s" (.Values.greeting | upper)) }}{{ end }}`,
		"templates/label.yaml": `{apiVersion: v1, kind: ConfigMap, metadata: {name: "label{{ if .Values.mislabel }}-{{ .Values.greeting }}{{ end }}", labels: {a: "{{ if .Values.mislabel }}{{ .Values.greeting }}!{{ end }}"}}}`,
	}))
	secret := &corev1.Secret{ObjectMeta: f.Meta("private"), StringData: map[string]string{"greeting": "a:1,b:2"}}
	f.Create(secret)
	withSecret := func(literal bool, values string) rig.Files {
		return rig.Files{releaseFile: release("web", "1.0.0", "values: {"+values+"}", fmt.Sprintf("valuesFrom: [{kind: Secret, name: private, valuesKey: greeting, targetPath: greeting, literal: %t}]", literal))}
	}
	f.begin(withSecret(false, ""))
	f.awaitVerdict(gitea.Failure)
	hr := f.release("web")
	said := f.AwaitNotReady(hr, "ValuesError").Message
	assert.Contains(t, said, "literal: true")
	assert.NotContains(t, said, "b:2")

	f.push(withSecret(true, ""))
	f.awaitOnly(gitea.Success)
	assert.Equal(t, "a:1,b:2", f.config("web").Data["value"])
	f.Edit(secret, func() { secret.Data["greeting"] = []byte(canary) })
	f.awaitValue("web", canary)
	f.awaitRevisions("web", "superseded", "deployed")

	for values, place := range map[string]string{"refuse: true": "web/templates/check.yaml:1", "mislabel: true": "metadata.labels"} {
		f.push(withSecret(true, values))
		said += f.awaitOnly(gitea.Failure)
		assert.Contains(t, f.AwaitNotReady(hr, helmv2.UpgradeFailedReason).Message, place)
		said += fmt.Sprint(hr.Status.Conditions, f.Events(hr), f.Run("status", "-n", f.Namespace).Stdout)
	}
	assert.NotContains(t, strings.ToLower(said+f.lockstep.Logs()), canary)
}

func TestDriftIsRepairedAtOnceWithNoRevisionOrElseReported(t *testing.T) {
	service := charts.Files{"templates/service.yaml": sample.Service("{{ .Release.Name }}", 80)}
	f := start(t, rig.Files{releaseFile: release("web", "1.0.0", "driftDetection: {mode: enabled, ignore: [{paths: [/data/chart]}]}") +
		release("warned", "1.0.0", "driftDetection: {mode: warn}") + release("loose", "1.0.0")}, web("1.0.0", service))

	for _, name := range []string{"loose", "warned", "web"} {
		config := f.config(name)
		f.Edit(config, func() { config.Data["value"], config.Data["chart"] = "edited", "edited" })
	}
	deleted := &corev1.Service{ObjectMeta: f.Meta("web")}
	f.Delete(deleted)
	f.AwaitExists(deleted)
	f.awaitValue("web", "hello")
	assert.Equal(t, "edited", f.config("web").Data["chart"])
	assert.Contains(t, f.AwaitCondition(f.release("warned"), helmv2.DriftedCondition, metav1.ConditionTrue, helmv2.DriftDetectedReason).Message, "ConfigMap/"+f.Namespace+"/warned")
	assert.Equal(t, "edited", f.config("warned").Data["value"])
	assert.Equal(t, "edited", f.config("loose").Data["value"])
	assert.Equal(t, []string{"deployed"}, f.revisions("web"))
}

func TestAChartBringsItsCRDsAndIsPostRendered(t *testing.T) {
	f := prepare(t)
	group, kept := f.Namespace+".example.com", "kept."+f.Namespace+".example.com"
	existing := f.Apply(sample.GadgetCRD(kept))[0]
	f.charts.Add(web("1.0.0", charts.Files{
		"crds/gadgets.yaml":     sample.GadgetCRD(group) + sample.GadgetCRD(kept),
		"templates/gadget.yaml": `{{ if .Capabilities.APIVersions.Has "` + group + `/v1" }}` + "\n" + sample.Gadget(group, "one", "") + "{{ end }}",
		"templates/found.yaml":  sample.ConfigMap("found", "{{ (lookup `v1` `Namespace` `` .Release.Namespace).metadata.name }}"),
		// A hook shares its name with one of the release's objects.
		"templates/account.yaml": sample.ServiceAccount("shared") + "---\n{apiVersion: v1, kind: ServiceAccount, metadata: {name: shared, annotations: {helm.sh/hook: pre-install, helm.sh/hook-delete-policy: hook-succeeded}}}",
	}))
	f.begin(rig.Files{"apps/keep.yaml": sample.ConfigMap("keep", "x"), releaseFile: release("web", "1.0.0", "postRenderStrategy: separate", "commonMetadata: {labels: {team: a}}",
		`postRenderers: [{kustomize: {patches: [{target: {kind: ConfigMap, name: web}, patch: '[{"op":"replace","path":"/data/value","value":"patched"}]'}]}}]`)})
	f.awaitOnly(gitea.Success)
	assert.True(t, f.Exists(f.Object(group+"/v1", "Gadget", "one")))
	assert.Equal(t, "patched", f.config("web").Data["value"])
	assert.Equal(t, "a", f.config("web").Labels["team"])
	assert.Equal(t, f.Namespace, f.config("found").Data["value"])
	f.Get(existing)
	assert.Empty(t, existing.GetLabels(), "Create leaves a CRD that exists alone")
	assert.EqualValues(t, 1, existing.GetGeneration())

	f.commit = f.Repo().PushMessage("Remove it\n\nLockstep-Prune: allow", nil, releaseFile)
	f.Repo().Poll()
	f.awaitOnly(gitea.Success)
	f.AwaitGone(f.release("web"))
	require.Empty(t, f.revisions("web"))
	assert.Equal(t, "True", f.Kubectl("get", "crd", "gadgets."+group, "-o", `jsonpath={.status.conditions[?(@.type=="Established")].status}`))
}

func TestAHookThatMayCarryDataIsKeptAndBlocksNoUpgrade(t *testing.T) {
	f := prepare(t)
	f.charts.Add(web("1.0.0", charts.Files{"templates/hook.yaml": strings.Replace(f.volumeClaim(), "{name: data}", `{name: data, annotations: {helm.sh/hook: "pre-install,pre-upgrade"}}`, 1)}))
	const clientSide = "install: {serverSideApply: false}"
	f.begin(rig.Files{releaseFile: release("web", "1.0.0", clientSide)})
	f.awaitOnly(gitea.Success)
	uid := f.requireData().UID
	f.push(rig.Files{releaseFile: release("web", "1.0.0", clientSide, "values: {greeting: two}")})
	f.awaitOnly(gitea.Success)
	assert.Equal(t, uid, f.requireData().UID)
}

func TestAChartDeclaresAnotherRelease(t *testing.T) {
	outer := charts.New("outer", "1.0.0", charts.Files{"templates/inner.yaml": release("inner", "1.0.0", "suspend: false", "values: {greeting: '{{ .Values.greeting }}'}")})
	with := func(greeting string) rig.Files {
		// The timeout is shorter than the time for which an app lets its parent go first.
		return rig.Files{releaseFile: strings.Replace(release("outer", "1.0.0", "upgrade: {timeout: 25s}", "values: {greeting: "+greeting+"}"), "chart: web", "chart: outer", 1)}
	}
	f := start(t, with("one"), outer, web("1.0.0", nil))
	f.push(with("two"))
	f.awaitOnly(gitea.Success)
	assert.Equal(t, "two", f.config("inner").Data["value"])
	assert.Equal(t, []string{"superseded", "deployed"}, f.revisions("inner"))

	// A suspension by hand outlasts an upgrade that leaves that field as the chart had it.
	inner := f.release("inner")
	f.Edit(inner, func() { inner.Spec.Suspend = true })
	f.push(with("three"))
	f.AwaitObject(inner, "to get its new values", func() bool { return inner.GetValues()["greeting"] == "three" })
	assert.True(t, inner.Spec.Suspend)
	f.Edit(inner, func() { inner.Spec.Suspend = false })
	f.awaitValue("inner", "three")
}

func TestAReleaseWaitsForItsDependency(t *testing.T) {
	f := prepare(t, web("1.0.0", nil))
	dependant := release("web", "1.0.0", "dependsOn: [{name: db}]")
	f.begin(rig.Files{releaseFile: dependant + release("db", "1.0.0", "values: {image: "+pods.NeverReady+"}")})
	f.AwaitNotReady(f.release("web"), meta.DependencyNotReadyReason)
	f.awaitRevisions("db", "pending-install")
	assert.Empty(t, f.revisions("web"))

	// The mended values do not wait for the timeout of the broken ones.
	f.push(rig.Files{releaseFile: dependant + release("db", "1.0.0")})
	f.awaitOnly(gitea.Success)
	assert.Equal(t, []string{"failed", "deployed"}, f.revisions("db"))
	f.awaitRevisions("web", "deployed")
}

func TestPreservedValuesAndNestedListsMakeNoLoop(t *testing.T) {
	const preserve = "upgrade: {preserveValues: true}"
	f := start(t, rig.Files{releaseFile: release("web", "1.0.0", preserve, "values: {greeting: kept, nested: [[{b: 1, a: 10000000}]]}")}, web("1.0.0", nil))
	f.push(rig.Files{releaseFile: release("web", "1.0.0", preserve, "values: {image: 'app:2'}")})
	f.awaitOnly(gitea.Success)
	f.lockstep.Restart()
	f.Reconcile(f.release("web"))
	assert.Equal(t, "kept", f.config("web").Data["value"])
	assert.Equal(t, []string{"superseded", "deployed"}, f.revisions("web"))
}

func TestATenantsReleaseHasOnlyItsAccountsRights(t *testing.T) {
	f := prepare(t, web("1.0.0", charts.Files{"templates/spy.yaml": "{{ if .Values.spy }}{{ lookup `v1` `Secret` `kube-system` `` }}{{ end }}"}))
	f.Apply(sample.ServiceAccount("tenant") + fmt.Sprintf(`---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: tenant},
 roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}, subjects: [{kind: ServiceAccount, name: tenant, namespace: %s}]}`, f.Namespace))
	f.begin(rig.Files{releaseFile: release("web", "1.0.0", "serviceAccountName: tenant")})
	f.awaitOnly(gitea.Success)

	f.push(rig.Files{releaseFile: release("web", "1.0.0", "serviceAccountName: tenant", "values: {spy: true}")})
	f.awaitOnly(gitea.Failure)
	assert.Contains(t, f.AwaitNotReady(f.release("web"), helmv2.UpgradeFailedReason).Message, "forbidden")
}

func TestACommitThatChangesAChartAnswersForAReleaseDeclaredElsewhere(t *testing.T) {
	const chart = "chart: {spec: {chart: ./charts/web, reconcileStrategy: Revision, sourceRef: {kind: GitRepository, name: repo}}}"
	f := start(t, web("1.0.0", nil).Under("charts/web"))
	applied := f.Apply(releaseOf("web", chart) + releaseOf("lacking", chart, fromValues))
	f.AwaitReady(applied[0])
	f.AwaitNotReady(applied[1], "ValuesError")

	f.push(rig.Files{"README": "x"})
	f.awaitOnly(gitea.Success)
	f.push(rig.Files{"charts/web/templates/hook.yaml": hook("migrate", "pre-upgrade", pods.Fail)})
	assert.Contains(t, f.awaitOnly(gitea.Failure), "migrate has failed")
}
