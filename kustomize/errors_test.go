package kustomize_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/lockstep-gitops/lockstep/kustomize"
)

func TestBadYAMLNamesFileAndLine(t *testing.T) {
	// Each text follows two sound documents, and so starts on line 15.
	for text, want := range map[string]string{
		"a: 1\nb: c: d\n":                         "16: mapping values are not allowed in this context",
		"a:\n  b: 1\n  c: 2\n  d: 3\n e: 4\nf: 5": "19: did not find expected key",
		"a:\n\tb: 1\n":                            "16: found character that cannot start any token; indent with spaces, not tabs",
		"a:\u00a01\nb: 2\n":                       "16: mapping values are not allowed in this context; replace the no-break space with a plain one",
		"a: 1\n<<<<<<< HEAD\nb: 2\n":              "16: Git has left a mark here; resolve the merge conflict",
		"kind: null\n":                            "15: not a Kubernetes object: it has no kind",
		"a: 1\nb: 'open\nc: 2\nd: 3\n":            "16: found unexpected end of stream",
		"a: 1\nb: [1, 2\nc: 2\n":                  "16: did not find expected ',' or ']'",
		"a: 1\nno colon\nc: 2\n":                  "16: could not find expected ':'",
		"a: 1\nb: \x00\nc: 2\n":                   "16: control characters are not allowed; save the file as UTF-8",
		"a: 1\nb: caf\xe9 noir\nc: 2\n":           "16: invalid trailing UTF-8 octet",
		"a: 1\nb: *password\nc: 2\n":              "16: alias to an unknown anchor; quote a value that starts with *",
		"a: 1\nb: &b [*b]\n":                      "16: alias contains itself",
		"--- {kind: A}\n":                         "15: only a comment may follow --- on its line",
		"kind: Secret\n":                          "15: not a Kubernetes object: it has no metadata.name",
		"- a\n":                                   "15: not a Kubernetes object: the document is not a map",
		"kind: List\nitems:\n- name: a\n":         "17: not a Kubernetes object: it has no kind",
		configMap("c") + "  key: again\n":         "21: key repeats that of line 20, with another value",
		configMap("c") + "  key: value\n":         "21: key repeats that of line 20",
		configMap("c") + "  8080: web\n":          "21: key is not a string; quote it",
		configMapWith("c", "{{ value }}"):         "20: key is a map or a list; quote a value that starts with {{",
		configMapWith("c", "!!int word"):          "20: value does not fit its YAML type; quote it",
	} {
		t.Run(want, func(t *testing.T) {
			assert.Equal(t, "base/all.yaml:"+want, buildError(t, tree{
				"app/kustomization.yaml":  "resources: [../base]",
				"base/kustomization.yaml": "resources: [all.yaml]",
				"base/all.yaml":           configMap("a") + "---\n" + configMap("b") + "---\n" + text,
			}, kustomize.Options{}))
		})
	}
}

