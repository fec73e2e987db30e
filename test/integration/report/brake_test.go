package report_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/test/internal/charts"
	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

// command runs one in the test's namespace, and returns all that it has printed.
func (s *scene) command(exitCode int, args ...string) string {
	s.t.Helper()
	result := s.Run(append(args, "--namespace", s.Namespace)...)
	require.Equal(s.t, exitCode, result.ExitCode, result.Stdout+result.Stderr)
	return result.Stdout + result.Stderr
}

func (s *scene) hotfix(configMap string) {
	s.t.Helper()
	s.Kubectl("patch", "configmap", configMap, "--type=merge", `--patch={"data": {"value": "hotfix"}}`)
}

func (s *scene) awaitValue(configMap, want string) {
	s.t.Helper()
	object := s.configMap(configMap)
	s.AwaitObject(object, "to have the value "+want, func() bool { return object.Data["value"] == want })
}

func TestASuspensionByHandHoldsUntilGitChangesThatField(t *testing.T) {
	s := prepare(t)
	declare := func(name string, more ...string) rig.Files {
		return rig.Files{"root/" + name + ".yaml": sample.App(s.Namespace, source, name, more...)}
	}
	s.begin(rig.Files{
		"root/silent.yaml": sample.App(s.Namespace, source, "silent"), "root/explicit.yaml": sample.App(s.Namespace, source, "explicit", "suspend: false"),
		"silent/a.yaml": sample.ConfigMap("silent", "git"), "explicit/a.yaml": sample.ConfigMap("explicit", "git"),
	})
	root, names := s.app("root"), []string{"silent", "explicit"}
	for _, name := range names {
		s.AwaitReady(s.kustomization(name))
	}
	s.reportToGitea(gitea.Success)
	for _, name := range names {
		s.Kubectl("patch", "kustomization", name, "--type=merge", `--patch={"spec": {"suspend": true, "force": true}}`)
		suspended := s.AwaitCondition(s.kustomization(name), v1alpha1.SuspendedCondition, metav1.ConditionTrue, v1alpha1.SuspendedByHandReason)
		assert.Contains(t, suspended.Message, "suspended by kubectl-patch at 20")
		s.hotfix(name)
	}
	assertHeld := func() {
		s.Reconcile(root)
		for _, name := range names {
			child := s.kustomization(name)
			s.Get(child)
			assert.Equal(t, []bool{true, false}, []bool{child.Spec.Suspend, child.Spec.Force}, "any other edit is drift")
			assert.Equal(t, "hotfix", s.valueOf(name))
		}
	}
	assertHeld()

	s.lockstep.Kill()
	s.commit = s.Repo().Push(declare("explicit", "suspend: false", "timeout: 7m"))
	s.lockstep.Restart()
	s.Eventually(func(c *assert.CollectT) {
		assert.Contains(c, s.Repo().Statuses(s.commit)[statusName].Description, "Waiting for explicit: it is suspended by kubectl-patch at 20")
	})
	assertHeld()

	s.push(declare("explicit", "suspend: true"))
	s.Reconcile(root)
	assert.Contains(t, s.command(1, "resume", "explicit"), "is suspended in Git")
	s.push(declare("explicit"))
	s.awaitValue("explicit", "git")

	s.lockstep.Kill()
	s.commit = s.Repo().Push(declare("silent", "suspend: false"))
	s.lockstep.Restart()
	s.awaitValue("silent", "git")
	s.await(s.commit, gitea.Success)
}

