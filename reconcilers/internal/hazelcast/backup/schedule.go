package backup

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // For CRON_TZ, since the image has no zones.

	"github.com/robfig/cron/v3"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
)

// parser takes what the Platform Operator's does.
var parser = cron.NewParser(cron.SecondOptional | cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor)

// nextDue returns the first time of a schedule after last.
func nextDue(text string, last time.Time) (time.Time, error) {
	text = strings.Join(strings.Fields(text), " ")
	if strings.Contains(text, "TZ=") && !strings.Contains(text, " ") {
		return time.Time{}, errors.New("it has a time zone and nothing else") // The parser would panic.
	}
	schedule, err := parser.Parse(text)
	if err != nil {
		return time.Time{}, err
	}
	due := schedule.Next(last.UTC())
	if due.IsZero() {
		return time.Time{}, errors.New("that date never comes")
	}
	return due, nil
}

// backupName is the same for each attempt at one time of the schedule. It is not in Unix
// seconds, because the Platform Operator has named its last backup after the time that follows.
func backupName(schedule string, due time.Time) string {
	suffix := due.UTC().Format("-20060102-150405")
	return strings.TrimRight(schedule[:min(len(schedule), validation.DNS1123SubdomainMaxLength-len(suffix))], ".-") + suffix
}

// withHistory adds what a schedule's backups, the oldest first, tell.
func withHistory(status v1alpha1.CronHotBackupStatus, backups []v1alpha1.HotBackup) v1alpha1.CronHotBackupStatus {
	for _, hb := range backups {
		made := &hb.CreationTimestamp
		if status.LastScheduleTime == nil || status.LastScheduleTime.Before(made) {
			status.LastScheduleTime = made
		}
		if hb.Status.State.IsFinished() && (status.LastFinishedTime == nil || status.LastFinishedTime.Before(made)) {
			if status.LastFinishedTime, status.LastFailure = made, ""; hb.Status.State == v1alpha1.BackupFailure {
				status.LastFailure = fmt.Sprintf("HotBackup %s: %s", hb.Name, hb.Status.Message)
			}
		}
	}
	return status
}

// surplus returns the finished backups beyond the spec's limits, but none that is in use.
func surplus(spec v1alpha1.CronHotBackupSpec, backups []v1alpha1.HotBackup, inUse sets.Set[string]) []v1alpha1.HotBackup {
	room := map[v1alpha1.BackupState]int32{
		v1alpha1.BackupSuccess: ptr.Deref(spec.SuccessfulHotBackupsHistoryLimit, 5),
		v1alpha1.BackupFailure: ptr.Deref(spec.FailedHotBackupsHistoryLimit, 3),
	}
	var beyond []v1alpha1.HotBackup
	for _, hb := range slices.Backward(backups) {
		if state := hb.Status.State; state.IsFinished() && hb.DeletionTimestamp == nil && !inUse.Has(hb.Name) {
			if room[state]--; room[state] < 0 {
				beyond = append(beyond, hb)
			}
		}
	}
	return beyond
}
