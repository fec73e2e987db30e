package kube

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestBackoffDoublesBetweenItsBounds(t *testing.T) {
	var b Backoff
	now := time.Now()
	for _, seconds := range []float64{1, 2, 4, 5, 5} {
		assert.True(t, b.Due(now))
		b = b.Next(now, time.Second, 5*time.Second)
		assert.InDelta(t, seconds, b.At.Sub(now).Seconds(), 0)
		assert.False(t, b.Due(b.At.Add(-time.Nanosecond)))
		now = b.At
	}
}
