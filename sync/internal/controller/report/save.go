package report

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

// maxPutOff is how long news of the apps alone may go unstored. A commit passes through every
// app, and a write for each few of them would cost more than the commit.
const maxPutOff = time.Second

// putOff is a status that is yet to be stored. To lose it costs nothing but the memory that
// an app was healthy for a moment.
type putOff struct {
	status *v1alpha1.ReportStatus
	// version is that of the Report which it is newer than.
	version string
	until   time.Time
}

// resume goes on from a status that was put off.
func (p *pass) resume() {
	p.stored = p.status.DeepCopy()
	if p.putOff.status != nil && p.putOff.version == p.draft.Version() {
		*p.status = *p.putOff.status.DeepCopy()
	} else {
		p.putOff = putOff{}
	}
}

// saveSoon stores the status, at once unless only the apps of a pending commit have changed.
func (p *pass) saveSoon(ctx context.Context) error {
	rest := *p.status
	rest.Apps = p.stored.Apps
	isPending := len(rest.Commits) > 0 && rest.Commits[0].State == v1alpha1.Pending
	until := kube.Earliest(p.putOff.until, time.Now().Add(maxPutOff))
	if isPending && time.Now().Before(until) && !slices.Equal(p.status.Apps, p.stored.Apps) && equality.Semantic.DeepEqual(withoutOutcomes(rest), withoutOutcomes(*p.stored)) {
		p.putOff, p.wakeAt = putOff{p.status, p.draft.Version(), until}, kube.Earliest(p.wakeAt, until)
		return nil
	}
	return p.save(ctx)
}

func (p *pass) save(ctx context.Context) error {
	if err := p.draft.Save(ctx); err != nil {
		return err
	}
	p.measure()
	p.stored, p.putOff = p.status.DeepCopy(), putOff{}
	return nil
}

func withoutOutcomes(status v1alpha1.ReportStatus) v1alpha1.ReportStatus {
	status.Commits = slices.Clone(status.Commits)
	for i := range status.Commits {
		status.Commits[i].Outcomes = nil
	}
	return status
}
