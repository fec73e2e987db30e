package kustomization

import (
	"testing"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/app/apptest"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
)

func TestASecretIsTracedIntoAChildsSpec(t *testing.T) {
	appliedBy := func(name, parent string, postBuild *kustomizev1.PostBuild) *app.App {
		return Kind{}.Describe(&kustomizev1.Kustomization{
			ObjectMeta: metav1.ObjectMeta{Namespace: apptest.Namespace, Name: name, Labels: apptest.Key(parent).Labels()},
			Spec:       kustomizev1.KustomizationSpec{PostBuild: postBuild},
		})
	}
	inline := &kustomizev1.PostBuild{Substitute: map[string]string{"open": "door", "password": "hunter2"}}
	fromSecret := &kustomizev1.PostBuild{SubstituteFrom: []kustomizev1.SubstituteReference{{Kind: "Secret", Name: "vars"}}}
	child := appliedBy("child", "parent", inline)
	recorded := func(objects ...string) *app.App {
		return apptest.New("parent", apptest.Checkpointed(v1alpha1.Checkpoint{Sensitive: &v1alpha1.Sensitive{
			Objects: v1alpha1.NewObjectSet(objects...), Fields: v1alpha1.NewFieldSet(map[string][]string{
				child.Ref().ID(): {"spec.postBuild.substitute.password"}, "other": {"spec.postBuild.substitute.open"},
			}),
		}}), func(a *app.App) { a.Status.Inventory = cluster.Inventory{}.With(child.Ref()).Entries() })
	}
	leaving := recorded("other")
	leaving.Status.Inventory = nil
	root := appliedBy("root", "root", fromSecret)

	both := []string{"open", "password"}
	for name, c := range map[string]struct {
		others  []*app.App
		secret  []string
		assumed bool
	}{
		"the record names a variable":       {[]*app.App{recorded(child.Ref().ID())}, []string{"password"}, false},
		"the record names another child":    {[]*app.App{recorded("other")}, nil, false},
		"the parent has left it behind":     {[]*app.App{leaving}, both, true},
		"the parent has no secrets":         {[]*app.App{appliedBy("parent", "", inline)}, nil, false},
		"the parent is its own":             {[]*app.App{appliedBy("parent", "parent", inline)}, nil, false},
		"the parent cannot have got any":    {[]*app.App{appliedBy("parent", "root", nil), root}, nil, false},
		"the parent has no record yet":      {[]*app.App{appliedBy("parent", "", fromSecret)}, both, true},
		"the grandparent has no record yet": {[]*app.App{appliedBy("parent", "root", inline), root}, both, true},
		"the parent is unknown":             {nil, both, true},
	} {
		spec := app.Tracer{Graph: app.GraphOf(c.others)}.Spec(child)
		assert.Equal(t, kustomize.Secrets{Variables: c.secret}, secretsOf(child, app.Inputs{SecretSpec: spec.Fields}), name)
		assert.Equal(t, c.assumed, spec.Assumed, name)
	}
}
