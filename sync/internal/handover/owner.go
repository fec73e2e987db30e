package handover

import (
	"github.com/fluxcd/pkg/apis/meta"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
	"github.com/lockstep-gitops/lockstep/sync/internal/prune"
)

// Stance says what the app is to do about an object of its set that another has applied.
func (c *Census) Stance(ref cluster.Ref, key cluster.Owner) apply.Stance {
	owner := c.byKey[key]
	switch {
	case owner == nil, !owner.sharesCluster(c.self):
		return apply.Take
	case owner.leaving:
	case !c.self.current, owner.active && !owner.current && owner.source == c.self.source:
		return apply.Undecided
	case owner.Spec.Suspend, owner.isBroken():
		// It applies nothing. Yet a typo or a pause must not decide a standing clash.
		if c.self.contends(ref) {
			return apply.Yield
		}
		return apply.Take
	case owner.current && owner.Set.Has(ref), !owner.current && owner.lists(ref):
		return apply.Yield
	}
	if (owner.source == c.self.source || c.self.contends(ref)) && owner.lists(ref) {
		return apply.Inherit
	}
	return apply.Take
}

func (m *member) isBroken() bool {
	if m.current {
		return m.Broken != ""
	}
	reason := kube.Current(m.Kustomization, meta.ReadyCondition).Reason
	return reason == meta.BuildFailedReason || reason == meta.ArtifactFailedReason || m.has(meta.StalledCondition)
}

// contends reports whether the app is in a clash over an object, which proves that it may
// write it. Until this process has seen that proof, the status must do.
func (m *member) contends(ref cluster.Ref) bool {
	switch {
	case m.Set != nil && (!m.Set.Has(ref) || m.Set.Ignores(ref)):
		return false
	case m.Contested != nil:
		return m.Contested.Has(ref.ID())
	default:
		return m.has(v1alpha1.ClashCondition) && m.lists(ref)
	}
}

// heirOf returns the app that is to have an object after its owner, or nil. The word of
// another source is not enough: a tenant could keep anything from being deleted.
func (c *Census) heirOf(owner *member, ref cluster.Ref) *member {
	for _, m := range c.members {
		if m != owner && !m.leaving && m.sharesCluster(owner) && (m.source == owner.source && m.Set.Has(ref) || m.contends(ref)) {
			return m
		}
	}
	return nil
}

// A Move is an object that another app is to take over.
type Move struct {
	Ref cluster.Ref
	// To names that app.
	To string
	// Ignored is set if it has the object with a mark that keeps it from ever doing so.
	Ignored bool
}

// Divide sorts the app's stale objects into those that another renders, and those that
// would be deleted. Stays tells of a child's object that a prune would pass over.
func (c *Census) Divide(stale []cluster.Ref, stays func(cluster.Ref, cluster.Owner) bool) (moves []Move, deletions []prune.Deletion) {
	visited := sets.New[*member]()
	for _, ref := range stale {
		if heir := c.heirOf(c.self, ref); heir != nil {
			moves = append(moves, Move{ref, c.name(heir), heir.Set.Ignores(ref)})
		} else {
			deletions = append(deletions, prune.Deletion{Ref: ref, Takes: c.goingWith(c.self, ref, stays, visited)})
		}
	}
	return moves, deletions
}

// child returns the app that an object of another is, or nil.
func (c *Census) child(parent *member, ref cluster.Ref) *member {
	if ref.GVK.GroupKind() != app.Kind || parent.Spec.KubeConfig != nil {
		return nil
	}
	return c.byKey[types.NamespacedName{Namespace: ref.Namespace, Name: ref.Name}]
}

func (c *Census) goingWith(parent *member, ref cluster.Ref, stays func(cluster.Ref, cluster.Owner) bool, visited sets.Set[*member]) (going []cluster.Ref) {
	child := c.child(parent, ref)
	if child == nil || visited.Has(child) || !app.DeletesObjects(child.Kustomization) {
		return nil
	}
	visited.Insert(child)
	for _, ref := range child.inventory() {
		if c.child(child, ref) != child && c.heirOf(child, ref) == nil && (child.Spec.KubeConfig != nil || !stays(ref, child.key)) {
			going = append(append(going, ref), c.goingWith(child, ref, stays, visited)...)
		}
	}
	return going
}

// Rendered lists what the apps of the source have in the app's cluster.
func (c *Census) Rendered() (refs []cluster.Ref) {
	for _, m := range c.members {
		switch {
		case m.source != c.self.source, m.leaving, !m.sharesCluster(c.self):
		case m.active && m.Set != nil:
			refs = append(refs, m.Set.Refs()...)
		default:
			refs = append(refs, m.inventory()...)
		}
	}
	return refs
}
