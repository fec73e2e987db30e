package apply

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/health"
	"github.com/lockstep-gitops/lockstep/sync/internal/kube"
)

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

func TestCompareWithWatch(t *testing.T) {
	applied := cluster.Observation{UID: "one", Fingerprint: cluster.Hash{1}}
	edited := cluster.Observation{UID: "one", Fingerprint: cluster.Hash{2}}
	remade := cluster.Observation{UID: "two", Fingerprint: cluster.Hash{1}}
	spent := cluster.Observation{UID: "one", Expires: true, Health: health.Verdict{State: health.Healthy}}
	calm, fighting := entry{live: applied}, entry{live: applied, repairs: repairs{freeRepairs, kube.Backoff{At: noon.Add(time.Second)}}}

	cases := map[string]struct {
		last     entry
		seen     cluster.Observation
		presence cluster.Presence
		want     action
	}{
		"unchanged":                      {calm, applied, cluster.Present, nothing},
		"edited":                         {calm, edited, cluster.Present, verify},
		"deleted":                        {calm, cluster.Observation{}, cluster.Absent, verify},
		"deleted and made again":         {calm, remade, cluster.Present, verify},
		"no watch":                       {calm, cluster.Observation{}, cluster.Unknown, verify},
		"removed by its TTL":             {calm, spent, cluster.Present, nothing},
		"somebody else's, and marked so": {entry{exempt: true, unwatched: true}, cluster.Observation{}, cluster.Absent, nothing},
		"edited in a fight":              {fighting, edited, cluster.Present, postpone},
		"no watch in a fight":            {fighting, cluster.Observation{}, cluster.Unknown, verify},
	}
	for name, c := range cases {
		assert.Equal(t, c.want, compareWithWatch(c.last, c.seen, c.presence, noon), name)
	}
}

func TestRepairsSlowDownAndCalmDown(t *testing.T) {
	var r repairs
	var pauses []time.Duration
	for now := noon; len(pauses) < 100; now = r.backoff.At {
		r = r.plusOne(now)
		pauses = append(pauses, r.backoff.At.Sub(now))
	}
	assert.Equal(t, []time.Duration{0, 0, 0, 0, time.Second, 2 * time.Second, 4 * time.Second}, pauses[:7])
	assert.Equal(t, maxPause, pauses[99])

	later := r.backoff.At.Add(calmPeriod + time.Second)
	assert.Equal(t, later, r.plusOne(later).backoff.At)
}
