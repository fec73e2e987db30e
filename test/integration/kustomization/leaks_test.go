package kustomization_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/pods"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

const (
	// canary is a part of every secret value, and of nothing else.
	canary = "zqxj"
	// decrypted is a part of the value in the encrypted patch.
	decrypted = "staple"
	withheld  = "more is withheld"
)

// labelled is a ConfigMap that the API server refuses if the label is not valid.
func labelled(label string) string {
	return "---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: labelled\n  labels:\n    key: " + label + "\n"
}

func suspendedSource(metadata, branch string) string {
	return fmt.Sprintf("---\n{apiVersion: source.toolkit.fluxcd.io/v1, kind: GitRepository, metadata: {name: %s}, "+
		"spec: {suspend: true, interval: 10m, url: 'http://127.0.0.1/unused', ref: {branch: '%s'}}}\n", metadata, branch)
}

// A wayIn is an app that gets a secret value, and what its failure must still say.
type wayIn struct {
	name  string
	files rig.Files
	spec  []string
	want  string
}

func waysIn(t *testing.T, namespace, widgets string) []wayIn {
	t.Helper()
	const (
		fromSecret = "postBuild: {substituteFrom: [{kind: Secret, name: vars}]}"
		badLabel   = "/labelled: Invalid, metadata.labels (FieldValueInvalid)"
	)
	return []wayIn{
		{"part", rig.Files{"a.yaml": labelled("${password:0:11}")}, []string{fromSecret}, "part/a.yaml: ConfigMap/" + namespace + badLabel},
		{"rewritten", rig.Files{"a.yaml": labelled("${password^^}")}, []string{fromSecret}, badLabel},
		{"inline", rig.Files{"a.yaml": labelled("${passed}")}, []string{"postBuild: {substitute: {passed: '${password}'}}"}, badLabel},
		{"patch", rig.Files{"a.yaml": labelled("fine")}, []string{fmt.Sprintf("patches: [{patch: %q}]", labelled("${password}"))}, badLabel},
		{"metadata", rig.Files{"a.yaml": labelled("fine")}, []string{"commonMetadata: {labels: {key: '${password}'}}"}, badLabel},
		{"configmap", rig.Files{"a.yaml": labelled("${value}")}, []string{"postBuild: {substituteFrom: [{kind: ConfigMap, name: derived}]}"}, badLabel},
		{"name", rig.Files{"a.yaml": sample.ConfigMap("${password}", "1")}, []string{fromSecret}, "/***: invalid resource name"},
		{"key", rig.Files{"a.yaml": sample.Service("key", 80) + "  ${word}: x\n"}, []string{fromSecret}, `/key: unknown field "spec.***"`},
		{"patchedkey", rig.Files{"a.yaml": sample.Service("key", 80)},
			[]string{"patches: [{target: {kind: Service}, patch: '- {op: add, path: /spec/${word}, value: x}'}]"}, `/key: unknown field "spec.***"`},
		{"path", nil, []string{"path: ./${word}"}, "path not found: ***"},
		{"build", rig.Files{"a.yaml": labelled("fine")}, []string{"patches: [{target: {kind: ConfigMap}, patch: '- {op: remove, path: /${word}}'}]"}, "kustomize fails"},
		{"cel", rig.Files{"a.yaml": labelled("fine")}, []string{"healthCheckExprs: [{apiVersion: v1, kind: Pod, current: '${password} !'}]"}, "spec.healthCheckExprs[0]: invalid"},
		{"decrypted", rig.Files{
			"a.yaml": sample.ConfigMap("settings", "1") + sample.Service("web", 80), "patch.yaml": sopsFile(t, "encrypted/patch.yaml"),
			"kustomization.yaml": "resources: [a.yaml]\npatches: [{path: patch.yaml}]\nreplacements: [{source: {name: settings, fieldPath: data.token, " +
				"options: {delimiter: '-', index: 1}}, targets: [{select: {name: web}, fieldPaths: [spec.clusterIP]}]}]",
		}, []string{"decryption: {provider: sops, secretRef: {name: keys}}"}, "/web: Invalid, spec.clusterIPs[0]"},
		{"pod", rig.Files{"a.yaml": sample.Deployment("pod", pods.NeverReady+":${word}") + "  progressDeadlineSeconds: 1\n"}, []string{fromSecret, "wait: true"}, "ImagePullBackOff"},
		{"status", rig.Files{"a.yaml": sample.Widget(widgets) + "  dsn: ${word}\n"}, []string{fromSecret, "wait: true"}, "/w: LoginFailed"},
		{"plaintext", rig.Files{"a.yaml": sample.Secret("plain", "a${"+canary+"}b")}, []string{fromSecret}, "has a placeholder whose variable is not set"},
		{"sourcename", rig.Files{"a.yaml": suspendedSource("'${word}'", "main")}, []string{fromSecret}, "/***: a secret value in metadata.name would show"},
		{"branch", rig.Files{"a.yaml": suspendedSource("branch", "${word}")}, []string{fromSecret}, "/branch: a secret value in spec.ref.branch would show"},
		// Beside objects that have a secret value, one that has none keeps its message.
		{"public", rig.Files{"a.yaml": labelled("${open}") + sample.ConfigMap("closed", "${passed}")},
			[]string{"postBuild: {substitute: {open: 'not/valid', passed: '${password}'}}"}, `Invalid value: "not/valid"`},
	}
}

