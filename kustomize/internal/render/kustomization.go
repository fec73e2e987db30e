package render

import (
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/lockstep-gitops/lockstep/kustomize/internal/inputs"
	"github.com/lockstep-gitops/lockstep/kustomize/internal/yamlfile"
)

var (
	errNoKustomization = errors.New("has no kustomization.yaml")
	errHelm            = errors.New("charts are not inflated; use a HelmRelease")
)

// kustomization is a kustomization file, on its way to being edited and handed
// to kustomize.
type kustomization struct {
	types.Kustomization
	referrer
	// name is the file's name within its folder.
	name string
	// generated is true if the folder has no such file, and this stands in.
	generated bool
}

// loadRoot returns the kustomization of the folder to build, with the overrides.
func (b *build) loadRoot() (*kustomization, error) {
	root, err := b.load(b.Dir)
	if errors.Is(err, errNoKustomization) {
		root, err = b.generate(b.Dir)
	}
	if err != nil {
		return nil, err
	}
	return root, b.override(root)
}

func (b *build) load(dir string) (*kustomization, error) {
	var names []string
	var found inputs.Entry
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		entry, err := b.repository.Stat(path.Join(dir, name))
		switch {
		case err != nil:
			return nil, err
		case entry.IsBrokenLink():
			return nil, errors.New(entry.Problem)
		case entry.Type == inputs.File:
			names, found = append(names, name), entry
		}
	}
	if len(names) == 0 {
		return nil, errNoKustomization
	}
	if len(names) > 1 {
		return nil, fmt.Errorf("%s: has %s; keep one", dir, strings.Join(names, " and "))
	}
	raw, err := b.readFile(found.Path)
	if err != nil {
		return nil, err
	}
	file, err := yamlfile.Parse(path.Join(dir, names[0]), raw, b.Limits)
	if err != nil {
		return nil, err
	}
	if err := b.addCost(cost{edits: file.Weight}); err != nil {
		return nil, err
	}
	k := &kustomization{referrer: referrer{dir: dir, file: file}, name: names[0]}
	if err := k.Unmarshal(file.Text); err != nil {
		return nil, explainUnmarshal(file, err)
	}
	k.FixKustomization()
	if problems := k.EnforceFields(); len(problems) > 0 {
		return nil, file.Errorf(file.LineOfKey(strings.Fields(problems[0])[0]), "%s", problems[0])
	}
	return k, nil
}

func (b *build) generate(dir string) (*kustomization, error) {
	resources, err := b.repository.Discover(dir)
	if err != nil {
		return nil, err
	}
	k := &kustomization{
		referrer:  referrer{dir: dir, file: &yamlfile.File{Name: dir}},
		name:      konfig.DefaultKustomizationFileName(),
		generated: true,
	}
	for _, resource := range resources {
		// The dot keeps a folder called github.com from being taken for a URL.
		k.Resources = append(k.Resources, "./"+resource)
	}
	k.FixKustomization()
	return k, nil
}

// embeddedStruct is a step in a field's path that exists only in Go.
var embeddedStruct = regexp.MustCompile(`\b[A-Z]\w*\.`)

// explainUnmarshal restates an error that speaks of JSON and of Go's types.
func explainUnmarshal(file *yamlfile.File, err error) error {
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if mismatch.Field == "" {
			return file.Errorf(file.Documents[0].Line, "a kustomization must be a map")
		}
		keys := strings.Split(embeddedStruct.ReplaceAllString(mismatch.Field, ""), ".")
		return file.Errorf(file.LineOfKey(keys...), "%s: expected %s", strings.Join(keys, "."), describeType(mismatch.Type))
	}
	if _, quoted, ok := strings.Cut(err.Error(), "unknown field "); ok {
		if field, err := strconv.Unquote(quoted); err == nil {
			return file.Errorf(file.LineOfKey(field), "unknown field %q", field)
		}
	}
	if flaw := file.CheckJSON(); flaw != nil {
		return flaw
	}
	return file.Errorf(0, "%s", withoutContent(err.Error()))
}

func describeType(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Slice:
		return "a list"
	case reflect.Map, reflect.Struct:
		return "a map"
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	default:
		return "a number"
	}
}

// checkCommas finds what kustomize may panic over, since it keeps former names in a list with commas.
func (k *kustomization) checkCommas() error {
	for _, part := range []string{k.Namespace, k.NamePrefix, k.NameSuffix} {
		if strings.Contains(part, ",") {
			return k.errorf(part, "%q cannot be part of a name that kustomize edits: it has a comma", part)
		}
	}
	return nil
}

// writeEdited makes the edited kustomization the one that kustomize reads.
func (b *build) writeEdited(k *kustomization) error {
	edited := k.Kustomization
	// Kustomize refuses a file in which nothing is set.
	edited.MetaData = &types.ObjectMeta{}
	// The two spellings differ only in what transformerAnnotations report.
	if !slices.Contains(b.folders[b.Dir].BuildMetadata, types.TransformerAnnotations) {
		rewriteCommonLabels(&edited)
	}
	if touchesGlobalState(&edited) {
		if err := b.requireOwnProcess(); err != nil {
			return err
		}
	}
	return b.files.writeKustomization(path.Join(mounted(k.dir), k.name), edited)
}

// rewriteCommonLabels turns commonLabels into labels, so that the most common deprecated
// field does not need a child process.
func rewriteCommonLabels(k *types.Kustomization) {
	if k.CommonLabels != nil {
		k.Labels = append(slices.Clip(k.Labels), types.Label{Pairs: k.CommonLabels, IncludeSelectors: true})
		k.CommonLabels = nil
	}
}

// touchesGlobalState is true if building k would reach beyond its own build: a
// schema replaces the global one, a recursive definition in crds overflows the
// stack, and each deprecated field prints a warning to standard error.
func touchesGlobalState(k *types.Kustomization) bool {
	return len(k.OpenAPI) > 0 || len(k.Crds) > 0 || len(*k.CheckDeprecatedFields()) > 0
}
