package apply

import (
	"fmt"
	"maps"
	"slices"

	"github.com/fluxcd/cli-utils/pkg/object"
	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"

	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/limit"
)

// Inventory holds, by ID, every object that a Kustomization may have applied
// and is not known to be rid of.
type Inventory map[string]cluster.Ref

// ReadInventory parses a stored inventory, which may be nil.
func ReadInventory(stored *kustomizev1.ResourceInventory) (Inventory, error) {
	inventory := Inventory{}
	if stored == nil {
		return inventory, nil
	}
	for _, entry := range stored.Entries {
		id, err := object.ParseObjMetadata(entry.ID)
		if err != nil {
			return nil, fmt.Errorf("status.inventory: %w", err)
		}
		inventory[entry.ID] = cluster.Ref{GVK: id.GroupKind.WithVersion(entry.Version), Namespace: id.Namespace, Name: id.Name}
	}
	return inventory, nil
}

// Stored returns the inventory in Flux's format.
func (inv Inventory) Stored() *kustomizev1.ResourceInventory {
	stored := &kustomizev1.ResourceInventory{Entries: make([]kustomizev1.ResourceRef, 0, len(inv))}
	for _, id := range inv.ordered() {
		stored.Entries = append(stored.Entries, kustomizev1.ResourceRef{ID: id, Version: inv[id].GVK.Version})
	}
	return stored
}

// ordered returns the IDs in the order of applying.
func (inv Inventory) ordered() []string {
	return slices.SortedFunc(maps.Keys(inv), func(a, b string) int { return applyOrder(inv[a], inv[b]) })
}

// Refs returns the objects in the order of applying.
func (inv Inventory) Refs() []cluster.Ref { return slices.SortedFunc(maps.Values(inv), applyOrder) }

// DefaultInventorySize leaves a sixth of etcd's 1.5 MiB to the rest of a Kustomization.
const DefaultInventorySize = 1280 << 10

// CheckRoom refuses a set that would take the stored inventory past most bytes, while that
// has both the old objects and the new. One that is larger already may still shrink.
func (inv Inventory) CheckRoom(set *Set, most int64) error {
	both := Inventory{}
	maps.Copy(both, inv)
	for _, ref := range set.Refs() {
		both[ref.ID()] = ref
	}
	var size int64
	for id, ref := range both {
		size += int64(len(`{"id":"","v":""},`) + len(id) + len(ref.GVK.Version))
	}
	if size <= most || len(both) == len(inv) {
		return nil
	}
	return limit.Errorf("--max-inventory-size",
		"the inventory would have more than %s with %d objects, %d of them from before; split the app, or make the change in steps",
		limit.Bytes(most), len(both), len(inv))
}
