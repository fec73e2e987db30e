package v1alpha1

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestACheckpointSurvivesItsRoundTrip(t *testing.T) {
	written := Checkpoint{
		Progress: Progress{
			Revision: "a revision\nwith \"anything\".", Generation: 3, Fingerprint: "f", Change: "2 created", Health: metav1.ConditionFalse,
			HealthCause: "Job/a: failed", Culprit: "Job/a", Since: time.Date(2026, 1, 1, 12, 0, 0, 5, time.UTC), AwaitsOthers: true,
		},
		Baseline: &Baseline{Objects: 12, Revision: "v1 beta", WithinRevision: true}, HeldSet: "5d41402abc4b",
	}
	read, err := ReadCheckpoint([]metav1.Condition{{Type: CheckpointCondition, Message: written.Encode()}, {Type: PruneHeldCondition, Status: "True"}})
	require.NoError(t, err)
	assert.Equal(t, written, read)
}

func TestReadCheckpoint(t *testing.T) {
	cases := map[string]struct {
		conditionType, message string
		want                   Checkpoint
		err                    string
	}{
		"none": {"Ready", "\nIt had 2 objects at revision r.", Checkpoint{}, ""},
		"format 2, of a prune that is over": {
			CheckpointCondition, `{"version":2,"progress":{"fingerprint":"f"},"baseline":{"objects":2,"revision":"r"},"heldSet":"ab"}`,
			Checkpoint{Progress: Progress{Fingerprint: "f"}}, "",
		},
		"format 1, held": {
			PruneHeldCondition, "Held 2 deletions.\nService/shop/web\nIt had 12 objects at revision main@sha1:3f2a. Set 5d41402abc4b.",
			Checkpoint{Baseline: &Baseline{Objects: 12, Revision: "main@sha1:3f2a"}, HeldSet: "5d41402abc4b"}, "",
		},
		"format 1, pending after a change of the spec": {
			PrunePendingCondition, "The prune waits.\nIt had 1 object until a change at revision v1.0 beta.",
			Checkpoint{Baseline: &Baseline{Objects: 1, Revision: "v1.0 beta", WithinRevision: true}}, "",
		},
		"a later format": {CheckpointCondition, `{"version":3}`, Checkpoint{}, "has format 3"},
		"damaged":        {CheckpointCondition, `{"version":`, Checkpoint{}, "is damaged"},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			got, err := ReadCheckpoint([]metav1.Condition{{Type: c.conditionType, Status: "True", Message: c.message}})
			if assert.Equal(t, c.want, got); c.err == "" {
				assert.NoError(t, err)
			} else {
				assert.ErrorContains(t, err, c.err)
			}
		})
	}
}

func TestAnObjectSetHasItsObjectsAndAtMostFillsItsRoom(t *testing.T) {
	var ids []string
	for i := range maxObjectSet {
		ids = append(ids, strconv.Itoa(i))
	}
	full := NewObjectSet(ids...)
	assert.False(t, slices.ContainsFunc(ids, func(id string) bool { return !full.Has(id) }))
	assert.False(t, full.Has("other"))
	assert.False(t, NewObjectSet().Has("other"))
	assert.True(t, NewObjectSet(append(ids, "one more")...).Has("other"))
	// A condition's message may have 32,768 bytes, and JSON may need six for one.
	worst := strings.Repeat("<", 1000)
	assert.Less(t, len(Checkpoint{Progress: Progress{HealthCause: worst}, Hold: Hold{Objects: full, Why: worst}, Moving: full, Protected: full}.Encode()), 30000)
}
