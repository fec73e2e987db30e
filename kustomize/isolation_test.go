package kustomize_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/kustomize"
)

// schemas has a folder "custom" whose schema teaches kustomize to merge a
// Widget's parts by name, and a folder "plain" that needs the built-in schema.
var schemas = tree{
	"custom/kustomization.yaml": "openapi: {path: schema.json}\nresources: [widget.yaml]\npatches: [{path: patch.yaml}]",
	"custom/schema.json": `{"definitions": {"Widget": {
  "x-kubernetes-group-version-kind": [{"group": "example.com", "version": "v1", "kind": "Widget"}],
  "properties": {"parts": {
    "type": "array", "items": {"type": "object"},
    "x-kubernetes-patch-strategy": "merge", "x-kubernetes-patch-merge-key": "name"}}}}}`,
	"custom/widget.yaml":        widget + "parts: [{name: kept}, {name: patched}]",
	"custom/patch.yaml":         widget + "parts: [{name: patched, size: 2}]",
	"nested/kustomization.yaml": "resources: [../custom]",

	"plain/kustomization.yaml": "resources: [set.yaml, ../custom/widget.yaml]\npatches: [{path: patch.yaml}, {path: ../custom/patch.yaml}]",
	"plain/set.yaml":           statefulSet + "[{name: db, env: [{name: A, value: a}, {name: B, value: b}]}, {name: sidecar}]",
	"plain/patch.yaml":         statefulSet + "[{name: db, env: [{name: A, value: patched}]}]",
}

const (
	widget      = "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: w}\n"
	statefulSet = "apiVersion: apps/v1\nkind: StatefulSet\nmetadata: {name: db}\nspec:\n  template:\n    spec:\n      containers: "
)

// buildAtOnce starts all builds together, and returns their streams.
func buildAtOnce(t *testing.T, files tree, dirs []string) []string {
	t.Helper()
	results, errs := make([]*kustomize.Result, len(dirs)), make([]error, len(dirs))
	mapped := files.fs()
	var builds sync.WaitGroup
	for i, dir := range dirs {
		builds.Go(func() { results[i], errs[i] = kustomize.Build(t.Context(), mapped, dir, kustomize.Options{}) })
	}
	builds.Wait()

	streams := make([]string, len(dirs))
	for i := range dirs {
		require.NoError(t, errs[i])
		streams[i] = stream(t, results[i])
	}
	return streams
}

// inFreshProcess runs body in a new process, where kustomize's global state is
// untouched, and returns what that wrote to standard error.
func inFreshProcess(t *testing.T, body func()) string {
	t.Helper()
	const marker = "LOCKSTEP_TEST_FRESH_PROCESS"
	if os.Getenv(marker) != "" {
		body()
		return ""
	}
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	cmd.Env, cmd.Stderr = append(os.Environ(), marker+"=1"), &stderr
	stdout, err := cmd.Output()
	require.NoError(t, err, "%s%s", stdout, &stderr)
	require.Contains(t, string(stdout), "--- PASS: "+t.Name())
	return stderr.String()
}

func TestCustomSchemaStaysInItsBuild(t *testing.T) {
	check := func(dir, got string) {
		if dir != "plain" {
			assert.Contains(t, got, "name: kept", "the custom schema applies to %s", dir)
			return
		}
		assert.NotContains(t, got, "name: kept", "the custom schema has leaked")
		for _, survivor := range []string{"value: patched", "name: B", "name: sidecar"} {
			assert.Contains(t, got, survivor)
		}
	}
	inFreshProcess(t, func() {
		dirs := []string{"custom", "plain", "nested", "plain"}
		serial := make([]string, len(dirs))
		for i, dir := range dirs {
			serial[i] = stream(t, mustBuild(t, schemas.fs(), dir, kustomize.Options{}))
			check(dir, serial[i])
		}
		assert.Equal(t, serial, buildAtOnce(t, schemas, dirs))
	})
}

func TestFiftyOverlaysAtOnceInAFreshProcess(t *testing.T) {
	inFreshProcess(t, func() {
		files := tree{"base/kustomization.yaml": "resources: [all.yaml]", "base/all.yaml": widget + "---\n" + deployment}
		dirs := make([]string, 50)
		for i := range dirs {
			dirs[i] = fmt.Sprint("overlay-", i)
			files[dirs[i]+"/kustomization.yaml"] = fmt.Sprintf(
				"namespace: %s\nresources: [../base]\npatches: [{patch: %q}]", dirs[i], widget+fmt.Sprint("size: ", i))
		}
		for i, got := range buildAtOnce(t, files, dirs) {
			assert.Equal(t, stream(t, mustBuild(t, files.fs(), dirs[i], kustomize.Options{})), got)
		}
	})
}

