package apply

import (
	"testing"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestInventoryKeepsFluxFormat(t *testing.T) {
	stored := &kustomizev1.ResourceInventory{Entries: []kustomizev1.ResourceRef{
		{ID: "_shop__Namespace", Version: "v1"},
		{ID: "_system__shop__reader_rbac.authorization.k8s.io_ClusterRole", Version: "v1"},
		{ID: "shop_web_apps_Deployment", Version: "v1"},
		{ID: "shop_w_example.com_Widget", Version: "v1beta2"},
	}}
	inventory, err := ReadInventory(stored)
	require.NoError(t, err)
	assert.Equal(t, stored, inventory.Stored())
	assert.Equal(t, "ClusterRole/system:shop:reader", inventory[stored.Entries[1].ID].String())
	for id, ref := range inventory {
		assert.Equal(t, id, ref.ID())
	}
}

func TestDamagedInventoryIsAnError(t *testing.T) {
	_, err := ReadInventory(&kustomizev1.ResourceInventory{Entries: []kustomizev1.ResourceRef{{ID: "web"}}})
	require.ErrorContains(t, err, "status.inventory")
}
