package kustomize_test

import (
	"context"
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/kustomize"
)

// diamonds has levels of two bases, each of which uses both of the next level.
func diamonds(levels int) tree {
	files := tree{"app/kustomization.yaml": "resources: [../0a, ../0b]"}
	for i := range levels {
		uses := fmt.Sprintf("resources: [../%[1]da, ../%[1]db]", i+1)
		if i == levels-1 {
			uses = "resources: []"
		}
		files[fmt.Sprint(i, "a/kustomization.yaml")], files[fmt.Sprint(i, "b/kustomization.yaml")] = uses, uses
	}
	return files
}

func TestEachLimitIsExactAndNamesItsFlag(t *testing.T) {
	one := func(more string) tree { return tree{"app/a.yaml": configMap("a") + more} }
	for want, test := range map[string]struct {
		files tree
		most  int
		set   func(*kustomize.Limits, int)
	}{
		"app/a.yaml: the file has more than 69; the limit is set by --max-file-size": {
			one(""), 70, func(l *kustomize.Limits, n int) { l.FileSize = int64(n) },
		},
		"app/late.yaml: the file has more than 570; the limit is set by --max-file-size": {
			lateRead.with("app/late.yaml", configMapWith("a", strings.Repeat("x", 506))), 571, func(l *kustomize.Limits, n int) { l.FileSize = int64(n) },
		},
		"app: there are more than 2 objects; the limit is set by --max-objects": {
			everyRole, 3, func(l *kustomize.Limits, n int) { l.Objects = n },
		},
		"app: bases and components are used more than 13 times; the limit is set by --max-bases": {
			diamonds(3), 14, func(l *kustomize.Limits, n int) { l.Bases = n },
		},
		"app/a.yaml:8: maps and lists are nested more than 4 deep; the limit is set by --max-yaml-depth": {
			one("a: &a [[1]]\nb: [[*a]]"), 5, func(l *kustomize.Limits, n int) { l.YAMLDepth = n },
		},
		"app/a.yaml:8: aliases expand to more than 21 nodes; the limit is set by --max-yaml-aliases": {
			one("a: &a " + strings.Repeat("x", 640) + "\nb: [*a, *a]"), 22, func(l *kustomize.Limits, n int) { l.YAMLAliases = n },
		},
	} {
		t.Run(want, func(t *testing.T) {
			var opts kustomize.Options
			test.set(&opts.Limits, test.most)
			mustBuild(t, test.files.fs(), "app", opts)
			test.set(&opts.Limits, test.most-1)
			assert.Equal(t, want, buildError(t, test.files, opts))
		})
	}
}

// doubling returns thirty steps, which would make a billion of anything.
func doubling(step string) (steps string) {
	for i := range 30 {
		steps += strings.NewReplacer("THIS", fmt.Sprint("l", i), "NEXT", fmt.Sprint("l", i+1)).Replace(step)
	}
	return steps
}

func TestSmallInputsThatMultiplyAreRefused(t *testing.T) {
	object := configMap("a") + "l0: &l0 {a: [" + strings.Repeat("a", 1000) + "]}\n"
	patched := func(kustomization, more string) tree {
		return tree{"app/kustomization.yaml": "resources: [a.yaml]\n" + kustomization, "app/a.yaml": object + more}
	}
	for name, test := range map[string]struct {
		files tree
		want  string
	}{
		"aliases": {patched("", doubling("NEXT: &NEXT [*THIS, *THIS]\n")), "--max-yaml-aliases"},
		"nesting": {patched("", "x: "+strings.Repeat("[", 5000)+strings.Repeat("]", 5000)), "--max-yaml-depth"},
		"bases":   {diamonds(30), "--max-bases"},
		"nodes":   {patched("", "x: ["+strings.Repeat("a,", 400_000)+"]"), "--max-render-memory"},
		"copies": {
			patched("patches:\n- target: {name: a}\n  patch: |\n"+doubling("    - {op: copy, from: /l0/a, path: /l0/a/-}\n"), ""),
			"app: the build needs more than 64Mi of memory; the limit is set by --max-render-memory",
		},
		"replacements": {
			patched("replacements:\n"+doubling("- source: {name: a, fieldPath: THIS}\n  targets: [{select: {name: a}, fieldPaths: [NEXT.a, NEXT.b]}]\n"),
				doubling("NEXT: {a: {}, b: {}}\n")),
			"--max-render-memory",
		},
		"placeholders":   {patched("", "x: "+strings.Repeat("${v//a/", 9)+"a"+strings.Repeat("}", 9)), "its variables add more than 3Mi"},
		"hidden aliases": {patched("", "x: ${anchor}\nz:\n"+strings.Repeat("- ${alias}\n", 1000)+"zz: ${tail}"), "not valid YAML"},
		"filled aliases": {patched("", "x: ${anchor}\nz:\n"+strings.Repeat("- ${alias}\n", 1000)), "--max-yaml-aliases"},
	} {
		t.Run(name, func(t *testing.T) {
			opts := withVariables(map[string]string{"v": "aaaaaa", "anchor": "&a " + strings.Repeat("a", 64_000), "alias": "*a", "tail": "a\r---\r["})
			opts.Limits = kustomize.Limits{Memory: 64 << 20, Bases: 500}
			assert.Contains(t, buildError(t, test.files, opts), test.want)
		})
	}
}

