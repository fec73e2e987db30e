package member

import (
	"context"
	"embed"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/lockstep-gitops/lockstep/test/internal/tools"
)

// The main classes of [JobSources].
const (
	// StreamJob runs until it is stopped.
	StreamJob = "Jobs$Stream"
	// BatchJob completes at once.
	BatchJob = "Jobs$Batch"
	// HeldJob is a BatchJob whose main method waits while the map [JobHolds] has the value "hold"
	// under the key [HeldJob].
	HeldJob = "Jobs$Held"
	// SlowJob runs while [JobHolds] has the value "hold" under its key. Then it completes, and
	// [JobLog] gets an entry with "completed".
	SlowJob = "Jobs$Slow"
	// FailingJob fails on its first item, with the message "no price for pears".
	FailingJob = "Jobs$Failing"
	// FragileJob is a FailingJob that is suspended in place of failing.
	FragileJob = "Jobs$Fragile"
	// ThrowingJob submits nothing: its main method throws "no licence for plums".
	ThrowingJob = "Jobs$Throwing"
)

// The maps of strings through which a test follows and steers the jobs.
const (
	// JobLog gets an entry for each call of a main method, whose value is the class. Each
	// execution of a StreamJob adds one with "started", and one with "stopped".
	JobLog   = "lockstep-test-job-log"
	JobHolds = "lockstep-test-job-holds"
)

// JobSources has Jet jobs for [BuildJar]. No member has their classes.
//
//go:embed jobs/*.java
var JobSources embed.FS

// BuildJar compiles against Hazelcast the sources in the folders at the top of a tree.
func BuildJar(ctx context.Context, box tools.Box, sources fs.FS) ([]byte, error) {
	distribution, err := Get(ctx, box)
	if err != nil {
		return nil, err
	}
	digest, err := digestOf(sources)
	if err != nil {
		return nil, err
	}
	dir, err := box.Folder(ctx, "jobs-"+digest, func(dir string) error { return compile(ctx, box, sources, distribution.Classpath(), dir) })
	if err != nil {
		return nil, err
	}
	return os.ReadFile(filepath.Join(dir, jarName))
}
