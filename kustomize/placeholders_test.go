package kustomize_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/kustomize"
)

var someVariable = withVariables(map[string]string{"x": "1"})

// scripts has a script in each place that one may come from, with the place of its second line.
func scripts(line string) map[string]tree {
	block := "|\n    set -e\n    " + line
	return map[string]tree{
		"app/a.yaml:15": {"app/a.yaml": configMap("other") + "---\n" + configMapWith("a", block)},
		"app/patch.yaml:8": {
			"app/kustomization.yaml": "resources: [a.yaml]\npatches: [{path: patch.yaml}]",
			"app/a.yaml":             configMap("a"), "app/patch.yaml": configMapWith("a", block),
		},
		"app/run.sh:2": {
			"app/kustomization.yaml": "configMapGenerator: [{name: a, files: [key=run.sh], options: {disableNameSuffixHash: true}}]",
			"app/run.sh":             "set -e\r\n" + line + "\r\n",
		},
	}
}

func TestAScriptsPlaceholderIsRefusedWithItsLineAndText(t *testing.T) {
	for line, want := range map[string]string{
		`ls $${ok[@]} ${x} "${files[@]}"`: "invalid placeholder ${files[@]} in data.key: missing closing brace",
		"echo ${x:=${1-a}}":               "invalid placeholder ${x:=${1-a}} in data.key",
		"echo ${open":                     "invalid placeholder ${open",
		"cd ${HOME}":                      `variable not set (strict mode): "HOME"`,
	} {
		for place, files := range scripts(line) {
			assert.Contains(t, buildError(t, files, someVariable), place+": ConfigMap/a: "+want)
		}
	}
}

func TestTwoDollarsBecomeOneWithAWarning(t *testing.T) {
	for place, files := range scripts("echo $$ > pid") {
		result := mustBuild(t, files.fs(), "app", someVariable)
		assert.Contains(t, stream(t, result), "echo $ > pid")
		require.Len(t, result.Warnings, 1)
		assert.Contains(t, result.Warnings[0], place+": ConfigMap/a: substitution turns $$ into $ in data.key")
		assert.Empty(t, mustBuild(t, files.fs(), "app", kustomize.Options{}).Warnings, "nothing is substituted")
	}

	meant := mustBuild(t, tree{"app/a.yaml": configMapWith("a", "echo $$$$ $${x} $$${x} $x")}.fs(), "app", someVariable)
	assert.Contains(t, stream(t, meant), "echo $$ ${x} $1 $x")
	assert.Empty(t, meant.Warnings)
}

func TestNoRemarkQuotesASecret(t *testing.T) {
	secret := func(password string) tree {
		return tree{"app/a.yaml": "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData:\n  password: " + password}
	}
	message := buildError(t, secret("hun${ter[2]}"), someVariable)
	assert.Contains(t, message, "app/a.yaml:5: Secret/s: invalid placeholder in stringData.password; its text is withheld")
	assert.NotContains(t, message, "ter[")

	warnings := mustBuild(t, secret("hun$$ter2").fs(), "app", someVariable).Warnings
	require.Len(t, warnings, 1)
	assert.Contains(t, warnings[0], "app/a.yaml:5: Secret/s: substitution changes the text of stringData.password")
	assert.NotContains(t, warnings[0], "$")
}
