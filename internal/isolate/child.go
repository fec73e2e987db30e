package isolate

import (
	"context"
	"encoding/gob"
	"errors"
	"io"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	// maxStack makes an endless recursion fail long before it has taken Go's
	// default of a gigabyte.
	maxStack = 32 << 20
	// maxIdleMemory is what a child may keep of a job's garbage.
	maxIdleMemory = 64 << 20
)

// Serve does a job as often as it is asked to and exits, if this process was started for that job. Call it from init: a hook
// for main to call could be forgotten, and each job would then start the importer's whole
// program, or its test suite, again.
func Serve(job string, work func(Pipe) error) {
	if os.Getenv(marker) != job {
		return
	}
	debug.SetMaxStack(maxStack)
	debug.SetGCPercent(100) // Go's default. The parent has turned it off for the start.
	if !errors.Is(serve(os.Stdin, os.Stdout, work), io.EOF) {
		os.Exit(1)
	}
	os.Exit(0)
}

func serve(from io.Reader, to io.Writer, work func(Pipe) error) error {
	if _, err := io.WriteString(to, handshake); err != nil {
		return err
	}
	pipe := Pipe{gob.NewEncoder(to), gob.NewDecoder(from)}
	for {
		var limits Limits
		if err := pipe.Decode(&limits); err != nil {
			return err // The parent has no more work, or has died.
		}
		// A parent that has died cannot enforce the deadline.
		deadline := time.AfterFunc(limits.Time+time.Second, func() { os.Exit(1) })
		stopWatching := watchMemory(limits.Memory)
		if err := work(pipe); err != nil {
			return err
		}
		deadline.Stop()
		if stopWatching(); memoryInUse() > maxIdleMemory {
			debug.FreeOSMemory()
		}
	}
}

// watchMemory ends the process once it holds more than it may. Go's own limit only
// makes the collector try harder, and one on addresses would count what Go reserves.
func watchMemory(most int64) (stop func()) {
	debug.SetMemoryLimit(most / 8 * 7)
	check := func() {
		if memoryInUse() > uint64(most) {
			os.Exit(exitMemory)
		}
	}
	check()
	ctx, stop := context.WithCancel(context.Background())
	go wait.Until(check, 5*time.Millisecond, ctx.Done())
	return stop
}

func memoryInUse() uint64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}, {Name: "/memory/classes/heap/free:bytes"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64() - samples[1].Value.Uint64() - samples[2].Value.Uint64()
}
