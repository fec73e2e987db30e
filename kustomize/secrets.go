package kustomize

import (
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/lockstep-gitops/lockstep/kustomize/internal/limit"
	"github.com/lockstep-gitops/lockstep/kustomize/internal/render"
)

// Secrets says which [Options] hold secret values. What is decrypted is always secret.
// [Object.SecretFields] tells where they all went.
type Secrets struct {
	// Variables are names, and Patches indexes.
	Variables []string
	Patches   []int

	TargetNamespace, NamePrefix, NameSuffix, Images, CommonLabels, CommonAnnotations bool
}

// reachKustomize is false if all of them come into play after kustomize has run.
func (s Secrets) reachKustomize() bool {
	return len(s.Patches) > 0 || s.TargetNamespace || s.NamePrefix || s.NameSuffix || s.Images
}

// withoutSecrets leaves out the secret options that kustomize would get.
func (o Options) withoutSecrets() Options {
	public := o
	public.Patches = nil
	for i, patch := range o.Patches {
		if !slices.Contains(o.Secrets.Patches, i) {
			public.Patches = append(public.Patches, patch)
		}
	}
	if o.Secrets.TargetNamespace {
		public.TargetNamespace = ""
	}
	if o.Secrets.NamePrefix {
		public.NamePrefix = ""
	}
	if o.Secrets.NameSuffix {
		public.NameSuffix = ""
	}
	if o.Secrets.Images {
		public.Images = nil
	}
	return public
}

// A tracedManifest is an object as kustomize made it, with the fields that secrets went into.
type tracedManifest struct {
	render.Manifest
	secretFields Fields
}

// renderTraced runs kustomize, which does not say where a value goes. So if it is given a
// secret, it runs again without any, and all that differs between the two runs is secret.
func renderTraced(ctx context.Context, files *decrypter, dir string, opts Options, cache *render.FileCache) ([]tracedManifest, error) {
	manifests, isolated, err := renderManifests(ctx, files, dir, opts, cache)
	// A generator puts a file into its Secret, and only a build that is isolated can copy from there.
	mayHaveSpread := opts.Secrets.reachKustomize() || files.openedPatch || files.openedFile && (isolated || err != nil)
	traced := make([]tracedManifest, len(manifests))
	for i, manifest := range manifests {
		traced[i].Manifest = manifest
	}
	if !mayHaveSpread || files.failed || errors.Is(err, limit.ErrExceeded) {
		return traced, err
	}

	public, _, publicErr := renderManifests(ctx, &decrypter{Recorder: files.Recorder}, dir, opts.withoutSecrets(), &render.FileCache{Sum: cache.Sum})
	if err != nil && (publicErr == nil || publicErr.Error() != err.Error()) {
		return nil, withheldError{err}
	}
	overlays := sync.OnceValue(func() string { return files.Kustomizations() + opts.withoutSecrets().TargetNamespace })
	for i := range traced {
		if object := decode(traced[i].JSON); len(public) == len(traced) {
			traced[i].secretFields = differingFields("", decode(public[i].JSON), object)
		} else {
			traced[i].secretFields = allValues(object, string(files.Known(traced[i].File))+"\n"+overlays())
		}
	}
	return traced, err
}

// allValues is for a build that fails, or has other objects, without its secrets. It returns every
// field that has a value, but for those parts of the object's identity that a public text has too.
func allValues(object any, public string) (fields Fields) {
	for path, value := range Walk(object) {
		switch value := value.(type) {
		case map[string]any, []any:
		case string:
			if !slices.Contains(identity, path) || !strings.Contains(public, contentHash.ReplaceAllString(value, "")) {
				fields = append(fields, path)
			}
		default:
			fields = append(fields, path)
		}
	}
	return fields
}

// identity is what an object is known by, and a source's revision too.
var identity = Fields{"apiVersion", "kind", "metadata.name", "metadata.namespace", "spec.ref.branch", "spec.ref.tag", "spec.ref.semver", "spec.ref.name", "spec.ref.commit"}

func decode(asJSON []byte) (value any) {
	_ = json.Unmarshal(asJSON, &value) // Nil differs from any object.
	return value
}

// withheldError is a failure that a build does not have without its secrets.
type withheldError struct{ error }

var errorPlace = regexp.MustCompile(`^[^\s:]+(:\d+)?: `)

func (e withheldError) Error() string {
	return errorPlace.FindString(e.error.Error()) + "kustomize fails on a decrypted file, or on a field of the spec that has a Secret's value; its message is withheld"
}

func (e withheldError) Unwrap() error { return e.error }

// contentHash ends the name of a generated object. It tells nothing of the content.
var contentHash = regexp.MustCompile(`-[245-9bcdfghkmt]{10}$`)

// differingFields returns the fields of a value that another lacks, or has otherwise.
func differingFields(path string, other, value any) (fields Fields) {
	switch value := value.(type) {
	case map[string]any:
		others, isMap := other.(map[string]any)
		if !isMap {
			return Fields{path}
		}
		for key, field := range value {
			fields = append(fields, differingFields(keyPath(path, key), others[key], field)...)
		}
	case []any:
		others, isList := other.([]any)
		if !isList || len(others) != len(value) {
			return Fields{path}
		}
		for i, item := range value {
			fields = append(fields, differingFields(itemPath(path, i), others[i], item)...)
		}
	case string:
		text, isText := other.(string)
		if !isText || contentHash.ReplaceAllString(text, "-") != contentHash.ReplaceAllString(value, "-") {
			return Fields{path}
		}
	default:
		if other != value {
			return Fields{path}
		}
	}
	return fields
}

// placeholderName also finds a placeholder that is within another.
var placeholderName = regexp.MustCompile(`\$\{#?(\w+)`)

// fieldsUsing returns the fields of a value that have a placeholder for one of some variables.
// Beneath a key with any placeholder, paths are about to change, so its whole map counts.
func fieldsUsing(variables []string, path string, value any) (fields Fields) {
	switch value := value.(type) {
	case map[string]any:
		for key, field := range value {
			within := append(fieldsUsing(variables, keyPath(path, key), field), fieldsUsing(variables, path, key)...)
			if len(within) > 0 && strings.Contains(key, "${") {
				return Fields{path}
			}
			fields = append(fields, within...)
		}
	case []any:
		for i, item := range value {
			fields = append(fields, fieldsUsing(variables, itemPath(path, i), item)...)
		}
	case string:
		if slices.ContainsFunc(placeholderName.FindAllStringSubmatch(value, -1), func(match []string) bool { return slices.Contains(variables, match[1]) }) {
			return Fields{path}
		}
	}
	return fields
}

func (o *Object) markSecret(fields ...string) {
	o.SecretFields = append(o.SecretFields, fields...)
	slices.Sort(o.SecretFields)
	o.SecretFields = slices.Compact(o.SecretFields)
}
