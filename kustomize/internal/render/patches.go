package render

import (
	"bytes"
	"slices"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/yaml"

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
			err = b.checkPatch(from, types.Patch{Path: string(entry)})
		}
		if err != nil {
			return err
		}
	}
	for _, patch := range patches {
		if err := b.checkPatch(from, patch); err != nil {
			return err
		}
	}
	return nil
}

func (b *build) checkPatch(from referrer, patch types.Patch) error {
	var file *yamlfile.File
	var err error
	if patch.Path != "" {
		file, err = b.readPatch(from, patch.Path)
	} else {
		file, err = from.parseInline(patch.Patch, b.Limits)
	}
	if err != nil {
		return err
	}
	if err := b.addCost(cost{edits: file.Weight}); err != nil {
		return err
	}
	if isJSONPatch := len(file.Documents) > 0 && file.Documents[0].Kind == yaml.SequenceNode; isJSONPatch {
		return b.checkOperations(file)
	}
	_, err = b.objectsOf(file)
	return err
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
