package rig

import (
	"context"
	"os"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/test/internal/controlplane"
)

// SecondCluster starts another control plane, which knows nothing of Lockstep. It
// returns an administrator's kubeconfig and client.
func (r *Rig) SecondCluster() (kubeconfig string, admin client.Client) {
	r.t.Helper()
	second, err := controlplane.Start(context.WithoutCancel(r.t.Context()), shared.box, controlplane.Options{})
	require.NoError(r.t, err)
	r.t.Cleanup(func() { assert.NoError(r.t, second.Stop()) })
	content, err := os.ReadFile(second.Admin.Kubeconfig)
	require.NoError(r.t, err)
	admin, err = newClient(second.Admin.Config)
	require.NoError(r.t, err)
	return string(content), admin
}
