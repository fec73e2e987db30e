package helm

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/release/common"
	release "helm.sh/helm/v4/pkg/release/v1"
	"helm.sh/helm/v4/pkg/storage/driver"
)

func TestARollbackHasTheIntentOfItsTarget(t *testing.T) {
	for name, c := range map[string]struct {
		target int
		want   string
	}{
		"Lockstep has made the target":               {2, "second"},
		"another program has, and copied the labels": {3, ""},
	} {
		t.Run(name, func(t *testing.T) {
			rollback := &release.Release{
				Name: "web", Version: 5, Info: &release.Info{RollbackRevision: c.target}, Chart: &chart.Chart{Metadata: &chart.Metadata{}},
				Labels: map[string]string{numberLabel: "2", intentLabel: "second"},
			}
			require.NoError(t, signingDriver{Driver: driver.NewMemory()}.Create("sh.helm.release.v1.web.v5", rollback))
			assert.True(t, revisionOf(rollback).IsOurs)
			assert.Equal(t, c.want, revisionOf(rollback).Intent)
		})
	}
}

func TestAReleaseWasDeployedAlsoAfterAFailedRollback(t *testing.T) {
	assert.True(t, (&History{Statuses: map[int]common.Status{1: common.StatusSuperseded, 2: common.StatusFailed}}).WasDeployed())
	assert.False(t, (&History{Statuses: map[int]common.Status{1: common.StatusFailed, 2: common.StatusFailed}}).WasDeployed())
}
