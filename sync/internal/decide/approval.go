package decide

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
)

// Approvals are what people have allowed an app's present prune to delete.
type Approvals struct {
	// IDs are the objects that earlier decisions of this prune found approved.
	IDs sets.Set[string]
	// Set is the held set that was approved by hand.
	Set string
	// Trailers has what the commits' messages allow, by the revision after which they were
	// read. If a hold needs one that is missing, the decision is to wait for it. Trailers is
	// nil if there are no messages to read.
	Trailers map[string]Trailer
}

// A Trailer covers what had left Git by the commit that has it. The zero value covers nothing.
type Trailer struct {
	All bool
	// Before and After are the app's objects at the baseline and at that commit.
	Before, After *cluster.RefSet
}

var trailerLine = regexp.MustCompile(`(?im)^Lockstep-Prune[ \t]*:[ \t]*allow[ \t\r]*$`)

// Approves reports whether a commit's message has the trailer. Any line will do,
// because a squash leaves trailers in the middle.
func Approves(message string) bool { return trailerLine.MatchString(message) }

// unlessApproved returns nil for a hold that a trailer or a person has approved.
func (p *gatekeeper) unlessApproved(b *Blocker) *Blocker {
	if b.Action != Hold {
		return b
	}
	approvals := p.request.Approvals
	p.approveByTrailer(b.TrailersAfter, b.Deletions)
	b.Deletions = p.unapproved(b.Deletions)
	b.Set = p.setName(b.Deletions)
	b.Data = slices.DeleteFunc(All(b.Deletions), func(ref cluster.Ref) bool { return !carriesData(ref, p.request.Live) })
	if len(b.Deletions) == 0 || b.Set == approvals.Set {
		p.approved = p.approved.Union(idsOf(b.Deletions))
		return nil
	}
	if _, isRead := approvals.Trailers[b.TrailersAfter]; !isRead && approvals.Trailers != nil {
		return &Blocker{Action: Wait, Reason: AwaitingTrailers, Why: "the commits' trailers are being read", Deletions: b.Deletions, Brief: true, TrailersAfter: b.TrailersAfter}
	}
	return b
}

func (p *gatekeeper) approveByTrailer(after string, deletions []Deletion) {
	t := p.request.Approvals.Trailers[after]
	covered := slices.DeleteFunc(slices.Clone(deletions), func(d Deletion) bool { return !t.All && (!t.Before.Has(d.Ref) || t.After.Has(d.Ref)) })
	p.approved = p.approved.Union(idsOf(covered))
}

// unapproved returns the deletions that are not approved whole.
func (p *gatekeeper) unapproved(deletions []Deletion) []Deletion {
	return slices.DeleteFunc(slices.Clone(deletions), func(d Deletion) bool { return p.approved.IsSuperset(idsOf([]Deletion{d})) })
}

// setName names some held objects. Their UIDs keep an approval from covering their namesakes
// another time. That of a child app stands for its objects' too.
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
	return name(sets.List(parts))
}