func TestFaultsInAKustomization(t *testing.T) {
	for text, want := range map[string]string{
		"resources:\n- a.yaml\n - b: c\n":                   "base/kustomization.yaml:3: mapping values are not allowed in this context",
		"namespace: a\nresource: []\n":                      `base/kustomization.yaml:2: unknown field "resource"`,
		"namespace: a\nimages:\n- name: a\n  newTag: 1.5\n": "base/kustomization.yaml:4: images.newTag: expected a string",
		"namespace: a\nresources: a.yaml\n":                 "base/kustomization.yaml:2: resources: expected a list",
		"secretGenerator:\n- name: a\n  literals: a=b\n":    "base/kustomization.yaml:3: secretGenerator.literals: expected a list",
		`transformers: ["kind: List\nitems: 1\n---\n"]`:     "base/kustomization.yaml:1: expected array in List/items, but found int",
		"patches:\n- patch: |\n    [\n    {},\n    ]\n":     "base/kustomization.yaml:5: invalid JSON; check the commas and the double quotes",
		"- a.yaml\n":                          "base/kustomization.yaml:1: a kustomization must be a map",
		"namespace: a\nkind: Other\n":         "base/kustomization.yaml:2: kind should be Kustomization or Component",
		"":                                    `base/kustomization.yaml: is empty; write "resources: []" if that is meant`,
		"resources:\n- a.yaml\n- gone.yaml\n": "base/kustomization.yaml:3: base/gone.yaml does not exist",
		"patches:\n- path: gone.yaml\n":       "base/kustomization.yaml:2: base/gone.yaml does not exist",
		"secretGenerator:\n- name: a\n  files: [k=gone]\n":     "base/kustomization.yaml:3: base/gone does not exist",
		"resources: [../../repository/base/a.yaml]":            "base/kustomization.yaml:1: ../../repository/base/a.yaml is outside the repository",
		"configMapGenerator: [{name: a, files: [/etc/hosts]}]": "base/kustomization.yaml:1: /etc/hosts is outside the repository",
		"resources: [plain]":                                   "base/kustomization.yaml:1: base/plain has no kustomization.yaml",
		"resources: [../app]":                                  "base/kustomization.yaml:1: cycle: app includes itself",
		"resources: [../part]":                                 "base/kustomization.yaml:1: part is a Component, not a Kustomization",
		"components: [a.yaml]":                                 "base/kustomization.yaml:1: base/a.yaml is a file, not a folder",
		"patches: [{path: broken.yaml}]":                       "base/broken.yaml:9: mapping values are not allowed in this context",
		"patches:\n- patch: |\n    a: 1\n    b: c: d\n":        "base/kustomization.yaml:4: mapping values are not allowed in this context",
		"helmCharts: [{name: a}]":                              "base/kustomization.yaml:1: charts are not inflated; use a HelmRelease",

		"generators: ['{apiVersion: x/v1, kind: Exec, metadata: {name: a}}']": "base/kustomization.yaml:1: " +
			"Exec is not built into kustomize, and plugins are not run",
		"resources: [a.yaml, plain/a.yaml]": "base/kustomization.yaml: " +
			"may not add resource with an already registered id: ConfigMap.v1.[noGrp]/a.[noNs]",
		"resources: [a.yaml, ../other]": "base/kustomization.yaml: " +
			"may not add resource with an already registered id: ConfigMap.v1.[noGrp]/a.[noNs]",
		"configMapGenerator: [{name: b, behavior: merge}]": "base/kustomization.yaml: " +
			"ConfigMap b does not exist; cannot merge or replace",
		"resources: [a.yaml]\ncomponents: [../part]": "part/inner/kustomization.yaml: " +
			"replace operation does not apply: doc is missing path: /no/such: missing value",
	} {
		t.Run(want, func(t *testing.T) {
			assert.Equal(t, want, buildError(t, tree{
				"app/kustomization.yaml":   "resources: [../base]",
				"base/kustomization.yaml":  text,
				"base/a.yaml":              configMap("a"),
				"base/plain/a.yaml":        configMap("a"),
				"base/broken.yaml":         configMap("a") + "---\na: 1\nb: c: d\n",
				"other/kustomization.yaml": "resources: [../base/a.yaml]",
				"part/kustomization.yaml":  component + "components: [inner]",
				"part/inner/kustomization.yaml": component +
					"patches: [{target: {name: a}, patch: '- {op: replace, path: /no/such, value: x}'}]",
			}, kustomize.Options{}))
		})
	}
}

func TestACommaInANameIsNamedOnlyIfKustomizeTrips(t *testing.T) {
	files := tree{"app/a.yaml": configMap("a") + "---\n" + configMap("b,c")}
	mustBuild(t, files.fs(), "app", kustomize.Options{})
	assert.Equal(t, "app/a.yaml:8: kustomize cannot edit an object with a comma in its name", buildError(t, files, kustomize.Options{NamePrefix: "x-"}))

	files = tree{"base/kustomization.yaml": "resources: [a.yaml]\nnameSuffix: -${team,,}", "base/a.yaml": configMap("a")}
	assert.Equal(t, []string{"ConfigMap/a-blue"}, identities(mustBuild(t, files.fs(), "base", withVariables(map[string]string{"team": "Blue"}))))
	files["app/kustomization.yaml"] = "resources: [../base]\nnamePrefix: x-"
	assert.Equal(t, `base/kustomization.yaml:2: "-${team,,}" cannot be part of a name that kustomize edits: it has a comma`, buildError(t, files, kustomize.Options{}))
}

