package main

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/sync/inspect"
)

func TestDiffFollowsARepositoryThatIsSplitIntoArtifacts(t *testing.T) {
	ofArtifact := strings.NewReplacer("kind: GitRepository, name: fleet", "kind: ExternalArtifact, name: parts")
	enterRepositoryWith(t, map[string]string{
		"clusters/prod/apps.yaml": ofArtifact.Replace(appNamed("apps", "production") + appNamed("controllers", "controllers")),
		"clusters/prod/artifacts.yaml": `
apiVersion: source.extensions.fluxcd.io/v1beta1
kind: ArtifactGenerator
metadata: {name: split, namespace: flux-system}
spec:
  sources: [{alias: repo, kind: GitRepository, name: fleet}]
  artifacts:
    - name: parts
      copy: [{from: "@repo/infrastructure/**", to: "@artifact/"}, {from: "@repo/apps/production/**", to: "@artifact/production/"}]`,
		"apps/production/web.yaml":                     configMapNamed("web"),
		"infrastructure/controllers/cert-manager.yaml": configMapNamed("cert-manager"),
		"infrastructure/controllers/gateway.yaml":      configMapNamed("gateway"),
	})
	save(t, "apps/production/web.yaml", "a: b: c")
	require.NoError(t, os.Remove("infrastructure/controllers/cert-manager.yaml"))

	diffed := execute(t, "diff", "HEAD")
	assert.Equal(t, exitNo, diffed.code, diffed.notes)
	for _, text := range []string{"clusters/prod: 1 rejected, 1 to delete", "production/web.yaml:1:", "delete ConfigMap/cert-manager in controllers"} {
		assert.Contains(t, diffed.out, text)
	}
}

func TestDiffNamesWhatItDidNotFollowInEveryFormat(t *testing.T) {
	enterRepositoryWith(t, map[string]string{"prod/apps.yaml": appNamed("web", "web", "suspend: true"), "web/web.yaml": configMapNamed("web")})
	save(t, "web/web.yaml", configMapNamed("renamed"))
	runGit(t, "update-index", "--add", "--cacheinfo", "160000,"+strings.Repeat("1", 40)+",vendor/charts")
	runGit(t, "add", "web")
	runGit(t, "commit", "--message=Second")

	for format, want := range map[string]string{"text": "  not followed: web: it is suspended", asMarkdown: "- `web`: `it is suspended", asJSON: `"name": "web"`} {
		diffed := execute(t, "diff", "HEAD~1..HEAD", "-o", format)
		assert.Zero(t, diffed.code, diffed.notes)
		assert.Contains(t, diffed.out, "Effect unknown; 2 not followed")
		assert.Contains(t, diffed.out, want)
		assert.NotContains(t, diffed.out, "No changes")
		assert.NotContains(t, diffed.out, "✅")
	}
	strict := execute(t, "diff", "HEAD~1..HEAD", "-o", asJSON, "--strict")
	assert.Equal(t, exitNo, strict.code)
	var all []inspect.Changes
	require.NoError(t, json.Unmarshal([]byte(strict.out), &all))
	assert.Contains(t, all[0].Unfollowed, inspect.Unfollowed{Name: "vendor/charts", Why: "it is a submodule, whose files are not read"})
	assert.Zero(t, execute(t, "diff", "HEAD..HEAD", "--strict").code)
}
