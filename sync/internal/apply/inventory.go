package apply

import (
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/limit"
)

// DefaultInventorySize leaves a sixth of etcd's 1.5 MiB to the rest of an app's object.
const DefaultInventorySize = 1280 << 10

// checkRoom refuses objects that would take the stored inventory past most bytes, while that
// has both the old objects and the new. One that is larger already may still shrink.
func checkRoom(stored []cluster.InventoryEntry, objects []cluster.Ref, most int64) error {
	versions := make(map[string]string, len(objects))
	for _, entry := range stored {
		versions[entry.ID] = entry.Version
	}
	for _, ref := range objects {
		versions[ref.ID()] = ref.GVK.Version
	}
	var size int64
	for id, version := range versions {
		size += int64(len(`{"id":"","v":""},`) + len(id) + len(version))
	}
	if size <= most || len(versions) == len(stored) {
		return nil
	}
	return limit.Errorf("--max-inventory-size",
		"the inventory would have more than %s with %d objects, %d of them from before; split the app, or make the change in steps",
		limit.Bytes(most), len(versions), len(stored))
}
