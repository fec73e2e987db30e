package rig

import (
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/test/internal/akkahost"
)

// HostAkkaNodes runs a namespace's pods of the image [akkahost.Image] as stand-ins, until the test ends.
func (r *Rig) HostAkkaNodes(namespace string) *akkahost.Host {
	r.t.Helper()
	host, err := akkahost.Start(r.t.Context(), r.Client, namespace)
	require.NoError(r.t, err)
	r.t.Cleanup(host.Stop)
	return host
}
