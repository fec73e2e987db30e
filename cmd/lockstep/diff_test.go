package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	ssautils "github.com/fluxcd/pkg/ssa/utils"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/sync/inspect"
)

func appNamed(name, dir string, spec ...string) string {
	return fmt.Sprintf(`---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: %s, namespace: flux-system}
spec: {path: ./%s, prune: true, interval: 10m, sourceRef: {kind: GitRepository, name: fleet}, %s}
`, name, dir, strings.Join(spec, ", "))
}

const fromSettings = "postBuild: {substituteFrom: [{kind: ConfigMap, name: settings}, {kind: Secret, name: elsewhere}]}"

func settings(region string) string {
	return "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: flux-system}, data: {region: " + region + "}}"
}

// fleet has a bootstrapped cluster, and an overlay that was applied by hand.
func fleet() map[string]string {
	return map[string]string{
		"prod/sync/self.yaml": appNamed("self", "prod"),
		"prod/settings.yaml":  settings("eu"),
		"prod/apps.yaml": appNamed("web", "web", fromSettings) + appNamed("group", "group") +
			strings.Replace(appNamed("foreign", "web"), "name: fleet", "name: other", 1),
		"group/db.yaml":                       appNamed("db", "db"),
		"group/remote.yaml":                   appNamed("remote", "remote"),
		"remote/kustomization.yaml":           "resources: [https://example.invalid/a.yaml]",
		"web/web.yaml":                        configMapNamed("web") + "data:\n  region: ${region}\n  key: ${key}\n",
		"db/db.yaml":                          configMapNamed("db"),
		"db/secret.yaml":                      "{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: hunter2}}",
		"staging/entrance/kustomization.yaml": "resources: [../../shared]",
		"shared/kustomization.yaml":           "resources: [apps.yaml]",
		"shared/apps.yaml":                    appNamed("db", "db", "namePrefix: s-"),
	}
}

type result struct {
	out, notes string
	code       int
}

func execute(t *testing.T, args ...string) result {
	t.Helper()
	var out, notes strings.Builder
	cmd := newRootCommand()
	cmd.SetArgs(args)
	cmd.SetOut(&out)
	cmd.SetErr(&notes)
	if err := cmd.ExecuteContext(t.Context()); err != nil {
		return result{out.String(), notes.String() + err.Error(), exitCodeOf(err)}
	}
	return result{out.String(), notes.String(), 0}
}

func runGit(t *testing.T, args ...string) string {
	t.Helper()
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	output, err := exec.CommandContext(t.Context(), "git", append([]string{"-c", "user.name=Developer", "-c", "user.email=developer@example.invalid"}, args...)...).CombinedOutput()
	require.NoError(t, err, string(output))
	return string(output)
}

func enterFleet(t *testing.T) {
	t.Helper()
	enterRepositoryWith(t, fleet())
}

func enterRepositoryWith(t *testing.T, files map[string]string) {
	t.Helper()
	enterFolderWith(t, files)
	runGit(t, "init", "--initial-branch=main")
	runGit(t, "add", ".")
	runGit(t, "commit", "--message=First")
}

func save(t *testing.T, name, content string) {
	t.Helper()
	require.NoError(t, os.WriteFile(name, []byte(content), 0o600))
}

func TestARecursiveBuildFollowsTheAppsAndSaysWhatItCannotKnow(t *testing.T) {
	enterFolderWith(t, fleet())
	built := execute(t, "build", "--recursive", "prod")
	require.Zero(t, built.code, built.notes)
	objects, err := ssautils.ReadObjects(strings.NewReader(built.out))
	require.NoError(t, err)
	assert.Len(t, objects, 10)
	assert.Contains(t, built.out, "key: withheld-key\n  region: eu")
	for _, note := range []string{"foreign: not rendered: its source is GitRepository/flux-system/other", "remote: not rendered", "not in Git: ConfigMap/web"} {
		assert.Contains(t, built.notes, note)
	}

	save(t, "db/db.yaml", "a: b: c")
	broken := execute(t, "build", "-R", "staging/entrance", "-o", "json")
	assert.Equal(t, exitNo, broken.code)
	var apps []inspect.App
	require.NoError(t, json.Unmarshal([]byte(broken.out), &apps))
	require.Len(t, apps, 2)
	assert.Equal(t, "(staging/entrance)", apps[0].Name)
	assert.Contains(t, apps[1].Error, "db/db.yaml:1:")
}

