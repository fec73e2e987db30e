package backup

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/client"
)

func TestBackupSucceedsOnlyWithEveryMemberThatBeganIt(t *testing.T) {
	says := func(uuid string, state client.BackupState) *report {
		return &report{uuid: uuid, backup: client.Backup{State: state}}
	}
	for name, c := range map[string]struct {
		second *report
		want   v1alpha1.BackupState
	}{
		"succeeded":  {says("b", client.BackupSucceeded), v1alpha1.BackupSuccess},
		"copying":    {says("b", client.BackupInProgress), v1alpha1.BackupInProgress},
		"silent":     {&report{problem: "no answer"}, v1alpha1.BackupInProgress},
		"failed":     {says("b", client.BackupFailed), v1alpha1.BackupFailure},
		"never told": {says("b", "NO_TASK"), v1alpha1.BackupFailure},
		"replaced":   {says("c", client.BackupSucceeded), v1alpha1.BackupPending},
		"gone":       {nil, v1alpha1.BackupPending},
	} {
		status := v1alpha1.HotBackupStatus{State: v1alpha1.BackupInProgress, Members: map[string]string{"hz-0": "a", "hz-1": "b"}}
		reports := map[string]report{"hz-0": *says("a", client.BackupSucceeded)}
		if c.second != nil {
			reports["hz-1"] = *c.second
		}
		assert.Equal(t, name == "silent" || c.want == v1alpha1.BackupPending, judge(&status, reports) != nil, name)
		assert.Equal(t, c.want, status.State, name)
	}
}

func TestSchedules(t *testing.T) {
	last := time.Date(2026, 3, 1, 14, 0, 0, 0, time.FixedZone("", 2*60*60))
	for text, want := range map[string]string{
		"30 2 * * *":                   "nightly-20260302-023000",
		" 15\t30 2 * * *\n":            "nightly-20260302-023015",
		"@hourly":                      "nightly-20260301-130000",
		"@every 90m":                   "nightly-20260301-133000",
		"CRON_TZ=Asia/Tokyo 0 0 * * *": "nightly-20260301-150000",
	} {
		due, err := nextDue(text, last)
		require.NoError(t, err, text)
		assert.Equal(t, want, backupName("nightly", due), text)
	}
	for _, text := range []string{" ", "daily", "61 * * * *", "0 0 30 2 *", "TZ=UTC", "CRON_TZ=UTC ", "CRON_TZ=Nowhere @daily"} {
		_, err := nextDue(text, last)
		assert.Error(t, err, text)
	}
	assert.Empty(t, validation.IsDNS1123Subdomain(backupName(strings.Repeat("ab.", 84)+"c", last)))
}

// history has a backup for each letter: succeeded, failed or pending. Its name is its place.
func history(letters string) []v1alpha1.HotBackup {
	states := map[rune]v1alpha1.BackupState{'s': v1alpha1.BackupSuccess, 'f': v1alpha1.BackupFailure, 'p': v1alpha1.BackupPending}
	backups := make([]v1alpha1.HotBackup, len(letters))
	for i, letter := range letters {
		backups[i].Name, backups[i].CreationTimestamp, backups[i].Status.State = string(rune('0'+i)), metav1.Unix(int64(i+1), 0), states[letter]
	}
	return backups
}

func TestOnlyTheOldestFinishedBackupsArePruned(t *testing.T) {
	spec := v1alpha1.CronHotBackupSpec{SuccessfulHotBackupsHistoryLimit: new(int32(2)), FailedHotBackupsHistoryLimit: new(int32(0))}
	var names []string
	for _, hb := range surplus(spec, history("spsfssp"), sets.New("0")) {
		names = append(names, hb.Name)
	}
	assert.ElementsMatch(t, []string{"2", "3"}, names)
}

func TestFailureOutlastsItsObjectAndEndsWithASuccess(t *testing.T) {
	status := withHistory(v1alpha1.CronHotBackupStatus{}, history("sfp"))
	assert.Contains(t, status.LastFailure, "HotBackup 1:")
	assert.EqualValues(t, 3, status.LastScheduleTime.Unix())
	assert.Equal(t, status, withHistory(status, history("s")))
	assert.Empty(t, withHistory(status, history("sfs")).LastFailure)
}
