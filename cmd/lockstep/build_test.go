package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func configMapNamed(name string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\n"
}

// enterFolderWith writes files into a new folder, and makes that the current one.
func enterFolderWith(t *testing.T, files map[string]string) string {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	t.Chdir(root)
	home := t.TempDir() // Which of these has the caches depends on the system.
	t.Setenv("HOME", home)
	t.Setenv("XDG_CACHE_HOME", home)
	for name, content := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o700))
		require.NoError(t, os.WriteFile(name, []byte(content), 0o600))
	}
	return root
}

func runBuild(t *testing.T, args ...string) (string, error) {
	t.Helper()
	var out strings.Builder
	cmd := newRootCommand()
	cmd.SetArgs(append([]string{"build"}, args...))
	cmd.SetOut(&out)
	err := cmd.ExecuteContext(t.Context())
	return out.String(), err
}

func requireBuilds(t *testing.T, want string, args ...string) {
	t.Helper()
	got, err := runBuild(t, args...)
	require.NoError(t, err)
	require.Equal(t, want, got)
}

func TestBuildReadsAnywhereInTheWorkTree(t *testing.T) {
	enterFolderWith(t, map[string]string{
		".git":                        "gitdir: elsewhere",
		"base/all.yaml":               configMapNamed("a") + "---\n" + configMapNamed("b-${x}"),
		"apps/web/kustomization.yaml": "resources: [../../base/all.yaml]",
		"apps/bad/a.yaml":             "a: 1\nb: c: d\n",
	})
	t.Chdir("apps/web")

	requireBuilds(t, configMapNamed("a")+"---\n"+configMapNamed("b-${x}"), ".")
	requireBuilds(t, configMapNamed("p-a")+"  namespace: prod\n---\n"+configMapNamed("p-b-1,2")+"  namespace: prod\n",
		".", "--target-namespace=prod", "--name-prefix=p-", "--set", "x=1,2")

	out, err := runBuild(t, "../bad")
	require.EqualError(t, err, "apps/bad/a.yaml:2: mapping values are not allowed in this context")
	assert.Empty(t, out)
}

func TestSourceignoreIsTheRemedyInBuild(t *testing.T) {
	enterFolderWith(t, map[string]string{
		".git/config.yaml":        "",
		"app/a.yaml":              configMapNamed("a"),
		"app/.sops.yaml":          "ignored: by default",
		"app/lint/yamllint.yaml":  "extends: default",
		"app/lint/wanted.yaml":    configMapNamed("wanted"),
		"named/kustomization.yml": "resources: [../app/a.yaml]",
	})
	ignore := func(name, patterns string) { require.NoError(t, os.WriteFile(name, []byte(patterns), 0o600)) }

	_, err := runBuild(t, "app")
	require.ErrorContains(t, err, "app/lint/yamllint.yaml:1: ")
	require.ErrorContains(t, err, ".sourceignore")

	ignore(".sourceignore", "\ufefflint/\r\n")
	_, err = runBuild(t, "app")
	require.ErrorContains(t, err, "app/.sops.yaml:1: ", "one pattern turns the defaults off")

	ignore("app/.sourceignore", "/.sops.yaml\n/a.yaml\n!wanted.yaml\n")
	requireBuilds(t, configMapNamed("wanted"), "app")
	_, err = runBuild(t, "named")
	require.ErrorContains(t, err, "named/kustomization.yml:1: app/a.yaml is excluded by the ignore rules", "the controller would not have it")
}

func TestBuildFollowsLinksOnlyInsideTheWorkTree(t *testing.T) {
	top := enterFolderWith(t, map[string]string{
		"private.yaml":                configMapNamed("private"),
		"repo/.git/HEAD":              "",
		"repo/shared.yaml":            configMapNamed("shared"),
		"repo/app/kustomization.yaml": "resources: [link.yaml]",
	})
	link := func(target string) {
		require.NoError(t, os.RemoveAll("repo/app/link.yaml"))
		require.NoError(t, os.Symlink(target, "repo/app/link.yaml"))
	}
	link("../shared.yaml")
	requireBuilds(t, configMapNamed("shared"), "repo/app")
	// A cluster has the repository in another place.
	for _, outside := range []string{"../../private.yaml", filepath.Join(top, "private.yaml"), filepath.Join(top, "repo/shared.yaml")} {
		link(outside)
		_, err := runBuild(t, "repo/app")
		require.EqualError(t, err, `app/kustomization.yaml:1: app/link.yaml is a symbolic link to "`+outside+`", which is outside the repository`)
	}
}

func TestBuildOutsideGit(t *testing.T) {
	enterFolderWith(t, map[string]string{"a.yaml": configMapNamed("a"), "app/kustomization.yaml": "resources: [../a.yaml]"})
	requireBuilds(t, configMapNamed("a"), "app")

	t.Chdir("app")
	_, err := runBuild(t, ".")
	require.ErrorContains(t, err, "--root")
	requireBuilds(t, configMapNamed("a"), ".", "--root", "..")
}

func TestBuildRefusesBadArguments(t *testing.T) {
	enterFolderWith(t, map[string]string{".git/HEAD": "", "app/a.yaml": configMapNamed("a")})
	for args, want := range map[string]string{
		"":                  "expected one folder",
		"absent":            "absent: no such folder",
		"app/a.yaml":        "app/a.yaml is a file, not a folder",
		"app --set hunter2": "--set number 1 must have the form NAME=VALUE",
		". --root app":      ". is not inside app",
	} {
		_, err := runBuild(t, strings.Fields(args)...)
		assert.ErrorContains(t, err, want)
	}
}

func TestARecursiveBuildRendersAChartOfTheWorkTreeWithItsLinks(t *testing.T) {
	enterFolderWith(t, map[string]string{
		"cluster/web.yaml": `{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: web, namespace: flux-system},
  spec: {interval: 10m, chart: {spec: {chart: web, valuesFiles: [prod.yaml], sourceRef: {kind: GitRepository, name: flux-system}}}}}`,
		"web/Chart.yaml": "{apiVersion: v2, name: web, version: 1.0.0}", "prod.yaml": "name: from-the-chart",
		"shared/a.yaml": configMapNamed("{{ .Values.name }}"),
	})
	require.NoError(t, os.Symlink("../shared", "web/templates"))
	out, err := runBuild(t, "--recursive", "--offline", "--source=flux-system", "cluster")
	require.NoError(t, err)
	assert.Contains(t, out, "name: from-the-chart\n")
}
