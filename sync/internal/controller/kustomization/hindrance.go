package kustomization

import (
	"fmt"
	"time"

	apimeta "k8s.io/apimachinery/pkg/api/meta"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/handover"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/prune"
	"github.com/lockstep-gitops/lockstep/sync/internal/rollout"
)

const (
	// renderGrace is how long Ready waits for the other apps to render, so that as a rule
	// it comes after the deletions, as in Flux.
	renderGrace = 5 * time.Second
	maxListed   = 50
	maxCause    = 1000
)

// A hindrance is what keeps a prune from finishing.
type hindrance struct {
	prune.Hold

	// cause is the error of the app in the way, and since the revision from which it is.
	cause, since string
	// held is set if it waits for a person, and overdue if it has come to that by a timeout.
	held, overdue bool
	// brief is set if it ends in a moment.
	brief  bool
	wakeAt time.Time
	// hide masks the secrets of other apps.
	hide func(string) string
}

func awaitRender(doubt *handover.Doubt, deletions []prune.Deletion) *hindrance {
	h := &hindrance{
		Hold:  prune.Hold{Reason: "AwaitingSibling", Why: doubt.Why, Deletions: deletions},
		cause: doubt.Cause, since: doubt.Since, held: doubt.Firm, brief: doubt.Brief,
	}
	if doubt.Cause != "" {
		h.Reason = "SiblingBroken"
	}
	return h
}

func awaitDeletions(why string, deletions []prune.Deletion) *hindrance {
	return &hindrance{Hold: prune.Hold{Reason: "AwaitingDeletion", Why: why, Deletions: deletions}}
}

func awaitHeirs(moves []handover.Move) *hindrance {
	lines := make([]string, len(moves))
	for i, move := range moves {
		lines[i] = fmt.Sprintf("%s is to take over %s", move.To, move.Ref)
	}
	return &hindrance{Hold: prune.Hold{Reason: v1alpha1.HandOverReason, Why: enumerate(lines)}}
}

// isUnderWay is false without a hindrance, and for a hand-over: that is the new owner's work.
func (h *hindrance) isUnderWay() bool {
	return h != nil && !h.held && h.Reason != v1alpha1.HandOverReason
}

// waitingSince is when this snapshot's prune began to wait.
func (p *pass) waitingSince() time.Time { return kube.Earliest(p.memory.waitingSince, p.started) }

// noteHindrance sets the conditions, and returns when to look again.
func (p *pass) noteHindrance() time.Time {
	h := p.hindrance
	if p.memory.waitingSince = p.waitingSince(); !h.isUnderWay() && !p.isUndecided() && (h == nil || !h.overdue) {
		p.memory.waitingSince = time.Time{}
	}
	switch {
	case h == nil:
		return time.Time{}
	case h.brief && apimeta.IsStatusConditionTrue(p.ks.Status.Conditions, v1alpha1.PruneHeldCondition):
		// It will most likely be as it was.
	case h.held:
		p.setPruneCondition(v1alpha1.PruneHeldCondition, h.Reason, p.explainHold(h), " Set "+h.Set(p.baseline.Revision)+".")
	default:
		p.setPruneCondition(v1alpha1.PrunePendingCondition, h.Reason, "The prune waits: "+h.hide(h.Why)+"."+h.details(), "")
	}
	return kube.Earliest(h.wakeAt, p.memory.approvals.retryAt)
}

// withGrace holds a first success back while the other apps are about to say what they render.
func (p *pass) withGrace(result outcome) outcome {
	brief := p.hindrance != nil && p.hindrance.brief || p.isUndecided()
	isFirst := p.before.Status.LastAppliedRevision != p.revision || p.before.Status.ObservedGeneration != p.ks.Generation
	if end := p.waitingSince().Add(renderGrace); brief && isFirst && result.state == succeeded && time.Now().Before(end) {
		return progress("Waiting for the other Kustomizations to render "+p.offered, kube.Earliest(result.wakeAt, end))
	}
	return result
}

// explainHold puts the remedy before the objects, because a forge cuts the end off.
func (p *pass) explainHold(h *hindrance) string {
	count := fmt.Sprint(len(prune.All(h.Deletions)), " deletions")
	if len(prune.All(h.Deletions)) == 1 {
		count = "1 deletion"
	}
	remedy := fmt.Sprintf("`lockstep approve -n %s %s`", p.ks.Namespace, p.ks.Name)
	if app.Source(p.ks).IsGit() {
		remedy = "the trailer `" + v1alpha1.ApprovalTrailer + "` or " + remedy
	}
	text := fmt.Sprintf("%s%s, as %s. Approve with %s.%s", rollout.HeldPrefix, count, h.hide(h.Why), remedy, h.details())
	if trouble := p.memory.approvals.trouble; trouble != "" {
		text += "\nThe commits' trailers cannot be read: " + kube.Shorten(trouble, maxCause)
	}
	return text
}

func (h *hindrance) details() (text string) {
	refs := prune.All(h.Deletions)
	for _, ref := range refs[:min(len(refs), maxListed)] {
		text += "\n" + kube.Shorten(h.hide(ref.String()), 300)
	}
	if extra := len(refs) - maxListed; extra > 0 {
		text += fmt.Sprintf("\nand %d more", extra)
	}
	if h.cause != "" {
		text += "\nThe error: " + kube.Shorten(h.cause, maxCause)
	}
	return text
}
