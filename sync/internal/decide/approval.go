package decide

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
)

// Approvals are what people have allowed an app's present prune to delete.
type Approvals struct {
	// IDs are the objects that earlier decisions of this prune found approved.
	IDs sets.Set[string]
	// Set is the held set that was approved by hand.
	Set string
	// Trailers are those of the new commits. If a hold could use one while AreTrailersUnread is
	// set, the decision is to wait for them.
	Trailers          []Trailer
	AreTrailersUnread bool
}

// A Trailer covers what its own commit removes. If that removes nothing, it covers what was held
// when it came.
type Trailer struct {
	Commit string
	// IsNewest is set if no commit has come after it.
	IsNewest bool
	// RemovesNothing is set if no app of the source loses an object by that commit.
	RemovesNothing bool
	// Reshapes is set if it changes an app's spec or variables, and so may remove objects that no
	// render with today's has. RemovesNothing is not set then.
	Reshapes bool
	// FollowsChanges is set if other commits have changed files between the baseline and that one.
	FollowsChanges bool
	// These are the app's objects at the baseline, just before the commit, and at the commit. Each
	// is nil if those files cannot be rendered.
	Baseline, Before, After *cluster.RefSet
	// Removed are the objects that it takes out of the other apps, and gives to none. One of them
	// is still this app's if its move came too shortly before.
	Removed *cluster.RefSet
}

func (t Trailer) covers(d Deletion, held v1alpha1.ObjectSet) bool {
	switch {
	case !t.IsNewest && (t.After == nil || t.After.Has(d.Ref)):
		return false // A later commit is the cause.
	case t.Removed.Has(d.Ref) && !d.Recreated:
		return true
	case held.Has(d.ID()) && (d.Recreated || !t.Before.Has(d.Ref)), t.Baseline.Has(d.Ref) && !t.Before.Has(d.Ref):
		return t.RemovesNothing // An earlier one is.
	case t.Before.Has(d.Ref) && !d.Recreated:
		return true
	default:
		// The renders do not show which commit has an object recreated, or has lost it through a
		// change of the app's spec or variables. It may be any since the baseline.
		mayBeTheCause := !t.FollowsChanges && (t.Reshapes || d.Recreated || t.Before == nil)
		return (t.IsNewest || t.Before.Has(d.Ref)) && (t.RemovesNothing || mayBeTheCause)
	}
}

// Loses reports whether a render lacks an object of an earlier one, other than a generator's
// output that has a successor.
func Loses(before, after *cluster.RefSet) bool {
	counts := loss{remaining: after.Refs()}.counter()
	return slices.ContainsFunc(before.Refs(), func(ref cluster.Ref) bool { return !after.Has(ref) && counts(ref) })
}

var trailerLine = regexp.MustCompile(`(?im)^Lockstep-Prune[ \t]*:[ \t]*allow[ \t\r]*$`)

// Approves reports whether a commit's message has the trailer. Any line will do,
// because a squash leaves trailers in the middle.
func Approves(message string) bool { return trailerLine.MatchString(message) }

// unlessApproved returns nil for a hold whose deletions are all approved.
func (p *gatekeeper) unlessApproved(b *Blocker) *Blocker {
	if b.Action != Hold {
		return b
	}
	approvals := p.request.Approvals
	b.Deletions = p.unapproved(b.Deletions)
	b.Set = p.setName(b.Deletions)
	b.Data = slices.DeleteFunc(All(b.Deletions), func(ref cluster.Ref) bool { return !carriesData(ref, p.request.Live) })
	if len(b.Deletions) == 0 || b.Set == approvals.Set {
		p.approved = p.approved.Union(idsOf(b.Deletions))
		return nil
	}
	isByHand := p.request.hasBypassedGuard()
	if b.NeedsCommand = isByHand || slices.ContainsFunc(b.Deletions, p.mayBeMoving); approvals.AreTrailersUnread && !isByHand {
		return &Blocker{Action: Wait, Reason: AwaitingTrailers, Why: "the commits' trailers are being read", Deletions: b.Deletions, Brief: true}
	}
	return b
}

// approveByTrailers leaves out what may be moving, what no commit deletes, and what has waited for a
// suspended app when a trailer came for the holds. Whoever wrote the trailer meant it for something else.
func (p *gatekeeper) approveByTrailers(deletions []Deletion) {
	if p.request.hasBypassedGuard() {
		return
	}
	for _, t := range p.request.Approvals.Trailers {
		covered := slices.DeleteFunc(slices.Clone(deletions), func(d Deletion) bool {
			wasNotShown := t.RemovesNothing && p.request.Baseline.AwaitedResume && !p.checkpoint.Hold.Objects.Has(d.ID())
			return !t.covers(d, p.checkpoint.Hold.Objects) || wasNotShown || p.mayBeMoving(d)
		})
		p.approved = p.approved.Union(idsOf(covered))
	}
}

// unapproved returns the deletions that are not approved whole.
func (p *gatekeeper) unapproved(deletions []Deletion) []Deletion {
	return slices.DeleteFunc(slices.Clone(deletions), func(d Deletion) bool { return p.approved.IsSuperset(idsOf([]Deletion{d})) })
}

// setName names some held objects. Their UIDs keep an approval from covering their namesakes
// another time. That of a child app stands for its objects' too. A hold also gets another name than
// the last one that was approved, which may have ended with the same objects back in Git.
func (p *gatekeeper) setName(deletions []Deletion) string {
	name := func(parts []string) string {
		sum := sha256.Sum256(fmt.Appendln(nil, p.request.Baseline.Revision, parts))
		return hex.EncodeToString(sum[:6])
	}
	parts := idsOf(deletions)
	if withoutUIDs := name(sets.List(parts)); withoutUIDs == p.checkpoint.HeldSet {
		return withoutUIDs // A hold of format 1 keeps the name that people have been shown.
	}
	for _, d := range deletions {
		parts.Insert(d.ID() + " " + string(p.request.Live[d.ID()].UID))
	}
	if earlier := p.request.Baseline.Approval; earlier != "" {
		parts.Insert(earlier)
	}
	return name(sets.List(parts))
}
