package isolate

import (
	"os"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The job takes so many bytes, and answers with the ID of its process.
func init() {
	Serve("test", func(pipe Pipe) error {
		var size int
		if err := pipe.Decode(&size); err != nil {
			return err
		}
		taken := make([]byte, size)
		defer runtime.KeepAlive(taken)
		if size > 0 {
			select {} // Only a limit ends it.
		}
		return pipe.Encode(os.Getpid())
	})
}

func TestAPoolUsesAChildAgainUntilItFails(t *testing.T) {
	pool, roomy := NewPool("test"), Limits{Memory: 1 << 30, Time: time.Minute}
	run := func(limits Limits, size int) (id int, err error) {
		err = pool.Run(t.Context(), limits, func(pipe Pipe) error {
			if err := pipe.Encode(size); err != nil {
				return err
			}
			return pipe.Decode(&id)
		})
		return id, err
	}
	idOfNext := func() int {
		id, err := run(roomy, 0)
		require.NoError(t, err)
		return id
	}
	first := idOfNext()
	assert.Equal(t, first, idOfNext())

	require.NoError(t, pool.idle[0].cmd.Process.Kill())
	assert.NotEqual(t, first, idOfNext(), "a child that has died meanwhile fails no job")

	_, err := run(Limits{Memory: 64 << 20, Time: time.Minute}, 128<<20)
	require.ErrorIs(t, err, ErrMemory, "each job has its own limits")
	idOfNext()
	_, err = run(Limits{Memory: 1 << 30, Time: 100 * time.Millisecond}, 1)
	require.ErrorIs(t, err, ErrTime)
	assert.Empty(t, pool.idle)
}
