package engine

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/decide"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/source"
)

const (
	// maxListed is how many objects a message lists.
	maxListed = 50
	// maxName bounds the name of one.
	maxName = 300
	// maxPruneMessage leaves room for the last line.
	maxPruneMessage = 18000
	// awaitingApply is the reason of a prune that has not begun, as the apply is not complete.
	awaitingApply = "AwaitingApply"
)

// setPrune sets PruneHeld or PrunePending, and returns the checkpoint that goes with that.
func (c *conditions) setPrune(a *app.App, j job, r result) v1alpha1.Checkpoint {
	kept := v1alpha1.Checkpoint{Baseline: &j.baseline, HeldSet: j.checkpoint.HeldSet, Hold: j.checkpoint.Hold, Moving: j.checkpoint.Moving, Suspended: j.checkpoint.Suspended}
	decided := v1alpha1.Checkpoint{Baseline: &r.prune.baseline, Hold: r.prune.hold, Moving: v1alpha1.NewObjectSet(r.prune.moving.UnsortedList()...)}
	if r.prune.blocker != nil {
		decided.HeldSet, decided.Hold.Why = r.prune.blocker.Set, kube.Shorten(r.secrets.Hide(r.prune.hide(decided.Hold.Why)), maxCause)
		decided.Suspended = v1alpha1.NewObjectSet(r.prune.blocker.Suspended...)
	}
	set := func(conditionType, other, reason, message string, checkpoint v1alpha1.Checkpoint) v1alpha1.Checkpoint {
		c.remove(other)
		c.set(conditionType, metav1.ConditionTrue, reason, kube.Shorten(r.secrets.Hide(message), maxPruneMessage)+describeCheckpoint(checkpoint))
		return checkpoint
	}
	const held, pending = v1alpha1.PruneHeldCondition, v1alpha1.PrunePendingCondition

	switch p, b := r.prune, r.prune.blocker; {
	case !p.isDecided && (c.has(held) || c.has(pending)):
		return kept
	case !p.isDecided && p.isDue:
		// The baseline must be stored together with an inventory that has grown.
		return set(pending, held, awaitingApply, "The prune waits: the commit is not fully applied.", kept)
	case !p.isDecided, b == nil:
		c.remove(held, pending)
		return v1alpha1.Checkpoint{}
	case b.Brief && c.has(held):
		return kept // A hold is not withdrawn for a moment's wait, after which it would most likely come back.
	case b.Action == decide.Hold:
		return set(held, pending, string(b.Reason), explainHold(a, p), decided)
	default:
		return set(pending, held, string(b.Reason), "The prune waits: "+p.hide(b.Why)+"."+p.details(), decided)
	}
}

// explainHold puts the remedy before the objects, because a forge cuts the end off.
func explainHold(a *app.App, p pruning) string {
	remedy := fmt.Sprintf("`lockstep approve -n %s %s`", a.Namespace, app.LocalName(a.Key))
	if source.HasHistory(a.Source) && !p.blocker.NeedsCommand {
		remedy = "the trailer `" + v1alpha1.ApprovalTrailer + "` or " + remedy
	}
	return fmt.Sprintf("Held %s, as %s. Approve with %s.%s", counted(len(decide.All(p.blocker.Deletions)), "deletion"), p.hide(p.blocker.Why), remedy, p.details())
}

func (p pruning) details() (text string) {
	refs := p.blocker.DataFirst()
	for _, ref := range refs[:min(len(refs), maxListed)] {
		text += "\n" + kube.Shorten(p.hide(ref.String()), maxName)
	}
	if extra := len(refs) - maxListed; extra > 0 {
		text += fmt.Sprintf("\nand %d more", extra)
	}
	if p.blocker.Cause != "" {
		text += "\nThe error: " + kube.Shorten(p.blocker.Cause, maxCause)
	}
	if p.trailers != nil && p.trailers.err != nil {
		text += "\nThe commits' trailers cannot be read: " + kube.Shorten(p.trailers.err.Error(), maxCause)
	}
	return text
}

// describeCheckpoint is for people, who need the set's name for `lockstep approve --set`.
func describeCheckpoint(c v1alpha1.Checkpoint) string {
	when := "at"
	if c.Baseline.WithinRevision {
		when = "until a change at"
	}
	text := fmt.Sprintf("\nIt had %s %s revision %s.", counted(c.Baseline.Objects, "object"), when, c.Baseline.Revision)
	if c.HeldSet != "" {
		text += " Set " + c.HeldSet + "."
	}
	return text
}

func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// summarizeDeleted covers what was pruned and what force has replaced. It names first what may
// have carried data.
func (r result) summarizeDeleted() (deleted v1alpha1.Deleted) {
	refs := slices.Clone(r.prune.deleted)
	for _, change := range r.apply.Changes {
		if change.Action == apply.Deleted && !change.Repair {
			refs = append(refs, change.Ref)
		}
	}
	for _, ref := range slices.Concat(slices.DeleteFunc(slices.Clone(refs), isStateless), slices.DeleteFunc(refs, decide.MayCarryData)) {
		name := r.secrets.Hide(ref.String())
		if len(r.prune.deleted) > 0 {
			name = r.prune.hide(name) // It may be a child's.
		}
		deleted = deleted.And(v1alpha1.Deleted{Count: 1, Names: kube.Shorten(name, maxName)})
	}
	return deleted
}

func isStateless(ref cluster.Ref) bool { return !decide.MayCarryData(ref) }
