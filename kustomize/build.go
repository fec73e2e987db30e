package kustomize

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/lockstep-gitops/lockstep/kustomize/internal/child"
	"github.com/lockstep-gitops/lockstep/kustomize/internal/inputs"
	"github.com/lockstep-gitops/lockstep/kustomize/internal/render"
)

// ErrPathNotFound means that the folder to build is missing, or is no folder.
var ErrPathNotFound = errors.New("path not found")

// Result is the outcome of a successful build.
type Result struct {
	// Objects are in the order in which the kustomize CLI prints them.
	Objects []Object
	Inputs  Inputs
	// Warnings describe what is probably a mistake, though the build succeeded.
	Warnings []string
}

// Object is a rendered object.
type Object struct {
	*unstructured.Unstructured
	// File is the repository path of the file that declares the object. For a
	// generated object, that is the file that configures the generator.
	File string
	// Incomplete is set if the object has a stand-in for a withheld variable, or is
	// still encrypted because the keys are withheld.
	Incomplete bool
	// SecretFields are those that a decrypted value or one of [Options.Secrets] went into,
	// whole, in part or rewritten. The data of a generated Secret may go unlisted.
	SecretFields Fields
	// HasSecretKeys is set if a secret patch has changed the object. That may have added keys,
	// so the last one in the path of each secret field may be secret too.
	HasSecretKeys bool
}

// Build renders the folder dir of files. Dir is written like a Kustomization's
// spec.path: "", ".", "./apps/web/" and "/apps" all start at the root of files.
//
// An error names the repository path at fault and, where it is known, the line.
// It quotes no Secret's value and no variable's value.
//
// Build returns as soon as ctx ends. Kustomize cannot be interrupted, so the
// abandoned work may go on until it next asks for a file. Until then, other builds
// run in child processes.
func Build(ctx context.Context, files fs.FS, dir string, opts Options) (*Result, error) {
	built := build(ctx, files, cleanDir(dir), opts.clone(), outcome{})
	return built.result, built.err
}

// outcome is a result or an error, with the reads that led to it.
type outcome struct {
	result *Result
	err    error
	inputs Inputs
	// repeatable is true if the same inputs are sure to give the same outcome.
	repeatable bool
	// rendered lets the next build skip the files that have not changed.
	rendered render.RenderedFiles
}

func cleanDir(dir string) string {
	return path.Join(".", path.Clean("/"+dir))
}

// abandoned counts the builds that still run after their context ended. While there is one,
// builds run in child processes: otherwise each retry of a build that hangs would take
// another core for good.
var abandoned atomic.Int32

func build(ctx context.Context, files fs.FS, dir string, opts Options, last outcome) outcome {
	done := make(chan outcome, 1)
	go func() { done <- buildRecorded(ctx, files, dir, opts, last) }()
	select {
	case built := <-done:
		if ctx.Err() == nil {
			return built
		}
	case <-ctx.Done():
		abandoned.Add(1)
		go func() {
			<-done
			abandoned.Add(-1)
		}()
	}
	return outcome{err: fmt.Errorf("building %s: %w", dir, ctx.Err())}
}

func buildRecorded(ctx context.Context, files fs.FS, dir string, opts Options, last outcome) outcome {
	recorder := inputs.NewRecorder(ctx, files, opts.Limits.native().FileSize)
	repository, err := newDecrypter(ctx, recorder, opts.Decryption)
	if err != nil {
		return outcome{err: err, inputs: Inputs{log: recorder.Log()}, repeatable: true}
	}
	cache := &render.FileCache{Last: last.rendered, Sum: func(name string) ([sha256.Size]byte, error) { return recorder.Sum(name, last.inputs.log) }}
	result, err := buildObjects(ctx, repository, dir, opts, cache)
	// Kustomize takes some unreadable files for absent ones, so the recorder's error
	// overrides its result.
	if failure := recorder.Err(); failure != nil {
		if !errors.Is(err, failure) {
			err = failure
		}
		return outcome{err: &remoteAddressError{error: err}}
	}
	read := Inputs{log: recorder.Log()}
	if err != nil && repository.keyServiceFailed {
		return outcome{err: &remoteAddressError{error: keyServiceError{err}}, inputs: read}
	}
	if err != nil {
		shown := &remoteAddressError{err, read.log.LacksRemotes()}
		return outcome{err: shown, inputs: read, repeatable: !errors.Is(err, child.ErrNoAnswer)}
	}
	result.Inputs = read
	result.Warnings = append(read.log.Skipped(), result.Warnings...)
	return outcome{result: result, inputs: read, repeatable: true, rendered: cache.Next}
}

