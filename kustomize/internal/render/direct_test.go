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

// These are too rare among random repositories.
func TestADirectBuildHasKustomizesQuirks(t *testing.T) {
	const (
		account = "---\n{apiVersion: v1, kind: ServiceAccount, metadata: {name: a, namespace: %s}}\n"
		binding = "---\n{apiVersion: rbac.authorization.k8s.io/v1, kind: %s, metadata: {name: b, namespace: z}, subjects: [{kind: ServiceAccount, name: a, namespace: x}]}\n"
	)
	for name, test := range map[string]struct{ baseEdits, base, edits, objects string }{
		"a label that a base has set in several places is patched in one": {
			baseEdits: "commonLabels: {app: a}", base: "{apiVersion: v1, kind: Service, metadata: {name: a}}",
			edits: "labels: [{pairs: {app: b}}]",
		},
		"a role binding follows an account in another namespace": {
			edits: "namePrefix: p-", objects: fmt.Sprintf(account+binding, "x", "RoleBinding"),
		},
		"a subject's namespace is the present one": {
			baseEdits: "namespace: x\nnamePrefix: p-", base: fmt.Sprintf(account, "old"),
			objects: fmt.Sprintf(binding, "ClusterRoleBinding"),
		},
		"a subject's namespace is the original one once any object comes from there": {
			baseEdits: "namespace: x\nnamePrefix: p-", base: fmt.Sprintf(account, "old"),
			objects: fmt.Sprintf(binding, "ClusterRoleBinding") + "---\n{apiVersion: v1, kind: Secret, metadata: {name: other, namespace: x}}",
		},
		"a block keeps the line before a last comment": {base: "kind: A\nmetadata: {name: a}\nlist:\n- |+\n kept\n\n# A comment"},
		"an image is renamed twice": {
			edits:   "images: [{name: none}, {name: a, newName: b}, {name: b, newTag: new}]",
			objects: "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{image: a}], initContainers: null}}",
		},
	} {
		files := mapOf(map[string]string{
			"base/kustomization.yaml": "resources: [a.yaml]\n" + test.baseEdits, "base/a.yaml": test.base,
			"app/kustomization.yaml": "resources: [../base, a.yaml]\n" + test.edits, "app/a.yaml": test.objects,
		})
		assert.Equal(t, builtDirectly, compareDirect(t, files, overlay, &baseCache{capacity: cachedWeight}, name), name)
	}
}

// Allocations stand for time, which a busy machine blurs.
func TestTenTimesTheObjectsCostAboutTenTimesAsMuch(t *testing.T) {
	allocations := func(count int) float64 {
		var objects, patches string
		for i := range count {
			objects += fmt.Sprintf("---\n{apiVersion: v1, kind: Pod, metadata: {name: n%d}, spec: {containers: [{image: i%[1]d}], volumes: [{configMap: {name: c}}]}}\n", i)
			patches += fmt.Sprintf("- {target: {name: n%d}, patch: '- {op: add, path: /a, value: b}'}\n", i)
		}
		files := mapOf(map[string]string{"app/a.yaml": objects, "app/kustomization.yaml": "resources: [a.yaml]\nnamePrefix: p-\nnamespace: x\n" +
			"commonLabels: {a: b}\nimages: [{name: i1, newTag: new}]\nconfigMapGenerator: [{name: c}]\npatches:\n" + patches})
		return testing.AllocsPerRun(1, func() {
			_, ok := renderBy(t, files, overlay, false, directly(&baseCache{}))
			require.True(t, ok)
		})
	}
	assert.Less(t, allocations(100), 11*allocations(10))
}
