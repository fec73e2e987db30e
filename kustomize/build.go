package kustomize

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/lockstep-gitops/lockstep/kustomize/internal/child"
	"github.com/lockstep-gitops/lockstep/kustomize/internal/record"
	"github.com/lockstep-gitops/lockstep/kustomize/internal/render"
)

// ErrPathNotFound means that the folder to build is missing, or is no folder.
var ErrPathNotFound = errors.New("path not found")

// Result is the outcome of a successful build.
type Result struct {
	// Objects are in the order in which the kustomize CLI prints them.
	Objects []Object
	Inputs  Inputs
}

// Object is a rendered object.
type Object struct {
	*unstructured.Unstructured
	// File is the repository path of the file that declares the object. For a
	// generated object, that is the file that configures the generator.
	File string
	// Incomplete is set if the object has a stand-in for a withheld variable.
	Incomplete bool
}

// Build renders the folder dir of files. Dir is written like a Kustomization's
// spec.path: "", ".", "./apps/web/" and "/apps" all start at the root of files.
//
// An error names the repository path at fault and, where it is known, the line.
// It quotes no Secret's value and no variable's value.
//
// Build returns as soon as ctx ends. Kustomize cannot be interrupted, so the
// abandoned work may go on until it next asks for a file.
func Build(ctx context.Context, files fs.FS, dir string, opts Options) (*Result, error) {
	built := build(ctx, files, cleanDir(dir), opts.clone())
	return built.result, built.err
}

// outcome is a result or an error, with the reads that led to it.
type outcome struct {
	result *Result
	err    error
	inputs Inputs
	// repeatable is true if the same inputs are sure to give the same outcome.
	repeatable bool
}

func cleanDir(dir string) string {
	return path.Join(".", path.Clean("/"+dir))
}

func build(ctx context.Context, files fs.FS, dir string, opts Options) outcome {
	done := make(chan outcome, 1)
	go func() { done <- buildRecorded(ctx, files, dir, opts) }()
	select {
	case built := <-done:
		if ctx.Err() == nil {
			return built
		}
	case <-ctx.Done():
	}
	return outcome{err: fmt.Errorf("building %s: %w", dir, ctx.Err())}
}

func buildRecorded(ctx context.Context, files fs.FS, dir string, opts Options) outcome {
	recorder := record.New(ctx, files)
	objects, err := buildObjects(ctx, recorder, dir, opts)
	// Kustomize takes some unreadable files for absent ones, so the recorder has the last word.
	if recorder.Err() != nil {
		return outcome{err: recorder.Err()}
	}
	inputs := Inputs{log: recorder.Log()}
	if err != nil {
		return outcome{err: err, inputs: inputs, repeatable: !errors.Is(err, child.ErrNoAnswer)}
	}
	return outcome{result: &Result{Objects: objects, Inputs: inputs}, inputs: inputs, repeatable: true}
}

func buildObjects(ctx context.Context, files *record.Recorder, dir string, opts Options) (objects []Object, err error) {
	defer render.Recover(dir, &err)

	manifests, err := renderManifests(ctx, files, dir, opts.overrides())
	if err != nil {
		return nil, err
	}
	variables, err := newSubstituter(opts.Substitution)
	if err != nil {
		return nil, err
	}
	for _, manifest := range manifests {
		object := Object{Unstructured: &unstructured.Unstructured{}, File: manifest.File}
		if err := json.Unmarshal(manifest.JSON, &object.Object); err != nil {
			return nil, fmt.Errorf("%s: %w", object.File, err)
		}
		if err := variables.substitute(&object, manifest.JSON); err != nil {
			return nil, fmt.Errorf("%s: %s: %w", object.File, object.describe(), err)
		}
		object.mergeMetadata("labels", opts.CommonLabels)
		object.mergeMetadata("annotations", opts.CommonAnnotations)
		objects = append(objects, object)
	}
	return objects, nil
}

func renderManifests(ctx context.Context, files *record.Recorder, dir string, overrides render.Overrides) ([]render.Manifest, error) {
	entry, err := files.Stat(dir)
	switch {
	case err != nil:
		return nil, err
	case entry.Type == record.File:
		return nil, fmt.Errorf("%w: %s is a file, not a folder", ErrPathNotFound, dir)
	case entry.Type != record.Folder:
		return nil, fmt.Errorf("%w: %s", ErrPathNotFound, dir)
	}
	request := render.Request{Dir: entry.Path, Overrides: overrides}
	manifests, err := render.Shared(files, request)
	if errors.Is(err, render.ErrNeedsOwnProcess) {
		return child.Render(ctx, files, request)
	}
	return manifests, err
}

// describe names the object as Kind/namespace/name.
func (o Object) describe() string {
	return path.Join(o.GetKind(), o.GetNamespace(), o.GetName())
}

// mergeMetadata adds labels or annotations. It avoids GetLabels, which answers
// nil if one value is no string, and so would lose all the others in silence.
func (o Object) mergeMetadata(field string, pairs map[string]string) {
	metadata, ok := o.Object["metadata"].(map[string]any)
	if !ok || len(pairs) == 0 {
		return
	}
	merged, ok := metadata[field].(map[string]any)
	if !ok {
		merged = make(map[string]any, len(pairs))
		metadata[field] = merged
	}
	for key, value := range pairs {
		merged[key] = value
	}
}
