package redact_test

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/redact"
)

func TestNamesAreMaskedWhereTheyStandAlone(t *testing.T) {
	names := redact.Names{"", "a", "db-one", "one-two", `pa"ss`}
	for text, want := range map[string]string{
		"ConfigMap/ns/a and ConfigMap/ns/ab": "ConfigMap/ns/*** and ConfigMap/ns/ab",
		"<db-one-two>":                       "<***>",
		`invalid name "pa\"ss"`:              `invalid name "***"`,
	} {
		assert.Equal(t, want, names.Hide(text))
	}
}

func TestARefusalIsOutlined(t *testing.T) {
	invalid := func(path, detail string) error {
		return apierrors.NewInvalid(schema.GroupKind{Kind: "Widget"}, "hunter2", field.ErrorList{{Type: field.ErrorTypeInvalid, Field: path, BadValue: "hunter2", Detail: detail}})
	}
	saying := func(message string) error { return &apierrors.StatusError{ErrStatus: metav1.Status{Message: message}} }
	const misfit, denial = "failed to create typed patch object (ns/hunter2; /v1, Kind=Pod): ", `User "system:serviceaccount:a:b" cannot patch resource "pods" in API group ""`
	manifest := kustomize.Object{SecretFields: kustomize.Fields{"spec.items[1].secret", "data.hunter.2", "spec.hunter2", "spec.size"}, HasSecretKeys: true}
	for want, err := range map[string]error{
		"Invalid, data.*** (FieldValueInvalid)":                            invalid("data[hunter.2]", ""),
		"Refused, spec.*** (field not declared in schema)":                 saying(misfit + ".spec.hunter2: field not declared in schema"),
		"Invalid, spec.ports[0].name (FieldValueInvalid)":                  invalid("spec.ports[0].name", "hunter2 is too long"),
		"Invalid, spec.size (FieldValueInvalid), immutable":                invalid("spec.size", "field is immutable"),
		"Invalid, data[key] (FieldValueInvalid)":                           invalid("data[key]", ""),
		"Invalid, spec.items[1].secret.*** (FieldValueInvalid)":            invalid("spec.items[1].secret[hunter2].x", ""),
		"Refused, spec.env[*].value (expected string)":                     saying(misfit + `.spec.env[name="hunter2: ]"].value: expected string, got &{hunter2}`),
		"Refused, spec.items[1].secret.*** (field not declared in schema)": saying(misfit + "errors:\n  " + `.spec.items[id="a"].secret.hunter2: field not declared in schema`),
		`Refused, admission webhook "a.b" denied the request`:              saying(`admission webhook "a.b" denied the request: hunter2 is weak`),
		"Refused":                                saying(`hunter2 admission webhook "hunter2" denied the request`),
		"Forbidden, " + denial:                   apierrors.NewForbidden(schema.GroupResource{Resource: "pods"}, "hunter2", errors.New(denial+` in the namespace "hunter2"`)),
		"NotFound, its namespace does not exist": apierrors.NewNotFound(schema.GroupResource{Resource: "namespaces"}, "hunter2"),
	} {
		assert.Equal(t, "first: "+want+redact.Withheld+"; last", redact.Error(fmt.Errorf("first: %w; last", err), manifest))
	}
	assert.Equal(t, "EOF", redact.Error(&url.Error{Op: "Get", URL: "/pods/hunter%202", Err: errors.New("EOF")}, manifest))
}

func TestAManifestShowsOnlyTheKeysOfASecret(t *testing.T) {
	patched := func(target, patch string) string {
		return fmt.Sprintf("{kind: Kustomization, spec: {patches: [{target: %s, patch: %q}]}}", target, patch)
	}
	const secret = "{kind: Secret, metadata: {name: login}, stringData: {password: VALUE}}"
	for manifest, shown := range map[string]string{
		secret: "password: (hidden, changed)",
		"{kind: Secret, metadata: {name: login}, type: Opaque, stringdata: {password: VALUE}}": "type: Opaque",
		"{kind: Secret, metadata: {name: login}, password: VALUE}":                             "password: (hidden, changed)",
		"{kind: Secret, metadata: {name: login, stringData: {password: VALUE}}}":               "name: login",
		"{kind: Secret, metadata: {annotations: {copy: VALUE}, labels: {app: web}}}":           "app: web",
		"{kind: Secret, metadata: {}, data: [VALUE]}":                                          "data: (hidden, changed)",
		"{kind: Secrets, metadata: {}, stringData: {password: VALUE}}":                         "password: (hidden, changed)",
		"{apiVersion: v1, kind: Secert, metadata: {}, data: {password: VALUE}}":                "kind: Secert",
		"{kind: Template, spec: {resources: [" + secret + "]}}":                                "password: (hidden, changed)",
		"{kind: Kustomization, spec: {patches: [{patch: " + secret + "}]}}":                    "password: (hidden, changed)",
		patched("null", secret):                                                                                         "password: (hidden, changed)",
		patched("null", "kind: ConfigMap\n---\n"+secret):                                                                "password: (hidden, changed)",
		patched("null", "["+secret):                                                                                     "patch: (hidden, changed)",
		patched("{kind: Secret}", "{kind: Any, data: {password: VALUE}}"):                                               "password: (hidden, changed)",
		patched("{kind: 'Sec.*'}", "[{op: add, path: /stringData/password, value: VALUE}]"):                             "path: /stringData/password",
		patched("{name: login}", "[{op: add, path: /data, value: {password: VALUE}}]"):                                  "password: (hidden, changed)",
		patched("{kind: Kustomization}", patched("null", secret)):                                                       "password: (hidden, changed)",
		patched("{kind: Kustomization}", fmt.Sprintf("[{op: add, path: /spec/patches/-, value: {patch: %q}}]", secret)): "password: (hidden, changed)",
	} {
		was, is := parse(t, manifest, "hunter1"), parse(t, manifest, "hunter2")
		text, err := yaml.Marshal(redact.Manifest(is, was))
		require.NoError(t, err)
		assert.Contains(t, string(text), shown, manifest)
		assert.NotContains(t, string(text), "hunter", manifest)
		assert.Equal(t, redact.Manifest(was, nil), redact.Manifest(is, is), manifest)
		assert.True(t, redact.HoldsSecret(is), manifest)
	}

	for _, manifest := range []string{
		"{kind: Kustomization, spec: {postBuild: {substituteFrom: [{kind: Secret, name: VALUE}]}}}",
		"{apiVersion: v1, kind: ConfigMap, metadata: {}, data: {key: VALUE}}",
		patched("{kind: ConfigMap}", "[{op: add, path: /data/key, value: VALUE}]"),
		patched("{name: web}", "[{op: add, path: /spec/secretName, value: VALUE}]"),
		patched("null", "{kind: ConfigMap, metadata: {name: a}, data: {key: VALUE}}"),
	} {
		public := parse(t, manifest, "open")
		assert.Equal(t, public, redact.Manifest(public, nil))
		assert.False(t, redact.HoldsSecret(public), manifest)
	}
}

func parse(t *testing.T, manifest, value string) (parsed map[string]any) {
	t.Helper()
	require.NoError(t, yaml.Unmarshal([]byte(strings.ReplaceAll(manifest, "VALUE", value)), &parsed))
	return parsed
}
