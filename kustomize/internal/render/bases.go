package render

import (
	"slices"
	"sync"

	"github.com/lockstep-gitops/lockstep/kustomize/internal/limit"
	"github.com/lockstep-gitops/lockstep/kustomize/internal/pipeline"
)

const (
	// cachedWeight is in nodes, and comes to about 6 MiB.
	cachedWeight = 32_000
	// cachedVersions bounds the bases at one path: those of other commits, or of other repositories.
	cachedVersions = 4
	// weightOfQuestion is what a question takes in memory, with its share of the base's own record.
	weightOfQuestion = 2
)

// sharedBases serves every build of the process, whoever it is for. That is safe because a build
// gets a base only after it has read the same content from its own repository.
var sharedBases = &baseCache{capacity: cachedWeight}

// A baseCache holds the bases that were used last. It is safe for concurrent use,
// and the zero value holds nothing.
type baseCache struct {
	capacity int

	mu sync.Mutex
	// bases has the most recently used first.
	bases []*builtBase
}

type baseKey struct {
	dir    string
	limits limit.Set
}

// A builtBase is what a base gives the kustomization that lists it. In a cache, it never changes.
type builtBase struct {
	key     baseKey
	objects *pipeline.Set
	// questions are all that building it asked of the repository.
	questions []question
	// folders are those of the bases and components within.
	folders []string
	cost    cost
	// weight is set by admits.
	weight int
}

// admits refuses a base that has anything decrypted, or that is too large. The files' bytes
// count too, as comments have no nodes.
func (c *baseCache) admits(base *builtBase) bool {
	base.weight = max(base.objects.Weight(), base.cost.weight()) + weightOfQuestion*len(base.questions)
	return base.weight <= c.capacity && base.cost.isSmallPiece() && !slices.ContainsFunc(base.questions, question.hasDecrypted)
}

// versions returns the bases that have been built under a key, the most recently used first.
func (c *baseCache) versions(key baseKey) (found []*builtBase) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, base := range c.bases {
		if base.key == key {
			found = append(found, base)
		}
	}
	return found
}

// put makes an admitted base the most recently used, and drops those that no longer fit.
func (c *baseCache) put(base *builtBase) {
	c.mu.Lock()
	defer c.mu.Unlock()
	weight, versions := base.weight, 1
	c.bases = slices.Insert(slices.DeleteFunc(c.bases, func(other *builtBase) bool {
		if other.key == base.key {
			// Builds that start together each bring the same base.
			if slices.Equal(other.questions, base.questions) {
				return true
			}
			if versions++; versions > cachedVersions {
				return true
			}
		}
		weight += other.weight
		return weight > c.capacity
	}), 0, base)
}
