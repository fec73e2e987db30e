package git

import (
	"fmt"
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/git/gittest"
)

// BenchmarkOneLineIn50000Files polls and reads a one-line commit, and reports the
// heap that stays in use. The time includes the server's.
func BenchmarkOneLineIn50000Files(b *testing.B) {
	files := gittest.Files{}
	for i := range 50_000 {
		files[fmt.Sprintf("teams/%d/%d/%d.yaml", i/500, i/10, i)] = fmt.Sprintf("kind: ConfigMap\nmetadata:\n  name: app-%d\n", i)
	}
	repo, forge, c := served(b, files)

	start := time.Now()
	c.poll()
	cold, coldBytes := time.Since(start), forge.Traffic().PackBytes

	const changed = "teams/0/0/0.yaml"
	for i := 0; b.Loop(); i++ {
		b.StopTimer()
		repo.Commit("main", gittest.Files{changed: strconv.Itoa(i)})
		b.StartTimer()
		_, err := c.poll().Files.ReadFile(changed)
		require.NoError(b, err)
	}

	var memory runtime.MemStats
	runtime.GC()
	runtime.GC() // The first one only runs the finalizers of replaced packs.
	runtime.ReadMemStats(&memory)
	b.ReportMetric(cold.Seconds(), "cold-s")
	b.ReportMetric(float64(coldBytes), "cold-bytes")
	b.ReportMetric(float64(forge.Traffic().PackBytes)/float64(b.N), "pack-bytes/op")
	b.ReportMetric(float64(memory.HeapAlloc)/(1<<20), "heap-MiB")
	runtime.KeepAlive(c)
}
