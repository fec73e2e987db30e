//go:build differential

package differential_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httputil"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

func sopsFile(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile("../../kustomize/testdata/sops/" + name)
	require.NoError(t, err)
	return string(content)
}

// specs has an app for each field. Its folder has a ConfigMap with its name, and more
// where appFiles says so.
var specs = map[string]string{
	"plain":      "retryInterval: 5m",
	"names":      "namePrefix: x-\n  nameSuffix: -y",
	"patches":    `patches: [{target: {kind: ConfigMap}, patch: '[{"op": "add", "path": "/data/more", "value": "patched"}]'}]`,
	"images":     "images: [{name: web, newName: example.com/web, newTag: v2}]\n  wait: true\n  timeout: 1m",
	"components": "components: [../component, ../missing]\n  ignoreMissingComponents: true",
	"origins":    "buildMetadata: [originAnnotations]",
	"common":     "commonMetadata: {labels: {team: shop}, annotations: {owner: shop}}",
	"variables":  "postBuild: {substitute: {a: inline}, substituteFrom: [{kind: ConfigMap, name: vars}, {kind: Secret, name: none, optional: true}]}",
	"always":     "postBuild: {substituteStrategy: Always}",
	"sops":       "decryption: {provider: sops, secretRef: {name: keys}}",
	"force":      "force: true",
	"ignore":     "ignore: [{paths: [/data/value], target: {kind: ConfigMap}}]",
	"checks":     "healthChecks: [{kind: Deployment, name: images, namespace: flux-system}]\n  dependsOn: [{name: images}]",
	"exprs":      "wait: true\n  healthCheckExprs: [{apiVersion: v1, kind: ConfigMap, current: \"data.value == '1'\", failed: \"data.value == '2'\"}]",
	"ready-expr": "dependsOn: [{name: broken, readyExpr: \"dep.metadata.name == 'broken'\"}]",
	"blocked":    "dependsOn: [{name: broken}]",
	"tenant":     "serviceAccountName: nobody",
	"kubeconfig": "kubeConfig: {secretRef: {name: kubeconfig}}",
	"remote":     "",
	"marks":      "",
	"broken":     "",
	"orphan":     "deletionPolicy: Orphan",
	"terminate":  "deletionPolicy: WaitForTermination",
	"suspended":  "suspend: true",
}

func appFiles(t *testing.T, value, base string) rig.Files {
	t.Helper()
	files := rig.Files{
		"component/kustomization.yaml": "{apiVersion: kustomize.config.k8s.io/v1alpha1, kind: Component, commonAnnotations: {from: component}}",
		"images/web.yaml":              sample.Deployment("images", "web"),
		"variables/b.yaml":             sample.ConfigMap("filled", "${a} ${value} ${c:=default} $${escaped}") + sample.ConfigMap("exempt", "${a}", "substitute: disabled"),
		"always/b.yaml":                sample.ConfigMap("defaulted", "${a:=default}"),
		"force/b.yaml":                 sample.ConfigMap("fixed", value) + "immutable: true\n",
		"marks/b.yaml":                 sample.ConfigMap("once", value, "ssa: IfNotPresent") + sample.Secret("plain", "v"+value),
		"broken/b.yaml":                "kind: [\n",
		"remote/kustomization.yaml":    "resources: [a.yaml, '" + base + "//base?ref=main']",
		"sops/kustomization.yaml":      "resources: [a.yaml, secret.yaml]\nsecretGenerator: [{name: generated, envs: [values.env], files: [values.json, values.yaml, blob.bin]}]",
	}
	for _, name := range []string{"secret.yaml", "values.env", "values.json", "values.yaml", "blob.bin"} {
		files["sops/"+name] = sopsFile(t, "encrypted/"+name)
	}
	for name := range specs {
		files[name+"/a.yaml"] = sample.ConfigMap(name, value)
	}
	return files
}

