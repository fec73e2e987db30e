package main

import (
	"context"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

func TestElectionTimingsThatCannotWorkAreRefusedByName(t *testing.T) {
	for flag, e := range map[string]election{
		"--leader-election-retry-period":   {15 * time.Second, 10 * time.Second, 0},
		"--leader-election-renew-deadline": {15 * time.Second, 2 * time.Second, 2 * time.Second},
		"--leader-election-lease-duration": {10500 * time.Millisecond, 10 * time.Second, 2 * time.Second},
	} {
		assert.ErrorContains(t, e.validate(), flag)
	}
}

func TestTheFenceClosesUnlessTheLeaseIsRenewed(t *testing.T) {
	const lease, app = "/apis/coordination.k8s.io/v1/namespaces/a/leases/lockstep", "/api/v1/namespaces/a/configmaps/b"
	synctest.Test(t, func(t *testing.T) {
		var options manager.Options
		fence := election{15 * time.Second, 10 * time.Second, 2 * time.Second}.configure(&options, &rest.Config{})
		voting, work := options.LeaderElectionConfig, fence.wrap(&rest.Config{})
		arrived := 0
		put := func(config *rest.Config, path string, takes time.Duration) error {
			server := roundTripper(func(*http.Request) (*http.Response, error) {
				arrived++
				<-time.After(takes)
				return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
			})
			request, err := http.NewRequestWithContext(t.Context(), http.MethodPut, path, http.NoBody)
			require.NoError(t, err)
			response, err := config.WrapTransport(server).RoundTrip(request)
			if err != nil {
				return err
			}
			return response.Body.Close()
		}

		assert.NoError(t, put(work, app, time.Hour), "a standby has nothing to lose")
		for range 2 {
			assert.NoError(t, put(voting, lease, 0))
			assert.NoError(t, put(work, app, 11*time.Second))
		}
		assert.ErrorIs(t, put(work, app, 2*time.Second), errLeaseExpired, "the answer came too late")

		arrived = 0
		assert.ErrorIs(t, put(work, app, 0), errLeaseExpired)
		assert.ErrorIs(t, put(voting, lease, 0), errLeaseExpired, "it would release its successor's Lease")
		assert.Zero(t, arrived)
	})
}

func TestALapsedLeaderExitsWithoutStoppingItsManager(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fence := election{15 * time.Second, 10 * time.Second, 2 * time.Second}.configure(&manager.Options{}, &rest.Config{})
		ctx, cancel := context.WithCancel(t.Context())
		managers := make(chan context.Context, 1)
		renewed := time.Now()
		fence.renewed(renewed)

		err := fence.run(ctx, func(running context.Context) error {
			managers <- running
			<-t.Context().Done()
			return nil
		})
		require.ErrorIs(t, err, errLeaseExpired)
		assert.Equal(t, 12*time.Second, time.Since(renewed))

		cancel()
		synctest.Wait()
		assert.NoError(t, (<-managers).Err())
	})
}

func TestALeaderThatIsAskedToStopWaitsForItsManager(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fence := election{15 * time.Second, 10 * time.Second, 2 * time.Second}.configure(&manager.Options{}, &rest.Config{})
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		renewed := time.Now()
		fence.renewed(renewed)

		err := fence.run(ctx, func(running context.Context) error {
			<-running.Done()
			<-time.After(20 * time.Second)
			return nil
		})
		require.NoError(t, err)
		assert.Equal(t, 21*time.Second, time.Since(renewed))
		assert.ErrorIs(t, fence.check(), errStopped)
	})
}
