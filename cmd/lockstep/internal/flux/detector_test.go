package flux

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/lockstep-gitops/lockstep/sync"
)

func TestHelmAndOCIAreLeftToAnyControllerThatMayRun(t *testing.T) {
	own, foreign := definition{isServed: true}, definition{isServed: true, isForeign: true}
	ours, theirs := definitions{own, own, own, own, own, own}, definitions{foreign, foreign, foreign, foreign, foreign, own}
	in := func(namespace string, d appsv1.Deployment) appsv1.Deployment {
		d.Namespace = namespace
		return d
	}
	stopped := func(d appsv1.Deployment, annotations map[string]string) appsv1.Deployment {
		d.Namespace, d.Spec.Replicas, d.Annotations = Namespace, new(int32(0)), annotations
		return d
	}
	type left = sync.FluxControllers
	both, adopted := left{Helm: true, Charts: true}, map[string]string{beforeAdoptionKey: "1"}
	for name, test := range map[string]struct {
		definitions definitions
		deployments []appsv1.Deployment
		replaces    []string
		want        left
	}{
		"no Flux":                  {definitions: ours},
		"no CRDs":                  {want: left{Helm: true, Charts: true, Watcher: true}},
		"beside Lockstep":          {ours, []appsv1.Deployment{in(Namespace, controller(Helm)), in(Namespace, controller(Source))}, nil, left{Helm: true, Source: true, Charts: true}},
		"in another namespace":     {ours, []appsv1.Deployment{in("far", controller(Helm)), in("far", controller(Source)), in("far", controller(Kustomize))}, nil, both},
		"a shard that overlaps":    {ours, []appsv1.Deployment{in(Namespace, controller(Helm+"-b", "--watch-label-selector=team=b"))}, nil, left{Helm: true}},
		"a shard that does not":    {ours, []appsv1.Deployment{in(Namespace, controller(Helm+"-b", "--watch-label-selector=shard=b"))}, nil, left{}},
		"out of sight":             {definitions: theirs, want: both},
		"an older source kind":     {definitions: definitions{own, own, own, {isForeign: true}, own, own}, want: left{Charts: true}},
		"scaled down by hand":      {theirs, []appsv1.Deployment{stopped(controller(Helm), nil)}, nil, both},
		"Flux's ExternalArtifacts": {definitions: definitions{own, own, own, own, foreign, own}},
		"Flux's generators":        {definitions: definitions{own, own, own, own, foreign, foreign}, want: left{Watcher: true}},
		"a far source-watcher":     {ours, []appsv1.Deployment{in("far", controller(Watcher))}, nil, left{Watcher: true}},
		"adopted":                  {theirs, []appsv1.Deployment{stopped(controller(Helm), adopted), stopped(controller(Source), adopted)}, nil, left{}},
		"replaced in part":         {theirs, nil, []string{Kustomize, Source}, left{Helm: true}},
		"replaced, but it's back":  {theirs, []appsv1.Deployment{in(Namespace, controller(Helm))}, []string{Helm, Source}, left{Helm: true}},
	} {
		detector := Detector{Client: fake.NewClientBuilder().Build(), Namespaces: []string{Namespace}, Shard: labels.SelectorFromSet(labels.Set{"shard": "a"})}
		s := detection{Division: Division{definitions: test.definitions, replaced: test.replaces}}
		for i := range test.deployments {
			require.NoError(t, detector.consider(t.Context(), &s, &test.deployments[i]))
		}
		assert.Equal(t, test.want, s.Left(), name)
	}
}

func TestACRDIsForeignIfAnotherToolHasInstalledItToo(t *testing.T) {
	const group, label = `"f:spec":{"f:group":{}}`, `"f:metadata":{"f:labels":{"f:app.kubernetes.io/name":{}}}`
	crd := func(name string, managed ...string) metav1.Object {
		obj := &metav1.ObjectMeta{Labels: map[string]string{nameLabel: name}}
		for _, fields := range managed {
			obj.ManagedFields = append(obj.ManagedFields, metav1.ManagedFieldsEntry{FieldsV1: metav1.NewFieldsV1("{" + fields + "}")})
		}
		return obj
	}
	assert.False(t, IsForeign(crd("lockstep", group+","+label, group+","+label, `"f:status":{}`)), "installed and exported")
	assert.True(t, IsForeign(crd("", group)), "Flux's")
	assert.True(t, IsForeign(crd("lockstep", group, group+","+label)), "the export over Flux's")
}
