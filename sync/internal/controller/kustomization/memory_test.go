package kustomization

import (
	"testing"
	"time"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

func everyTenMinutes() *kustomizev1.Kustomization {
	return &kustomizev1.Kustomization{
		ObjectMeta: metav1.ObjectMeta{Generation: 1},
		Spec: kustomizev1.KustomizationSpec{
			Interval:      metav1.Duration{Duration: 10 * time.Minute},
			RetryInterval: &metav1.Duration{Duration: 3 * time.Second},
		},
	}
}

func TestRetriesBackOffUpToTheRetryInterval(t *testing.T) {
	ks, failing := everyTenMinutes(), outcome{state: failed, retry: true}
	m, now := newMemory(ks), noon
	m.begin(ks, "", now)
	var delays []time.Duration
	for range 5 {
		next := m.schedule(ks, failing, time.Time{}, now)
		assert.Equal(t, next, m.schedule(ks, failing, time.Time{}, now), "a pass that a watch woke moves nothing")
		delays, now = append(delays, next.Sub(now)), next
	}
	assert.Equal(t, []time.Duration{firstRetry, time.Second, 2 * time.Second, 3 * time.Second, 3 * time.Second}, delays)

	m.see(snapshot.Snapshot{Revision: "main@sha1:new", Digest: "digest"})
	assert.Equal(t, now.Add(firstRetry), m.schedule(ks, failing, time.Time{}, now), "a commit starts over")
	assert.WithinRange(t, m.schedule(ks, outcome{state: succeeded}, time.Time{}, now), noon.Add(10*time.Minute), noon.Add(11*time.Minute))
}

func TestVariablesAreReadAgainOnlyWhenInDoubt(t *testing.T) {
	cases := map[string]struct {
		generation  int64
		requestedAt string
		after       time.Duration
		kept        bool
	}{
		"a watch":      {1, "", time.Minute, true},
		"a new spec":   {2, "", time.Minute, false},
		"a request":    {1, "now", time.Minute, false},
		"the interval": {1, "", 11 * time.Minute, false},
	}
	for name, c := range cases {
		ks := everyTenMinutes()
		m := newMemory(ks)
		m.begin(ks, "", noon)
		m.variables, ks.Generation = &variables{}, c.generation
		m.begin(ks, c.requestedAt, noon.Add(c.after))
		assert.Equal(t, c.kept, m.variables != nil, name)
	}
}
