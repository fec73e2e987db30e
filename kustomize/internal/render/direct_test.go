package render

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/kustomize/internal/inputs"
)

// A rendering is all that a caller can see of a build.
type rendering struct {
	objects, files []string
	inputs         string
}

// renderBy reports false if a way to build gives no result.
func renderBy(t *testing.T, files fs.FS, request Request, ownProcess bool, way func(*build) ([]Manifest, bool)) (rendering, bool) {
	t.Helper()
	recorder := inputs.NewRecorder(t.Context(), files, request.Limits.FileSize)
	_, err := recorder.Stat(request.Dir)
	require.NoError(t, err)
	manifests, ok := way(newBuild(unencrypted{recorder}, request, ownProcess))
	seen := rendering{inputs: recorder.Log().Digest()}
	for _, m := range manifests {
		seen.objects, seen.files = append(seen.objects, string(m.JSON)), append(seen.files, m.File)
	}
	return seen, ok
}

func directly(bases *baseCache) func(*build) ([]Manifest, bool) {
	return func(b *build) ([]Manifest, bool) {
		return fromRoot(b, func(root *kustomization) ([]Manifest, bool) {
			manifests, err := b.direct(root, bases)
			return manifests, err == nil
		})
	}
}

// fromRoot runs one shortcut alone. A panic is one more way for it to give no result.
func fromRoot(b *build, shortcut func(*kustomization) ([]Manifest, bool)) (_ []Manifest, ok bool) {
	defer func() { ok = recover() == nil && ok }()
	root, err := b.loadRoot()
	if err != nil {
		return nil, false
	}
	return shortcut(root)
}

type outcome string

const (
	builtDirectly outcome = "built directly"
	// tracedBetter is builtDirectly, but with another declaring file. After a run of kustomize that
	// is a guess by the object's name, which a patch that renames can mislead.
	tracedBetter    outcome = "built directly, with another declaring file"
	leftToKustomize outcome = "left to kustomize"
	failed          outcome = "failed"
)

// compareDirect holds a direct build, with a cache and without, to one run of kustomize.
func compareDirect(t *testing.T, files fs.FS, request Request, bases *baseCache, where string) outcome {
	t.Helper()
	uncached, isDirect := renderBy(t, files, request, false, directly(&baseCache{}))
	cached, isDirectCached := renderBy(t, files, request, false, directly(bases))
	require.Equal(t, isDirect, isDirectCached, where)
	require.Equal(t, uncached, cached, where)

	var err error
	want, ok := renderBy(t, files, request, true, func(b *build) (manifests []Manifest, _ bool) {
		manifests, err = b.run()
		return manifests, err == nil
	})
	switch {
	case isDirect:
		require.NoError(t, err, where)
		require.Equal(t, want.objects, cached.objects, where)
		require.Equal(t, want.inputs, cached.inputs, where)
		if !slices.Equal(want.files, cached.files) {
			return tracedBetter
		}
		return builtDirectly
	case ok:
		return leftToKustomize
	default:
		return failed
	}
}

func TestADirectBuildEqualsKustomize(t *testing.T) {
	outcomes, bases := map[outcome]int{}, &baseCache{capacity: cachedWeight}
	for seed := range *seeds / 2 {
		a := &author{shuffler: shuffler{rand.New(rand.NewPCG(seed, 1)), []int{0, 100}[seed%2]}, files: fstest.MapFS{}}
		// Most random folders have a conflict. Only one that a direct build takes can show it wrong.
		write := func(request Request, given ...listed) (objects []known) {
			for range 10 {
				objects = a.folder(request.Dir, given, a.IntN(2), "Kustomization")
				if _, ok := renderBy(t, a.files, request, false, directly(bases)); ok {
					break
				}
			}
			return objects
		}
		base := listed{"../base", write(Request{Dir: "base", Limits: roomy})}
		for round := range 2 {
			request := Request{Dir: "app", Limits: roomy, Overrides: Overrides{Namespace: a.one("", "", "", "target")}}
			write(request, base)
			if round == 1 {
				changed := a.files["base/objects.yaml"]
				changed.Data = bytes.ReplaceAll(changed.Data, []byte("name: a"), []byte("name: d"))
			}
			outcomes[compareDirect(t, a.files, request, bases, fmt.Sprintf("seed %d, round %d", seed, round))]++
		}
	}
	t.Log(outcomes)
	assert.Greater(t, outcomes[builtDirectly], 2*outcomes[failed], "most builds must pass, or the test shows little")
	assert.Greater(t, outcomes[builtDirectly], 5*(outcomes[leftToKustomize]+outcomes[tracedBetter]), "the other outcomes must be rare")
}

func TestADirectBuildEqualsKustomizeInEachFolder(t *testing.T) {
	files, outcomes, bases := os.DirFS(*repositories), map[outcome]int{}, &baseCache{capacity: cachedWeight}
	require.NoError(t, fs.WalkDir(files, ".", func(dir string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		for _, overrides := range []Overrides{{}, {Namespace: "target", NamePrefix: "p-"}} {
			request := Request{Dir: dir, Overrides: overrides, Limits: roomy}
			// What is left to kustomize may be large, and proves nothing.
			if _, ok := renderBy(t, files, request, false, directly(bases)); ok {
				outcomes[compareDirect(t, files, request, bases, dir)]++
			} else {
				outcomes[leftToKustomize]++
			}
		}
		return nil
	}))
	t.Log(outcomes)
	assert.Positive(t, outcomes[builtDirectly])
}

