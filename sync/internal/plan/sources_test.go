package plan

import (
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/helm/render"
)

func TestCredentialsGoOnlyToTheirLiveAddress(t *testing.T) {
	spec := func(text string) (fields map[string]any) {
		require.NoError(t, yaml.Unmarshal([]byte(text), &fields))
		return fields
	}
	const live = "{url: 'oci://ours/web', secretRef: {name: token}, ref: {tag: one}}"
	for name, c := range map[string]struct {
		inGit, atBase, live string
		isOwn               bool
		// want is empty if nothing may be fetched.
		want string
	}{
		"another tag":               {"{url: 'oci://ours/web', ref: {tag: two}}", live, live, true, "{url: 'oci://ours/web', secretRef: {name: token}, ref: {tag: two}}"},
		"another address":           {"{url: 'oci://theirs/web', secretRef: {name: token}}", live, live, true, "{url: 'oci://theirs/web'}"},
		"another Secret":            {"{url: 'oci://ours/web', secretRef: {name: admin}, ref: {tag: one}}", live, live, true, live},
		"a proxy, and no TLS":       {"{url: 'oci://ours/web', proxySecretRef: {name: p}, insecure: true, passCredentials: true, ref: {tag: one}}", live, live, true, live},
		"a new source":              {"{url: 'oci://ours/web', secretRef: {name: token}, serviceAccountName: a, provider: aws}", "", "", false, "{url: 'oci://ours/web'}"},
		"one that Git lacks":        {"", "", live, true, live},
		"another tenant's":          {"", "", live, false, "{url: 'oci://ours/web', ref: {tag: one}}"},
		"its namesake in Git":       {live, "", live, false, "{url: 'oci://ours/web', ref: {tag: one}}"},
		"a password in its URL":     {"", "", "{url: 'https://a:b@ours'}", false, ""},
		"a withheld address":        {"{url: 'oci://withheld-host/web', ref: {tag: one}}", "{url: 'oci://withheld-host/web'}", live, true, live},
		"one that the change edits": {"{url: 'oci://withheld-host.theirs/web'}", "{url: 'oci://withheld-host/web'}", live, true, ""},
		"a tag that is not in Git":  {"{url: 'oci://ours/web', ref: {tag: withheld-tag}}", live, live, true, ""},
	} {
		p := sourceSpecs{spec(c.inGit), spec(c.atBase), spec(c.live), c.isOwn}.permit()
		if c.want == "" {
			assert.Error(t, p.err, name)
		} else if assert.NoError(t, p.err, name) {
			assert.Equal(t, spec(c.want), p.spec, name)
		}
	}
}

func TestALookupFindsOnlyAShape(t *testing.T) {
	isPublic := func(key string) bool { return key == "password" || key == "name" }
	const secret = `{"metadata": {"name": "db", "uid": "1"}, "data": {"password": "aHVudGVyMg==", "root": "eA=="}}`
	assert.JSONEq(t,
		`{"metadata": {"name": "db", "namespace": "shop", "withheld-key-2": "withheld-value"}, "data": {"password": "d2l0aGhlbGQtdmFsdWU=", "withheld-key-2": "d2l0aGhlbGQtdmFsdWU="}}`,
		string(shapeOfAnswer([]byte(secret), render.Query{Kind: "Secret", Namespace: "shop", Name: "db"}, isPublic)))
	assert.JSONEq(t, `{"items": [{"metadata": {"name": "withheld-value"}}]}`,
		string(shapeOfAnswer([]byte(`{"items": [{"metadata": {"name": "node-1"}}]}`), render.Query{Kind: "Node"}, isPublic)))
	assert.Nil(t, shapeOfAnswer(nil, render.Query{Kind: "Secret", Name: "db"}, isPublic))
}

func TestAnEncryptedEntryNeedNotBeLiveYet(t *testing.T) {
	reference := app.Reference{Kind: secretKind, Name: "values", Use: app.Values}
	secret := kustomize.Object{Unstructured: &unstructured.Unstructured{Object: map[string]any{"stringData": map[string]any{"old": "ENC[a]", "new": "ENC[b]"}}}}
	n := &node{App: &app.App{}, release: &release{chart: &Chart{}, holders: map[app.Reference]kustomize.Object{reference: secret}}}
	pair := &releasePair{was: &walk{tree: &tree{}}, before: n}
	live := map[app.Reference]map[string]string{reference: {"old": "a", "dropped": "b"}}
	for key, exists := range map[string]bool{"old": true, "new": true, "dropped": false} {
		entry, err := pair.entryOf(n, reference, meta.ValuesReference{ValuesKey: key, TargetPath: "password"}, live)
		assert.Equal(t, exists, err == nil, key)
		assert.Equal(t, exists, entry.text == standInValue, key)
	}
}

func TestAChartThatASecretChoosesIsWithheld(t *testing.T) {
	for name, c := range map[string]struct {
		origin chartOrigin
		want   bool
	}{
		"its version":       {chartOrigin{name: "web", version: "withheld-version"}, true},
		"its tag":           {chartOrigin{address: map[string]any{"ref": map[string]any{"tag": "withheld-tag"}}}, true},
		"only its registry": {chartOrigin{address: map[string]any{"url": "oci://withheld-host/web"}}, false},
	} {
		assert.Equal(t, c.want, c.origin.isWithheld(), name)
	}
}
