package apply

import (
	"encoding/json"
	"fmt"
	"testing"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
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

func TestTheInventoryMustHoldOldAndNewTogether(t *testing.T) {
	render := func(namespace string, count int) *Set {
		objects := make([]kustomize.Object, count)
		for i := range objects {
			objects[i].Unstructured = &unstructured.Unstructured{Object: map[string]any{
				"apiVersion": "apps/v1", "kind": "Deployment",
				"metadata": map[string]any{"namespace": namespace, "name": fmt.Sprint("a-name-of-usual-length-", i)},
			}}
		}
		set, err := NewSet(cluster.Owner{Namespace: "flux-system", Name: "web"}, objects, Policy{})
		require.NoError(t, err)
		return set
	}
	before, inventory := render("before", 100), Inventory{}
	for _, ref := range before.Refs() {
		inventory[ref.ID()] = ref
	}
	stored, err := json.Marshal(inventory.Stored().Entries)
	require.NoError(t, err)
	size := int64(len(stored))

	assert.NoError(t, Inventory{}.CheckRoom(before, size))
	assert.Error(t, Inventory{}.CheckRoom(before, size-2))
	assert.NoError(t, inventory.CheckRoom(render("before", 101), 8<<10))
	assert.NoError(t, inventory.CheckRoom(render("before", 50), 1<<10), "it may shrink")
	assert.EqualError(t, inventory.CheckRoom(render("after", 100), 8<<10),
		"the inventory would have more than 8Ki with 200 objects, 100 of them from before; "+
			"split the app, or make the change in steps; the limit is set by --max-inventory-size")
}
