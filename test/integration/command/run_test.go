// Package command_test covers `lockstep install` and the process of `lockstep run`.
package command_test

import (
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/test/internal/process"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

func TestRunNeedsNoFlag(t *testing.T) {
	r := rig.New(t)
	r.Repo().Push(rig.Files{"README.md": "one"})
	source := r.Repo().GitRepository("apps")
	lockstep := r.StartWithoutFlags()
	r.AwaitReady(source)

	stores, err := filepath.Glob(filepath.Join(lockstep.StoragePath, "lockstep", "*", "*"))
	require.NoError(t, err)
	assert.NotEmpty(t, stores, "the data is in the user's cache folder")
	assert.Contains(t, r.Kubectl("get", "leases", "--all-namespaces", "--output=name"), "/lockstep\n", "it has taken the Lease")
	lockstep.AwaitLog("addr=")
	assert.Equal(t, []string{"addr=127.0.0.1"}, regexp.MustCompile(`addr=[^:]*`).FindAllString(lockstep.Logs(), -1), "only the page listens, and on loopback")
}

func TestStandbyIsReadyDoesNothingAndTakesOver(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Repo().Push(rig.Files{"README.md": "one"})
	source := r.Repo().GitRepository("apps")
	leader := r.Start("--enable-leader-election")
	r.AwaitReady(source)

	health, metrics := r.Address(), r.Address()
	standby := r.Start("--enable-leader-election", "--health-addr="+health, "--metrics-addr="+metrics)
	for _, url := range []string{health + "/healthz", health + "/readyz", metrics + "/metrics"} {
		r.Await(url, func() error { return process.ProbeHTTP(t.Context(), "http://"+url) })
	}
	mark := r.Mark()
	r.Repo().Push(rig.Files{"README.md": "two"})
	r.Repo().Poll()
	writes := r.Requests(mark).On("gitrepositories").Writes()
	require.NotEmpty(t, writes)
	for _, write := range writes {
		assert.NotEqual(t, standby.User, write.User)
	}

	leader.Stop()
	sha := r.Repo().Push(rig.Files{"README.md": "three"})
	r.Repo().Poll()
	assert.Equal(t, rig.Revision(sha), source.Status.Artifact.Revision)
}