func TestDiffFindsTheClustersAndShowsWhatReachesEach(t *testing.T) {
	enterFleet(t)
	save(t, "prod/settings.yaml", settings("us"))
	save(t, "db/secret.yaml", strings.Replace(fleet()["db/secret.yaml"], "hunter2", "hunter3", 1))
	runGit(t, "mv", "db/db.yaml", "web/db.yaml")
	runGit(t, "commit", "--all", "--message=Second")

	diffed := execute(t, "diff", "HEAD~1..HEAD")
	require.Zero(t, diffed.code, diffed.notes)
	headlines := slices.DeleteFunc(strings.Split(diffed.out, "\n"), func(line string) bool { return line == "" || strings.HasPrefix(line, "    ") })
	assert.Equal(t, []string{
		"prod: 1 to move, 3 to change; 1 not followed",
		"  not followed: foreign: its source is GitRepository/flux-system/other, which is not rendered here",
		"  move ConfigMap/db in web, from db",
		"  change Secret/login in db",
		"  change ConfigMap/flux-system/settings in self",
		"  change ConfigMap/web in web (not fully known: it is encrypted, or needs a variable whose value is withheld)",
		"  not rendered: flux-system/foreign: its source is GitRepository/flux-system/other, which is not rendered here",
		"  not rendered: flux-system/remote: remote/kustomization.yaml:1: https://example.invalid/a.yaml is remote, and remote bases are not loaded here",
		"staging/entrance: 1 to delete, 1 to change; deletions will be held without the trailer Lockstep-Prune: allow",
		"  held: 1 to delete with db: ConfigMap/s-db has gone from db/db.yaml to web/db.yaml, which is not read",
		"  delete ConfigMap/s-db in db",
		"  change Secret/s-login in db",
		offlineCaveat,
	}, headlines)
	assert.Contains(t, diffed.out, "      +  region: us\n")
	for _, format := range []string{"text", asMarkdown, asJSON} {
		out := execute(t, "diff", "HEAD~1..", "prod", "-o", format).out
		assert.Contains(t, out, "(hidden, changed)")
		assert.NotContains(t, out, "hunter")
		assert.NotContains(t, out, "staging")
	}
}

func TestDiffTakesRevisionsAsGitDoesAndWritesNothing(t *testing.T) {
	enterFleet(t)
	summary := func(revisions string) string {
		first, _, _ := strings.Cut(execute(t, "diff", revisions, "staging/entrance").out, "\n")
		return strings.TrimPrefix(first, "staging/entrance: ")
	}
	runGit(t, "branch", "topic")
	runGit(t, "rm", "--quiet", "db/secret.yaml")
	runGit(t, "commit", "--message=Second")
	assert.Equal(t, "1 to create", summary("main..topic"))
	assert.Equal(t, "No changes", summary("main...topic"))

	save(t, "db/new.yaml", configMapNamed("new"))
	before := runGit(t, "status", "--short") + runGit(t, "count-objects")
	assert.Equal(t, "1 to create", summary("HEAD"))
	assert.Equal(t, before, runGit(t, "status", "--short")+runGit(t, "count-objects"))

	save(t, "db/new.yaml", "a: b: c")
	broken := execute(t, "diff", "HEAD")
	assert.Equal(t, exitNo, broken.code)
	assert.Contains(t, broken.out, "db/new.yaml:1:")
	assert.Equal(t, result{notes: `this clone has no revision "--nope"; fetch it first`, code: 1}, execute(t, "diff", "--", "--nope..HEAD"))
}

func TestConnectExportsWithoutANetwork(t *testing.T) {
	t.Setenv("LOCKSTEP_TOKEN", "hunter2\r\n")
	exported := execute(t, "connect", "https://gitlab.com/acme/fleet.git", "--path=clusters/prod/", "--branch=main", "--export")
	require.Zero(t, exported.code, exported.notes)
	objects, err := ssautils.ReadObjects(strings.NewReader(exported.out))
	require.NoError(t, err)
	var names []string
	for _, obj := range objects {
		names = append(names, obj.GetKind()+"/"+obj.GetName())
	}
	assert.Equal(t, []string{"Secret/fleet-git", "GitRepository/fleet", "Kustomization/fleet", "Provider/fleet", "Report/fleet"}, names)
	for _, text := range []string{"path: ./clusters/prod\n", "type: gitlab", "token: aHVudGVyMg==\n"} {
		assert.Contains(t, exported.out, text)
	}
}

func TestDiffKeepsItsRendersInTheUsersCache(t *testing.T) {
	enterFleet(t)
	save(t, "prod/settings.yaml", settings("us"))
	first := execute(t, "diff", "HEAD")
	require.Contains(t, first.out, "region: us")
	require.DirExists(t, cacheFolder("renders"))
	assert.Equal(t, first, execute(t, "diff", "HEAD"))

	save(t, "web/more.yaml", configMapNamed("more"))
	warm := execute(t, "diff", "HEAD")
	require.Contains(t, warm.out, "create ConfigMap/more")
	require.NoError(t, os.RemoveAll(cacheFolder("renders")))
	assert.Equal(t, warm, execute(t, "diff", "HEAD"))
}
