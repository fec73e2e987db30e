package command_test

import (
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

func TestEachAlertAndPanelHasItsMetric(t *testing.T) {
	u := newUser(t)
	u.repo.Push(u.firstFiles())
	address := u.Address()
	u.Start("--metrics-addr=" + address)
	require.Zero(t, u.connect(u.repo.Token, "--path=cluster").ExitCode)

	// Gitea has no rate limit of its own.
	limited := u.Serve(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("X-RateLimit-Remaining", "4321")
		w.WriteHeader(http.StatusNotFound)
	})
	u.repo.Provider("limited", limited+"/acme/repo")
	u.Create(&v1alpha1.Report{ObjectMeta: u.Meta("limited"), Spec: v1alpha1.ReportSpec{Repository: v1alpha1.Repository{
		SourceRef: v1alpha1.SourceRef{Name: "repo"}, ProviderRef: v1alpha1.ProviderRef{Name: "limited"},
	}}})
	// The first commit is timed only if the Report was at work before its fetch.
	require.Zero(t, u.run("wait", "--commit="+u.push(rig.Files{"README": "x"})).ExitCode)
	u.Kubectl("delete", "configmap", "a", "--wait=false")
	u.push(rig.Files{"web/README": "x"}, "web/web.yaml")

	var served string
	u.Eventually(func(c *assert.CollectT) {
		_, served = u.Fetch(http.MethodGet, "http://"+address+"/metrics", "")
		for _, series := range []string{
			`commit_live_seconds_count{name="repo",\S+} [12]`, `source_last_good_poll_timestamp_seconds{name="repo",\S+} 1\.\d+e\+09`,
			`cache_lookups_total{cache="render",result="hit"} [1-9]\d*`, `cache_lookups_total{cache="apply",result="miss"} [1-9]\d*`,
			`drift_repairs_total{name="base",\S+} 1`, `held_deletions{name="web",\S+} 1`, `forge_requests_remaining{name="limited",\S+} 4321`,
		} {
			assert.NotEmpty(c, regexp.MustCompile("(?m)^lockstep_"+series+"$").FindString(served), series)
		}
	})
	seen := served
	require.Zero(t, u.run("approve", "web").ExitCode)
	u.Eventually(func(c *assert.CollectT) {
		_, served = u.Fetch(http.MethodGet, "http://"+address+"/metrics", "")
		assert.Empty(c, regexp.MustCompile("lockstep_held_deletions{.*").FindString(served))
	})
	u.Apply("{apiVersion: lockstep.gitops/v1alpha1, kind: Gate, metadata: {name: repo}, spec: {sourceRef: {name: repo}, manual: true}}")
	require.Zero(t, u.run("suspend", "base").ExitCode)
	require.Zero(t, u.run("rollback", u.repo.Git("rev-parse", "HEAD~")).ExitCode)
	u.push(rig.Files{"README": "y"})

	rules, rulesErr := os.ReadFile("../../../examples/alerts.yaml")
	dashboard, err := os.ReadFile("../../../examples/dashboard.json")
	require.NoError(t, errors.Join(rulesErr, err))
	assert.True(t, json.Valid(dashboard))
	u.Eventually(func(c *assert.CollectT) {
		_, served = u.Fetch(http.MethodGet, "http://"+address+"/metrics", "")
		for _, name := range regexp.MustCompile(`lockstep_\w+`).FindAllString(string(rules)+string(dashboard), -1) {
			assert.Contains(c, seen+served, "\n"+name+"{")
		}
	})

	require.Zero(t, u.run("resume", "base").ExitCode)
	require.Zero(t, u.run("promote").ExitCode)
	u.Eventually(func(c *assert.CollectT) {
		_, served = u.Fetch(http.MethodGet, "http://"+address+"/metrics", "")
		assert.Empty(c, regexp.MustCompile(`lockstep_(gate|suspended)_\w+{.*`).FindString(served))
	})
}

func TestAnotherOperatorsKindsAreLeftAlone(t *testing.T) {
	u := newUser(t)
	content, _ := u.SecondCluster()
	dir := t.TempDir()
	kubeconfig, theirs := "--kubeconfig="+filepath.Join(dir, "config"), filepath.Join(dir, "crd.yaml")
	require.NoError(t, os.WriteFile(filepath.Join(dir, "config"), []byte(content), 0o600))
	require.NoError(t, os.WriteFile(theirs, []byte(sample.ForeignCRD("hazelcast.com", "v1alpha1", "Hazelcast", "hazelcasts")), 0o600))
	u.Kubectl(kubeconfig, "apply", "--filename="+theirs)

	installed := u.Run("install", "--crds-only", "--akka=false", kubeconfig)
	require.Zero(t, installed.ExitCode, installed.Stderr)
	assert.Contains(t, installed.Stderr, "hazelcasts.hazelcast.com is another operator's")
	assert.NotRegexp(t, "hazelcast|lightbend", installed.Stdout)
	assert.Contains(t, installed.Stdout, "instaclustr")

	assert.Contains(t, u.Run("run", kubeconfig).Stderr, "AkkaCluster not served")
	lockstep := u.Start(kubeconfig, "--akka=false")
	lockstep.AwaitLog("The kinds of hazelcast.com are left alone")
	lockstep.AwaitLog("controller=mirror")
	assert.NotRegexp(t, "controller=(hazelcast|akka)", lockstep.Logs())

	lockstep.Stop()

	takeOverHazelcast(u, kubeconfig)
}
