package limit

import (
	"fmt"
	"testing"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/stretchr/testify/assert"
)

func TestTheInventoryHoldsOldAndNewTogether(t *testing.T) {
	entries := func(namespace string, count int) (refs []kustomizev1.ResourceRef) {
		for i := range count {
			refs = append(refs, kustomizev1.ResourceRef{ID: fmt.Sprintf("%s_a-name-of-usual-length-%d_apps_Deployment", namespace, i), Version: "v1"})
		}
		return refs
	}
	stored := &kustomizev1.ResourceInventory{Entries: entries("before", 10_000)}
	assert.NoError(t, CheckInventory(nil, stored.Entries, 0))
	assert.NoError(t, CheckInventory(stored, entries("before", 10_001), 0))
	assert.NoError(t, CheckInventory(stored, entries("before", 5000), 1024), "it may shrink")
	assert.EqualError(t, CheckInventory(stored, entries("after", 10_000), 0),
		"the inventory would have more than 1280Ki with 20000 objects, 10000 of them from before; "+
			"split the app, or make the change in steps; the limit is set by --max-inventory-size")
}
