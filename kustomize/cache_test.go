package kustomize_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/kustomize"
)

func TestInputsCoverOnlyWhatMatters(t *testing.T) {
	original := tree{
		"app/a.yaml":                 configMap("a"),
		"app/README.md":              "old",
		"app/sub/kustomization.yaml": "resources: [../../base/b.yaml]",
		"base/b.yaml":                configMap("b"),
	}
	inputs := mustBuild(t, original.fs(), "app", kustomize.Options{}).Inputs

	for name, unchanged := range map[string]bool{
		"app/README.md":              true,
		"app/new/folder/NOTES.md":    true,
		"app/data.json":              false,
		"app/sub/unlisted.yaml":      true,
		"base/unlisted.yaml":         true,
		"app/a.yaml":                 false,
		"app/new/folder/c.yml":       false,
		"app/new/Kustomization":      false,
		"app/Kustomization":          false,
		"app/sub/kustomization.yml":  false,
		"app/sub/kustomization.yaml": false,
		"base/b.yaml":                false,
	} {
		edited := maps.Clone(original)
		edited[name] = "new"
		assert.Equal(t, unchanged, inputs.Unchanged(edited.fs()), name)
	}
	assert.False(t, kustomize.Inputs{}.Unchanged(original.fs()))
}

// Reports store the digest, so it is part of format 1.
func TestTheDigestOfInputsKeepsItsForm(t *testing.T) {
	files := tree{"app/a.yaml": configMap("a"), "app/data.json": "{}", "app/sub/kustomization.yaml": "resources: [../../b.yaml]", "b.yaml": configMap("b")}
	assert.Equal(t, "sha256:78d0176828087f6cc8df5e865aada71e764d0e0702f27b39cd909f4278fdce18", mustBuild(t, files.fs(), "app", kustomize.Options{}).Inputs.Digest())
}

// hashedFS is a kustomize.HashFS that counts the files read.
type hashedFS struct {
	fstest.MapFS

	reads int
}

func (h *hashedFS) Hash(name string) (string, error) {
	data, err := h.MapFS.ReadFile(name)
	return fmt.Sprintf("%x", sha256.Sum224(data)), err
}

func (h *hashedFS) ReadFile(name string) ([]byte, error) {
	h.reads++
	return h.MapFS.ReadFile(name)
}

func TestHashesSpareTheReads(t *testing.T) {
	first, second := &hashedFS{MapFS: layered.fs()}, &hashedFS{MapFS: layered.fs()}
	var files kustomize.HashFS = first
	inputs := mustBuild(t, files, "app", kustomize.Options{}).Inputs
	assert.Equal(t, len(layered), first.reads, "a build reads each file once")

	assert.True(t, inputs.Unchanged(second))
	assert.Zero(t, second.reads)
	assert.True(t, inputs.Unchanged(layered.fs()), "the same files without hashes")
}

func TestCacheRemembersResultsAndErrors(t *testing.T) {
	var cache kustomize.Cache
	files := tree{"app/a.yaml": configMapWith("a", "${v}")}
	opts := withVariables(map[string]string{"v": "one"})

	first, err := cache.Build(t.Context(), files.fs(), "app", opts)
	require.NoError(t, err)
	again, err := cache.Build(t.Context(), files.fs(), "./app/", opts)
	require.NoError(t, err)
	assert.Same(t, first, again)

	opts.Substitution.Variables["v"] = "two"
	edited, err := cache.Build(t.Context(), files.fs(), "app", opts)
	require.NoError(t, err)
	assert.Contains(t, stream(t, edited), "key: two", "options that were edited in place")

	files["app/a.yaml"] = "{"
	_, failure := cache.Build(t.Context(), files.fs(), "app", opts)
	require.Error(t, failure)
	_, err = cache.Build(t.Context(), files.fs(), "app", opts)
	assert.Same(t, failure, err)
}

func TestCacheForgetsWhatMayPass(t *testing.T) {
	errDisk := errors.New("disk failure")
	for _, test := range []struct {
		files      tree
		unreadable string
	}{
		{layered, "app"},
		{layered, "app/kustomization.yaml"},
		{layered, "base/kustomization.yml"},
		{layered, "base/settings.ini"},
		{lateRead, "app/late.yaml"},
	} {
		var cache kustomize.Cache
		failing := hookedFS{files: test.files.fs(), before: func(name string) error {
			if name == test.unreadable {
				return errDisk
			}
			return nil
		}}
		_, err := cache.Build(t.Context(), failing, "app", kustomize.Options{})
		require.ErrorIs(t, err, errDisk, test.unreadable)
		require.NotErrorIs(t, err, kustomize.ErrPathNotFound)

		ended, cancel := context.WithCancel(t.Context())
		cancel()
		_, err = cache.Build(ended, test.files.fs(), "app", kustomize.Options{})
		require.ErrorIs(t, err, context.Canceled)

		_, err = cache.Build(t.Context(), test.files.fs(), "app", kustomize.Options{})
		require.NoError(t, err)
	}
}

func TestCacheForgetsAPanicOfTheFilesystem(t *testing.T) {
	var cache kustomize.Cache
	_, err := cache.Build(t.Context(), hookedFS{before: func(string) error { panic("bug") }}, "app", kustomize.Options{})
	require.ErrorContains(t, err, "panicked")

	_, err = cache.Build(t.Context(), layered.fs(), "app", kustomize.Options{})
	require.NoError(t, err)
}

// hundredObjects is a folder of 100 files, with a namespace and a patch.
func hundredObjects() fs.FS {
	files, names := tree{}, make([]string, 100)
	for i := range names {
		names[i] = fmt.Sprintf("c%d.yaml", i)
		files["app/"+names[i]] = configMap(fmt.Sprint("c", i))
	}
	files["app/kustomization.yaml"] = fmt.Sprintf("namespace: x\nresources: [%s]\npatches: [{patch: %q}]",
		strings.Join(names, ", "), configMapWith("c0", "new"))
	// Without Lstat, like a Git snapshot.
	return struct{ fs.StatFS }{files.fs()}
}

func BenchmarkBuild(b *testing.B) {
	files := hundredObjects()
	mustBuild(b, files, "app", kustomize.Options{}) // Loads the schema.
	for b.Loop() {
		mustBuild(b, files, "app", kustomize.Options{})
	}
}

func BenchmarkCacheHit(b *testing.B) {
	files := hundredObjects()
	var cache kustomize.Cache
	first, err := cache.Build(b.Context(), files, "app", kustomize.Options{})
	require.NoError(b, err)
	for b.Loop() {
		again, err := cache.Build(b.Context(), files, "app", kustomize.Options{})
		require.NoError(b, err)
		require.Same(b, first, again)
	}
}

func BenchmarkChildProcess(b *testing.B) {
	files := schemas.fs()
	for b.Loop() {
		mustBuild(b, files, "custom", kustomize.Options{})
	}
}
