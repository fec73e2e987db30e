package access_test

import (
	"context"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/internal/identity"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/access"
)

// logins has a login in every Secret.
type logins struct{ client.Reader }

func (logins) Get(_ context.Context, _ client.ObjectKey, obj client.Object, _ ...client.GetOption) error {
	if secret, is := obj.(*corev1.Secret); is {
		secret.Data = map[string][]byte{"username": []byte("shop"), "password": []byte("hunter2")}
	}
	return nil
}

func TestAPlanGetsASourcesSecretAndNoCloudIdentity(t *testing.T) {
	of, secret := access.ForPlans(logins{}), &meta.LocalObjectReference{Name: "login"}

	index, err := of(t.Context(), &sourcev1.HelmRepository{Spec: sourcev1.HelmRepositorySpec{Provider: "aws", SecretRef: secret}})
	require.NoError(t, err)
	assert.Equal(t, "hunter2", index.Index.Password)
	registry, err := of(t.Context(), &sourcev1.OCIRepository{Spec: sourcev1.OCIRepositorySpec{Provider: "aws", SecretRef: secret}})
	require.NoError(t, err)
	assert.Len(t, registry.Registry.Keychain, 1)

	for _, source := range []client.Object{
		&sourcev1.HelmRepository{Spec: sourcev1.HelmRepositorySpec{Provider: "aws", Type: sourcev1.HelmRepositoryTypeOCI}},
		&sourcev1.OCIRepository{Spec: sourcev1.OCIRepositorySpec{Provider: "gcp", ServiceAccountName: "puller"}},
	} {
		_, err := of(t.Context(), source)
		assert.ErrorIs(t, err, identity.ErrNoCloud)
	}
}
