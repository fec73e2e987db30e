package kustomize_test

import (
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/kustomize"
)

// history is a repository and a Kustomization under random edits.
type history struct {
	*rand.Rand

	files tree
	dir   string
	opts  kustomize.Options
}

func pick[T any](h *history, choices ...T) T { return choices[h.IntN(len(choices))] }

func (h *history) folder() string { return pick(h, "app", "app", "app/sub", "base", "part", "other") }

func (h *history) word() string { return fmt.Sprint("w", h.IntN(1000)) }

// existing picks a file. Sorting keeps the choice a function of the seed.
func (h *history) existing() string {
	return pick(h, append(slices.Sorted(maps.Keys(h.files)), "README.md")...)
}

func (h *history) edit() {
	pick(h, h.writeManifest, h.writeManifest, h.writeKustomization, h.writeKustomization, h.removeKustomization,
		h.writeOther, h.remove, h.rename, h.corrupt, h.changeOptions)()
}

func (h *history) writeManifest() {
	name := path.Join(h.folder(), pick(h, "a.yaml", "b.yaml", "c.yml"))
	h.files[name] = configMapWith(strings.ReplaceAll(name, "/", "-"), pick(h, h.word(), "${v}"))
}

func (h *history) writeOther() {
	h.files[path.Join(h.folder(), pick(h, "README.md", "docs/guide.md", "settings.env"))] = "KEY=" + h.word()
}

// writeKustomization mostly names things that exist, so that most builds pass.
func (h *history) writeKustomization() {
	dir := h.folder()
	has := func(name string) bool {
		_, exists := h.files[path.Join(dir, name)]
		return exists && h.IntN(4) > 0 || h.IntN(40) == 0
	}
	text := "resources:\n"
	for _, name := range []string{"a.yaml", "b.yaml", "c.yml"} {
		if has(name) {
			text += "- " + name + "\n"
		}
	}
	for _, base := range []string{"../base", "sub"} {
		if dir == "app" && has(base+"/kustomization.yaml") {
			text += "- " + base + "\n"
		}
	}
	if dir == "app" && has("../part/kustomization.yaml") {
		text += "components: [../part]\n"
	}
	if has("settings.env") {
		text += fmt.Sprintf("configMapGenerator: [{name: %s, %s: [settings.env]}]\n", path.Base(dir), pick(h, "files", "envs"))
	}
	if dir == "part" {
		text = component + text
	}
	h.files[dir+"/kustomization.yaml"] = text + "nameSuffix: -" + h.word()
}

func (h *history) removeKustomization() { delete(h.files, h.folder()+"/kustomization.yaml") }

func (h *history) remove() { delete(h.files, h.existing()) }

func (h *history) rename() {
	from := h.existing()
	content := h.files[from]
	delete(h.files, from)
	h.files[path.Join(h.folder(), path.Base(from))+pick(h, "", "", ".off")] = content
}

func (h *history) corrupt() { h.files[h.existing()] += pick(h, "\n\tbroken", "\n---\nforeign: yaml") }

func (h *history) changeOptions() {
	switch h.IntN(5) {
	case 0:
		h.opts.TargetNamespace = pick(h, "", h.word())
	case 1:
		h.opts.Substitution = pick(h, nil, &kustomize.Substitution{Variables: map[string]string{pick(h, "v", "v", "u"): h.word()}})
	case 2:
		h.opts.Components, h.opts.IgnoreMissingComponents = pick(h, nil, []string{"../part"}), pick(h, true, true, false)
	case 3:
		h.opts.CommonLabels = map[string]string{"team": h.word()}
	default:
		h.dir = pick(h, "app", "app", "base")
	}
}

func TestCachedBuildEqualsFreshBuild(t *testing.T) {
	var hits, misses, errorHits, errorMisses int
	for seed := range uint64(8) {
		h := &history{Rand: rand.New(rand.NewPCG(seed, 0)), files: tree{"app/a.yaml": configMap("first")}, dir: "app"}
		var cache kustomize.Cache
		var last *kustomize.Result
		var lastErr error
		sound := *h
		sound.files = maps.Clone(h.files)

		for step := range 80 {
			if lastErr != nil && h.IntN(3) == 0 {
				h.files, h.dir, h.opts = maps.Clone(sound.files), sound.dir, sound.opts
			} else {
				h.edit()
			}
			files := pick[fs.FS](h, h.files.fs(), &hashedFS{MapFS: h.files.fs()}, struct{ fs.FS }{h.files.fs()})
			where := fmt.Sprintf("seed %d, step %d", seed, step)

			cached, cachedErr := cache.Build(t.Context(), files, h.dir, h.opts)
			fresh, freshErr := kustomize.Build(t.Context(), files, h.dir, h.opts)
			if freshErr != nil {
				require.EqualError(t, cachedErr, freshErr.Error(), where)
			} else {
				require.NoError(t, cachedErr, where)
				require.Equal(t, fresh.Objects, cached.Objects, where)
				sound.files, sound.dir, sound.opts = maps.Clone(h.files), h.dir, h.opts
			}

			switch {
			case cachedErr == nil && cached == last:
				hits++
			case cachedErr == nil:
				misses++
			case cachedErr == lastErr: //nolint:errorlint // Identity is what shows a hit.
				errorHits++
			default:
				errorMisses++
			}
			last, lastErr = cached, cachedErr
		}
	}
	t.Logf("results: %d hits, %d misses; errors: %d hits, %d misses", hits, misses, errorHits, errorMisses)
	for _, count := range []int{hits, misses, errorHits, errorMisses} {
		assert.Greater(t, count, 25, "each outcome must be common, or the test shows little")
	}
}
