package command_test

import (
	"net/http"
	"path/filepath"
	"testing"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/pods"
	"github.com/lockstep-gitops/lockstep/test/internal/process"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

// A user has a rig, and a clone to work in.
type user struct {
	*rig.Rig
	t    *testing.T
	repo *rig.Repo
}

func newUser(t *testing.T) user {
	t.Helper()
	t.Parallel()
	r := rig.New(t)
	return user{r, t, r.Repo()}
}

func (u user) run(args ...string) rig.Result {
	u.t.Helper()
	return u.Run(append(args, "--namespace="+u.Namespace)...)
}

func (u user) connect(token string, args ...string) rig.Result {
	u.t.Helper()
	return u.RunWithInput(token+"\n", append([]string{"connect", u.repo.URL, "--token-stdin", "--name=repo", "--namespace=" + u.Namespace}, args...)...)
}

func (u user) push(files rig.Files, remove ...string) string {
	u.t.Helper()
	commit := u.repo.Push(files, remove...)
	u.Reconcile(&sourcev1.GitRepository{ObjectMeta: u.Meta("repo")})
	return commit
}

func (u user) firstFiles() rig.Files {
	return rig.Files{
		"cluster/apps.yaml": sample.App(u.Namespace, "repo", "base") + sample.App(u.Namespace, "repo", "web", "dependsOn: [{name: base}]"),
		"base/a.yaml":       sample.ConfigMap("a", "one") + sample.Secret("login", "hunter2"),
		"web/web.yaml":      sample.Deployment("web", "web:1"),
	}
}

// `make check-install` runs this one on each kind of installation.
func TestFromConnectToAFailureAndItsCause(t *testing.T) {
	u := newUser(t)
	first := u.repo.Push(u.firstFiles())
	address := u.Address()
	u.Start("--cluster-name=prod", "--page-addr="+address, "--page-url=http://"+address)

	refused := u.connect("wrong", "--path=cluster")
	assert.Equal(t, 1, refused.ExitCode)
	assert.Contains(t, refused.Stderr, "authentication required")
	assert.False(t, u.Exists(&corev1.Secret{ObjectMeta: u.Meta("repo-git")}))

	for range 2 {
		connected := u.connect(u.repo.Token, "--path=cluster")
		require.Zero(t, connected.ExitCode, connected.Stderr)
		assert.Equal(t, first[:7]+": Live and healthy: base, repo, web\n", connected.Stdout)
		assert.NotContains(t, connected.Stderr, u.repo.Token)
	}
	assert.Equal(t, gitea.Success, u.repo.Statuses(first)["lockstep/prod"].State)
	assert.Contains(t, u.connect(u.repo.Token, "--path=base").Stderr, "applies ./cluster of repo, so nothing was changed")

	stuck := u.push(rig.Files{"web/web.yaml": sample.Deployment("web", pods.NeverReady)})
	u.Eventually(func(c *assert.CollectT) {
		assert.Regexp(c, `└─ \S+/web +Progressing +main@`+stuck[:7]+`\n.*\n +Deployment/\S+/web: ImagePullBackOff: .*, in pod web-`, u.run("status").Stdout)
	})
	late := u.run("wait", "--commit="+stuck[:7], "--timeout=1s")
	assert.Equal(t, 3, late.ExitCode, late.Stderr)

	broken := u.push(rig.Files{"web/web.yaml": "a: b: c"})
	failed := u.run("wait", "--commit="+broken, "--output=json")
	assert.Equal(t, 2, failed.ExitCode)
	assert.Contains(t, failed.Stdout, `"state": "Failed"`)
	assert.Contains(t, failed.Stderr, "web: web/web.yaml:1: ")
	assert.Zero(t, u.run("wait", "--commit="+first).ExitCode)

	code, page := u.Fetch(http.MethodGet, u.repo.AwaitStatus(broken, "lockstep/prod", gitea.Failure).TargetURL, "")
	assert.Equal(t, http.StatusOK, code)
	assert.Contains(t, page, "<pre>web/web.yaml:1: ")
	_, page = u.Fetch(http.MethodGet, u.repo.Statuses(first)["lockstep/prod"].TargetURL, "")
	assert.Contains(t, page, "Secret/"+u.Namespace+"/login created")
	assert.Contains(t, page, "web healthy")
	assert.NotContains(t, page, "hunter2")
}

func TestPlanMergesTheWorkTreeIntoWhatIsLive(t *testing.T) {
	u := newUser(t)
	first := u.repo.Push(u.firstFiles())
	u.Start()
	require.Zero(t, u.connect(u.repo.Token, "--path=cluster").ExitCode)
	require.Zero(t, u.run("wait", "--commit="+u.push(rig.Files{"base/later.yaml": sample.ConfigMap("later", "x")})).ExitCode)
	assert.Equal(t, u.Namespace+"/repo: No changes\n", u.run("plan", u.repo.Dir).Stdout)

	u.repo.Git("switch", "--detach", first)
	require.NoError(t, u.repo.Gitea().Write(rig.Files{"base/a.yaml": sample.ConfigMap("a", "two") + sample.Secret("login", "hunter2")}))
	planned := u.run("plan", u.repo.Dir)
	assert.Zero(t, planned.ExitCode, planned.Stderr)
	assert.Contains(t, planned.Stdout, "/repo: 1 to change\n", "what has been pushed since is not deleted")
	assert.Contains(t, planned.Stdout, "+  value: two")

	require.NoError(t, u.repo.Gitea().Write(rig.Files{"base/new.yaml": sample.Service("new", 70000)}))
	rejected := u.run("plan", u.repo.Dir, "--output=markdown")
	assert.Equal(t, 2, rejected.ExitCode)
	assert.Contains(t, rejected.Stdout, "must be between 1 and 65535")
	assert.Equal(t, "one", u.Kubectl("get", "configmap", "a", "--output=jsonpath={.data.value}"))
}

func TestStatusWatchesAndNamesAreCompleted(t *testing.T) {
	u := newUser(t)
	u.repo.Push(rig.Files{"app/a.yaml": sample.ConfigMap("a", "one")})
	u.repo.GitRepository("repo")
	u.App("repo", "app")
	u.Apply("{apiVersion: app.lightbend.com/v1alpha1, kind: AkkaCluster, metadata: {name: orders}, spec: {template: {spec: {containers: [{name: main, image: never-ready}]}}}}")
	watch, err := process.Start(u.Command(u.AdminKubeconfig(), "status", "--watch", "--namespace="+u.Namespace), filepath.Join(u.TempDir(), "log"))
	require.NoError(t, err)
	defer watch.Kill()
	shows := func(pattern string) {
		u.Eventually(func(c *assert.CollectT) { assert.Regexp(c, pattern, watch.Log()) })
	}

	shows(`is Lockstep running\?`)
	u.Start()
	shows(`/app +Healthy`)
	shows(`AkkaCluster/\S+/orders +Progressing\n +(\S+ )*\d`)
	assert.NoError(t, watch.Stop(rig.Timeout))
	assert.NotContains(t, watch.Log(), "\x1b")
	assert.Equal(t, "app\n:4\n", u.Run("__complete", "approve", "--namespace="+u.Namespace, "").Stdout)
}
