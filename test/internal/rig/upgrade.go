package rig

import (
	"context"

	"github.com/stretchr/testify/require"
)

// UsePreviousRelease installs the CRDs of the previous release, and has the rig start
// and run its binary. Upgrade installs those of the binary under test, and goes back
// to that one; a Lockstep that is running gets it on [Lockstep.Restart].
//
// All tests of the package are affected, so this one must not be parallel.
func (r *Rig) UsePreviousRelease() (upgrade func()) {
	r.t.Helper()
	previous, err := shared.box.PreviousLockstep(r.t.Context())
	require.NoError(r.t, err)
	underTest := shared.lockstep
	upgrade = func() { r.install(underTest) }
	r.t.Cleanup(upgrade)
	r.install(previous)
	return upgrade
}

func (r *Rig) install(binary string) {
	r.t.Helper()
	if shared.lockstep != binary {
		shared.lockstep = binary
		// The test's context ends before its cleanup.
		require.NoError(r.t, shared.installCRDs(context.WithoutCancel(r.t.Context()), shared.admin))
	}
}
