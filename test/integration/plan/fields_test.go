package plan_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

func problemsOf(p plan) (problems []string) {
	for _, e := range p.Objects {
		if e.Action == "reject" {
			problems = append(problems, strings.Replace(e.Problem, ": ", ": "+e.Object+": ", 1))
		}
	}
	return problems
}

func TestAMisspeltFieldIsRefusedBeforeAnythingIsWritten(t *testing.T) {
	const password = "correct-horse-battery"
	s := newScene(t)
	served, coming := "served."+s.Namespace+".example.com", "coming."+s.Namespace+".example.com"
	s.Apply(sample.GadgetCRD(served))
	secret, deployment := sample.Secret("db", password), sample.Deployment("web", "web")
	s.begin(rig.Files{"root/secret.yaml": secret, "root/web.yaml": deployment, "root/served.yaml": sample.Gadget(served, "old", "size: 1")})
	app, mark := s.app(root), s.Mark()

	// The namespace and the CRD are right, and belong to an earlier stage than the mistakes.
	s.edit(rig.Files{
		"root/first.yaml":  sample.Namespace(s.Namespace) + sample.GadgetCRD(coming),
		"root/secret.yaml": strings.Replace(secret, "stringData", "stringdata", 1),
		"root/web.yaml":    deployment + "  replica: 3\n",
		"root/labels.yaml": sample.ServiceAccount("web") + "  lables: {a: b}\n",
		"root/served.yaml": sample.Gadget(served, "old", "sise: 2, bare: {labels: {a: b}}"),
		"root/coming.yaml": sample.Gadget(coming, "new", "template: {metadata: {lables: {a: b}}}"),
	})
	ofServedKind := `root/served.yaml: Gadget/` + s.Namespace + `/old: unknown fields "spec.bare.labels", "spec.sise"`
	ofOthers := []string{
		`root/secret.yaml: Secret/` + s.Namespace + `/db: unknown field "stringdata"`,
		`root/web.yaml: Deployment/` + s.Namespace + `/web: unknown field "spec.replica"`,
		`root/labels.yaml: ServiceAccount/` + s.Namespace + `/web: unknown field "metadata.lables"`,
		`root/coming.yaml: Gadget/` + s.Namespace + `/new: unknown field "spec.template.metadata.lables"`,
	}
	all := slices.Concat(ofOthers, []string{ofServedKind})
	assert.ElementsMatch(t, all, problemsOf(s.plan()))
	assert.NotContains(t, s.Run("plan", s.Repo().Dir, "--namespace", s.Namespace, "--source", source).Stdout, password)
	offline := strings.NewReplacer("/"+s.Namespace+"/", "/").Replace(strings.Join(ofOthers, "\n"))
	assert.ElementsMatch(t, strings.Split(offline, "\n"), problemsOf(s.diff()))
	assert.Contains(t, s.Run("build", s.Repo().Dir+"/root").Stderr, `warning: root/web.yaml: Deployment/web: unknown field "spec.replica"`)

	s.push()
	assert.ElementsMatch(t, all, strings.Split(s.AwaitNotReady(app, meta.ReconciliationFailedReason).Message, "\n"))
	assert.Empty(t, s.Requests(mark).Writes().On("namespaces", "customresourcedefinitions", "secrets", "deployments", "serviceaccounts", "gadgets"))
	live := &corev1.Secret{ObjectMeta: s.Meta("db")}
	s.Get(live)
	assert.Equal(t, password, string(live.Data["value"]))

	// What is harmless passes, as does what is ignored, and a field that a CRD has just gained.
	s.Apply(sample.GadgetCRD(served, "weight"))
	ignoring := strings.NewReplacer("\nmetadata:\n", "\nmetadata:\n  annotations: {lockstep.gitops/unknown-fields: ignore}\n").Replace
	s.edit(rig.Files{
		"root/secret.yaml": secret,
		"root/web.yaml":    ignoring(deployment + "  replica: 3\n"),
		"root/labels.yaml": sample.ServiceAccount("web") + "status: {exported: true}\nsops: {version: 3.9.0}\n",
		"root/served.yaml": sample.Gadget(served, "old", "weight: 2, template: {metadata: {creationTimestamp: null}}"),
		"root/coming.yaml": ignoring(sample.Gadget(coming, "new", "size: 1, sise: 2")),
	})
	assert.Empty(t, problemsOf(s.plan()))
	commit := s.push()
	s.AwaitObject(app, "to be applied", func() bool { return app.Status.LastAppliedRevision == rig.Revision(commit) })
	require.Equal(t, "2", s.Kubectl("get", "gadgets."+served, "old", "--output=jsonpath={.spec.weight}"))
	require.JSONEq(t, `{"size":1}`, s.Kubectl("get", "gadgets."+coming, "new", "--output=jsonpath={.spec}"))

	// An object that kept the field would be refused too, whenever it is next checked.
	s.edit(rig.Files{"root/served.yaml": sample.Gadget(served, "old", "size: 1")})
	commit = s.push()
	s.AwaitObject(app, "to be applied", func() bool { return app.Status.LastAppliedRevision == rig.Revision(commit) })

	// The same rules hold where only the API server knows: Lockstep has read the CRD with this field.
	s.Apply(sample.GadgetCRD(served))
	s.Await("the field to be gone", func() error {
		if _, err := s.TryApply(sample.Gadget(served, "probe", "weight: 1")); err == nil {
			return errors.New("it is still accepted")
		}
		return nil
	})
	heavy := sample.Gadget(served, "heavy", "weight: 3")
	s.edit(rig.Files{"root/heavy.yaml": heavy})
	s.push()
	assert.Equal(t, "root/heavy.yaml: Gadget/"+s.Namespace+`/heavy: unknown field "spec.weight"`, s.AwaitNotReady(app, meta.ReconciliationFailedReason).Message)
	s.edit(rig.Files{"root/heavy.yaml": ignoring(heavy)})
	s.push()
	s.AwaitReady(app)
}
