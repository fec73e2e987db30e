package report

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
)

func TestALargeReportListsOnlyTheAppsWithAPartAndLosesNoRecord(t *testing.T) {
	withApps := func(count int) *v1alpha1.ReportStatus {
		status := &v1alpha1.ReportStatus{}
		for i := range count {
			status.Apps = append(status.Apps, v1alpha1.App{Name: fmt.Sprintf("%03d", i), Generation: 1, Fingerprint: "f", Change: "1 created", State: v1alpha1.Success})
		}
		status.Apps[3].Affected, status.Apps[5].AwaitedBy, status.Apps[7].State = true, "r1", v1alpha1.Failure
		return status
	}
	for count, listed := range map[int]int{maxListedApps: maxListedApps, maxListedApps + 1: 3} {
		status := withApps(count)
		require.NoError(t, pack(status))
		assert.Len(t, status.Apps, listed)
		assert.Equal(t, count-listed, status.OtherApps.Count)
		require.NoError(t, unpack(status))
		assert.Equal(t, withApps(count), status)
	}

	damaged := withApps(maxListedApps + 1)
	require.NoError(t, pack(damaged))
	damaged.OtherApps.Records = damaged.OtherApps.Records[:20]
	require.Error(t, unpack(damaged))
	assert.Len(t, damaged.Apps, 3)
	assert.Zero(t, damaged.OtherApps)
}