func TestTheBrakeAndTheViewOfOneAppWorkForBothKinds(t *testing.T) {
	s := prepare(t)
	files := charts.New("shop", "1.0.0", charts.Files{"templates/a.yaml": sample.ConfigMap("released", "git")}).Under("chart")
	files["web/a.yaml"], files["web/old.yaml"] = sample.ConfigMap("a", "git")+sample.Deployment("web", "web"), sample.ConfigMap("old", "git")
	files["web/release.yaml"] = fmt.Sprintf(`{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: shop},
spec: {interval: 10m, driftDetection: {mode: enabled}, chart: {spec: {chart: ./chart, sourceRef: {kind: GitRepository, name: %s}}}}}`, source)
	// This one repairs no drift.
	files["web/loose.yaml"] = strings.NewReplacer("shop", "loose", "./chart", "./loose", "enabled", "disabled").Replace(files["web/release.yaml"])
	maps.Copy(files, charts.New("loose", "1.0.0", charts.Files{"templates/a.yaml": sample.ConfigMap("loose", "git")}).Under("loose"))
	s.begin(files)
	s.app("web")
	s.AwaitReady(&helmv2.HelmRelease{ObjectMeta: s.Meta("shop")})
	s.AwaitReady(&helmv2.HelmRelease{ObjectMeta: s.Meta("loose")})
	s.reportToGitea(gitea.Success)
	s.await(s.push(rig.Files{"NOTES": "One."}), gitea.Success)

	assert.Regexp(t, `/web is suspended by \S+ at 20.*: <b>checkout\n.*go on: HelmRelease/.*/shop`, s.command(0, "suspend", "web", "--reason", "<b>checkout"))
	s.command(0, "suspend", "shop", "loose")
	s.AwaitCondition(&helmv2.HelmRelease{ObjectMeta: s.Meta("shop")}, v1alpha1.SuspendedCondition, metav1.ConditionTrue, v1alpha1.SuspendedByHandReason)
	assert.Regexp(t, fmt.Sprintf(`Runs +main@%.7s`, s.commit), s.command(0, "status", "shop"), "also a commit that has left it alone")
	s.hotfix("a")
	s.hotfix("released")
	s.hotfix("loose")
	s.push(nil, "web/old.yaml")
	assert.Contains(t, s.command(0, "status"), ": <b>checkout")
	assert.Contains(t, s.command(1, "reconcile", "web"), "resume it first")
	inNamespace := func(kind, name string) string { return kind + "/" + s.Namespace + "/" + name }
	plan := s.command(0, "resume", "--all", "--dry-run")
	for _, line := range []string{"change " + inNamespace("ConfigMap", "a"), "change " + inNamespace("ConfigMap", "released"), "delete " + inNamespace("ConfigMap", "old")} {
		assert.Contains(t, plan, "would "+line)
	}
	assert.Contains(t, plan, "at its next upgrade, would change "+inNamespace("ConfigMap", "loose"))
	assert.Equal(t, 1, strings.Count(plan, "at its next upgrade"), plan)
	assert.NotContains(t, plan, "Deployment")
	assert.Equal(t, []string{"hotfix", "hotfix"}, []string{s.valueOf("a"), s.valueOf("released")})

	s.command(0, "resume", "web", "HelmRelease/shop", "loose")
	s.command(0, "wait", "--commit", s.commit, "--all")
	s.awaitValue("released", "git")
	assert.Equal(t, "git", s.valueOf("a"))
	s.hotfix("a")
	s.Eventually(func(c *assert.CollectT) {
		assert.Contains(c, s.command(0, "status", "web"), inNamespace("ConfigMap", "a")+" was changed by field manager kubectl-patch")
	})
	assert.Regexp(t, `(?m)^1 .* deployed +shop@1.0.0`, s.command(0, "status", "shop"))

	good := s.commit
	s.commit = s.Repo().Push(rig.Files{"web/typo.yaml": "key: ["})
	assert.Contains(t, s.command(2, "reconcile", "web"), "web/typo.yaml:1")
	assert.Regexp(t, fmt.Sprintf(`(?s)Runs +main@%.7s\nFailed +main@%.7s\n.*Healthy +%s`, good, s.commit, inNamespace("Deployment", "web")), s.command(0, "status", "web"))
	assert.Contains(t, s.command(0, "status"), fmt.Sprintf("main@%.7s, and main@%.7s has failed", good, s.commit))

	s.await(s.push(rig.Files{"README.md": "Hello."}), gitea.Success)
	wait := s.Command(s.AdminKubeconfig(), "wait", "--namespace", s.Namespace, "--commit", "HEAD~2", "--app", "web")
	wait.Dir = s.Repo().Dir
	output, err := wait.CombinedOutput()
	require.NoError(t, err, string(output))
	assert.Contains(t, string(output), good[:7])
	assert.Contains(t, s.command(2, "wait", "--commit", s.commit, "--all"), "web/typo.yaml")

	s.Kubectl("patch", "gitrepository", source, "--type=merge", `--patch={"spec": {"ref": {"branch": "missing"}}}`)
	assert.Regexp(t, "GitRepository/.*missing", s.command(2, "reconcile", "web"))
	assert.Contains(t, s.command(0, "status", "web"), "its source, which fails: ")
}
