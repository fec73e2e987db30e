package cluster

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestInventoryKeepsFluxFormat(t *testing.T) {
	stored := []InventoryEntry{
		{ID: "_shop__Namespace", Version: "v1"},
		{ID: "_system__shop__reader_rbac.authorization.k8s.io_ClusterRole", Version: "v1"},
		{ID: "shop_web_apps_Deployment", Version: "v1"},
		{ID: "shop_w_example.com_Widget", Version: "v1beta2"},
	}

	inventory, err := ParseInventory(stored)

	require.NoError(t, err)
	assert.Equal(t, stored, inventory.Entries())
	assert.Equal(t, "ClusterRole/system:shop:reader", inventory[stored[1].ID].String())
	for id, ref := range inventory {
		assert.Equal(t, id, ref.ID())
	}
}

func TestDamagedInventoryIsAnError(t *testing.T) {
	_, err := ParseInventory([]InventoryEntry{{ID: "web"}})
	require.ErrorContains(t, err, "status.inventory")
}

func TestAnInventoryIsStoredOnlyAsItsOwnEntries(t *testing.T) {
	a, b := InventoryEntry{"shop_a__ConfigMap", "v1"}, InventoryEntry{"shop_b__ConfigMap", "v1"}
	inventory, err := ParseInventory([]InventoryEntry{a, b})
	require.NoError(t, err)

	assert.True(t, inventory.IsStoredAs([]InventoryEntry{b, a}))
	for name, entries := range map[string][]InventoryEntry{
		"one is missing":  {a},
		"one is doubled":  {a, a},
		"one more":        {a, b, {"shop_c__ConfigMap", "v1"}},
		"another version": {a, {b.ID, "v2"}},
	} {
		assert.False(t, inventory.IsStoredAs(entries), name)
	}
}
