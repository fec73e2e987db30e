package apply

import (
	"encoding/json"
	"fmt"
	"testing"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"

	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
)

func TestTheInventoryMustHoldOldAndNewTogether(t *testing.T) {
	render := func(namespace string, count int) (refs []cluster.Ref) {
		for i := range count {
			refs = append(refs, cluster.Ref{GVK: appsv1.SchemeGroupVersion.WithKind("Deployment"), Namespace: namespace, Name: fmt.Sprint("a-name-of-usual-length-", i)})
		}
		return refs
	}
	before := render("before", 100)
	inventory := cluster.Inventory{}.With(before...).Entries()
	var asFlux []kustomizev1.ResourceRef
	for _, entry := range inventory {
		asFlux = append(asFlux, kustomizev1.ResourceRef(entry))
	}
	stored, err := json.Marshal(asFlux)
	require.NoError(t, err)
	size := int64(len(stored))

	assert.NoError(t, checkRoom(nil, before, size))
	assert.Error(t, checkRoom(nil, before, size-2))
	assert.NoError(t, checkRoom(inventory, render("before", 101), 8<<10))
	assert.NoError(t, checkRoom(inventory, render("before", 50), 1<<10), "it may shrink")
	assert.EqualError(t, checkRoom(inventory, render("after", 100), 8<<10),
		"the inventory would have more than 8Ki with 200 objects, 100 of them from before; "+
			"split the app, or make the change in steps; the limit is set by --max-inventory-size")
}
