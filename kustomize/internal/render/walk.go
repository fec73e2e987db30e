package render

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/lockstep-gitops/lockstep/kustomize/internal/inputs"
	"github.com/lockstep-gitops/lockstep/kustomize/internal/yamlfile"
)

// walk checks everything that k refers to, in kustomize's order, and publishes
// k. It adds the objects that k declares to inherited, which for a component
// holds those that it acts on.
func (b *build) walk(k *kustomization, inherited []declaration) ([]declaration, error) {
	b.folders[k.dir] = k
	b.open = append(b.open, k.dir)
	defer func() { b.open = b.open[:len(b.open)-1] }()

	if len(k.HelmCharts) > 0 {
		return nil, k.file.Errorf(k.file.LineOfKey("helmCharts"), "%w", errHelm)
	}
	b.commaErr = cmp.Or(b.commaErr, k.checkCommas())
	if multiplies(&k.Kustomization) {
		if err := b.requireOwnProcess(); err != nil {
			return nil, err
		}
	}
	if err := b.localise(k); err != nil {
		return nil, err
	}
	resources, err := b.walkResources(k)
	if err != nil {
		return nil, err
	}
	generated, err := b.checkGenerators(k)
	if err != nil {
		return nil, err
	}
	declared := slices.Concat(inherited, resources, generated)
	for _, entry := range k.Components {
		if declared, err = b.walkFolder(k.referrer, entry, types.ComponentKind, declared); err != nil {
			return nil, err
		}
	}
	for _, check := range []func(*kustomization) error{b.checkPatches, b.checkSettings, b.checkPlugins, b.writeEdited} {
		if err := check(k); err != nil {
			return nil, err
		}
	}
	for i := range declared {
		declared[i].transform(k)
	}
	return declared, nil
}

func (b *build) walkResources(k *kustomization) ([]declaration, error) {
	var declared []declaration
	for i, entry := range k.Resources {
		found, err := b.locate(k.referrer, entry, entry)
		if err != nil {
			return nil, err
		}
		var more []declaration
		if found.Type == inputs.Folder {
			more, err = b.walkFolder(k.referrer, entry, types.KustomizationKind, nil)
		} else {
			more, err = b.declarationsIn(k, entry)
		}
		if err != nil {
			return nil, err
		}
		declared = append(declared, more...)
		k.Resources[i] = unmistakablyLocal(entry)
	}
	return declared, nil
}

// unmistakablyLocal guards a file whose path looks like a Git address: if it
// fails to load, kustomize tries to clone it.
func unmistakablyLocal(entry string) string {
	if isClone(entry) {
		return "./" + entry
	}
	return entry
}

// walkFolder walks the base or component that an entry names.
func (b *build) walkFolder(from referrer, entry, kind string, inherited []declaration) ([]declaration, error) {
	dir, err := b.locateFolder(from, entry)
	if err != nil {
		return nil, err
	}
	k, err := b.loadAs(from, entry, dir, kind)
	if err != nil {
		return nil, err
	}
	return b.walk(k, inherited)
}

// locateFolder finds the base or component that an entry names, and counts it as used.
func (b *build) locateFolder(from referrer, entry string) (string, error) {
	found, err := b.locate(from, entry, entry)
	switch {
	case err != nil:
		return "", err
	case found.Type != inputs.Folder:
		return "", from.errorf(entry, "%s is a file, not a folder", found.Path)
	case slices.Contains(b.open, found.Path):
		return "", from.errorf(entry, "cycle: %s includes itself", found.Path)
	}
	return found.Path, b.addCost(cost{bases: 1})
}

// loadAs loads the folder that an entry has led to, which must be of a kind.
func (b *build) loadAs(from referrer, entry, dir, kind string) (*kustomization, error) {
	k, err := b.load(dir)
	switch {
	case errors.Is(err, errNoKustomization):
		return nil, from.errorf(entry, "%s %w", dir, err)
	case err != nil:
		return nil, err
	case k.CheckEmpty() != nil:
		return nil, k.file.Errorf(0, "is empty; write \"resources: []\" if that is meant")
	case k.Kind != kind:
		return nil, from.errorf(entry, "%s is a %s, not a %s", dir, k.Kind, kind)
	}
	return k, nil
}

// readResources returns the file that an entry names, and its objects.
func (b *build) readResources(k *kustomization, entry string) (*yamlfile.File, []*yaml.RNode, error) {
	file, err := b.readYAML(k.referrer, entry)
	if err != nil {
		return nil, nil, err
	}
	if err := b.addCost(cost{content: file.Weight}); err != nil {
		return nil, nil, err
	}
	objects, err := b.objectsOf(file)
	if k.generated && errors.Is(err, yamlfile.ErrNotAnObject) {
		return nil, nil, fmt.Errorf("%w; if the file is not meant for the cluster, list it in .sourceignore", err)
	}
	if err != nil {
		return nil, nil, err
	}
	return file, objects, b.addCost(cost{objects: len(objects)})
}

func (b *build) declarationsIn(k *kustomization, entry string) ([]declaration, error) {
	file, objects, err := b.readResources(k, entry)
	if err != nil {
		return nil, err
	}
	declared := make([]declaration, len(objects))
	for i, object := range objects {
		if b.commaErr == nil && strings.Contains(object.GetName()+object.GetNamespace(), ",") {
			b.commaErr = file.Errorf(object.YNode().Line, "kustomize cannot edit an object with a comma in its name")
		}
		declared[i] = declaration{kind: object.GetKind(), name: object.GetName(), namespace: object.GetNamespace(), file: file.Name}
	}
	return declared, nil
}

// checkSettings checks the files that tell kustomize how to treat objects.
func (b *build) checkSettings(k *kustomization) error {
	entries := slices.Concat(k.Configurations, k.Crds)
	if schema, ok := k.OpenAPI["path"]; ok {
		entries = append(entries, schema)
	}
	return b.checkYAML(k.referrer, append(entries, replacementPaths(k.Replacements)...))
}

func (b *build) checkYAML(from referrer, entries []string) error {
	for _, entry := range entries {
		if _, err := b.readYAML(from, entry); err != nil {
			return err
		}
	}
	return nil
}

func replacementPaths(replacements []types.ReplacementField) []string {
	var paths []string
	for _, replacement := range replacements {
		if replacement.Path != "" {
			paths = append(paths, replacement.Path)
		}
	}
	return paths
}
