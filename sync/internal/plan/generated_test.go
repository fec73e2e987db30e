package plan_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/sync/internal/plan"
	"github.com/lockstep-gitops/lockstep/sync/internal/plan/comment"
)

// generating is an app with a generator of 40 keys, and a pod that refers to its output.
func generating(generator string, spec ...string) repository {
	var settings strings.Builder
	for i := range 40 {
		fmt.Fprintf(&settings, "KEY%02d=old%02d\n", i, i)
	}
	return repository{
		"root/a.yaml": child("a", spec...), "a/settings.env": settings.String(),
		"a/kustomization.yaml": "namespace: shop\nresources: [pod.yaml]\n" + generator + "Generator: [{name: settings, envs: [settings.env]}]",
		"a/pod.yaml": "{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: web, image: 'web:1', " +
			"envFrom: [{" + generator + "Ref: {name: settings}}]}]}}",
	}
}

func withOneKeyChanged(r repository) repository {
	return repository{"a/settings.env": strings.Replace(r["a/settings.env"], "old20", "new20", 1)}
}

func changedLines(diff string) []string {
	return regexp.MustCompile(`(?m)^[-+].*`).FindAllString(diff, -1)
}

func TestAChangedGeneratorIsOneChangeOfOneLine(t *testing.T) {
	before := generating("configMap")
	made := compare(t, before, withOneKeyChanged(before))

	require.Equal(t, "2 to change", made.Summary())
	output, pod := made.Effects[0], made.Effects[1]
	assert.Equal(t, []string{"-  KEY20: old20", "+  KEY20: new20"}, changedLines(output.Diff))
	assert.Regexp(t, `^ConfigMap/shop/settings-\w{10}$`, output.Replaces)
	assert.NotEqual(t, output.Object, output.Replaces)
	assert.Equal(t, plan.Effect{Action: plan.Change, App: "a", Object: "Pod/shop/web", Follows: []string{output.Object}}, pod)

	text := comment.Changes("prod", made, nil, 10_000)
	assert.Contains(t, text, "- `"+output.Object+"` in `a`, in place of `"+output.Replaces+"`\n")
	assert.Contains(t, text, "- `Pod/shop/web` in `a`, to use `"+output.Object+"`\n")
}

func TestAReferrersOwnChangeStillShows(t *testing.T) {
	before := generating("configMap")
	change := withOneKeyChanged(before)
	change["a/pod.yaml"] = strings.Replace(before["a/pod.yaml"], "web:1", "web:2", 1)
	assert.Equal(t, []string{"-    image: web:1", "+    image: web:2"}, changedLines(compare(t, before, change).Effects[1].Diff))
}

func TestAGeneratedSecretShowsOnlyWhichKeyChanged(t *testing.T) {
	before := generating("secret")
	made := compare(t, before, withOneKeyChanged(before))
	require.Equal(t, "2 to change", made.Summary())
	assert.Equal(t, []string{"-  KEY20: (hidden)", "+  KEY20: (hidden, changed)"}, changedLines(made.Effects[1].Diff))
}

func TestAnOldOutputThatIsNotPrunedIsNamed(t *testing.T) {
	before := generating("configMap", "prune: false")
	assert.Equal(t, "1 to leave behind, 2 to change", compare(t, before, withOneKeyChanged(before)).Summary())
}

func TestWhatTwoAppsRenderAlikeChangesOnce(t *testing.T) {
	before := generating("configMap")
	before["root/twin.yaml"] = strings.Replace(child("twin"), "./twin", "./a", 1)
	assert.Equal(t, "2 to change", compare(t, before, withOneKeyChanged(before)).Summary())

	before["root/twin.yaml"] = strings.Replace(child("twin", "prune: true, kubeConfig: {secretRef: {name: other}}"), "./twin", "./a", 1)
	assert.Equal(t, "4 to change", compare(t, before, withOneKeyChanged(before)).Summary(), "in two clusters")
}