func TestBadPatchInOptionsIsNamed(t *testing.T) {
	opts := kustomize.Options{Patches: []kustomize.Patch{{Patch: configMap("a")}, {Patch: "a: 1\nb: c: d"}}}
	assert.Equal(t, "spec.patches[1]:2: mapping values are not allowed in this context",
		buildError(t, tree{"app/a.yaml": configMap("a")}, opts))
}

func TestForeignYAMLNamesTheFileAndTheRemedy(t *testing.T) {
	files := tree{"app/a.yaml": configMap("a"), "app/.yamllint.yaml": "# Lint.\nextends: default\n"}
	assert.Equal(t, "app/.yamllint.yaml:2: not a Kubernetes object: it has no kind; "+
		"if the file is not meant for the cluster, list it in .sourceignore", buildError(t, files, kustomize.Options{}))
}

func TestErrorsNeverQuoteASecret(t *testing.T) {
	const password = "hunter2"
	secret := func(rest string) string {
		return "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\n" + rest + "\n"
	}
	sound := secret("stringData: {password: " + password + "}")
	replacement := func(source, target string) string {
		return "replacements: [{source: {kind: Secret, " + source + "}, targets: [{select: {kind: Secret}, " + target + "}]}]"
	}
	for name, test := range map[string]struct{ resource, kustomization string }{
		"no name":            {resource: "kind: Secret\nmetadata:\n  annotations: {a: hunter2}\nstringData: {a: hunter2}"},
		"alias":              {resource: secret("stringData: {a: *hunter2}")},
		"tag":                {resource: secret("stringData: {a: !!int hunter2}")},
		"template":           {resource: secret("stringData:\n  a: {{hunter2}}")},
		"separator":          {resource: sound + "--- hunter2\n"},
		"scalar document":    {resource: password},
		"scalar metadata":    {resource: "kind: Secret\nmetadata: hunter2"},
		"scalar annotations": {resource: "kind: Secret\nmetadata: {name: s, annotations: hunter2}", kustomization: "commonAnnotations: {a: b}"},
		"field spec":         {resource: sound, kustomization: "labels: [{pairs: {a: b}, fields: [{path: stringData/password/x, create: true}]}]"},
		"bare literal":       {kustomization: "secretGenerator: [{name: s, literals: [hunter2]}]"},
		"repeated key":       {kustomization: "secretGenerator: [{name: s, literals: [a=hunter2, a=hunter2]}]"},
		"merge into nothing": {kustomization: "secretGenerator: [{name: s, behavior: merge, literals: [a=hunter2]}]"},
		"mistyped field":     {kustomization: "secretGenerator: [{name: s, literals: a=hunter2}]"},
		"env file":           {kustomization: "secretGenerator: [{name: s, envs: [latin1.env]}]"},
		"patch lacks target": {kustomization: "patches: [{patch: '[{\"op\": \"add\", \"path\": \"/a\", \"value\": \"hunter2\"}]'}]"},
		"patch is no patch":  {kustomization: "patches: [{patch: '[hunter2]'}]"},
		"patch and path":     {kustomization: "patches: [{path: a.yaml, patch: hunter2}]"},
		"patch op":           {resource: sound, kustomization: "patches: [{target: {name: s}, patch: '- {op: set, path: /a, value: hunter2}'}]"},
		"patch test":         {resource: sound, kustomization: "patches: [{target: {name: s}, patch: '- {op: test, path: /kind, value: hunter2}'}]"},
		"patch of a list":    {resource: sound, kustomization: fmt.Sprintf("patches: [{patch: %q}]", secret("stringData: [hunter2]"))},
		"old JSON patch":     {kustomization: "patchesJson6902: [{target: {name: s}, patch: '[hunter2'}]"},
		"index of a value":   {resource: sound, kustomization: replacement("fieldPath: stringData.password, options: {delimiter: x, index: 9}", "")},
		"path in a value":    {resource: sound, kustomization: replacement("fieldPath: stringData.password.deeper", "")},
		"value for a number": {resource: sound + "count: 1", kustomization: replacement("fieldPath: stringData.password", "fieldPaths: [count]")},
	} {
		t.Run(name, func(t *testing.T) {
			message := buildError(t, tree{
				"app/kustomization.yaml": "resources: [a.yaml]\n" + test.kustomization,
				"app/a.yaml":             test.resource,
				"app/latin1.env":         "A=hunter2\xe9",
			}, kustomize.Options{})
			t.Log(message)

			assert.Regexp(t, `^app/\w+\.\w+(:\d+)?: .+$`, message)
			assert.NotContains(t, message, password)
			assert.NotContains(t, message, base64.StdEncoding.EncodeToString([]byte(password)))
		})
	}
}

