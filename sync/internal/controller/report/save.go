package report

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/archive"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

// maxUnsaved is how long a change to status.apps alone may go unstored. A commit passes
// through every app, and a write for each few of them would cost more than the commit.
const maxUnsaved = time.Second

// An unsavedStatus is yet to be stored. Losing it only loses that an app was healthy for a
// moment.
type unsavedStatus struct {
	status *v1alpha1.ReportStatus
	// version is that of the Report which it is newer than.
	version string
	until   time.Time
}

// resume goes on from the unsaved status, if there is one.
func (p *pass) resume(ctx context.Context) {
	if err := unpack(p.status); err != nil {
		log.FromContext(ctx).Error(err, "Cannot read status.otherApps, so those apps are judged anew")
	}
	p.stored = p.status.DeepCopy()
	if p.unsaved.status != nil && p.unsaved.version == p.workingCopy.Version() {
		*p.status = *p.unsaved.status.DeepCopy()
	} else if p.unsaved.status != nil {
		p.unsaved, p.isAccounted = unsavedStatus{}, false
	}
}

// saveSoon stores the status, at once unless only the apps of a pending commit have changed.
func (p *pass) saveSoon(ctx context.Context) error {
	rest := *p.status
	rest.Apps = p.stored.Apps
	isPending := len(rest.Commits) > 0 && rest.Commits[0].State == v1alpha1.Pending
	until := kube.Earliest(p.unsaved.until, time.Now().Add(maxUnsaved))
	if isPending && time.Now().Before(until) && !slices.Equal(p.status.Apps, p.stored.Apps) && equality.Semantic.DeepEqual(withoutOutcomes(rest), withoutOutcomes(*p.stored)) {
		p.unsaved, p.wakeAt = unsavedStatus{p.status, p.workingCopy.Version(), until}, kube.Earliest(p.wakeAt, until)
		return nil
	}
	return p.save(ctx)
}

func (p *pass) save(ctx context.Context) error {
	apps := p.status.Apps
	err := pack(p.status)
	if err == nil {
		err = p.workingCopy.Save(ctx)
	}
	if p.status.Apps, p.status.OtherApps = apps, (v1alpha1.PackedApps{}); err != nil {
		return err
	}
	p.measure()
	p.stored, p.unsaved = p.status.DeepCopy(), unsavedStatus{}
	return nil
}

// archiver stores the verdicts that the Report is about to drop. After an error, it leaves the rest
// for the next pass.
func (p *pass) archiver(ctx context.Context) func(v1alpha1.CommitVerdict) bool {
	var err error
	return func(v v1alpha1.CommitVerdict) bool {
		if err == nil {
			if err = archive.Add(ctx, p.Records, p.report, v); err != nil && ctx.Err() == nil {
				log.FromContext(ctx).Error(err, "Cannot keep an old verdict in a CommitRecord", "commit", v.Commit)
			}
		}
		return err == nil || archive.IsUnavailable(err)
	}
}

func withoutOutcomes(status v1alpha1.ReportStatus) v1alpha1.ReportStatus {
	status.Commits = slices.Clone(status.Commits)
	for i := range status.Commits {
		status.Commits[i].Outcomes = nil
	}
	return status
}
