package rig

import (
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/test/internal/member"
)

// JobsJar returns a jar of [member.JobSources].
func (r *Rig) JobsJar() []byte {
	r.t.Helper()
	jar, err := member.BuildJar(r.t.Context(), shared.box, member.JobSources)
	require.NoError(r.t, err)
	return jar
}