func TestPanicFailsOnlyItsBuild(t *testing.T) {
	for name, test := range map[string]struct {
		files tree
		want  string
	}{
		"in this process": {
			files: tree{"app/a.yaml": configMap("a\n  annotations: {internal.config.kubernetes.io/previousNames: 'x,y'}")},
			want:  "app: the build panicked: ",
		},
		"in a child": {
			files: tree{"app/kustomization.yaml": "crds: [empty.json]", "app/empty.json": ""},
			want:  "app: the build panicked: runtime error: index out of range",
		},
		"beyond recovery": {
			files: tree{
				"app/kustomization.yaml": "crds: [endless.json]",
				"app/endless.json": `{"Tree": {"Schema": {"properties": {
  "kind": {}, "apiVersion": {}, "metadata": {}, "branch": {"$ref": "Tree"}}}}}`,
			},
			want: "app: the build's process gave no answer: kustomize crashed",
		},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Contains(t, buildError(t, test.files, kustomize.Options{}), test.want)
			assert.Len(t, mustBuild(t, schemas.fs(), "plain", kustomize.Options{}).Objects, 2)
		})
	}
}

func TestConfigurationsStayInTheirBuild(t *testing.T) {
	files := tree{
		"widget.yaml":               widget,
		"plain/kustomization.yaml":  "namespace: x\nresources: [../widget.yaml]",
		"taught/kustomization.yaml": "namespace: x\nresources: [../widget.yaml]\nconfigurations: [fields.yaml]",
		"taught/fields.yaml":        "namespace: [{kind: Widget, path: home, create: true}]",
	}.fs()

	assert.Equal(t, "x", mustBuild(t, files, "taught", kustomize.Options{}).Objects[0].Object["home"])
	assert.NotContains(t, mustBuild(t, files, "plain", kustomize.Options{}).Objects[0].Object, "home")
}

func TestDeprecatedFieldsWorkInSilence(t *testing.T) {
	stderr := inFreshProcess(t, func() {
		for field, want := range map[string]string{
			"commonLabels: {a: b}":                    "matchLabels:\n      a: b",
			"imageTags: [{name: nginx, newTag: new}]": "image: nginx:new",
			"patchesStrategicMerge: [patch.yaml]":     "replicas: 7",
			"patchesJson6902: [{target: {name: web}, patch: '- {op: add, path: /a, value: b}'}]": "\na: b",
			"vars: [{name: UNUSED, objref: {apiVersion: apps/v1, kind: Deployment, name: web}}]": "name: web",
		} {
			assert.Contains(t, stream(t, mustBuild(t, tree{
				"app/kustomization.yaml":  "bases: [../base]\n" + field,
				"app/patch.yaml":          deployment + "  replicas: 7\n",
				"base/kustomization.yaml": "resources: [web.yaml]",
				"base/web.yaml":           deployment,
			}.fs(), "app", kustomize.Options{})), want)
		}
	})
	assert.Empty(t, stderr)
}

// lateRead has a file that only the child process asks for.
var lateRead = tree{
	"app/kustomization.yaml": "resources: [../custom, late.yaml]",
	"app/late.yaml":          configMap("late"),

	"custom/kustomization.yaml": "openapi: {path: schema.json}",
	"custom/schema.json":        schemas["custom/schema.json"],
}

func TestChildProcessReadsAreRecorded(t *testing.T) {
	files := lateRead.fs()
	inputs := mustBuild(t, files, "app", kustomize.Options{}).Inputs
	assert.True(t, inputs.Unchanged(files))

	files["app/late.yaml"].Data = []byte(configMap("changed"))
	assert.False(t, inputs.Unchanged(files))
}

func TestChildProcessEndsWithTheContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	files := hookedFS{files: lateRead.fs(), before: func(name string) error {
		if name == "app/late.yaml" {
			cancel()
		}
		return nil
	}}
	_, err := kustomize.Build(ctx, files, "app", kustomize.Options{})
	assert.ErrorIs(t, err, context.Canceled)
}
