package report_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	generatorv1 "github.com/fluxcd/source-watcher/api/v2/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/test/internal/charts"
	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

// generatorOf has the alias git, and some further fields of the spec.
func generatorOf(name, fields string, sources ...string) string {
	return fmt.Sprintf(`---
{apiVersion: source.extensions.fluxcd.io/v1beta1, kind: ArtifactGenerator, metadata: {name: %s},
 spec: {sources: [{alias: git, kind: GitRepository, name: %s}, %s], %s}}
`, name, source, strings.Join(sources, ", "), fields)
}

// splitting makes an artifact for each name, folder in Git, and folder in the artifact.
func splitting(copies ...[3]string) string {
	var artifacts []string
	for _, p := range copies {
		artifacts = append(artifacts, fmt.Sprintf(`{name: %s, copy: [{from: "@git/%s/**", to: "@artifact/%s/"}]}`, p[0], p[1], p[2]))
	}
	return generatorOf("split", "artifacts: ["+strings.Join(artifacts, ", ")+"]")
}

func (s *scene) appOf(artifact, name string, spec ...string) string {
	return strings.Replace(sample.App(s.Namespace, artifact, name, spec...), "kind: GitRepository", "kind: ExternalArtifact", 1)
}

func (s *scene) artifact(name string) *sourcev1.ExternalArtifact {
	return &sourcev1.ExternalArtifact{ObjectMeta: s.Meta(name)}
}

func (s *scene) generator() *generatorv1.ArtifactGenerator {
	return &generatorv1.ArtifactGenerator{ObjectMeta: s.Meta("split")}
}

// beginSplit has a root, which applies a generator and the apps web and db of its two artifacts.
func (s *scene) beginSplit() {
	s.t.Helper()
	s.begin(rig.Files{
		"root/split.yaml": splitting([3]string{"web", "teams/web", "web"}, [3]string{"db", "teams/db", "db"}),
		"root/web.yaml":   s.appOf("web", "web", "dependsOn: [{name: db}]"), "root/db.yaml": s.appOf("db", "db"),
		"teams/web/a.yaml": sample.ConfigMap("a", "one"), "teams/web/moving.yaml": sample.ConfigMap("moving", "one"), "teams/db/b.yaml": sample.ConfigMap("b", "one"),
	})
	s.app("root")
	s.AwaitReady(s.kustomization("web"))
	s.reportToGitea(gitea.Success)
}

func (s *scene) pushGreen(files rig.Files, remove ...string) {
	s.t.Helper()
	s.await(s.push(files, remove...), gitea.Success)
	s.assertVerdicts(s.commit, gitea.Success)
}

