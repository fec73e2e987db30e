package apply

import (
	"bytes"
	"crypto/sha256"
	"fmt"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
)

// A History tells what Git has changed from what has drifted, for the objects that the ledger lacks.
type History struct {
	// IsApplied is set if this very set has been applied whole.
	IsApplied bool
	// Left is what [Result.LeftVersions] returned after the last whole apply.
	Left v1alpha1.ManifestVersions
	// Commit is the one that the set is from, if any.
	Commit string
}

// novelty says whether an object's manifest is the one that last reached it.
type novelty int

const (
	perhapsChanged novelty = iota
	unchanged
	changed
)

func (a Applier) noveltyOf(s *step) novelty {
	switch last := a.Ledger[s.id]; {
	case a.wasLeftAlone(s), a.isRelease() && !a.History.IsApplied:
		return changed
	case a.isRelease(), last.manifest == nil && a.History.IsApplied:
		return unchanged
	case last.manifest == nil:
		return perhapsChanged
	case last.user == a.Client.User && bytes.Equal(last.manifest, s.inGit):
		return unchanged
	default:
		return changed
	}
}

// wasLeftAlone reports whether an object has missed the applies, for a mark or for another app's sake.
func (a Applier) wasLeftAlone(s *step) bool {
	owner := s.owner()
	return owner != a.Owner && owner != (cluster.Owner{}) || a.Ledger[s.id].exempt && !s.createOnly || a.Marks != nil && a.Marks.Stored.Of(s.id) != ""
}

// hasReached reports whether the value that Git has for a field was applied before.
func (a Applier) hasReached(s *step, f LeftField) bool {
	switch last := a.Ledger[s.id].manifest; {
	case a.wasLeftAlone(s):
		return false
	case a.noveltyOf(s) == unchanged:
		return true
	case last != nil:
		return versionOf(s, decodeManifest(last), f.path) == f.version
	default:
		return a.History.Left.Of(f.key) == f.version
	}
}

// versionOf identifies a manifest's value of a field. It is stored in the app's status, so the
// object's UID keeps a reader of that from testing guesses at a secret.
func versionOf(s *step, manifest map[string]any, path fieldpath.Path) v1alpha1.ManifestVersion {
	return v1alpha1.NewManifestVersion(sha256.Sum256(fmt.Appendln(nil, s.live.GetUID(), jsonAt(manifest, path))))
}

// LeftVersions identifies Git's value of each field that is left to a controller.
func (r Result) LeftVersions() v1alpha1.ManifestVersions {
	versions := map[string]v1alpha1.ManifestVersion{}
	for _, f := range r.Left {
		if versions[f.key] = f.version; f.Reason == putsItBack {
			versions[f.contestKey()] = f.version
		}
	}
	return v1alpha1.NewManifestVersions(versions)
}
