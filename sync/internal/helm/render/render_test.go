package render_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/fluxcd/pkg/chartutil"
	"github.com/opencontainers/go-digest"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/loader/archive"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/helm/render"
)

const head = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n"

func request(values string, files map[string]string) render.Request {
	r := render.Request{
		Files:   []*archive.BufferedFile{{Name: "Chart.yaml", Data: []byte("{apiVersion: v2, name: web, version: 1.0.0}")}},
		Values:  render.Values{Inline: []byte(values)},
		Release: common.ReleaseOptions{Name: "web", Namespace: "shop"}, KubeVersion: common.KubeVersion{Version: "v1.34.0"},
		PostRenderer: render.PostRenderer{Labels: map[string]string{"owner": "us"}},
	}
	for name, text := range files {
		r.Files = append(r.Files, &archive.BufferedFile{Name: name, Data: []byte(text)})
	}
	return r
}

func noLookups(context.Context, render.Query) ([]byte, error) { return nil, nil }

func TestTemplatesAreReadAsHelmAppliesThem(t *testing.T) {
	for name, c := range map[string]struct {
		template string
		want     []string
	}{
		"a repeated key counts the last time": {head + "data: {a: one}\ndata: {a: two}\n", []string{"a: two"}},
		"a repeated object stays":             {head + "---\n" + head, []string{"owner: us", "owner: us"}},
		"a List stands for its items":         {"{apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: Secret, metadata: {name: a}}]}", []string{"owner: us"}},
		"a block keeps its last newline":      {head + "data:\n  a: |\n    text\n", []string{"a: |\n    text\n"}},
		"comments alone are nothing":          {"# nothing\n---\n", nil},
		"Windows' line ends":                  {strings.ReplaceAll(head+"---\n"+head, "\n", "\r\n"), []string{"name: a\n", "name: a\n"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			result, err := render.Render(t.Context(), request("{}", map[string]string{"templates/a.yaml": c.template}), noLookups)
			require.NoError(t, err)
			require.Len(t, result.Documents, len(c.want))
			for i, want := range c.want {
				assert.Contains(t, result.Documents[i].YAML, want)
			}
		})
	}
}

func TestAnErrorsOutlineSaysWhereAndQuotesNoValue(t *testing.T) {
	const schema = `{"properties": {"password": {"pattern": "^x"}}}`
	for name, c := range map[string]struct{ file, text, outline string }{
		"fail":         {"templates/a.yaml", "\n{{ fail .Values.password }}", "web/templates/a.yaml:2"},
		"a bad call":   {"templates/a.yaml", "{{ index .Values.password .Values.password }}", "web/templates/a.yaml:1"},
		"bad YAML":     {"templates/a.yaml", "a: *{{ .Values.password }}", "web/templates/a.yaml"},
		"no kind":      {"templates/a.yaml", "a: {{ .Values.password }}", "web/templates/a.yaml"},
		"a bad schema": {"values.schema.json", schema, "values.schema.json at /password"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, err := render.Render(t.Context(), request(`{"password": "canary"}`, map[string]string{c.file: c.text}), noLookups)
			fault, ok := errors.AsType[*render.Error](err)
			require.True(t, ok, "%v", err)
			assert.Contains(t, fault.Outline, c.outline)
			assert.NotContains(t, fault.Outline, "canary")
		})
	}
}

func TestASchemaReadsNoFileAndCallsNoServer(t *testing.T) {
	var calls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { calls.Add(1) }))
	defer server.Close()
	local := filepath.Join(t.TempDir(), "schema.json")
	require.NoError(t, os.WriteFile(local, []byte("false"), 0o600))
	schema := `{"properties": {"a": {"$ref": "file://` + local + `"}, "b": {"$ref": "` + server.URL + `/defs.json#/definitions/b"},
		"c": {"$ref": "#/definitions/c"}}, "definitions": {"c": {"type": "string"}}}`

	_, err := render.Render(t.Context(), request(`{"a": 1, "b": 1, "c": 1}`, map[string]string{"values.schema.json": schema}), noLookups)
	fault, ok := errors.AsType[*render.Error](err)
	require.True(t, ok, "%v", err)
	assert.True(t, strings.HasSuffix(fault.Outline, " at /c"), fault.Message)
	assert.Zero(t, calls.Load())
}

func TestATemplateIsBoundedInTimeAndMemory(t *testing.T) {
	for flag, c := range map[string]struct {
		template string
		limits   kustomize.Limits
	}{
		"--max-render-time":   {"{{ range until 99999 }}{{ range until 99999 }}{{ end }}{{ end }}", kustomize.Limits{Time: time.Second}},
		"--max-render-memory": {`{{ $a := "x" }}{{ range until 40 }}{{ $a = print $a $a }}{{ end }}`, kustomize.Limits{Memory: 128 << 20}},
	} {
		r := request("{}", map[string]string{"templates/a.yaml": c.template})
		r.Limits = c.limits
		_, err := render.Render(t.Context(), r, noLookups)
		assert.ErrorContains(t, err, flag)
	}
}

func TestValuesMergeAsInFlux(t *testing.T) {
	values := render.Values{
		Inline:     []byte(`{"replicaCount": 2}`),
		References: []meta.ValuesReference{{Kind: "ConfigMap", Name: "base"}, {Kind: "Secret", Name: "missing", Optional: true}},
		ConfigMaps: map[string]map[string]string{"base": {"values.yaml": "replicaCount: 1"}},
	}
	merged, err := values.Merge(t.Context())
	require.NoError(t, err)
	assert.Equal(t, digest.FromString("replicaCount: 2\n"), chartutil.DigestValues(digest.Canonical, merged))

	values.ConfigMaps["base"]["values.yaml"] = "canary: [unclosed"
	_, err = values.Merge(t.Context())
	assert.EqualError(t, err, "spec.valuesFrom: the key values.yaml of ConfigMap base is not a YAML map")
}
