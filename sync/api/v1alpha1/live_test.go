package v1alpha1

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestARecordOfAffectedAppsIsCutOnlyToBeStored(t *testing.T) {
	for count, isCut := range map[int]bool{0: false, 1: false, maxObjectSet: false, maxObjectSet + 1: true} {
		var record Affected
		for i := range count {
			record.Before = record.Before.With(strconv.Itoa(i), "first").With(strconv.Itoa(i), ManifestVersion(strconv.Itoa(i)))
		}
		for i := range count {
			assert.EqualValues(t, strconv.Itoa(i), record.Before.Of(strconv.Itoa(i)))
		}
		assert.Empty(t, record.Before.Of("another"))

		stored := record.Storable()
		assert.Equal(t, isCut, stored.IsCut, count)
		assert.Len(t, strings.Fields(string(stored.Before)), min(count, maxObjectSet))
		assert.Equal(t, stored, stored.Storable())
	}
}