func TestTheAppsOfAGeneratorKeepTheirCommit(t *testing.T) {
	s := prepare(t)
	s.beginSplit()
	web, artifact, split := s.kustomization("web"), s.artifact("web"), s.generator()
	s.AwaitReady(split)

	mark := s.Mark()
	s.pushGreen(rig.Files{"teams/web/a.yaml": sample.ConfigMap("a", "two")})
	assert.Equal(t, "two", s.valueOf("a"))
	s.Get(web)
	s.AwaitObject(artifact, "to have the app's revision", func() bool { return artifact.Status.Artifact.Revision == web.Status.LastAppliedRevision })
	s.AwaitObject(split, "to list it", func() bool { return split.HasArtifactInInventory("web", s.Namespace, artifact.Status.Artifact.Digest) })
	assert.Equal(t, "latest@"+artifact.Status.Artifact.Digest, web.Status.LastAppliedRevision)
	assert.Len(t, s.Requests(mark).On("externalartifacts").Writes(), 1)
	assert.Empty(t, s.Requests(mark).On("configmaps").Named("b", "moving"))
	assert.Contains(t, s.Run("status", "--namespace", s.Namespace).Stdout, s.commit[:7])

	commits := s.Repo().PushEach(rig.Files{"teams/db/b.yaml": sample.ConfigMap("b", "two")}, rig.Files{"teams/web/a.yaml": "key: ["}, rig.Files{"README.md": "Hello."})
	s.Repo().Poll()
	assert.Contains(t, s.await(commits[0], gitea.Success), "db")
	assert.Contains(t, s.await(commits[1], gitea.Failure), "web/a.yaml")
	s.await(commits[2], gitea.Success)

	// The old spec fails at this commit, which must show nowhere.
	moving := s.configMap("moving")
	s.Get(moving)
	uid := moving.UID
	s.pushGreen(rig.Files{
		"root/split.yaml": splitting([3]string{"site", "site", "web"}, [3]string{"db", "teams/db", "db"}), "root/web.yaml": s.appOf("site", "web"),
		"site/a.yaml": sample.ConfigMap("a", "three"), "teams/db/moving.yaml": sample.ConfigMap("moving", "one"),
	}, "teams/web")
	s.AwaitGone(artifact)
	s.Get(moving)
	assert.Equal(t, "db", moving.Labels["kustomize.toolkit.fluxcd.io/name"])
	s.pushGreen(rig.Files{"root/moving.yaml": sample.ConfigMap("moving", "one")}, "teams/db/moving.yaml")
	s.Get(moving)
	assert.Equal(t, uid, moving.UID)
	for _, event := range s.Events(split) {
		assert.Equal(t, "Normal", event.Type, event.Message)
	}

	s.lockstep.Stop()
	mark = s.Mark()
	s.lockstep.Restart()
	s.Reconcile(web)
	s.Reconcile(split)
	assert.Empty(t, s.Requests(mark).On("externalartifacts", "configmaps").Writes())
	s.Delete(s.report)
	s.AwaitGone(s.report)
	s.push(rig.Files{"site/a.yaml": "key: ["})
	waited := s.Run("wait", "--namespace", s.Namespace, "--commit", s.commit)
	assert.NotZero(t, waited.ExitCode)
	assert.Contains(t, waited.Stdout+waited.Stderr, "web/a.yaml")
}

func TestAnArtifactThatFailsOrGoesIsRedAndPrunesNothing(t *testing.T) {
	s := prepare(t)
	s.beginSplit()
	split := s.generator()

	assert.Contains(t, s.await(s.push(nil, "teams/web"), gitea.Failure), "no file matches")
	assert.Contains(t, s.AwaitNotReady(split, meta.BuildFailedReason).Message, "teams/web/**")
	s.Repo().Git("revert", "--no-commit", "HEAD")
	s.pushGreen(nil)

	renamed := splitting([3]string{"site", "teams/web", "web"}, [3]string{"db", "teams/db", "db"})
	assert.Contains(t, s.await(s.push(rig.Files{"root/split.yaml": renamed}), gitea.Failure), "no ArtifactGenerator makes it")
	s.AwaitGone(s.artifact("web"))
	s.await(s.push(nil, "root/split.yaml"), gitea.Failure)
	s.AwaitGone(split)
	s.AwaitGone(s.artifact("db"))
	assert.Empty(t, s.Requests(0).On("configmaps").Where(func(r rig.Request) bool { return r.Verb == "delete" }))
}

func TestTheGuardAndTheTrailerWorkThroughAGenerator(t *testing.T) {
	s := prepare(t)
	s.beginSplit()
	web, moving := s.kustomization("web"), s.configMap("moving")

	// No artifact has the new folder.
	s.await(s.push(rig.Files{"teams/other/moving.yaml": sample.ConfigMap("moving", "one")}, "teams/web/moving.yaml"), gitea.Failure)
	held := s.AwaitCondition(web, v1alpha1.PruneHeldCondition, metav1.ConditionTrue, "FileNotRead")
	assert.Contains(t, held.Message, "has gone from teams/web/moving.yaml to teams/other/moving.yaml")
	s.lockstep.Stop()
	s.lockstep.Restart()
	s.Reconcile(web)
	require.True(t, s.Exists(moving))

	s.commit = s.Repo().PushMessage("Let it go\n\n"+v1alpha1.ApprovalTrailer, rig.Files{"README.md": "Hello."})
	s.Repo().Poll()
	s.await(s.commit, gitea.Success)
	assert.False(t, s.Exists(moving))

	s.pushGreen(rig.Files{"root/split.yaml": splitting([3]string{"db", "teams/db", "db"})}, "root/web.yaml", "teams/web")
	assert.False(t, s.Exists(s.configMap("a")))
}

