package kustomization

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/health"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/rollout"
)

// applyGrace is how long an apply may fail before the app has. Another app of
// the same commit may be about to make what it lacks.
const applyGrace = 3 * time.Second

// course is what passes remember of an app's progress.
type course struct {
	fingerprint string
	// changes are the writes since the fingerprint changed.
	changes sets.Set[apply.Change]
	// firstChanges are the earliest of them, which began at writtenAt.
	firstChanges []string
	writtenAt    time.Time
	// unwellSince and failingSince are zero unless the app's own objects are not
	// healthy, or its passes fail.
	unwellSince, failingSince time.Time
}

// follow brings the course up to date with a pass, and returns its progress and
// when that may change by itself.
func (p *pass) follow(ctx context.Context, result outcome) (rollout.Progress, time.Time) {
	c, now := &p.memory.course, time.Now()
	sum := sha256.Sum256(fmt.Appendln(nil, p.ks.UID, p.ks.Generation, p.asked))
	if fingerprint := fmt.Sprintf("%x", sum[:8]); fingerprint != c.fingerprint {
		first := c.fingerprint == ""
		if *c = (course{fingerprint: fingerprint, changes: sets.New[apply.Change]()}); first {
			c.unwellSince = p.unwellBeforeRestart(now)
		}
	}
	for _, change := range p.Result.Changes {
		if change.Repair || c.changes.Has(change) {
			continue
		}
		c.writtenAt = kube.Earliest(c.writtenAt, now)
		if c.changes.Insert(change); len(c.firstChanges) < maxListed {
			c.firstChanges = append(c.firstChanges, p.memory.secrets.Hide(change.String()))
		}
	}
	progress := rollout.Progress{Revision: p.offered, Fingerprint: c.fingerprint, Change: c.summary(), Objects: strings.Join(c.firstChanges, "\n"), WrittenAt: c.writtenAt}
	progress.Blocked = result.state == blocked || p.revision != p.offered

	var wakeAt time.Time
	switch {
	case p.applied && result.reason != meta.PruneFailedReason:
		c.failingSince = time.Time{}
		wakeAt = p.followHealth(ctx, &progress, now)
		p.followPrune(&progress)
	case result.state == blocked:
		progress.Cause = result.message
	case result.state == failed, result.state == stalled:
		c.failingSince = kube.Earliest(c.failingSince, now)
		progress.Stage, progress.Cause, progress.Patience = rollout.Failed, result.message, c.failingSince.Add(p.ks.GetTimeout())
		if end := c.failingSince.Add(applyGrace); result.reason == meta.ReconciliationFailedReason && now.Before(end) {
			progress.Stage, wakeAt = rollout.Unsettled, end
		}
	}
	progress.Cause = p.memory.secrets.Hide(progress.Cause)
	return progress, wakeAt
}

func (p *pass) followHealth(ctx context.Context, progress *rollout.Progress, now time.Time) time.Time {
	c := &p.memory.course
	own := slices.DeleteFunc(slices.Clone(p.judged), func(obj apply.Object) bool {
		return obj.Health.State == health.Healthy || p.isJudgedApart(ctx, obj)
	})
	if len(own) == 0 {
		c.unwellSince, progress.Stage = time.Time{}, rollout.Healthy
		return time.Time{}
	}
	if c.unwellSince.IsZero() || p.restartsWaits() {
		c.unwellSince = now
	}
	j := p.judgeAndExplain(ctx, own, c.unwellSince)
	if j.status == metav1.ConditionFalse {
		progress.Stage, progress.Cause = rollout.Failed, j.culprits
	}
	return j.wakeAt
}

// followPrune makes deletions that are not done the business of every commit that finds them so.
func (p *pass) followPrune(progress *rollout.Progress) {
	h, clashes := p.hindrance, p.lostClashes()
	if h.isUnderWay() || h != nil && h.held {
		progress.Fingerprint += " " + p.offered
	}
	switch {
	case progress.Stage == rollout.Failed:
	case h != nil && h.held:
		progress.Stage, progress.Cause = rollout.Failed, p.explainHold(h)
	case h.isUnderWay(), p.isUndecided():
		progress.Stage, progress.AwaitsOthers = rollout.Unsettled, true
	case clashes != "":
		progress.Stage, progress.Cause = rollout.Failed, clashes
	}
}

// isJudgedApart holds for a child of the same source, which a Report judges as an
// app. It also holds for Lockstep's own kinds unless they are stalled: a forge's
// outage is no commit's fault.
func (p *pass) isJudgedApart(ctx context.Context, obj apply.Object) bool {
	if p.ks.Spec.KubeConfig != nil {
		return false
	}
	if obj.Ref.GVK.GroupKind() != app.Kind {
		return obj.Ref.GVK.Group == v1alpha1.GroupVersion.Group && obj.Health.State == health.Progressing
	}
	child, err := p.dependency(ctx, types.NamespacedName{Namespace: obj.Ref.Namespace, Name: obj.Ref.Name})
	return err == nil && app.Source(child) == app.Source(p.ks) && p.reconciler.CheckSource(child) == nil
}

// unwellBeforeRestart keeps a restart from giving an app its whole timeout again.
func (p *pass) unwellBeforeRestart(now time.Time) time.Time {
	switch healthy := kube.Current(p.before, meta.HealthyCondition); healthy.Status {
	case metav1.ConditionUnknown:
		return healthy.LastTransitionTime.Time
	case metav1.ConditionFalse:
		return now.Add(-p.ks.GetTimeout())
	default:
		return time.Time{}
	}
}

func (c *course) summary() string {
	if len(c.changes) == 1 {
		return c.firstChanges[0]
	}
	counts := map[string]int{}
	for change := range c.changes {
		counts[change.Action]++
	}
	var parts []string
	for _, action := range []string{"created", "configured", "deleted"} {
		if counts[action] > 0 {
			parts = append(parts, fmt.Sprint(counts[action], " ", action))
		}
	}
	return strings.Join(parts, ", ")
}