func mapOf(files map[string]string) fstest.MapFS {
	mapped := fstest.MapFS{}
	for name, content := range files {
		mapped[name] = &fstest.MapFile{Data: []byte(content)}
	}
	return mapped
}

const configMapA = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}\n"

func TestWhatADirectBuildLeavesToKustomize(t *testing.T) {
	for name, test := range map[string]struct {
		kustomization string
		want          outcome
	}{
		"a base":                      {"resources: [../base]", builtDirectly},
		"a name that is about to go":  {"resources: [../base]\nnamePrefix: a\nconfigMapGenerator: [{name: aa}]", builtDirectly},
		"an order":                    {"resources: [../base]\nsortOptions: {order: fifo}", leftToKustomize},
		"origins":                     {"resources: [../base]\nbuildMetadata: [originAnnotations]", leftToKustomize},
		"a label with fields":         {"resources: [../base]\nlabels: [{pairs: {a: b}, fields: [{path: c, create: true}]}]", leftToKustomize},
		"a patch that copies":         {"resources: [../base]\npatches: [{target: {name: a}, patch: '- {op: copy, from: /kind, path: /k}'}]", leftToKustomize},
		"a base twice":                {"resources: [../base, ../base]", failed},
		"a base above":                {"resources: [..]", failed},
		"two entries run together":    {"resources: ['../base - ../../base']", failed},
		"a patch that matches nobody": {"patches: [{path: ../base/a.yaml}]", failed},
		"a string that YAML mangles":  {"resources: [../base]\ncommonAnnotations: {a: \"\\x7f\"}", failed},
	} {
		files := mapOf(map[string]string{
			"kustomization.yaml": "resources: [base]", "app/kustomization.yaml": test.kustomization,
			"base/kustomization.yaml": "resources: [a.yaml]", "base/a.yaml": configMapA,
		})
		assert.Equal(t, test.want, compareDirect(t, files, Request{Dir: "app", Limits: roomy}, &baseCache{}, name), name)
	}
}

func TestADirectBuildThatOutgrowsASharedProcessStops(t *testing.T) {
	repeat := func(count int, format string) (text string) {
		parts := make([]string, count)
		for i := range parts {
			parts[i] = fmt.Sprintf(format, i)
		}
		return strings.Join(parts, "")
	}
	for name, test := range map[string]struct{ edits, objects string }{
		"a long value for each object": {
			"commonAnnotations: {a: " + strings.Repeat("x", 200_000) + "}",
			repeat(100, "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: n%d}}\n"),
		},
		"many objects": {"namePrefix: p-", repeat(sharedDirectObjects+1, "---\n{kind: A, metadata: {name: n%d}}\n")},
		"a long name for each container": {
			"images: [{name: a, newName: " + strings.Repeat("x", 100_000) + "}]",
			"{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [" + repeat(300, "{name: c%d, image: a},") + "]}}",
		},
	} {
		files := mapOf(map[string]string{"app/kustomization.yaml": "resources: [a.yaml]\n" + test.edits, "app/a.yaml": test.objects})
		recorder := inputs.NewRecorder(t.Context(), files, roomy.FileSize)
		cache := &FileCache{Sum: func(name string) ([sha256.Size]byte, error) { return recorder.Sum(name, nil) }}
		_, err := InSharedProcess(unencrypted{recorder}, Request{Dir: "app", Limits: roomy}, cache)
		assert.ErrorIs(t, err, ErrNeedsOwnProcess, name)
	}
}

// endingAt is a repository whose build is abandoned once it has read a file.
type endingAt struct {
	Repository

	name string
	end  func()
}

func (e endingAt) ReadFile(name string) ([]byte, error) {
	if name == e.name {
		defer e.end()
	}
	return e.Repository.ReadFile(name)
}

func TestAnAbandonedDirectBuildStopsWithoutAnotherRead(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	files := mapOf(map[string]string{"app/kustomization.yaml": "resources: [a.yaml]\nnamePrefix: p-", "app/a.yaml": configMapA})
	repository := endingAt{unencrypted{inputs.NewRecorder(ctx, files, roomy.FileSize)}, "app/a.yaml", cancel}
	_, err := newBuild(repository, overlay, false).shortcut(&FileCache{})
	assert.ErrorIs(t, err, context.Canceled)
}

// overlayOf has a folder "app" on a base with a file, a generator and a base of its own.
func overlayOf(value string) fstest.MapFS {
	return mapOf(map[string]string{
		"app/kustomization.yaml":        "resources: [../base]\nnamePrefix: p-",
		"base/kustomization.yaml":       "resources: [inner]\nsecretGenerator: [{name: s, envs: [s.env]}]",
		"base/s.env":                    "key=" + value,
		"base/inner/kustomization.yaml": "resources: [a.yaml]",
		"base/inner/a.yaml":             configMapA,
	})
}

