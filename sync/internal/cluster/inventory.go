package cluster

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/fluxcd/pkg/ssa"
	"k8s.io/apimachinery/pkg/util/sets"
)

// Inventory holds, by ID, every object that an app may have applied and that is not known
// to be gone.
type Inventory map[string]Ref

// An InventoryEntry is an object as Flux's status stores it.
type InventoryEntry struct{ ID, Version string }

// ParseInventory reads stored entries.
func ParseInventory(entries []InventoryEntry) (Inventory, error) {
	inventory := make(Inventory, len(entries))
	for _, entry := range entries {
		ref, err := parseEntry(entry)
		if err != nil {
			return nil, fmt.Errorf("status.inventory: %w", err)
		}
		inventory[entry.ID] = ref
	}
	return inventory, nil
}

// Entries is the reverse of ParseInventory. It is never nil.
func (inv Inventory) Entries() []InventoryEntry {
	entries := make([]InventoryEntry, 0, len(inv))
	for _, id := range inv.IDs() {
		entries = append(entries, InventoryEntry{ID: id, Version: inv[id].GVK.Version})
	}
	return entries
}

// IsStoredAs reports whether some entries name just its objects and versions, in any order.
func (inv Inventory) IsStoredAs(entries []InventoryEntry) bool {
	stored := make(sets.Set[string], len(entries))
	for _, entry := range entries {
		if ref, listed := inv[entry.ID]; !listed || ref.GVK.Version != entry.Version {
			return false
		}
		stored.Insert(entry.ID)
	}
	return len(entries) == len(inv) && len(stored) == len(inv)
}

// IDs are in the order of applying.
func (inv Inventory) IDs() []string {
	return slices.SortedFunc(maps.Keys(inv), func(a, b string) int { return ApplyOrder(inv[a], inv[b]) })
}

// Refs are in the order of applying.
func (inv Inventory) Refs() []Ref { return slices.SortedFunc(maps.Values(inv), ApplyOrder) }

// Has reports whether the inventory lists an object, in any version.
func (inv Inventory) Has(ref Ref) bool {
	_, listed := inv[ref.ID()]
	return listed
}

// With returns a copy that also lists some objects.
func (inv Inventory) With(refs ...Ref) Inventory {
	more := make(Inventory, len(inv))
	maps.Copy(more, inv)
	for _, ref := range refs {
		more[ref.ID()] = ref
	}
	return more
}

// Without returns a copy that lacks some objects.
func (inv Inventory) Without(refs ...Ref) Inventory {
	fewer := inv.With()
	for _, ref := range refs {
		delete(fewer, ref.ID())
	}
	return fewer
}

// Scopes are the watches that cover the inventory.
func (inv Inventory) Scopes() sets.Set[Scope] {
	scopes := sets.New[Scope]()
	for _, ref := range inv {
		scopes.Insert(Owned(ref.GVK))
	}
	return scopes
}

// ApplyOrder is Flux's order of kinds, and then that of names.
func ApplyOrder(a, b Ref) int {
	switch aKind, bKind := a.GVK.GroupKind(), b.GVK.GroupKind(); {
	case aKind == bKind:
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	case ssa.IsLessThan(aKind, bKind):
		return -1
	default:
		return 1
	}
}
