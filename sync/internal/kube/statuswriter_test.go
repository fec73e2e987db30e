package kube_test

import (
	"context"
	"io"
	"testing"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

func TestADraftHasAWriteWhoseAnswerWasLostThoughTheCacheLacksIt(t *testing.T) {
	scheme := runtime.NewScheme()
	require.NoError(t, kustomizev1.AddToScheme(scheme))
	cached := &kustomizev1.Kustomization{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web"}}
	key := client.ObjectKeyFromObject(cached)
	server := fake.NewClientBuilder().WithScheme(scheme).WithStatusSubresource(cached).Build()
	require.NoError(t, server.Create(t.Context(), cached))

	patches := 0
	writer := kube.NewStatusWriter(interceptor.NewClient(server, interceptor.Funcs{
		Get: func(_ context.Context, _ client.WithWatch, _ client.ObjectKey, obj client.Object, _ ...client.GetOption) error {
			cached.DeepCopyInto(obj.(*kustomizev1.Kustomization))
			return nil
		},
		SubResourcePatch: func(ctx context.Context, c client.Client, _ string, obj client.Object, patch client.Patch, _ ...client.SubResourcePatchOption) error {
			err := c.Status().Patch(ctx, obj, patch)
			if patches++; patches == 1 {
				return io.ErrUnexpectedEOF
			}
			return err
		},
	}), kube.FieldManager, kube.Shard{}, func() *kustomizev1.Kustomization { return &kustomizev1.Kustomization{} })

	wc, err := writer.Open(t.Context(), key)
	require.NoError(t, err)
	wc.Object.Status.LastAppliedRevision = "new"
	require.Error(t, wc.Save(t.Context()))

	for range 2 {
		wc, err = writer.Open(t.Context(), key)
		require.NoError(t, err)
		assert.Equal(t, "new", wc.Object.Status.LastAppliedRevision)
	}
	assert.Equal(t, 2, patches, "the server is asked once")
}
