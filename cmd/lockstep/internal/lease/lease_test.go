package lease

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/lockstep-gitops/lockstep/cmd/lockstep/internal/install"
)

func installed(namespace string, age time.Duration, args ...string) *appsv1.Deployment {
	d := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{
		Namespace: namespace, Name: install.Name, Labels: install.Labels, CreationTimestamp: metav1.NewTime(time.Now().Add(-age)),
	}}
	d.Spec.Template.Spec.Containers = []corev1.Container{{Name: install.Name, Args: append([]string{"run", "--unknown", "x"}, args...)}}
	return d
}

func held(namespace, name, holder string, ago time.Duration) *coordinationv1.Lease {
	return &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Spec: coordinationv1.LeaseSpec{
		HolderIdentity: &holder, LeaseDurationSeconds: new(int32(600)), RenewTime: new(metav1.NewMicroTime(time.Now().Add(-ago))),
	}}
}

func TestProcessesThatWouldWriteTheSameObjectsShareALease(t *testing.T) {
	type cluster = []client.Object
	one := labels.SelectorFromSet(labels.Set{"shard": "one"})
	ops, stopped := installed("ops", time.Hour), installed("ops", time.Hour)
	stopped.Spec.Replicas = new(int32(0))
	shard := installed("ops", time.Hour, "--watch-label-selector", "shard=one")
	for name, test := range map[string]struct {
		cluster         cluster
		inPod, confined bool
		shard           labels.Selector
		current, want   string
	}{
		"nothing is installed":                {want: "flux-system/lockstep"},
		"the own namespace has the Lease":     {cluster: cluster{held("own", "lockstep", "pod", 0)}, want: "own/lockstep"},
		"installed elsewhere":                 {cluster: cluster{ops}, want: "ops/lockstep"},
		"installed since":                     {cluster: cluster{ops}, current: "flux-system", want: "ops/lockstep"},
		"installed and scaled to zero":        {cluster: cluster{stopped}, want: "ops/lockstep"},
		"removed since":                       {current: "ops", want: "flux-system/lockstep"},
		"installed for another namespace":     {cluster: cluster{installed("ops", 0, "--watch-all-namespaces=false"), held("ops", "lockstep", "pod", 0)}, confined: true, want: "own/lockstep"},
		"a wider one leads":                   {cluster: cluster{ops, held("ops", "lockstep", "pod", 0)}, confined: true, want: "ops/lockstep"},
		"a wider one has long been silent":    {cluster: cluster{ops, held("ops", "lockstep", "pod", time.Hour)}, confined: true, want: "own/lockstep"},
		"taken over from a wider one":         {cluster: cluster{ops, held("ops", "lockstep", "me", 0)}, confined: true, current: "ops", want: "ops/lockstep"},
		"the same shard is installed":         {cluster: cluster{shard}, shard: one, want: "ops/" + Name(one)},
		"a shard leads within the scope":      {cluster: cluster{shard, held("ops", Name(one), "pod", 0)}, want: "ops/" + Name(one)},
		"another shard leads":                 {cluster: cluster{installed("ops", 0, "--watch-label-selector=!shard"), held("ops", "lockstep", "pod", 0)}, shard: one, want: "flux-system/" + Name(one)},
		"a pod":                               {cluster: cluster{installed("own", 0)}, inPod: true, want: "own/lockstep"},
		"a pod of a second installation":      {cluster: cluster{ops, installed("own", 0)}, inPod: true, want: "ops/lockstep"},
		"a pod whose predecessor was stopped": {cluster: cluster{stopped, installed("own", 0)}, inPod: true, want: "own/lockstep"},
	} {
		c := fake.NewClientBuilder().WithObjects(test.cluster...).Build()
		l := Locator{Client: c, Namespace: "own", InPod: test.inPod, Identity: "me", Scope: install.Scope{Shard: labels.Everything()}}
		if test.shard != nil {
			l.Scope.Shard = test.shard
		}
		if test.confined {
			l.Scope.Namespace = "own"
		}
		key, err := l.Locate(t.Context(), types.NamespacedName{Namespace: test.current, Name: "lockstep"})
		require.NoError(t, err, name)
		assert.Equal(t, test.want, key.String(), name)
	}
}

func TestAnIdentityPassesOnlyToTheNextProcessInTheSameFolder(t *testing.T) {
	start := func(folder string) *Candidate {
		c, err := NewCandidate(folder)
		require.NoError(t, err)
		t.Cleanup(func() { assert.NoError(t, c.Close()) })
		return c
	}
	folder, copied := t.TempDir(), t.TempDir()
	first, second := start(folder), start(folder)
	assert.NotEqual(t, first.Identity, second.Identity)
	assert.NotEqual(t, first.Folder, second.Folder)

	require.NoError(t, os.CopyFS(copied, os.DirFS(folder)))
	assert.NotEqual(t, first.Identity, start(copied).Identity)

	require.NoError(t, first.Close())
	assert.Equal(t, first.Identity, start(folder).Identity)
}