func TestADisabledGeneratorKeepsItsFilesAndItsCommitWaits(t *testing.T) {
	s := prepare(t)
	s.beginSplit()
	split, web := s.generator(), s.kustomization("web")
	s.AwaitReady(split)
	s.Edit(split, func() { split.Annotations = map[string]string{generatorv1.ReconcileAnnotation: "disabled"} })
	s.Reconcile(split)

	s.push(rig.Files{"teams/web/a.yaml": sample.ConfigMap("a", "two")})
	s.Await("the commit to wait", func() error {
		if status := s.Repo().Statuses(s.commit)[statusName]; !strings.Contains(status.Description, "ArtifactGenerator is disabled") {
			return fmt.Errorf("the status is %+v", status)
		}
		return nil
	})
	s.lockstep.Stop()
	s.Delete(s.configMap("a"))
	s.lockstep.Restart()
	s.AwaitExists(s.configMap("a"))
	s.AwaitReady(web)
	assert.Equal(t, "one", s.valueOf("a"))

	s.Edit(split, func() { split.Annotations = nil })
	s.await(s.commit, gitea.Success)
	assert.Equal(t, "two", s.valueOf("a"))
}

func TestAPathPatternAndAChartOfTwoSources(t *testing.T) {
	s := prepare(t)
	registry := s.Registry()
	registry.PushChart(charts.New("shop", "1.0.0", charts.Files{
		"values.yaml": "first: chart\nsecond: chart", "templates/a.yaml": sample.ConfigMap("released", "{{ .Values.first }} {{ .Values.second }}"),
	}))
	s.begin(rig.Files{
		"root/each.yaml": generatorOf("each", `pathPattern: "@git/teams/{team}", commonMetadata: {labels: {tier: app}},
  artifacts: [{name: "team-{team}", originRevision: "@git", copy: [{from: "@git/teams/{team}", to: "@artifact/"}]}]`),
		"root/chart.yaml": fmt.Sprintf(`{apiVersion: source.toolkit.fluxcd.io/v1, kind: OCIRepository, metadata: {name: shop},
 spec: {url: %q, ref: {tag: 1.0.0}, insecure: true, secretRef: {name: %s}, interval: 10m}}
---
{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: shop}, spec: {interval: 10m, chartRef: {kind: ExternalArtifact, name: chart}}}
`, registry.URL+"/shop", registry.Secret) + generatorOf("chart", `artifacts: [{name: chart, copy: [{from: "@oci/", to: "@artifact/"},
  {from: "@git/values.yaml", to: "@artifact/shop/values.yaml", strategy: Merge}]}]`, "{alias: oci, kind: OCIRepository, name: shop}"),
		"root/web.yaml": s.appOf("team-web", "web"), "teams/web/a.yaml": sample.ConfigMap("a", "one"), "values.yaml": "second: one",
	})
	s.app("root")
	release, web, artifact := &helmv2.HelmRelease{ObjectMeta: s.Meta("shop")}, s.kustomization("web"), s.artifact("team-db")
	s.AwaitReady(release)
	s.reportToGitea(gitea.Success)
	assert.Equal(t, "chart one", s.valueOf("released"))

	require.NoError(t, s.Repo().Gitea().Write(rig.Files{"values.yaml": "second: two", "teams/web/a.yaml": sample.ConfigMap("a", "planned")}))
	login, plan := s.TempDir(), s.Command(s.AdminKubeconfig(), "plan", "--namespace", s.Namespace, s.Repo().Dir)
	require.NoError(t, os.WriteFile(filepath.Join(login, "config.json"), []byte(registry.DockerConfig(registry.Host)), 0o600))
	plan.Env = append(plan.Env, "DOCKER_CONFIG="+login)
	planned, err := plan.CombinedOutput()
	require.NoError(t, err, string(planned))
	assert.Regexp(t, `(?s)2 to change\n.*chart two.*value: planned`, string(planned))
	s.pushGreen(nil)
	assert.Equal(t, "chart two", s.valueOf("released"))
	mark := s.Mark()
	s.pushGreen(rig.Files{"root/db.yaml": s.appOf("team-db", "db"), "teams/db/b.yaml": sample.ConfigMap("b", "one")})
	assert.Equal(t, "one", s.valueOf("b"))
	s.AwaitReady(artifact)
	assert.Subset(t, artifact.Labels, map[string]string{"team": "db", "tier": "app"})
	s.Get(web)
	assert.Equal(t, rig.Revision(s.commit), web.Status.LastAppliedOriginRevision)
	assert.Empty(t, s.Requests(mark).On("helmreleases", "externalartifacts").Named("shop", "chart").Writes())

	assert.Contains(t, s.await(s.push(rig.Files{"values.yaml": "- a list"}), gitea.Failure), "merging values.yaml")
	s.Get(release)
	assert.Equal(t, 2, release.Status.History.Latest().Version)
}

