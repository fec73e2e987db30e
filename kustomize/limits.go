package kustomize

import (
	"cmp"
	"time"

	"github.com/lockstep-gitops/lockstep/kustomize/internal/limit"
)

// Limits bound what one build may cost. A field that is zero has its default.
// An error for a limit names the flag of Lockstep's that sets it.
type Limits struct {
	// FileSize is the most bytes in a file that the build reads.
	FileSize int64
	// Objects is the most objects that the files may declare.
	Objects int
	// Bases is the most bases and components, each counted as often as it is used.
	Bases int
	// YAMLDepth is how deeply maps and lists may be nested.
	YAMLDepth int
	// YAMLAliases is the most nodes that the aliases of one file may expand to.
	// Every 64 bytes of a value count as one more node.
	YAMLAliases int
	// Memory, in bytes, and Time bound a child process. A build that may need much
	// of either runs in one.
	Memory int64
	Time   time.Duration
}

// WithDefaults returns the limits that are in force.
func (l Limits) WithDefaults() Limits {
	return Limits{
		FileSize:    cmp.Or(l.FileSize, 32<<20),
		Objects:     cmp.Or(l.Objects, 10_000),
		Bases:       cmp.Or(l.Bases, 10_000),
		YAMLDepth:   cmp.Or(l.YAMLDepth, 200),
		YAMLAliases: cmp.Or(l.YAMLAliases, 250_000),
		Memory:      cmp.Or(l.Memory, 512<<20),
		Time:        cmp.Or(l.Time, 2*time.Minute),
	}
}

func (l Limits) native() limit.Set { return limit.Set(l.WithDefaults()) }
