package apply

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster/mark"
)

// To suspend an app or a source by hand is no drift. It holds until someone resumes it, or until Git
// changes that field.

const suspends LeftReason = "has suspended the object"

var specSuspend = fieldpath.MakePathOrDie("spec", "suspend")

// keepSuspension takes spec.suspend out of a step's manifest, if applying that would undo a suspension by hand.
func (a Applier) keepSuspension(s *step) {
	if !mark.Suspended(s.live) {
		return
	}
	manifest := decodeManifest(s.manifest)
	if inGit, _ := lookup(manifest, specSuspend); inGit == true {
		return
	}
	field := s.leftField(manifest, specSuspend, "")
	if s.resumes = a.ownersOf(s).applied.Has(specSuspend) || a.isKnownToHaveChanged(s, field); !s.resumes {
		field.Reason = suspends
		s.left = append(s.left, field)
		assign(manifest, specSuspend, nil)
		s.manifest = encode(manifest)
	}
}

func (s *step) willBeSuspended() bool {
	return cluster.HasActiveSpec(s.ref.GVK) && (mark.Suspended(s.rendered.Unstructured) || s.live != nil && mark.Suspended(s.live) && !s.resumes)
}

// isKnownToHaveChanged is false if Git's last value of a field is unknown, as after a restart.
func (a Applier) isKnownToHaveChanged(s *step, f LeftField) bool {
	if last := a.Ledger[s.id].manifest; last != nil {
		return versionOf(s, decodeManifest(last), f.path) != f.version
	}
	stored := a.History.Left.Of(f.key)
	return stored != "" && stored != f.version
}

// SuspendedSpecs returns, by ID, the present specs of the apps and sources that are about to be changed, and
// that are suspended before or after. Before one of Helm's actions, any may be about to change.
func (b *Batch) SuspendedSpecs(isBeforeAction bool) map[string]cluster.Hash {
	specs := map[string]cluster.Hash{}
	for _, s := range b.steps {
		if (s.action != write || s.sameIntent) && !isBeforeAction || !cluster.HasActiveSpec(s.ref.GVK) {
			continue
		}
		before := s.seen
		if s.live != nil {
			before = cluster.Observe(s.live)
		}
		// An app that is made suspended deploys nothing. It has no spec before, which differs from any.
		_, isApp := s.ref.AsOwner()
		if suspends, _ := lookup(decodeManifest(s.inGit), specSuspend); (before.UID != "" || isApp) && (before.Suspended || suspends == true) {
			specs[s.id] = before.ActiveSpec
		}
	}
	return specs
}

// resume ends a suspension that has outlasted the apply, because Git has dropped the field and
// someone else has set it too.
func (a Applier) resume(ctx context.Context, s *step, applied *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	if !s.resumes || !mark.Suspended(applied) {
		return applied, nil
	}
	return a.Client.JSONPatch(ctx, s.ref, encode([]operation{{Op: "remove", Path: "/spec/suspend"}}))
}
