package apply

import (
	"context"
	"fmt"
	"maps"

	"github.com/go-openapi/jsonpointer"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
)

// A Stance is what to do about an object that has another app's labels.
type Stance int

// The stances.
const (
	// Take applies the object, as nobody else does.
	Take Stance = iota
	// Inherit takes it from an app that waits to be rid of it.
	Inherit
	// Yield leaves it to its owner, who renders it too.
	Yield
	// Undecided leaves it until its owner has rendered the commit.
	Undecided
)

// A Clash is an object of the set that is left to another app.
type Clash struct {
	Ref    cluster.Ref
	Owner  cluster.Owner
	Stance Stance
	// Differs is set if the object lacks something that the set gives it.
	Differs bool
}

func (p *Pass) stanceOn(ref cluster.Ref, owner cluster.Owner) Stance {
	if p.Arbitrate == nil || owner == p.Owner || owner.Name == "" {
		return Take
	}
	return p.Arbitrate(ref, owner)
}

// concede leaves an object as it is. The dry run proves that the app may write it,
// without which it has no say in whether the owner deletes it.
func (p *Pass) concede(ctx context.Context, s *step) error {
	preview, err := p.Client.DryRun(ctx, s.ref, s.manifest)
	mayWrite := err == nil || apierrors.IsInvalid(err)
	if !mayWrite && !s.createOnly {
		return err
	}
	differs := !s.createOnly && (err != nil || addsTo(s.live, preview))
	p.settle(s, s.live)
	p.Watches.Record(s.ref, s.live, s.entry.live)
	s.entry.exempt, s.entry.unwatched, s.entry.conceded, s.entry.differs = true, false, true, differs
	s.entry.mayWrite = mayWrite
	return nil
}

// addsTo reports whether a preview has a value that the live object lacks, its owner aside.
func addsTo(live, preview *unstructured.Unstructured) bool {
	labels := preview.GetLabels()
	delete(labels, cluster.OwnerNameLabel)
	delete(labels, cluster.OwnerNamespaceLabel)
	content := maps.Clone(preview.Object)
	delete(content, "metadata")
	delete(content, "status")
	derivative := equality.Semantic.DeepDerivative
	return !derivative(content, live.Object) || !derivative(labels, live.GetLabels()) || !derivative(preview.GetAnnotations(), live.GetAnnotations())
}

// relabel changes an object's owner and nothing else.
func (p *Pass) relabel(ctx context.Context, s *step) (*unstructured.Unstructured, error) {
	replace := func(label, value string) string {
		return fmt.Sprintf(`{"op":"add","path":"/metadata/labels/%s","value":%q}`, jsonpointer.Escape(label), value)
	}
	patch := "[" + replace(cluster.OwnerNameLabel, p.Owner.Name) + "," + replace(cluster.OwnerNamespaceLabel, p.Owner.Namespace) + "]"
	return p.Client.JSONPatch(ctx, s.ref, []byte(patch))
}
