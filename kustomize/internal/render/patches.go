package render

import (
	"slices"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/lockstep-gitops/lockstep/kustomize/internal/yamlfile"
)

func (b *build) checkPatches(k *kustomization) error {
	for _, patch := range slices.Concat(strategicMergePatches(k.PatchesStrategicMerge), k.Patches, k.PatchesJson6902) {
		if err := b.checkPatch(k.referrer, patch); err != nil {
			return err
		}
	}
	return nil
}

// strategicMergePatches sorts entries that are each a path or a patch.
func strategicMergePatches(entries []types.PatchStrategicMerge) []types.Patch {
	patches := make([]types.Patch, len(entries))
	for i, entry := range entries {
		if isInline(string(entry)) {
			patches[i].Patch = string(entry)
		} else {
			patches[i].Path = string(entry)
		}
	}
	return patches
}

func (b *build) checkPatch(from referrer, patch types.Patch) error {
	var file *yamlfile.File
	var err error
	if patch.Path != "" {
		file, err = b.readYAML(from, patch.Path)
	} else {
		file, err = from.parseInline(patch.Patch)
	}
	if err != nil {
		return err
	}
	if isJSONPatch := len(file.Documents) > 0 && file.Documents[0].Kind == yaml.SequenceNode; isJSONPatch {
		return nil
	}
	_, err = b.objectsOf(file)
	return err
}
