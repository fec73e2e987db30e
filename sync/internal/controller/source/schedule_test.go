package source

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/types"
)

var (
	key     = types.NamespacedName{Namespace: "team", Name: "apps"}
	errDown = errors.New("the forge is down")
)

func TestIntervalsVaryByFivePercent(t *testing.T) {
	s := newSchedule()
	var seconds []float64
	for range 1000 {
		seconds = append(seconds, s.after(nil, key, 100*time.Second).Seconds())
	}
	assert.InDelta(t, 95.5, slices.Min(seconds), 0.5)
	assert.InDelta(t, 104.5, slices.Max(seconds), 0.5)
}

func TestBackoffDoublesUpToTheInterval(t *testing.T) {
	const interval = 5 * time.Second
	s := newSchedule()
	for _, milliseconds := range []int64{750, 1500, 3000, 5000, 5000} {
		assert.Equal(t, milliseconds, s.after(errDown, key, interval).Milliseconds())
		assert.Equal(t, busyRetry, s.after(errHostBusy, key, interval), "waiting for a slot is no failure")
	}
	s.after(nil, key, interval)
	assert.Equal(t, firstRetry, s.after(errDown, key, interval))
}

func TestNoIntervalMeansOnlyRetries(t *testing.T) {
	s := newSchedule()
	assert.Zero(t, s.after(nil, key, 0))
	assert.Equal(t, firstRetry, s.after(errDown, key, 0))
}

func TestAStalledSourceIsNotRetried(t *testing.T) {
	assert.Zero(t, newSchedule().after(errUnsupported, key, time.Minute))
}