func TestEachFieldOfAKustomizationGivesWhatFluxGives(t *testing.T) {
	r := rig.New(t)
	repo, bases, p := r.Repo(), r.NewRepo(), startPair(t, r)
	bases.Push(rig.Files{"base/kustomization.yaml": "resources: [a.yaml]", "base/a.yaml": sample.ConfigMap("base", "1")})
	base := bases.PublicURL()
	repo.Push(rig.Files{"plain/old.yaml": sample.ConfigMap("old", "1") + sample.ConfigMap("spared", "1", "prune: disabled")})
	first := repo.Push(appFiles(t, "1", base))
	inboxes := map[*side]*rig.Inbox{p[0]: r.Inbox(), p[1]: r.Inbox()}
	for s, inbox := range inboxes {
		s.kubectl("create", "secret", "generic", "kubeconfig", "--from-file=value="+s.kubeconfig)
		s.kubectl("create", "secret", "generic", "keys", "--from-literal=a.agekey="+sopsFile(t, "keys/test.agekey"))
		s.kubectl("create", "secret", "generic", "token", "--from-literal=token="+repo.Token)
		s.apply(fmt.Sprintf(notifications, repo.URL, inbox.URL) + sample.ConfigMap("vars", "held") + source("repo", repo.PublicURL(), onMain))
		s.kubectl("wait", "--for=condition=Ready", "gitrepository/repo", "receiver/hook", "--timeout=1m")
	}
	var apps strings.Builder
	for name, spec := range specs {
		apps.WriteString(sample.App(home, "repo", name, spec))
	}
	p.apply(apps.String() + sample.App(home, "repo", "no-path"))
	failing := map[string]string{"broken": "BuildFailed", "blocked": "DependencyNotReady", "tenant": "ReconciliationFailed", "no-path": "ArtifactFailed"}
	p.converge(failing)
	p.compareStatuses(repo, first)

	second := repo.Push(appFiles(t, "2", base), "plain/old.yaml")
	for _, s := range p {
		path := s.kubectl("get", "receiver", "hook", "--output=jsonpath={.status.webhookPath}")
		code, _ := s.Fetch(http.MethodPost, "http://"+s.webhooks+path, "{}", "X-Gitlab-Token", repo.Token, "X-Gitlab-Event", "Push Hook")
		require.Equal(t, http.StatusOK, code, s.name)
	}
	p.approveHeldPrune(repo, second)
	failing["exprs"] = "HealthCheckFailed"
	p.converge(failing)
	p.compareStatuses(repo, second)

	var events []string
	for _, s := range p {
		var e struct {
			InvolvedObject                        struct{ APIVersion, Kind, Namespace, Name string }
			Severity, Reason, ReportingController string
			Metadata                              map[string]string
		}
		require.NoError(t, json.Unmarshal([]byte(inboxes[s].Await("BuildFailed", second)), &e))
		events = append(events, fmt.Sprint(e))
		s.kubectl("delete", "kustomizations", "--all")
	}
	assert.Equal(t, events[0], events[1])
	p.converge(nil)
}

// approveHeldPrune checks a deliberate difference, and then ends it. The commit drops the
// ConfigMap "old" from the app "plain", and also changes the app "broken", which cannot be
// rendered. Flux prunes. Lockstep holds the prune, since the object may have moved there.
func (p pair) approveHeldPrune(repo *rig.Repo, commit string) {
	theirs, ours, t := p[0], p[1], p[0].t
	t.Helper()
	old := []string{"get", "configmap", "old", "--ignore-not-found", "--output=name"}
	for _, s := range p {
		s.kubectl("wait", "kustomization/plain", "--for=jsonpath={.status.lastAppliedRevision}="+rig.Revision(commit), "--timeout=1m")
	}
	repo.AwaitStatus(commit, "kustomization/plain"+theirs.statusSuffix(), gitea.Success)
	assert.Empty(t, theirs.kubectl(old...), "Flux prunes")

	ours.kubectl("wait", "kustomization/plain", "--for=condition="+v1alpha1.PruneHeldCondition, "--timeout=1m")
	held := ours.condition("plain", v1alpha1.PruneHeldCondition)
	assert.Equal(t, "SiblingBroken", held.Reason)
	assert.Regexp(t, `(?s)Held 1 deletion, .*broken.*ConfigMap/flux-system/old`, held.Message)
	repo.AwaitStatus(commit, "kustomization/plain"+ours.statusSuffix(), gitea.Failure)
	assert.NotEmpty(t, ours.kubectl(old...), "Lockstep holds the prune")

	ours.lockstep("approve", "--namespace="+home, "plain")
}

const notifications = `
{apiVersion: notification.toolkit.fluxcd.io/v1beta3, kind: Provider, metadata: {name: forge}, spec: {type: gitea, address: %q, secretRef: {name: token}}}
---
{apiVersion: notification.toolkit.fluxcd.io/v1beta3, kind: Alert, metadata: {name: forge}, spec: {providerRef: {name: forge}, eventSources: [{kind: Kustomization, name: "*"}]}}
---
{apiVersion: notification.toolkit.fluxcd.io/v1beta3, kind: Provider, metadata: {name: inbox}, spec: {type: generic, address: %q}}
---
{apiVersion: notification.toolkit.fluxcd.io/v1beta3, kind: Alert, metadata: {name: inbox},
  spec: {providerRef: {name: inbox}, eventSeverity: error, summary: prod, eventMetadata: {region: eu}, eventSources: [{kind: Kustomization, name: broken}]}}
---
{apiVersion: notification.toolkit.fluxcd.io/v1, kind: Receiver, metadata: {name: hook},
  spec: {type: gitlab, events: [push hook], secretRef: {name: token}, resources: [{kind: GitRepository, name: repo}]}}
`

