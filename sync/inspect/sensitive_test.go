package inspect

import (
	"context"
	"testing"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
)

// oneApp answers each read with an app that has a record and an inventory, and counts them.
type oneApp struct {
	client.Reader

	record    *v1alpha1.Sensitive
	inventory []kustomizev1.ResourceRef
	reads     int
}

func (r *oneApp) Get(_ context.Context, _ client.ObjectKey, obj client.Object, _ ...client.GetOption) error {
	r.reads++
	if ks, ok := obj.(*kustomizev1.Kustomization); ok {
		ks.Status.Inventory = &kustomizev1.ResourceInventory{Entries: r.inventory}
		ks.Status.Conditions = []metav1.Condition{{Type: v1alpha1.CheckpointCondition, Message: v1alpha1.Checkpoint{Sensitive: r.record}.Encode()}}
	}
	return nil
}

func TestAnObjectIsPublicOnlyIfTheAPIServerSaysSo(t *testing.T) {
	kind := schema.GroupVersionKind{Group: "hazelcast.com", Version: "v1alpha1", Kind: "Hazelcast"}
	obj := &metav1.ObjectMeta{Namespace: "ns", Name: "hz", Labels: cluster.Owner{Kind: "Kustomization", Namespace: "ns", Name: "a"}.Labels()}
	id := cluster.Ref{GVK: kind, Namespace: "ns", Name: "hz"}.ID()
	listed := []kustomizev1.ResourceRef{{ID: id, Version: kind.Version}}
	cache, api := &oneApp{inventory: listed}, &oneApp{inventory: listed}
	s := NewSensitivity(cache, api)

	assert.False(t, s.IsSensitive(t.Context(), kind, obj))
	api.reads = 0
	assert.False(t, s.IsSensitive(t.Context(), kind, obj))
	assert.Zero(t, api.reads, "it is asked once for each version")

	obj.Generation++
	api.record = &v1alpha1.Sensitive{Objects: v1alpha1.NewObjectSet(id)}
	assert.True(t, s.IsSensitive(t.Context(), kind, obj), "the cache lags")

	api.record = &v1alpha1.Sensitive{}
	api.inventory = nil
	assert.True(t, s.IsSensitive(t.Context(), kind, obj), "an app with secrets has left it behind")
}
