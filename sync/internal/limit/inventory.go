package limit

import (
	"cmp"
	"encoding/json"
	"slices"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
)

// DefaultInventorySize leaves a sixth of etcd's 1.5 MiB to the rest of a Kustomization.
const DefaultInventorySize = 1280 << 10

// CheckInventory refuses a change during which the inventory would outgrow most bytes. It
// then has the old objects and the new. One that is larger already may still shrink.
func CheckInventory(stored *kustomizev1.ResourceInventory, rendered []kustomizev1.ResourceRef, most int64) error {
	most = cmp.Or(most, DefaultInventorySize)
	old := cmp.Or(stored, &kustomizev1.ResourceInventory{}).Entries
	both := slices.Concat(old, rendered)
	slices.SortFunc(both, func(a, b kustomizev1.ResourceRef) int { return cmp.Compare(a.ID, b.ID) })
	both = slices.CompactFunc(both, func(a, b kustomizev1.ResourceRef) bool { return a.ID == b.ID })
	if len(both) == len(old) {
		return nil
	}
	encoded, _ := json.Marshal(both) // Strings always encode.
	if int64(len(encoded)) <= most {
		return nil
	}
	return Errorf("--max-inventory-size", "the inventory would have more than %s with %d objects, %d of them from before; split the app, or make the change in steps",
		Bytes(most), len(both), len(old))
}