// statusSuffix ends the context of each commit status that this side posts.
func (s *side) statusSuffix() string {
	s.t.Helper()
	return "/" + s.kubectl("get", "provider", "forge", "--output=jsonpath={.metadata.uid}")[:8]
}

// compareStatuses leaves out the cause, which Flux does not give.
func (p pair) compareStatuses(repo *rig.Repo, commit string) {
	p[0].t.Helper()
	suffixes := [2]string{p[0].statusSuffix(), p[1].statusSuffix()}
	p[0].Eventually(func(c *assert.CollectT) {
		posted := [2]map[string]string{{}, {}}
		for context, status := range repo.Statuses(commit) {
			for i, suffix := range suffixes {
				if name, ok := strings.CutSuffix(context, suffix); ok && status.State != gitea.Pending {
					reason, _, _ := strings.Cut(status.Description, ":")
					posted[i][name] = fmt.Sprint(status.State, " ", reason)
				}
			}
		}
		assert.Len(c, posted[1], len(specs)-1, "all apps but the blocked and the suspended")
		assert.Equal(c, posted[0], posted[1])
	})
}

func TestEachFieldOfAGitRepositoryGivesWhatFluxGives(t *testing.T) {
	r := rig.New(t)
	repo, module, p := r.Repo(), r.NewRepo(), startPair(t, r)
	pinned := module.Push(rig.Files{"m.yaml": "m"})
	first := repo.Push(rig.Files{"a/a.yaml": "1", "b/b.yaml": "1", "b/logo.png": "1", ".github/ci.yaml": "1"})
	repo.Git("tag", "--annotate", "--message=v1", "v1.0.0")
	require.NoError(t, os.Mkdir(filepath.Join(repo.Dir, "module"), 0o700))
	repo.Git("update-index", "--add", "--cacheinfo", "160000,"+pinned+",module")
	repo.Push(rig.Files{"a/a.yaml": "2", ".gitmodules": "[submodule \"module\"]\npath = module\nurl = " + module.URL + "\n"})
	repo.Git("tag", "v1.1.0")
	key := filepath.Join(t.TempDir(), "key")
	require.NoError(t, exec.CommandContext(t.Context(), "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key).Run())
	repo.Git("config", "gpg.format", "ssh")
	repo.Git("config", "user.signingkey", key)
	repo.Git("commit", "--allow-empty", "--gpg-sign", "--message=Signed")
	repo.Git("tag", "--sign", "--message=v2", "v2.0.0")
	repo.Git("push", "--tags", "origin", "main")
	forward := &httputil.ReverseProxy{Rewrite: func(*httputil.ProxyRequest) {}}

	var sources strings.Builder
	for name, spec := range map[string]string{
		"branch": onMain + ", timeout: 30s", "tag": "ref: {tag: v1.0.0}", "semver": "ref: {semver: 1.x}", "name": "ref: {name: refs/heads/main}",
		"commit": "ref: {commit: " + first + "}", "both": "ref: {branch: main, commit: " + first + "}", "missing": "ref: {branch: none}",
		"ignore": onMain + `, ignore: "/a"`, "sparse": onMain + ", sparseCheckout: [b]", "modules": onMain + ", recurseSubmodules: true",
		"include":   onMain + ", include: [{repository: {name: tag}, fromPath: a, toPath: c}, {repository: {name: sparse}}]",
		"no-other":  onMain + ", include: [{repository: {name: none}}]",
		"signed":    "ref: {tag: v2.0.0}, verify: {mode: TagAndHEAD, secretRef: {name: signers}}",
		"unsigned":  "ref: {tag: v1.1.0}, verify: {secretRef: {name: signers}}",
		"proxy":     onMain + ", proxySecretRef: {name: proxy}",
		"suspended": onMain + ", suspend: true",
	} {
		sources.WriteString(source(name, repo.URL, spec+", secretRef: {name: git}"))
	}
	for _, s := range p {
		s.kubectl("create", "secret", "generic", "git", "--from-literal=username="+repo.User, "--from-literal=password="+repo.Token)
		s.kubectl("create", "secret", "generic", "signers", "--from-file=a.sshpub="+key+".pub")
		s.kubectl("create", "secret", "generic", "proxy", "--from-literal=address="+r.Serve(forward.ServeHTTP))
	}
	p.apply(sources.String() + source("no-secret", repo.URL, onMain+", secretRef: {name: none}") + source("refused", repo.URL, onMain))
	for _, s := range p {
		s.kubectl("wait", "--for=condition=Ready", "--timeout=1m", "gitrepository", "include", "signed", "modules", "proxy", "semver")
	}
	p.converge(nil)
}
