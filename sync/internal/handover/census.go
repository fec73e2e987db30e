package handover

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/apply"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster/mark"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// A Census is one app's look at all apps and their claims, as of one moment. It never
// changes, and is safe for concurrent use.
type Census struct {
	registry *Registry
	self     *member
	// members are in the order of their names, so that messages hold still.
	members []*member
	byKey   map[types.NamespacedName]*member
	pardons []Pardon
}

// A member is an app with its claim, which is zero if it has made none.
type member struct {
	*kustomizev1.Kustomization
	Claim

	key    types.NamespacedName
	source snapshot.Source
	// active is set if this process is to render it, and current once it has rendered
	// its source's newest snapshot with its newest spec.
	active, current bool
	// leaving is set if it is deleted, or its parent is about to do that.
	leaving bool
}

func (r *Registry) newCensus(self *kustomizev1.Kustomization, apps []kustomizev1.Kustomization, stakes map[types.NamespacedName]stake, pardons []Pardon) *Census {
	c := &Census{registry: r, byKey: make(map[types.NamespacedName]*member, len(apps)), pardons: pardons}
	newest := map[snapshot.Source]string{}
	enrol := func(ks *kustomizev1.Kustomization) *member {
		m := &member{Kustomization: ks, key: client.ObjectKeyFromObject(ks), source: app.Source(ks)}
		if newest[m.source] == "" {
			newest[m.source] = r.Snapshots.Entry(m.source).ID()
		}
		m.active = r.Serves(ks) && !ks.Spec.Suspend && ks.DeletionTimestamp == nil
		if s := stakes[m.key]; s.uid == ks.UID {
			m.Claim, m.current = s.Claim, m.active && s.generation == ks.Generation && s.Snapshot == newest[m.source]
		}
		c.byKey[m.key] = m
		return m
	}
	for i := range apps {
		enrol(&apps[i])
	}
	if c.self = c.byKey[client.ObjectKeyFromObject(self)]; c.self == nil {
		c.self = enrol(self)
	}
	c.members = slices.SortedFunc(maps.Values(c.byKey), func(a, b *member) int {
		return cmp.Or(cmp.Compare(a.key.Namespace, b.key.Namespace), cmp.Compare(a.key.Name, b.key.Name))
	})
	c.findLeavers()
	return c
}

// findLeavers first takes every app for leaving that its parent would delete, and then
// keeps those that an app which stays renders.
func (c *Census) findLeavers() {
	var leavers []*member
	for grew := true; grew; {
		grew = false
		for _, m := range c.members {
			if !m.leaving && (m.DeletionTimestamp != nil || c.isDropped(m)) {
				m.leaving, grew, leavers = true, true, append(leavers, m)
			}
		}
	}
	for shrank := true; shrank; {
		shrank = false
		for _, m := range leavers {
			if m.leaving && m.DeletionTimestamp == nil && (!c.isDropped(m) || c.heirOf(c.parentOf(m), app.Ref(m.Kustomization)) != nil) {
				m.leaving, shrank = false, true
			}
		}
	}
}

func (c *Census) parentOf(m *member) *member {
	for _, key := range app.ParentKeys(m.Kustomization) {
		if parent := c.byKey[key]; parent != nil && parent.Spec.KubeConfig == nil {
			return parent
		}
	}
	return nil
}

func (c *Census) isDropped(m *member) bool {
	parent, ref := c.parentOf(m), app.Ref(m.Kustomization)
	switch {
	case parent == nil, mark.Spared(m.Kustomization):
		return false
	case parent.leaving:
		return app.DeletesObjects(parent.Kustomization) && parent.lists(ref)
	default:
		return parent.active && parent.Spec.Prune && parent.Set != nil && !parent.Set.Has(ref) && parent.lists(ref)
	}
}

// IsLeaving reports whether a commit of the app's own source has its parent delete it.
func (c *Census) IsLeaving() bool {
	return c.self.leaving && slices.ContainsFunc(c.members, func(m *member) bool { return m.source == c.self.source && c.descends(c.self, m) })
}

// IsDeletedByHand reports whether no commit can have asked for the app's deletion.
func (c *Census) IsDeletedByHand() bool {
	parent := c.parentOf(c.self)
	return len(app.ParentKeys(c.self.Kustomization)) == 0 || parent != nil && !parent.leaving && parent.Set.Has(app.Ref(c.self.Kustomization))
}

// siblings are the apps that render a source here, and stay.
func (c *Census) siblings(source snapshot.Source) iter.Seq[*member] {
	return func(yield func(*member) bool) {
		for _, m := range c.members {
			if m.source == source && m.active && !m.leaving && !yield(m) {
				return
			}
		}
	}
}

// Hide masks the secrets of the other apps whose objects this one may speak of.
func (c *Census) Hide(text string) string {
	for _, m := range c.members {
		if m.Secrets != nil && (m.source == c.self.source || c.descends(m, c.self)) {
			text = m.Secrets.Hide(text)
		}
	}
	return text
}

func (c *Census) name(m *member) string { return app.Name(m.key, c.self.Namespace) }

// lists reports whether the app's stored inventory has an object.
func (m *member) lists(ref cluster.Ref) bool {
	id := ref.ID()
	return m.Status.Inventory != nil && slices.ContainsFunc(m.Status.Inventory.Entries, func(entry kustomizev1.ResourceRef) bool { return entry.ID == id })
}

func (m *member) inventory() []cluster.Ref {
	inventory, _ := apply.ReadInventory(m.Status.Inventory) // An app that cannot read its own deletes nothing.
	return inventory.Refs()
}

func (m *member) has(condition string) bool {
	return apimeta.IsStatusConditionTrue(m.Status.Conditions, condition)
}

func (m *member) sharesCluster(other *member) bool {
	if m.Spec.KubeConfig != nil && other.Spec.KubeConfig != nil && m.Server != "" && other.Server != "" {
		return m.Server == other.Server
	}
	return app.ShareKubeconfig(m.Kustomization, other.Kustomization)
}
