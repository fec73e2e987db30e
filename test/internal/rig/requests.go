package rig

import (
	"context"

	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/test/internal/controlplane"
)

type (
	// Request is one request to the API server.
	Request = controlplane.Request
	// Requests is a list of them, with filters.
	Requests = controlplane.Requests
	// Mark is a moment from which to count requests. 0 is the beginning.
	Mark = controlplane.Mark
)

// Mark returns the present moment.
func (r *Rig) Mark() Mark {
	r.t.Helper()
	mark, err := shared.cluster.Audit.Mark()
	require.NoError(r.t, err)
	return mark
}

// Requests returns every request that the API server has received since the
// mark from the Locksteps that this test started, and from nobody else. Any
// request whose effect the test has seen is among them.
func (r *Rig) Requests(since Mark) Requests {
	r.t.Helper()
	var users []string
	for _, l := range r.started() {
		users = append(users, l.User)
	}
	require.NotEmpty(r.t, users, "no Lockstep was started, so there is nothing to count")
	ctx, cancel := context.WithTimeout(r.t.Context(), Timeout)
	defer cancel()
	requests, err := shared.cluster.Audit.Requests(ctx, since, users...)
	require.NoError(r.t, err)
	return requests
}
