package engine

import (
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/source"
)

const intervalJitter = 0.05

// schedule says what is new to an app, and when it is due if nothing wakes it.
type schedule struct {
	generation  int64
	requestedAt string
	// snapshot is the ID of the last one seen, and snapshotAt when that was new.
	snapshot   string
	snapshotAt time.Time
	// The present interval began at intervalAt, and ends at nextInterval unless that is zero.
	intervalAt, nextInterval time.Time
	retry                    kube.Backoff
}

// triggers are what is new since the last reconciliation. A request counts as a new spec, and a
// new spec begins an interval.
type triggers struct{ request, spec, interval, snapshot bool }

// woken is the schedule at the start of a reconciliation.
func (s schedule) woken(a *app.App, offer source.Offer, now time.Time) (schedule, triggers) {
	var news triggers
	requestedAt, _ := meta.ReconcileAnnotationValue(a.Object.GetAnnotations())
	if news.request = requestedAt != "" && requestedAt != s.requestedAt; news.request {
		s.requestedAt = requestedAt
	}
	news.spec, s.generation = news.request || a.Generation() != s.generation, a.Generation()
	if news.interval = news.spec || !s.nextInterval.IsZero() && !now.Before(s.nextInterval); news.interval {
		s.intervalAt, s.nextInterval = now, time.Time{}
		if a.Policy.Interval > 0 {
			s.nextInterval = now.Add(wait.Jitter(a.Policy.Interval, intervalJitter))
		}
	}
	if news.snapshot = offer.Availability == source.Available && offer.ID() != s.snapshot; news.snapshot {
		s.snapshot, s.snapshotAt = offer.ID(), now
	}
	if news.spec || news.snapshot {
		s.retry = kube.Backoff{}
	}
	return s, news
}

// after is the schedule at the end of one.
func (s schedule) after(o outcome, retryInterval time.Duration, now time.Time) schedule {
	switch {
	case !o.retry:
		s.retry = kube.Backoff{}
	case s.retry.Due(now):
		// Only a retry that was due lengthens the backoff, not one that a watch caused.
		s.retry = s.retry.Next(now, kube.FirstRetry, retryInterval)
	}
	return s
}

func (s schedule) next() time.Time { return kube.Earliest(s.nextInterval, s.retry.At) }