// unreadFS fails a test that reads a file.
type unreadFS struct {
	fstest.MapFS

	t *testing.T
}

func (u unreadFS) ReadFile(name string) ([]byte, error) {
	u.t.Error(name, "is read")
	return nil, fs.ErrInvalid
}

func TestALargeFileIsNeverRead(t *testing.T) {
	var cache kustomize.Cache
	opts := kustomize.Options{Limits: kustomize.Limits{FileSize: 100}}
	small, large := tree{"app/a.yaml": configMap("a")}.fs(), unreadFS{tree{"app/a.yaml": configMap("a") + configMap("a")}.fs(), t}
	for range 2 {
		_, err := cache.Build(t.Context(), small, "app", opts)
		require.NoError(t, err)

		_, refusal := cache.Build(t.Context(), large, "app", opts)
		require.ErrorContains(t, refusal, "--max-file-size")
		_, again := cache.Build(t.Context(), large, "app", opts)
		assert.Same(t, refusal, again)
	}
}

// endless takes kustomize many minutes, since it compares each key with all others.
func endless() tree {
	var keys strings.Builder
	for i := range 200_000 {
		fmt.Fprintf(&keys, "  k%d: v\n", i)
	}
	return tree{"app/a.yaml": configMap("a") + keys.String()}
}

func TestABuildThatHangsIsStopped(t *testing.T) {
	assert.Contains(t, buildError(t, endless(), kustomize.Options{Limits: kustomize.Limits{Time: 200 * time.Millisecond}}),
		"it was stopped after 200ms; the limit is set by --max-render-time")
}

func TestNoSecondBuildCanBeAbandonedInThisProcess(t *testing.T) {
	inFreshProcess(t, func() {
		files := tree{"app/a.yaml": configMap("a")}
		// Only a child process notices this.
		instant := kustomize.Options{Limits: kustomize.Limits{Time: time.Nanosecond}}
		mustBuild(t, files.fs(), "app", instant)

		ctx, abandon := context.WithCancel(t.Context())
		release := make(chan struct{})
		_, err := kustomize.Build(ctx, hookedFS{files: files.fs(), before: func(string) error {
			abandon()
			<-release
			return nil
		}}, "app", kustomize.Options{})
		require.ErrorIs(t, err, context.Canceled)
		assert.Contains(t, buildError(t, files, instant), "--max-render-time")
		mustBuild(t, files.fs(), "app", kustomize.Options{})

		close(release)
		assert.Eventually(t, func() bool {
			_, err := kustomize.Build(t.Context(), files.fs(), "app", instant)
			return err == nil
		}, time.Minute, time.Millisecond)
	})
}

func TestADirectBuildKeepsToTheLimitOfTime(t *testing.T) {
	var objects strings.Builder
	for i := range 100 {
		objects.WriteString("---\n" + configMap(fmt.Sprint("a", i)))
	}
	files := tree{
		"app/a.yaml":             objects.String(),
		"app/kustomization.yaml": "resources: [a.yaml]\npatches:\n" + strings.Repeat("- {target: {kind: ConfigMap}, patch: '- {op: add, path: /data/b, value: c}'}\n", 50),
	}
	assert.Contains(t, buildError(t, files, kustomize.Options{Limits: kustomize.Limits{Time: time.Nanosecond}}), "--max-render-time")
}