func TestASecretValueTakesNoWayOut(t *testing.T) {
	f := prepare(t)
	group, address, inbox := f.Namespace+".example.com", f.Address(), f.Inbox()
	vars := &corev1.Secret{ObjectMeta: f.Meta("vars"), StringData: map[string]string{"password": canary + "/pass/word/" + canary, "word": canary + "word"}}
	f.Create(vars, &corev1.Secret{ObjectMeta: f.Meta("keys"), StringData: map[string]string{"a.agekey": sopsFile(t, "keys/test.agekey")}})
	f.Apply(sample.WidgetCRD(group, "Namespaced", "v1"))
	f.Await("the kind to be served", func() error {
		_, err := f.TryApply(sample.Widget(group+"/v1") + "status:\n  conditions: [{type: Stalled, status: 'True', reason: LoginFailed, message: refused " + canary + "}]\n")
		return err
	})
	f.define(sample.ForeignCRD("source.toolkit.fluxcd.io", "v1", "Bucket", "buckets"))
	f.Apply(`{apiVersion: source.toolkit.fluxcd.io/v1, kind: Bucket, metadata: {name: image},
status: {conditions: [{type: Ready, status: 'False', reason: PullFailed, message: ` + canary + `}]}}`)
	f.alertTo(inbox, "generic", `eventSources: [{kind: Kustomization, name: "*"}, {kind: GitRepository, name: "*"}]`)
	f.begin(rig.Files{"root/a.yaml": sample.ConfigMap("first", "1")}, "--page-addr="+address, "--page-url=http://"+address)
	root := f.app("root", substituteVars("Secret"))
	f.judge()

	files := rig.Files{"root/more.yaml": sample.ConfigMap("derived", "${password}") + sample.ConfigMap("${word}", "1") +
		// The API server warns of a custom resource's finalizer without a domain, and quotes it.
		"---\n{apiVersion: " + group + "/v1, kind: Widget, metadata: {name: warned, finalizers: ['${word}']}}\n" +
		"---\n{apiVersion: source.toolkit.fluxcd.io/v1, kind: Bucket, metadata: {name: image}, spec: {bucketName: '${word}'}}\n" +
		"---\n{apiVersion: source.toolkit.fluxcd.io/v1, kind: GitRepository, metadata: {name: private}, spec: {interval: 10m, url: '" + f.Repo().URL + "-${word}'}}\n" +
		"---\n{apiVersion: source.toolkit.fluxcd.io/v1, kind: HelmRepository, metadata: {name: private}, spec: {url: '" + f.Repo().URL + "-${word}'}}\n" +
		"---\n{apiVersion: source.toolkit.fluxcd.io/v1, kind: HelmChart, metadata: {name: private}, spec: {interval: 10m, chart: a, sourceRef: {kind: HelmRepository, name: private}}}\n" +
		"---\n{apiVersion: source.toolkit.fluxcd.io/v1, kind: OCIRepository, metadata: {name: private}, spec: {interval: 10m, url: '" + strings.Replace(f.Repo().URL, "http", "oci", 1) + "-${word}'}}\n"}
	ways := waysIn(t, f.Namespace, group+"/v1")
	for _, way := range ways {
		manifest := sample.App(f.Namespace, sourceName, way.name, way.spec...)
		if way.files == nil {
			manifest = strings.Replace(manifest, "  path: ./"+way.name+"\n", "", 1)
		}
		files["root/"+way.name+".yaml"] = manifest
		for name, content := range way.files {
			files[way.name+"/"+name] = content
		}
	}
	f.push(files)
	image := f.Object("source.toolkit.fluxcd.io/v1", "Bucket", "image")
	f.AwaitObject(image, "to be applied", func() bool { return image.Object["spec"] != nil })
	pulling := f.app("pulling", func(s *spec) { s.SourceRef.Kind, s.SourceRef.Name = "Bucket", "image" })
	assert.Contains(t, f.AwaitNotReady(pulling, meta.ArtifactFailedReason).Message, "has no artifact: PullFailed")

	search := func() {
		t.Helper()
		for _, way := range ways {
			ks := f.named(way.name)
			f.AwaitObject(ks, fmt.Sprintf("to fail with %q", way.want), func() bool {
				return condition(ks, meta.ReadyCondition).Status == metav1.ConditionFalse && strings.Contains(condition(ks, meta.ReadyCondition).Message, way.want)
			})
		}
		for _, kind := range []string{"GitRepository", "HelmRepository", "HelmChart", "OCIRepository"} {
			f.AwaitNotReady(f.Object("source.toolkit.fluxcd.io/v1", kind, "private"), "")
		}
		code, page := f.Fetch(http.MethodGet, f.Repo().AwaitStatus(f.commit, verdictName, gitea.Failure).TargetURL, "")
		require.Equal(t, http.StatusOK, code)
		_, front := f.Fetch(http.MethodGet, "http://"+address, "")
		inbox.Await("metadata.labels (FieldValueInvalid)")
		for way, text := range map[string]string{
			"conditions": f.Kubectl("get", "kustomizations,gitrepositories,helmrepositories,helmcharts,ocirepositories", "--output=jsonpath={.items[*].status.conditions}"),
			"events":     f.Kubectl("get", "events", "--field-selector=involvedObject.kind!=Pod", "--output=jsonpath={.items[*].message}"),
			"logs":       f.lockstep.Logs(),
			"verdicts":   fmt.Sprint(f.Repo().StatusHistory(f.commit), f.Kubectl("get", "reports", "--output=json")),
			"alerts":     fmt.Sprint(inbox.Bodies()),
			"the page":   page + front,
			"status":     fmt.Sprint(f.Run("status", "--namespace="+f.Namespace, "--output=json")),
		} {
			assert.NotContains(t, strings.ToLower(text), canary, way)
			assert.NotContains(t, text, decrypted, way)
			if way != "logs" && way != "verdicts" {
				assert.Contains(t, text, withheld, way)
			}
		}
	}
	search()

	// The Widget's status goes on quoting a value that is in no Secret and no manifest any more.
	f.lockstep.Stop()
	f.Edit(vars, func() { vars.Data["word"] = []byte("rotated") })
	f.Repo().Push(rig.Files{"status/a.yaml": sample.Widget(group + "/v1")})
	f.lockstep.Restart()
	f.push(rig.Files{"root/a.yaml": sample.ConfigMap("first", "2")})
	f.awaitFailure(f.named("status"), meta.HealthCheckFailedReason)
	f.awaitEvent(root, v1alpha1.PruneHeldCondition, "ConfigMap/"+f.Namespace+"/***")
	search()

	// So it does in an app that has never had the Secret.
	f.push(rig.Files{
		"root/next.yaml": sample.App(f.Namespace, sourceName, "next", "wait: true"), "next/a.yaml": sample.Widget(group + "/v1"),
		"status/a.yaml": sample.ConfigMap("stays", "1"),
	})
	f.AwaitReady(f.named("status"))
	ways[slices.IndexFunc(ways, func(way wayIn) bool { return way.name == "status" })].name = "next"
	assert.NotContains(t, f.awaitFailure(f.named("next"), meta.HealthCheckFailedReason), canary)
	f.lockstep.Restart()
	f.push(rig.Files{"next/b.yaml": sample.ConfigMap("later", "1")})
	f.awaitValue("later", "1")
	search()
}