func TestRemoteEntriesAreRefusedUnfetched(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer server.Close()
	remote := server.URL + "/team/repo/file.yaml"

	plugin := func(field, kind, config string) string {
		return field + ": ['{apiVersion: builtin, kind: " + kind + ", metadata: {name: p}, " + config + "}']"
	}
	for _, text := range []string{
		`resources: ["URL"]`,
		`bases: ["URL"]`,
		`components: ["URL"]`,
		`crds: ["URL"]`,
		`configurations: ["URL"]`,
		`openapi: {path: "URL"}`,
		`patches: [{path: "URL"}]`,
		`patchesJson6902: [{path: "URL", target: {name: a}}]`,
		`patchesStrategicMerge: ["URL"]`,
		`replacements: [{path: "URL"}]`,
		`configMapGenerator: [{name: a, files: ["key=URL"]}]`,
		`configMapGenerator: [{name: a, env: "URL"}]`,
		`secretGenerator: [{name: a, envs: ["URL"]}]`,
		`generators: ["URL"]`,
		`transformers: ["URL"]`,
		`validators: ["URL"]`,
		`transformers: [patched]`,
		plugin("generators", "SecretGenerator", `files: ["URL"]`),
		plugin("transformers", "PatchTransformer", `PATH: "URL"`),
		plugin("transformers", "PatchStrategicMergeTransformer", `paths: ["URL"]`),
		plugin("transformers", "ReplacementTransformer", `replacements: [{path: "URL"}]`),
		plugin("validators", "ValueAddTransformer", `targetFilePath: "URL"`),
	} {
		t.Run(text, func(t *testing.T) {
			message := buildError(t, tree{
				"app/kustomization.yaml":  "resources: [../base]",
				"base/kustomization.yaml": strings.ReplaceAll(text, "URL", remote),
				"base/patched/kustomization.yaml": "resources: [plugin.yaml]\n" +
					"patches: [{target: {name: p}, patch: '- {op: add, path: /path, value: \"" + remote + "\"}'}]",
				"base/patched/plugin.yaml": "apiVersion: builtin\nkind: PatchTransformer\n" +
					"metadata: {name: p, annotations: {config.kubernetes.io/local-config: 'true'}}",
			}, kustomize.Options{})

			assert.Regexp(t, `^base/(kustomization.yaml:1|patched): `, message)
			assert.Contains(t, message, remote+" is remote")
		})
	}
	assert.Zero(t, requests.Load())
}

func TestGitAddressesAreRefusedWithoutTheirCredentials(t *testing.T) {
	t.Setenv("PATH", "") // Should the guard fail, there is no git to run.
	for entry, shown := range map[string]string{
		"github.com/team/repo//base?ref=v1":     "github.com/team/repo//base",
		"git@git.invalid:team/repo.git":         "git@git.invalid:team/repo.git",
		"ssh://me:token@git.invalid/team/repo":  "ssh://git.invalid/team/repo",
		"git::ssh://git.invalid/team/repo?k=v":  "git::ssh://git.invalid/team/repo",
		"file:///nonexistent/repository.git//a": "file:///nonexistent/repository.git//a",
	} {
		message := buildError(t, tree{"app/kustomization.yaml": fmt.Sprintf("resources: [%q]", entry)}, kustomize.Options{})
		assert.Contains(t, message, "app/kustomization.yaml:1: "+shown+" is remote")
	}

	lookalike := tree{
		"app/kustomization.yaml":       "resources: [a.yaml, me@home/team/repo/a.yaml]",
		"app/a.yaml":                   configMap("a"),
		"app/me@home/team/repo/a.yaml": configMap("a"),
	}
	assert.Regexp(t, `already registered id: \S+$`, buildError(t, lookalike, kustomize.Options{}))
}
