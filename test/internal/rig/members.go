package rig

import (
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/test/internal/member"
	"github.com/lockstep-gitops/lockstep/test/internal/memberhost"
)

// HostMembers runs a namespace's pods of the image [memberhost.Repository] as real
// Hazelcast members, until the test ends. If it fails, their logs are printed.
func (r *Rig) HostMembers(namespace string) *memberhost.Host {
	t := r.t
	t.Helper()
	distribution, err := member.Get(t.Context(), shared.box)
	require.NoError(t, err)
	host, err := memberhost.Start(t.Context(), r.Client, namespace, distribution)
	require.NoError(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(host.Report())
		}
		assert.NoError(t, host.Stop())
	})
	return host
}
