package engine

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/app/apptest"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
)

func renderedObject(t *testing.T, kind, name, spec string, secretFields ...string) kustomize.Object {
	t.Helper()
	obj := kustomize.Object{Unstructured: &unstructured.Unstructured{}, SecretFields: secretFields}
	require.NoError(t, yaml.Unmarshal([]byte("{apiVersion: v1, kind: "+kind+", metadata: {namespace: ns, name: "+name+"}, spec: "+spec+"}"), &obj.Object))
	return obj
}

func readingSecrets(a *app.App) {
	a.References = []app.Reference{{Kind: "Secret", Name: "vars", Use: app.Variables}}
}

func TestAnObjectThatNamesASecretOfTheAppIsSensitive(t *testing.T) {
	for spec, want := range map[string]bool{
		"{envFrom: [{secretRef: {name: login}}]}":     true,
		"{volumes: [{secret: {secretName: vars}}]}":   true,
		"{valuesFrom: [{kind: Secret, name: login}]}": true,
		"{envFrom: [{secretRef: {name: unrelated}}]}": false,
		"{envFrom: [{configMapRef: {name: login}}]}":  false,
		"{selector: {app: login}}":                    false,
	} {
		objects := []kustomize.Object{renderedObject(t, "Pod", "web", spec), renderedObject(t, "Secret", "login", "{}", "data.password")}
		traced := traceOf(apptest.New("a", readingSecrets), objects, nil)
		assert.Equal(t, want, traced.sensitive.Has(cluster.RefOf(objects[0].Unstructured)), spec)
	}
}

func TestTheRecordOutlastsTheRenderThatMadeIt(t *testing.T) {
	touched, named := renderedObject(t, "Pod", "web", "{}", "spec.dsn"), renderedObject(t, "Pod", "hunter2", "{}", "metadata.name")
	clean, other := renderedObject(t, "Pod", "web", "{}"), renderedObject(t, "Pod", "other", "{}")
	web := cluster.RefOf(clean.Unstructured)
	inventoryOf := func(objects ...kustomize.Object) cluster.Inventory {
		return cluster.Inventory{}.With(apply.RefsOf(objects).Refs()...)
	}
	all := inventoryOf(clean, named, other)
	// after is what a new process knows, with a render if there are objects.
	after := func(a *app.App, stored *v1alpha1.Sensitive, assumed bool, objects ...kustomize.Object) *secrets {
		var traced *trace
		if len(objects) > 0 {
			traced = traceOf(a, objects, apply.RefsOf(objects))
			traced.assumed = assumed
		}
		return newSecrets(job{app: a, inventory: all, checkpoint: v1alpha1.Checkpoint{Sensitive: stored}}, traced)
	}
	reader, plain := apptest.New("a", readingSecrets), apptest.New("a")
	stored := after(reader, nil, false, touched, named, other).record(all)

	for name, s := range map[string]*secrets{"without a render": after(reader, stored, false), "without the Secret": after(plain, stored, false, clean, other)} {
		assert.True(t, s.touched(web), name)
		assert.False(t, s.touched(cluster.RefOf(other.Unstructured)), name)
		assert.Equal(t, "Pod/ns/*** and Pod/ns/web", s.Hide("Pod/ns/hunter2 and Pod/ns/web"), name)
		assert.Equal(t, stored, s.record(all), name)
	}
	assert.Nil(t, after(plain, stored, false, other).record(inventoryOf(other)), "it goes with its objects")
	assert.Nil(t, after(plain, nil, false, clean).record(all), "an app without secrets has none")

	unknown := after(reader, nil, false)
	assert.True(t, unknown.touched(web), "without a record or a render, any object may have a value")
	assert.Nil(t, unknown.record(all))

	assumed := after(reader, nil, true, touched, named, other).record(all)
	assert.True(t, assumed.Assumed)
	assert.False(t, after(reader, assumed, false, clean, other).touched(web), "an assumption ends")
	assert.False(t, after(reader, stored, true, clean).record(all).Assumed, "and what was known does not become one")
}

func TestWhatAnObjectBringsToItsNextApp(t *testing.T) {
	web := cluster.RefOf(renderedObject(t, "Pod", "web", "{}").Unstructured)
	fields := v1alpha1.NewFieldSet(map[string][]string{web.ID(): {"spec.dsn"}})
	graph := app.GraphOf([]*app.App{
		apptest.New("plain"), apptest.New("left", apptest.Checkpointed(v1alpha1.Checkpoint{Sensitive: &v1alpha1.Sensitive{}})),
		apptest.New("had", apptest.Checkpointed(v1alpha1.Checkpoint{Sensitive: &v1alpha1.Sensitive{Objects: v1alpha1.NewObjectSet(web.ID()), Fields: fields}})),
	})
	for _, c := range []struct {
		from      string
		taken     apply.Takeover
		fields    v1alpha1.FieldSet
		sensitive bool
	}{
		{"had", apply.Takeover{}, "", true},
		{"had", apply.Takeover{KeepsValues: true}, fields, true},
		{"plain", apply.Takeover{KeepsValues: true, HasComplaint: true}, "", false},
		{"left", apply.Takeover{HasComplaint: true}, "", true},
		{"deleted", apply.Takeover{KeepsValues: true}, "", true},
		{"deleted", apply.Takeover{}, "", false},
	} {
		c.taken.Ref, c.taken.From = web, apptest.Key(c.from)
		got, isSensitive := inheritance(app.Tracer{Graph: graph}, c.taken)
		assert.Equal(t, c.fields, got, c.taken)
		assert.Equal(t, c.sensitive, isSensitive, c.taken)
	}
}

func TestAWriterThatTheCacheLagsBehindIsTakenAsItWasRead(t *testing.T) {
	at := func(version string) *app.App {
		return apptest.New("writer", func(a *app.App) { a.Object.SetResourceVersion(version) })
	}
	older, read, newer := at("9"), at("10"), at("11")
	refs := references{writers: map[app.Key]*app.App{read.Key: read}}
	assert.Same(t, read, refs.writersOr(app.GraphOf([]*app.App{older}))(read.Key))
	assert.Same(t, newer, refs.writersOr(app.GraphOf([]*app.App{newer}))(read.Key))
}