func TestAGeneratorServesAnotherShardAndHasAlertsWebhooksAndAnObserver(t *testing.T) {
	s := prepare(t)
	inbox, address := s.Inbox(), s.Address()
	s.Start("--watch-label-selector=" + shardKey + "=other")
	s.begin(rig.Files{"teams/web/a.yaml": sample.ConfigMap("a", "one")}, "--watch-label-selector="+shardKey+"!=other", "--receiverAddr="+address)
	s.AwaitReady(s.Apply(fmt.Sprintf(`
{apiVersion: v1, kind: Secret, metadata: {name: token}, stringData: {token: hunter2}}
---
{apiVersion: notification.toolkit.fluxcd.io/v1beta3, kind: Provider, metadata: {name: chat}, spec: {type: generic, address: %q}}
---
{apiVersion: notification.toolkit.fluxcd.io/v1beta3, kind: Alert, metadata: {name: chat}, spec: {providerRef: {name: chat}, eventSources: [{kind: ArtifactGenerator, name: "*"}]}}
---
{apiVersion: notification.toolkit.fluxcd.io/v1, kind: Receiver, metadata: {name: hook}, spec: {type: generic, secretRef: {name: token}, resources: [{kind: ArtifactGenerator, name: split}]}}
`, inbox.URL))[3])
	s.Apply(splitting([3]string{"web", "teams/web", "web"}) + strings.Replace(s.appOf("web", "web"), "metadata:", "metadata:\n  labels: {"+shardKey+": other}", 1))
	split := s.generator()
	s.AwaitReady(s.kustomization("web"))
	s.reportToGitea(gitea.Success)
	s.pushGreen(rig.Files{"teams/web/a.yaml": sample.ConfigMap("a", "two")})
	assert.Equal(t, "two", s.valueOf("a"))
	inbox.Await(`"kind":"ArtifactGenerator"`, "external artifacts reconciled", "source-watcher")

	s.Fetch(http.MethodPost, "http://"+address+s.Kubectl("get", "receiver", "hook", "--output=jsonpath={.status.webhookPath}"), "{}")
	s.AwaitObject(split, "to have handled the request", func() bool { return split.Status.LastHandledReconcileAt != "" })

	observer := s.Start("--observe")
	s.Eventually(func(c *assert.CollectT) { assert.Equal(c, 2, strings.Count(observer.Logs(), "agrees with Flux")) })
	observer.Stop()
	assert.Contains(t, s.await(s.push(rig.Files{"README.md": "Hello."}, "teams"), gitea.Failure), "no file matches")
	inbox.Await(`"kind":"ArtifactGenerator"`, `"severity":"error"`, "no file matches")
}

func TestSourceWatcherKeepsItsKindWhileItRuns(t *testing.T) {
	s := prepare(t)
	theirs := s.Apply(sample.FluxController("source-watcher"))
	s.Apply(splitting([3]string{"web", "teams/web", "web"}) + s.appOf("web", "web"))
	s.begin(rig.Files{"teams/web/a.yaml": sample.ConfigMap("a", "one")})
	assert.Contains(t, s.AwaitNotReady(s.kustomization("web"), meta.ArtifactFailedReason).Message, "not found")
	assert.Empty(t, s.Requests(0).On("artifactgenerators", "externalartifacts").Writes())

	s.Delete(theirs[0])
	s.AwaitReady(s.kustomization("web"))
	s.AwaitReady(s.generator())
}
