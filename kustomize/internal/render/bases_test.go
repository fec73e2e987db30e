package render

import (
	"bytes"
	"fmt"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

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
