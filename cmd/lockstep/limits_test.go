package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBuildTakesItsLimitsFromFlags(t *testing.T) {
	enterFolderWith(t, map[string]string{
		".git/HEAD":               "",
		"app/kustomization.yaml":  "resources: [../base, ../none]",
		"none/kustomization.yaml": "resources: []",
		"base/kustomization.yaml": "resources: [a.yaml]\nreplacements: [{source: {name: a}, targets: [{select: {name: a}, fieldPaths: [x.0]}]}]",
		"base/a.yaml":             configMapNamed("a") + "x: &x [b]\nz: *x\n---\n" + configMapNamed("b") + "#" + strings.Repeat("x", 1024),
	})
	_, err := runBuild(t, "app", "--max-file-size=1.5Ki")
	require.NoError(t, err)
	for flag, value := range map[string]string{
		"--max-file-size": "1Ki", "--max-objects": "1", "--max-bases": "1", "--max-yaml-depth": "1", "--max-yaml-aliases": "1",
		"--max-render-memory": "1Mi", "--max-render-time": "1ns",
	} {
		_, err := runBuild(t, "app", flag, value)
		assert.ErrorContains(t, err, "the limit is set by "+flag)
		for _, wrong := range []string{"0", "-1", "32MB", "", "1E"} {
			_, err := runBuild(t, "app", flag, wrong)
			assert.ErrorContains(t, err, "expected a", "%s %s", flag, wrong)
		}
	}
	_, err = runBuild(t, "app", "--max-file-size=2000m")
	assert.ErrorContains(t, err, "such as 500Ki")
}

func TestNoFieldOfABuildReadsOutsideTheWorkTree(t *testing.T) {
	top := enterFolderWith(t, map[string]string{
		"private/a.yaml": configMapNamed("private"), "private/kustomization.yaml": "resources: [a.yaml]",
		"repo/.git/HEAD": "", "repo/app/kustomization.yaml": "", "repo/plain/a.yaml": configMapNamed("a"),
	})
	require.NoError(t, os.Symlink("../../private", "repo/app/link"))
	require.NoError(t, os.Symlink("..", "repo/app/up"))
	for _, field := range []string{
		"resources: [DIR]", "components: [DIR]", "resources: [DIR/a.yaml]", "patches: [{path: DIR/a.yaml}]", "transformers: [DIR/a.yaml]",
		"configMapGenerator: [{name: a, files: [DIR/a.yaml]}]", "secretGenerator: [{name: a, envs: [DIR/a.yaml]}]",
		"replacements: [{path: DIR/a.yaml}]", "openapi: {path: DIR/a.yaml}",
	} {
		for _, dir := range []string{"../../private", filepath.Join(top, "private"), "link", "up/app/link"} {
			require.NoError(t, os.WriteFile("repo/app/kustomization.yaml", []byte(strings.ReplaceAll(field, "DIR", dir)), 0o600))
			_, err := runBuild(t, "repo/app")
			assert.ErrorContains(t, err, "is outside the repository", "%s with %s", field, dir)
		}
	}

	require.NoError(t, os.Symlink("../../private", "repo/plain/link"))
	var out, warnings strings.Builder
	cmd := newRootCommand()
	cmd.SetArgs([]string{"build", "repo/plain"})
	cmd.SetOut(&out)
	cmd.SetErr(&warnings)
	require.NoError(t, cmd.ExecuteContext(t.Context()))
	assert.Equal(t, configMapNamed("a"), out.String())
	assert.Contains(t, warnings.String(), "lockstep: warning: plain/link: skipped, because it is a symbolic link")
}
