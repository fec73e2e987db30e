package handover

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/prune"
)

// A Baseline is an app as it was before the objects that it has yet to delete left Git.
type Baseline struct {
	Objects  int
	Revision string
	// Within is set if they left at that very revision, through a new spec or variable.
	Within bool
}

// A Doubt is an app that may be about to render an object which another would delete.
type Doubt struct {
	// Why is a clause that names the app, and Cause is that app's error.
	Why, Cause string
	// Since is the revision from which it has stood.
	Since string
	// Firm is set if only a person can end it, and Brief if it ends in a moment.
	Firm, Brief bool
}

// Doubt returns the gravest reason why it is not yet known that no app renders the
// objects of some deletions, or nil.
func (c *Census) Doubt(base Baseline, deletions []prune.Deletion) *Doubt {
	var gravest *Doubt
	for m := range c.siblings(c.self.source) {
		if doubt := c.doubtOf(m); doubt != nil && !c.excuses(m, doubt, base) && (gravest == nil || doubt.rank() > gravest.rank()) {
			gravest = doubt
		}
	}
	if gravest != nil {
		return gravest
	}
	// A child of another source may have been renamed. What holds longer is its own affair.
	for _, ref := range prune.All(deletions) {
		if child := c.child(c.self, ref); child != nil && c.registry.Snapshots.Entry(child.source).Files != nil {
			for m := range c.siblings(child.source) {
				if !m.current {
					return c.doubtOf(m)
				}
			}
		}
	}
	return nil
}

// rank puts waiting before a hold, which an approval could end while there is more to
// learn. A long wait comes first, as it may be for the very app that waits.
func (d *Doubt) rank() int {
	switch {
	case d.Firm:
		return 0
	case d.Brief:
		return 1
	default:
		return 2
	}
}

func (c *Census) doubtOf(m *member) *Doubt {
	order, err := resourceversion.CompareResourceVersion(m.ResourceVersion, m.Version)
	switch {
	case m.Spec.KubeConfig != nil && c.self.Spec.KubeConfig == nil:
		return nil
	case !m.current:
		return &Doubt{Why: c.name(m) + " has not rendered the commit", Brief: true}
	case m.Broken != "":
		return &Doubt{Why: c.name(m) + " cannot be rendered", Cause: m.Broken, Since: m.Since, Firm: m.Firm && !m.Blocked}
	case m.Unapplied, err == nil && order < 0:
		return &Doubt{Why: c.name(m) + " has not applied the commit", Since: m.Since, Brief: !m.Blocked && !m.Failed}
	default:
		return nil
	}
}

// excuses holds for an app that is no further than it was while the objects were in Git.
func (c *Census) excuses(m *member, doubt *Doubt, base Baseline) bool {
	if doubt.Brief {
		return false
	}
	if c.self.DeletionTimestamp != nil && c.IsDeletedByHand() || slices.Contains(c.pardons, Pardon{m.key, m.Since}) {
		return true
	}
	// What a child that is yet to be made renders is known to nobody.
	unborn := func(ref cluster.Ref) bool {
		return ref.GVK.GroupKind() == app.Kind && m.Spec.KubeConfig == nil && c.child(m, ref) == nil
	}
	return c.predates(m, base) && (m.Broken != "" || !slices.ContainsFunc(m.Set.Refs(), unborn))
}

func (c *Census) predates(m *member, base Baseline) bool {
	return m.Since == base.Revision && !base.Within || c.registry.Snapshots.Precedes(m.source, m.Since, base.Revision)
}
