package rest

import (
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// spend makes a request that is answered at once, and returns how long it waited.
func spend(t *testing.T, b *rateLimiter) time.Duration {
	t.Helper()
	start := time.Now()
	answered, err := b.take(t.Context())
	require.NoError(t, err)
	answered()
	return time.Since(start)
}

func retryAfter(value string) http.Header { return http.Header{"Retry-After": {value}} }

func TestEachUserHasOneLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var all rateLimiters
		for range requestsPerSecond {
			assert.Zero(t, spend(t, all.of("ann")))
		}
		assert.Zero(t, spend(t, all.of("bob")))
		assert.Equal(t, time.Second, spend(t, all.of("ann")))
	})
}

func TestAShortPauseIsAwaitedAndALongOneFreesTheWorker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := new(rateLimiters).of("ann")
		b.pause(retryAfter(""))
		assert.Equal(t, shortestPause, spend(t, b))
		b.pause(retryAfter(time.Now().Add(longestWait).UTC().Format(http.TimeFormat)))
		assert.Equal(t, longestWait, spend(t, b))

		b.pause(retryAfter("60"))
		b.pause(retryAfter("1"))
		for range 2 * requestsPerSecond {
			_, err := b.take(t.Context())
			assert.True(t, HadNoEffect(err))
		}
		<-time.After(time.Minute)
		assert.Zero(t, spend(t, b))
	})
}