var overlay = Request{Dir: "app", Limits: roomy}

func TestABaseIsReusedOnlyWhileAllThatItReadIsTheSame(t *testing.T) {
	for name, test := range map[string]struct {
		change func(fstest.MapFS, *Request)
		reused bool
		want   outcome
	}{
		"another overlay":       {func(_ fstest.MapFS, r *Request) { r.Overrides.NamePrefix = "q-" }, true, builtDirectly},
		"a file beside it":      {func(f fstest.MapFS, _ *Request) { f["base/README.md"] = &fstest.MapFile{} }, true, builtDirectly},
		"a generator's file":    {func(f fstest.MapFS, _ *Request) { f["base/s.env"].Data = []byte("a=b") }, false, builtDirectly},
		"an inner base":         {func(f fstest.MapFS, _ *Request) { f["base/inner/a.yaml"].Data = nil }, false, builtDirectly},
		"a file that is gone":   {func(f fstest.MapFS, _ *Request) { delete(f, "base/inner/a.yaml") }, false, failed},
		"a path that it missed": {func(f fstest.MapFS, _ *Request) { f["base/Kustomization"] = &fstest.MapFile{} }, false, failed},
		"a lower limit":         {func(_ fstest.MapFS, r *Request) { r.Limits.YAMLDepth = 1 }, false, failed},
	} {
		t.Run(name, func(t *testing.T) {
			files, request, bases := overlayOf("a"), overlay, &baseCache{capacity: cachedWeight}
			compareDirect(t, files, request, bases, "at first")
			first := bases.versions(baseKey{"base", roomy})[0]

			test.change(files, &request)
			assert.Equal(t, test.want, compareDirect(t, files, request, bases, "after the change"))
			assert.Equal(t, test.reused, test.want == builtDirectly && bases.versions(baseKey{"base", roomy})[0] == first)
		})
	}
}

func TestACachedBaseCountsTowardsTheLimits(t *testing.T) {
	files, request, bases := overlayOf("a"), overlay, &baseCache{capacity: cachedWeight}
	request.Limits.Objects = 2
	require.Equal(t, builtDirectly, compareDirect(t, files, request, bases, "within the limit"))
	files["app/kustomization.yaml"].Data = []byte("resources: [../base]\nconfigMapGenerator: [{name: third}]")
	assert.Equal(t, failed, compareDirect(t, files, request, bases, "past the limit"))
}

// withKeys decrypts by turning "locked" into "open".
type withKeys struct{ Repository }

func (w withKeys) Decrypt(name string) ([]byte, error) {
	data, err := w.ReadFile(name)
	return bytes.ReplaceAll(data, []byte("locked"), []byte("open")), err
}

func TestWhatIsDecryptedIsNeverShared(t *testing.T) {
	const open = "b3Blbg=="
	files, bases := overlayOf("locked"), &baseCache{capacity: cachedWeight}
	decrypting := func(b *build) ([]Manifest, bool) {
		b.repository = withKeys{b.repository}
		return directly(bases)(b)
	}
	for round := range 2 {
		got, _ := renderBy(t, files, overlay, false, decrypting)
		assert.Contains(t, fmt.Sprint(got.objects), open)
		assert.Len(t, bases.versions(baseKey{"base", roomy}), round, "only the build without keys leaves its base")

		got, ok := renderBy(t, files, overlay, false, directly(bases))
		require.True(t, ok)
		assert.NotContains(t, fmt.Sprint(got.objects), open)
	}

	files["app/kustomization.yaml"].Data = []byte("resources: [../base]\nconfigMapGenerator: [{name: c, envs: [../base/s.env]}]")
	_, ok := renderBy(t, files, overlay, false, decrypting)
	assert.False(t, ok, "a file that is used both ways is left to kustomize")
}

func TestTheCacheOfBasesIsBounded(t *testing.T) {
	for _, capacity := range []int{150, cachedWeight} {
		bases := &baseCache{capacity: capacity}
		for i := range 2 * cachedVersions {
			renderBy(t, overlayOf(fmt.Sprint(i)), overlay, false, directly(bases))
		}
		weight := 0
		for _, base := range bases.bases {
			weight += base.weight
		}
		assert.Positive(t, weight)
		assert.LessOrEqual(t, weight, capacity)
		assert.LessOrEqual(t, len(bases.versions(baseKey{"base", roomy})), cachedVersions)
	}
}

func TestBuildsShareABaseAtTheSameTime(t *testing.T) {
	loadSchema()
	bases, got := &baseCache{capacity: cachedWeight}, make([]rendering, 12)
	var builds sync.WaitGroup
	for i := range got {
		builds.Go(func() { got[i], _ = renderBy(t, overlayOf(fmt.Sprint(i%2)), overlay, false, directly(bases)) })
	}
	builds.Wait()
	for i := range got {
		want, _ := renderBy(t, overlayOf(fmt.Sprint(i%2)), overlay, false, directly(&baseCache{}))
		assert.Equal(t, want, got[i])
	}
}
