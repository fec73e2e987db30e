package render

import (
	"bytes"
	"slices"

	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/lockstep-gitops/lockstep/kustomize/internal/pipeline"
	"github.com/lockstep-gitops/lockstep/kustomize/internal/yamlfile"
)

func (b *build) checkPatches(k *kustomization) error {
	return b.checkPatchLists(k.referrer, k.PatchesStrategicMerge, slices.Concat(k.Patches, k.PatchesJson6902)) // Deprecated, but in wide use.
}

// checkPatchLists takes patches in the old form, where one string is either a
// path or a patch, and in the new.
func (b *build) checkPatchLists(from referrer, old []types.PatchStrategicMerge, patches []types.Patch) error {
	for _, entry := range old {
		var err error
		if isInline(string(entry)) {
			_, _, err = b.inlineObjects(from, string(entry))
		} else {
			_, err = b.checkPatch(from, types.Patch{Path: string(entry)})
		}
		if err != nil {
			return err
		}
	}
	for _, patch := range patches {
		if _, err := b.checkPatch(from, patch); err != nil {
			return err
		}
	}
	return nil
}

// readPatches is checkPatches for a direct build.
func (b *build) readPatches(from referrer, k *types.Kustomization) (read pipeline.Patches, _ error) {
	var old []types.Patch
	for _, entry := range k.PatchesStrategicMerge {
		// Kustomize takes an entry for a path if it fails to parse.
		if _, err := resource.NewFactory(nil).RNodesFromBytes([]byte(entry)); isInline(string(entry)) || err == nil {
			return read, errNotDirect
		}
		old = append(old, types.Patch{Path: string(entry)})
	}
	var err error
	if read.StrategicMerge, err = b.readPatchList(from, old, bytes.Clone); err != nil {
		return read, err
	}
	if read.Any, err = b.readPatchList(from, k.Patches, bytes.TrimSpace); err != nil {
		return read, err
	}
	read.JSON6902, err = b.readPatchList(from, k.PatchesJson6902, bytes.Clone)
	return read, err
}

// readPatchList takes what kustomize does to the text of an inline patch of that list.
func (b *build) readPatchList(from referrer, patches []types.Patch, tidy func([]byte) []byte) (read []pipeline.Patch, _ error) {
	for _, patch := range patches {
		file, err := b.checkPatch(from, patch)
		if err != nil {
			return nil, err
		}
		text := file.Text
		if patch.Path == "" {
			text = tidy([]byte(patch.Patch))
		}
		if len(text) == 0 || patch.Path != "" && patch.Patch != "" {
			return nil, errNotDirect
		}
		read = append(read, pipeline.Patch{Text: text, Weight: file.Weight, Target: patch.Target, Options: patch.Options})
	}
	return read, nil
}

func (b *build) checkPatch(from referrer, patch types.Patch) (file *yamlfile.File, err error) {
	if patch.Path != "" {
		file, err = b.readPatch(from, patch.Path)
	} else {
		file, err = from.parseInline(patch.Patch, b.Limits)
	}
	if err != nil {
		return nil, err
	}
	if err := b.addCost(cost{edits: file.Weight}); err != nil {
		return nil, err
	}
	if isJSONPatch := len(file.Documents) > 0 && file.Documents[0].Kind == yaml.SequenceNode; isJSONPatch {
		return file, b.checkOperations(file)
	}
	_, err = b.objectsOf(file)
	return file, err
}

func (b *build) checkOperations(file *yamlfile.File) error {
	if slices.ContainsFunc(file.Documents, copies) {
		if err := b.requireOwnProcess(); err != nil {
			return err
		}
	}
	// Kustomize reads it as YAML unless it starts as JSON does.
	if bytes.HasPrefix(file.Text, []byte("[")) {
		return file.CheckJSONSyntax()
	}
	return nil
}

// readPatch is readYAML for a file that may be encrypted.
func (b *build) readPatch(from referrer, entry string) (*yamlfile.File, error) {
	name, raw, err := b.read(from, entry, entry)
	if err != nil {
		return nil, err
	}
	plain, err := b.repository.Decrypt(name)
	if err != nil {
		return nil, err
	}
	return b.parseYAML(name, raw, plain)
}
