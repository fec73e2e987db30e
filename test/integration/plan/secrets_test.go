package plan_test

import (
	"fmt"
	"strings"
	"testing"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

// canary is a part of every secret value, and of nothing else.
const canary = "zqxj"

func TestTheCommandsShowOnlyTheKeysOfASecret(t *testing.T) {
	s := newScene(t)
	child := func(password string) string {
		return sample.App(s.Namespace, source, "db", fmt.Sprintf("patches: [{patch: %q}]", sample.Secret("patched", password)))
	}
	s.begin(rig.Files{"root/db.yaml": child(canary + "1"), "db/a.yaml": sample.Secret("patched", "none"), "root/a.yaml": sample.Secret("misspelt", canary)})
	s.AwaitReady(s.app("db"))
	s.edit(rig.Files{"root/db.yaml": child(canary + "2"), "root/a.yaml": strings.Replace(sample.Secret("misspelt", canary), "stringData", "stringdata", 1)})

	diff := s.Command(s.TempDir()+"/no-kubeconfig", "diff", "HEAD", root)
	diff.Dir = s.Repo().Dir
	diffed, err := diff.CombinedOutput()
	require.Equal(t, exitRejected, diff.ProcessState.ExitCode(), err)
	planned := s.Run("plan", s.Repo().Dir, "--namespace", s.Namespace, "--source", source)
	for command, text := range map[string]string{"diff": string(diffed), "plan": planned.Stdout + planned.Stderr} {
		assert.Equal(t, 2, strings.Count(text, "value: (hidden, changed)"), "%s shows the patch and the Secret: %s", command, text)
		assert.Contains(t, text, `unknown field "stringdata"`, command)
		assert.NotContains(t, text, canary, command)
	}
}

func TestAClashDoesNotTellAGuessAtASecretFromTheValue(t *testing.T) {
	s := newScene(t)
	s.Apply(sample.Secret("vars", canary))
	s.begin(rig.Files{"root/a.yaml": sample.ConfigMap("a", "1")})
	s.addOtherSource(rig.Files{
		"theirs/a.yaml": sample.ConfigMap("direct", "${value}") + sample.App(s.Namespace, otherSource, "child", "postBuild: {substitute: {passed: '${value}'}}"),
		"child/a.yaml":  sample.ConfigMap("passed", "${passed}"),
	})
	s.AwaitReady(s.App(otherSource, "theirs", func(spec *kustomizev1.KustomizationSpec) {
		spec.PostBuild = &kustomizev1.PostBuild{SubstituteFrom: []kustomizev1.SubstituteReference{{Kind: "Secret", Name: "vars"}}}
	}))
	s.AwaitReady(s.app("child"))
	guess := func(value string) plan {
		s.edit(rig.Files{"root/guess.yaml": sample.ConfigMap("direct", value) + sample.ConfigMap("passed", value)})
		return s.plan()
	}

	right := guess(canary)
	assert.Equal(t, []string{"clash ConfigMap/direct in root, other theirs", "clash ConfigMap/passed in root, other child"}, describe(right.Objects))
	assert.Equal(t, right, guess("wrong"))
}