func TestASecretValueThatIsPublishedAlreadyPassesUntilItChanges(t *testing.T) {
	f := prepare(t)
	vars := &corev1.Secret{ObjectMeta: f.Meta("vars"), StringData: map[string]string{"name": "one", "branch": "two"}}
	vars.Labels = watched
	f.Create(vars)
	f.Apply(suspendedSource("one", "two"))
	f.begin(rig.Files{"a/a.yaml": suspendedSource("'${name}'", "${branch}")})
	a := f.app("a", substituteVars("Secret"))
	f.awaitApplied(a)
	f.awaitEvent(a, "SecretPublished", "/***: metadata.name")

	f.Edit(vars, func() { vars.Data["branch"] = []byte(canary) })
	assert.Contains(t, f.awaitFailure(a, meta.ReconciliationFailedReason), "spec.ref.branch would show")
	branch := func() string { return f.Kubectl("get", "gitrepository", "one", "--output=jsonpath={.spec.ref.branch}") }
	assert.Equal(t, "two", branch())

	f.push(rig.Files{"a/a.yaml": suspendedSource("'${name}', annotations: {"+v1alpha1.PublicNamesAnnotation+": 'true'}", "${branch}")})
	f.awaitApplied(a)
	assert.Equal(t, canary, branch())

	f.push(rig.Files{"a/b.yaml": sample.App(f.Namespace, sourceName, "${branch}") + sample.ConfigMap("beside", "1")})
	assert.Contains(t, f.awaitFailure(a, meta.ReconciliationFailedReason), "Kustomization/"+f.Namespace+"/***: a secret value in metadata.name")
	assert.False(t, f.Exists(f.configMap("beside")))
	assert.NotContains(t, fmt.Sprint(a.Status, f.Events(a), f.lockstep.Logs()), canary)
}

