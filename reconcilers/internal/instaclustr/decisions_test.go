package instaclustr

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/lockstep-gitops/lockstep/reconcilers/internal/instaclustr/rest"
)

func TestPickDataCentre(t *testing.T) {
	two := []dataCentre{{ID: "1", Name: "east"}, {ID: "2", Name: "west"}}
	for name, tc := range map[string]struct {
		centres                  []dataCentre
		cdcName, wantID, wantErr string
	}{
		"the first by default": {centres: two, wantID: "1"},
		"by name":              {centres: two, cdcName: "west", wantID: "2"},
		"an unknown name":      {centres: two, cdcName: "north", wantErr: `Kafka shop/bus has no data centre with cdcName "north"; it has east, west`},
		"none yet":             {cdcName: "west", wantErr: "waiting for Kafka shop/bus to report a data centre"},
		"the first has no id yet": {
			centres: []dataCentre{{Name: "east"}, {ID: "2", Name: "west"}},
			wantErr: `waiting for Kafka shop/bus to report the id of data centre "east"`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			id, err := pickDataCentre("Kafka shop/bus", tc.centres, tc.cdcName)
			if tc.wantErr != "" {
				require.EqualError(t, err, tc.wantErr)
			} else {
				require.NoError(t, err)
			}
			assert.Equal(t, tc.wantID, id)
		})
	}
}

func TestGCPStates(t *testing.T) {
	for state, reason := range map[string]string{
		"GENESIS":      reasonProvisioning,
		"PROVISIONING": reasonProvisioning,
		"INACTIVE":     reasonAwaitingPeer,
		"ACTIVE":       reasonActive,
		"active":       reasonActive,
		"Failed":       reasonFailed,
		"UNKNOWN":      reasonUnknownState,
		"MIGRATING":    reasonUnknownState,
		"":             reasonUnknownState,
	} {
		assert.Equal(t, reason, gcp{}.judge(rest.Peering{StatusCode: state}).Reason(), state)
	}
}

func TestEveryObjectNameGivesItsOwnValidFinalizer(t *testing.T) {
	long := strings.Repeat("a.", 100)
	seen := map[string]bool{}
	for _, name := range []string{"a", strings.Repeat("a", 63), strings.Repeat("a", 64), long + "x", long + "y"} {
		finalizer := credentialStore{kind: "gcpvpcpeering"}.finalizer(name)
		assert.Empty(t, validation.IsQualifiedName(finalizer), finalizer)
		assert.NotContains(t, seen, finalizer)
		seen[finalizer] = true
	}
}
