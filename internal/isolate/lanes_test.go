package isolate

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBuildsThatHangLetQuickOnesPass(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const width, hanging = 2, 10
		l, release := newLanes(width), make(chan struct{})
		var running, finished atomic.Int32
		for range hanging {
			go func() {
				assert.NoError(t, l.run(t.Context(), func(ctx context.Context) error {
					assert.LessOrEqual(t, running.Add(1), int32(2*width))
					defer running.Add(-1)
					select {
					case <-ctx.Done():
						return context.Cause(ctx)
					case <-release:
						finished.Add(1)
						return nil
					}
				}))
			}()
		}
		synctest.Wait()
		require.NoError(t, l.run(t.Context(), func(context.Context) error { return nil }))

		close(release)
		synctest.Wait()
		assert.EqualValues(t, hanging, finished.Load(), "a slow build is put off, not dropped")
		assert.Empty(t, l.quick)
		assert.Empty(t, l.slow)
	})
}

func TestABuildThatIgnoresItsStopLeavesTheQuickLane(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, release := newLanes(1), make(chan struct{})
		for range 2 {
			go func() { assert.NoError(t, l.run(t.Context(), func(context.Context) error { <-release; return nil })) }()
		}
		synctest.Wait()
		assert.NoError(t, l.run(t.Context(), func(context.Context) error { return nil }))
		close(release)
	})
}