func buildObjects(ctx context.Context, files *decrypter, dir string, opts Options, cache *render.FileCache) (result *Result, err error) {
	defer render.Recover(dir, &err)

	manifests, err := renderTraced(ctx, files, dir, opts, cache)
	if err != nil {
		return nil, err
	}
	variables, err := newSubstituter(opts.Substitution, opts.Secrets.Variables, opts.Limits.native())
	if err != nil {
		return nil, err
	}
	result = &Result{}
	places := &locator{Recorder: files.Recorder}
	for _, manifest := range manifests {
		object := Object{Unstructured: &unstructured.Unstructured{}, File: inputs.WithRemoteAddresses(manifest.File)}
		object.markSecret(manifest.secretFields...)
		object.HasSecretKeys = len(manifest.secretFields) > 0 && len(opts.Secrets.Patches) > 0
		if len(opts.BuildMetadata) > 0 {
			manifest.JSON = []byte(inputs.WithRemoteAddresses(string(manifest.JSON)))
		}
		if err := json.Unmarshal(manifest.JSON, &object.Object); err != nil {
			return nil, fmt.Errorf("%s: %w", object.File, err)
		}
		asJSON, err := files.decryptObject(&object, manifest.JSON)
		if err != nil {
			return nil, fmt.Errorf("%s: %s: decrypting: %w", object.File, object.describe(), err)
		}
		warnings, err := fillPlaceholders(&object, asJSON, manifest.File, variables, places)
		if err != nil {
			return nil, err
		}
		result.Warnings = append(result.Warnings, warnings...)
		object.mergeMetadata("labels", opts.CommonLabels, opts.Secrets.CommonLabels)
		object.mergeMetadata("annotations", opts.CommonAnnotations, opts.Secrets.CommonAnnotations)
		result.Objects = append(result.Objects, object)
	}
	return result, nil
}

// fillPlaceholders substitutes in an object that a file declares, and gives each message its place.
func fillPlaceholders(object *Object, asJSON []byte, file string, variables *substituter, files *locator) (warnings []string, _ error) {
	if warning := variables.warn(*object, asJSON); warning != nil {
		warnings = append(warnings, fmt.Sprintf("%s: %s: %s", files.placeOf(*object, warning.line), object.describe(), warning))
	}
	placeholders, err := variables.substitute(object, asJSON)
	if err != nil {
		place := object.File
		if about, ok := errors.AsType[*remark](err); ok {
			place = files.placeOf(*object, about.line)
		}
		return nil, fmt.Errorf("%s: %s: %w", place, object.describe(), err)
	}
	if len(placeholders) > 0 {
		warnings = append(warnings, warnOfLostQuotes(*object, files.Known(file), placeholders)...)
	}
	return warnings, nil
}

// renderManifests also reports whether the build was isolated in a child process.
func renderManifests(ctx context.Context, files *decrypter, dir string, opts Options, cache *render.FileCache) (_ []render.Manifest, isolated bool, _ error) {
	entry, err := files.Stat(dir)
	switch {
	case err != nil:
		return nil, false, err
	case entry.Type == inputs.File:
		return nil, false, fmt.Errorf("%w: %s is a file, not a folder", ErrPathNotFound, dir)
	case entry.Problem != "":
		return nil, false, fmt.Errorf("%w: %s", ErrPathNotFound, entry.Problem)
	case entry.Type != inputs.Folder:
		return nil, false, fmt.Errorf("%w: %s", ErrPathNotFound, dir)
	}

	request := render.Request{Dir: entry.Path, Overrides: opts.overrides(), Limits: opts.Limits.native()}
	if abandoned.Load() == 0 {
		if manifests, err := render.InSharedProcess(files, request, cache); !errors.Is(err, render.ErrNeedsOwnProcess) {
			return manifests, false, err
		}
	}
	manifests, err := child.Render(ctx, files, request)
	return manifests, true, err
}

// describe names the object as Kind/namespace/name, without the parts that are secret.
func (o Object) describe() string {
	shown := func(field, value string) string {
		if value != "" && o.SecretFields.Overlap(field) {
			return "***"
		}
		return value
	}
	return path.Join(shown("kind", o.GetKind()), shown("metadata.namespace", o.GetNamespace()), shown("metadata.name", o.GetName()))
}

// mergeMetadata adds labels or annotations. It avoids GetLabels, which answers
// nil if one value is no string, and so would lose all the others in silence.
func (o *Object) mergeMetadata(field string, pairs map[string]string, areSecret bool) {
	metadata, ok := o.Object["metadata"].(map[string]any)
	if !ok || len(pairs) == 0 {
		return
	}
	if areSecret {
		o.markSecret("metadata." + field)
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
