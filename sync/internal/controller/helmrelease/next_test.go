package helmrelease

import (
	"testing"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"github.com/stretchr/testify/assert"
	"helm.sh/helm/v4/pkg/release/common"
)

func TestNextMove(t *testing.T) {
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	type edit = func(*facts)
	status := func(s common.Status) edit { return func(f *facts) { f.status = s } }
	failed := func(action helmv2.ReleaseAction, count int64) edit {
		return func(f *facts) {
			f.status, f.wasDeployed = common.StatusFailed, action == helmv2.ReleaseActionUpgrade
			f.release.Status.LastAttemptedReleaseAction, f.release.Status.InstallFailures, f.release.Status.UpgradeFailures = action, count, count
		}
	}
	failedUpgrade, failedInstall := failed(helmv2.ReleaseActionUpgrade, 1), failed(helmv2.ReleaseActionInstall, 1)
	retries := func(n int) edit {
		return func(f *facts) {
			f.release.Spec.Upgrade = &helmv2.Upgrade{Remediation: &helmv2.UpgradeRemediation{Retries: n}}
			f.release.Spec.Install = &helmv2.Install{Remediation: &helmv2.InstallRemediation{Retries: n}}
		}
	}
	tested := func(phase string) edit {
		return func(f *facts) {
			if f.release.Spec.Test = (&helmv2.Test{Enable: true}); phase != "" {
				f.release.Status.History[0].SetTestHooks(map[string]*helmv2.TestHookStatus{"smoke": {Phase: phase}})
			}
		}
	}
	rolledBack := func(f *facts) { f.status, f.isAsAsked = common.StatusDeployed, false }
	isRollback := func(f *facts) { f.release.Status.History[0].Action = helmv2.ReleaseActionRollback }
	justNow := func(f *facts) { f.failedAt, f.since = now, now }
	forced, foreign := func(f *facts) { f.isForced = true }, func(f *facts) { f.isOurs, f.isKnown = false, false }

	for name, c := range map[string]struct {
		edits []edit
		want  move
		wait  time.Duration
	}{
		"as asked":                           {want: rest},
		"no revision":                        {edits: []edit{status("")}, want: install},
		"uninstalled, with its history kept": {edits: []edit{status(common.StatusUninstalled)}, want: install},
		"other values":                       {edits: []edit{func(f *facts) { f.isAsAsked = false }}, want: upgrade},
		"changed by hand":                    {edits: []edit{foreign}, want: upgrade},
		"forced":                             {edits: []edit{forced}, want: upgrade},

		"our own pending revision":      {edits: []edit{status(common.StatusPendingUpgrade), justNow}, want: unlock},
		"another program's, and recent": {edits: []edit{status(common.StatusPendingUpgrade), justNow, foreign}, want: awaitOtherProgram, wait: 15 * time.Minute},
		"another program's, and old":    {edits: []edit{status(common.StatusPendingInstall), foreign}, want: unlock},
		"half uninstalled":              {edits: []edit{status(common.StatusUninstalling)}, want: finishUninstall},
		"an interrupted upgrade":        {edits: []edit{failed(helmv2.ReleaseActionUpgrade, 0)}, want: upgrade},
		"an interrupted install":        {edits: []edit{failed(helmv2.ReleaseActionInstall, 0)}, want: install},

		"by default one failure stalls":     {edits: []edit{failedUpgrade}, want: giveUp},
		"force gets past that":              {edits: []edit{failedUpgrade, forced}, want: upgrade},
		"a failed upgrade is rolled back":   {edits: []edit{failedUpgrade, retries(1)}, want: rollBack},
		"and tried again after a pause":     {edits: []edit{failedUpgrade, retries(1), rolledBack, justNow}, want: awaitRetry, wait: time.Second},
		"and after that":                    {edits: []edit{failedUpgrade, retries(1), rolledBack}, want: upgrade},
		"the last failure is rolled back":   {edits: []edit{failed(helmv2.ReleaseActionUpgrade, 2), retries(1)}, want: rollBack},
		"and then it stalls":                {edits: []edit{failed(helmv2.ReleaseActionUpgrade, 2), retries(1), rolledBack}, want: giveUp},
		"a failed rollback is the end":      {edits: []edit{failed(helmv2.ReleaseActionUpgrade, 2), retries(1), isRollback}, want: giveUp},
		"endless retries have a bound":      {edits: []edit{failed(helmv2.ReleaseActionUpgrade, 500), retries(-1), rolledBack, justNow}, want: awaitRetry, wait: lastRetry},
		"a failed install is uninstalled":   {edits: []edit{failedInstall, retries(1)}, want: undoByUninstall},
		"but not after the last failure":    {edits: []edit{failed(helmv2.ReleaseActionInstall, 2), retries(1)}, want: giveUp},
		"no revision has ever been good":    {edits: []edit{failedUpgrade, retries(1), func(f *facts) { f.release.Status.History = f.release.Status.History[:1] }}, want: lackRollbackTarget},
		"the good one is no longer stored":  {edits: []edit{failedUpgrade, retries(1), func(f *facts) { f.hasRollbackTarget = false }}, want: upgrade},
		"RetryOnFailure undoes nothing":     {edits: []edit{failedUpgrade, retries(1), justNow, func(f *facts) { f.retriesByDefault = true }}, want: awaitRetry, wait: 5 * time.Minute},
		"untested":                          {edits: []edit{tested("")}, want: test},
		"tested":                            {edits: []edit{tested("Succeeded")}, want: rest},
		"a failed test is a failed release": {edits: []edit{failedUpgrade, status(common.StatusDeployed), retries(1), tested("Failed")}, want: rollBack},
		"unless it is ignored":              {edits: []edit{tested("Failed"), func(f *facts) { f.release.Spec.Test.IgnoreFailures = true }}, want: rest},
	} {
		t.Run(name, func(t *testing.T) {
			f := facts{
				release: &helmv2.HelmRelease{Status: helmv2.HelmReleaseStatus{History: helmv2.Snapshots{{Version: 2, Status: "deployed"}, {Version: 1, Status: "superseded"}}}},
				status:  common.StatusDeployed, isOurs: true, isKnown: true, isAsAsked: true, wasDeployed: true, hasRollbackTarget: true, now: now,
			}
			for _, edit := range c.edits {
				edit(&f)
			}
			got, until := nextMove(f)
			if assert.Equal(t, c.want, got); c.wait > 0 {
				assert.Equal(t, c.wait, until.Sub(now))
			}
		})
	}
}
