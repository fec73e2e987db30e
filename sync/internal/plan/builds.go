package plan

import (
	"crypto/sha256"
	"encoding/json"
	"io/fs"
	"slices"

	"github.com/lockstep-gitops/lockstep/kustomize"
	"github.com/lockstep-gitops/lockstep/sync/internal/plan/diskcache"
	"github.com/lockstep-gitops/lockstep/sync/internal/redact"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/files"
)

// A recipe identifies all that a build is given, apart from the files.
type recipe string

func recipeOf(given ...any) recipe {
	sum := sha256.New()
	_ = json.NewEncoder(sum).Encode(given) // Specs, strings and limits always encode.
	return recipe(sum.Sum(nil))
}

// sharedBuilds spares a build that another cluster, the other revision or an earlier run has made.
// It only chooses what a [kustomize.Cache] starts from, and that still compares the options and the
// inputs itself.
type sharedBuilds struct {
	disk *diskcache.Cache
	// made has the builds of each recipe that succeeded, one for each state of the inputs.
	made map[recipe][]*kustomize.Cache
	// checked has the answers of isCurrent, which each round of a render asks for again.
	checked map[inputsCheck]bool
}

type inputsCheck struct {
	inputs kustomize.Inputs
	files  *files.FS
}

func newSharedBuilds(disk *diskcache.Cache) *sharedBuilds {
	return &sharedBuilds{disk: disk, made: map[recipe][]*kustomize.Cache{}, checked: map[inputsCheck]bool{}}
}

// through runs a build that uses a cache. That first gets what is known of the recipe and the files.
func (s *sharedBuilds) through(r recipe, from fs.FS, cache *kustomize.Cache, build func() (*kustomize.Result, error)) (*kustomize.Result, error) {
	known := s.find(r, from)
	// A cache that is good stays, since an app counts as untouched by having the very same result.
	if known != nil && (!cache.HasOptionsOf(known) || !s.isCurrent(cache, from)) {
		*cache = *known
	}
	result, err := build()
	if known == nil && err == nil {
		s.keep(r, *cache)
	}
	return result, err
}

func (s *sharedBuilds) find(r recipe, from fs.FS) *kustomize.Cache {
	if i := slices.IndexFunc(s.made[r], func(c *kustomize.Cache) bool { return s.isCurrent(c, from) }); i >= 0 {
		return s.made[r][i]
	}
	for exported := range s.disk.Values(string(r)) {
		if imported, ok := kustomize.ImportCache(exported, from); ok {
			s.made[r] = append(s.made[r], &imported)
			return &imported
		}
	}
	return nil
}

func (s *sharedBuilds) keep(r recipe, built kustomize.Cache) {
	if s.made[r] = append(s.made[r], &built); s.disk == nil {
		return
	}
	if exported, ok := built.Export(redact.HoldsClearSecret); ok {
		s.disk.Add(string(r), exported)
	}
}

// isCurrent reports whether a build would read the same from some files as it has before.
func (s *sharedBuilds) isCurrent(built *kustomize.Cache, from fs.FS) bool {
	tree, neverChanges := from.(*files.FS)
	if !neverChanges {
		return built.Inputs().Unchanged(from)
	}
	check := inputsCheck{built.Inputs(), tree}
	if _, isKnown := s.checked[check]; !isKnown {
		s.checked[check] = check.inputs.Unchanged(tree)
	}
	return s.checked[check]
}
