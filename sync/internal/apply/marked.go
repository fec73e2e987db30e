package apply

import (
	"cmp"
	"context"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster/mark"
)

// A person marks a live object to edit it in peace, so its differing from Git means nothing. What
// counts is whether Git has changed it since. For that, the last manifest that reached it is kept.

// Marked is an object that is left alone for a mark which Git does not have.
type Marked struct {
	Ref  cluster.Ref
	Mark mark.Mark
	// Reached is the last manifest that reached the object.
	Reached v1alpha1.ManifestVersion
	// MissesChange is set if Git has another by now, which the object lacks.
	MissesChange bool
}

// A MarkHistory says which manifests reached the objects that the ledger lacks.
type MarkHistory struct {
	Stored v1alpha1.ManifestVersions
	// IsUnchanged is set if the set is the one that was last applied. It speaks for the objects
	// that are not among the stored ones.
	IsUnchanged bool
}

// reached returns the last manifest that reached an object, given its entry in the ledger.
func (h MarkHistory) reached(id string, last entry, present cluster.Hash) v1alpha1.ManifestVersion {
	switch stored := h.Stored.Of(id); {
	case last.marked.Reached != "":
		return last.marked.Reached
	case last.hash != cluster.Hash{}:
		return v1alpha1.NewManifestVersion(last.hash)
	case stored == "" && h.IsUnchanged:
		return v1alpha1.NewManifestVersion(present)
	default:
		return cmp.Or(stored, v1alpha1.UnknownManifest)
	}
}

// leaveMarked settles an object whose live version has a mark against applying. Only one whose
// manifest has changed gets a dry run.
func (a Applier) leaveMarked(ctx context.Context, s *step) {
	a.settle(s, s.live)
	if s.entry.exempt = true; a.Marks == nil || s.createOnly || a.Protection.hasMarked(s.live) {
		return
	}
	present := v1alpha1.NewManifestVersion(s.hash)
	m := Marked{Ref: s.ref, Mark: mark.ReconcileDisabled, Reached: a.Marks.reached(s.id, a.Ledger[s.id], s.hash)}
	if !m.Mark.On(s.live) {
		m.Mark = mark.Ignore
	}
	if m.MissesChange = m.Reached != present && !a.hasManifest(ctx, s); !m.MissesChange {
		m.Reached = present
	}
	s.entry.marked = m
}

// hasManifest is true only if a dry run shows that applying would leave an object's content as it is.
func (a Applier) hasManifest(ctx context.Context, s *step) bool {
	if len(s.ignored) > 0 && a.keepIgnoredFields(ctx, s) != nil {
		return false
	}
	preview, err := a.dryRunManifest(ctx, s)
	return err == nil && cluster.ContentHash(preview) == cluster.ContentHash(s.live)
}
