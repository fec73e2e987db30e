package config

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDurabilityIsThatOfTheEntryInForce(t *testing.T) {
	const unbacked = "<backup-count>0</backup-count><async-backup-count>0</async-backup-count>"
	description, err := Describe(`<hazelcast>
		<map name="default">` + unbacked + `</map>
		<map name="kept*"><backup-count>1</backup-count><data-persistence enabled="true"/></map>
		<map name="kept*briefly"><backup-count>0</backup-count><async-backup-count>1</async-backup-count><data-persistence enabled="false"/></map>
		<map name="kept-nowhere">` + unbacked + `</map>
	</hazelcast>`)
	require.NoError(t, err)
	for name, want := range map[string]Durability{
		"other": {}, "kept-nowhere": {}, "kept-well": {Persisted: true, BackedUp: true}, "kept-briefly": {BackedUp: true},
	} {
		assert.Equal(t, want, description.Durability("map", name), name)
	}
	assert.Equal(t, Durability{BackedUp: true}, description.Durability("queue", "kept-well"))
}