func TestAValueFromAnotherShardIsNotQuotedAndAnObserverQuotesNone(t *testing.T) {
	const key = "sharding.fluxcd.io/key"
	f := prepare(t)
	f.Apply(sample.Secret("vars", canary+"/"+canary))
	child := sample.App(f.Namespace, sourceName, "child", "postBuild: {substitute: {passed: '${value}'}}")
	inShard := strings.NewReplacer("metadata:\n", "metadata:\n  labels: {"+key+": one}\n", "name: "+sourceName+"}", "name: sharded}")
	f.begin(rig.Files{"root/child.yaml": inShard.Replace(child), "child/a.yaml": labelled("${passed:1}")}, "--watch-label-selector=!"+key)
	shard := f.Start("--watch-label-selector=" + key + "=one")
	f.Apply(fmt.Sprintf("{apiVersion: source.toolkit.fluxcd.io/v1, kind: GitRepository, metadata: {name: sharded, labels: {%s: one}}, "+
		"spec: {interval: 10m, url: %q, ref: {branch: %s}, secretRef: {name: %s}}}", key, f.Repo().URL, gitea.Branch, f.Repo().Secret))
	f.app("root", substituteVars("Secret"))

	ks := f.named("child")
	assert.Contains(t, f.awaitFailure(ks, meta.ReconciliationFailedReason), "metadata.labels (FieldValueInvalid)")
	assert.NotContains(t, fmt.Sprint(ks.Status, f.Events(ks), shard.Logs(), f.lockstep.Logs()), canary)

	// The observer speaks up where the app's controller has succeeded, and it would not.
	shard.Stop()
	f.Kubectl("patch", "kustomization", "child", "--subresource=status", "--type=json", `--patch=[{"op":"replace","path":"/status/conditions","value":[`+
		`{"type":"Ready","status":"True","reason":"ReconciliationSucceeded","message":"","observedGeneration":1,"lastTransitionTime":"2026-01-01T00:00:00Z"}]}]`)
	observer := f.Start("--observe", "--watch-label-selector="+key+"=one")
	observer.AwaitLog("metadata.labels (FieldValueInvalid)")
	assert.NotContains(t, observer.Logs(), canary)
}
