package render

import (
	"path"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
	"sigs.k8s.io/yaml"

	"github.com/lockstep-gitops/lockstep/kustomize/internal/inputs"
	"github.com/lockstep-gitops/lockstep/kustomize/internal/yamlfile"
)

// pluginConfig has each field by which one of kustomize's built-in plugins
// reads a file or a patch.
type pluginConfig struct {
	types.KvPairSources

	Path           string                      `json:"path"`
	Patch          string                      `json:"patch"`
	Paths          []types.PatchStrategicMerge `json:"paths"`
	Patches        string                      `json:"patches"`
	Replacements   []types.ReplacementField    `json:"replacements"`
	TargetFilePath string                      `json:"targetFilePath"`
}

// checkPlugins checks the entries that configure generators, transformers and
// validators. Each is inline YAML, a file or a folder.
func (b *build) checkPlugins(k *kustomization) error {
	for _, entries := range [][]string{k.Generators, k.Transformers, k.Validators} {
		for i, entry := range entries {
			file, configs, err := b.pluginConfigs(k, entry)
			if err != nil {
				return err
			}
			for _, config := range configs {
				// A plugin's paths start at the kustomization that uses it.
				if err := b.checkPlugin(referrer{dir: k.dir, file: file}, config); err != nil {
					return err
				}
			}
			if !isInline(entry) {
				entries[i] = unmistakablyLocal(entry)
			}
		}
	}
	return nil
}

// pluginConfigs returns the configurations that an entry stands for, and the
// file to name in errors about them.
func (b *build) pluginConfigs(k *kustomization, entry string) (*yamlfile.File, []*kyaml.RNode, error) {
	if isInline(entry) {
		return b.inlineObjects(k.referrer, entry)
	}
	found, err := b.locate(k.referrer, entry, entry)
	if err != nil {
		return nil, nil, err
	}
	if found.Type == inputs.Folder {
		configs, err := b.buildPluginFolder(k, entry, found.Path)
		return &yamlfile.File{Name: found.Path}, configs, err
	}
	file, err := b.readYAML(k.referrer, entry)
	if err != nil {
		return nil, nil, err
	}
	configs, err := b.exactObjects(file, file.Text)
	return file, configs, err
}

// buildPluginFolder returns the configurations that a folder yields. Reading
// its files would not do, because its patches can turn a path into a URL. From
// then on kustomize sees the folder as one file, and so runs what was checked.
func (b *build) buildPluginFolder(k *kustomization, entry, dir string) ([]*kyaml.RNode, error) {
	if _, err := b.walkFolder(k.referrer, entry, types.KustomizationKind, nil); err != nil {
		return nil, err
	}
	err := b.files.writeKustomization(path.Join(scratchDir, konfig.DefaultKustomizationFileName()), types.Kustomization{
		Resources:   []string{".." + mounted(dir)},
		SortOptions: &types.SortOptions{Order: types.FIFOSortOrder},
		// A configuration marked as local still runs, but a build would drop it.
		CommonAnnotations: map[string]string{konfig.IgnoredByKustomizeAnnotation: "false"},
	})
	if err != nil {
		return nil, err
	}
	built, err := b.kustomize(scratchDir)
	if err != nil {
		return nil, b.explain(err)
	}
	if b.files.replaced[mounted(dir)], err = built.AsYaml(); err != nil {
		return nil, b.explain(err)
	}
	return built.ToRNodeSlice(), nil
}

func (b *build) checkPlugin(from referrer, object *kyaml.RNode) error {
	kind := object.GetKind()
	if object.GetApiVersion() != konfig.BuiltinPluginApiVersion {
		return from.errorf(kind, "%s is not built into kustomize, and plugins are not run", kind)
	}
	if kind == "HelmChartInflationGenerator" {
		return from.errorf(kind, "%w", errHelm)
	}
	var config pluginConfig
	if asJSON, err := object.MarshalJSON(); err != nil || yaml.Unmarshal(asJSON, &config) != nil {
		return from.errorf(kind, "the configuration of %s is invalid", kind)
	}

	patches := []types.Patch{{Path: config.Path, Patch: config.Patch}, {Patch: config.Patches}}
	if err := b.checkPatchLists(from, config.Paths, patches); err != nil {
		return err
	}
	settings := replacementPaths(config.Replacements)
	if config.TargetFilePath != "" {
		settings = append(settings, config.TargetFilePath)
	}
	if err := b.checkYAML(from, settings); err != nil {
		return err
	}
	return b.checkSources(from, config.KvPairSources, kind == "SecretGenerator")
}
