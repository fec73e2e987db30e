package isolate

import (
	"encoding/gob"
	"io"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// maxStack makes an endless recursion fail long before it has taken Go's
// default of a gigabyte.
const maxStack = 32 << 20

// Serve does a job and exits, if this process was started for that job. Call it from init: a hook
// for main to call could be forgotten, and each job would then start the importer's whole
// program, or its test suite, again.
func Serve(job string, work func(Pipe) error) {
	if os.Getenv(marker) != job {
		return
	}
	debug.SetMaxStack(maxStack)
	debug.SetGCPercent(100) // Go's default. The parent has turned it off for the start.
	if serve(os.Stdin, os.Stdout, work) != nil {
		os.Exit(1)
	}
	os.Exit(0)
}

func serve(from io.Reader, to io.Writer, work func(Pipe) error) error {
	if _, err := io.WriteString(to, handshake); err != nil {
		return err
	}
	pipe := Pipe{gob.NewEncoder(to), gob.NewDecoder(from)}
	var limits Limits
	if err := pipe.Decode(&limits); err != nil {
		return err
	}
	// A parent that has died cannot enforce the deadline.
	time.AfterFunc(limits.Time+time.Second, func() { os.Exit(1) })
	watchMemory(limits.Memory)
	return work(pipe)
}

// watchMemory ends the process once it holds more than it may. Go's own limit only
// makes the collector try harder, and one on addresses would count what Go reserves.
func watchMemory(most int64) {
	debug.SetMemoryLimit(most / 8 * 7)
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}, {Name: "/memory/classes/heap/free:bytes"}}
	check := func() {
		metrics.Read(samples)
		if samples[0].Value.Uint64()-samples[1].Value.Uint64()-samples[2].Value.Uint64() > uint64(most) {
			os.Exit(exitMemory)
		}
	}
	check()
	go func() {
		for range time.Tick(5 * time.Millisecond) {
			check()
		}
	}()
}
