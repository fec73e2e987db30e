package render

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/lockstep-gitops/lockstep/kustomize/internal/inputs"
)

// Overrides are edits to the root kustomization file. An overlay around it
// would differ: its prefix, for one, would add to the file's, not replace it.
type Overrides struct {
	Namespace, NamePrefix, NameSuffix string
	Patches                           []types.Patch
	Images                            []types.Image
	Components                        []string
	IgnoreMissingComponents           bool
	BuildMetadata                     []string
}

func (b *build) override(root *kustomization) error {
	o := b.Overrides
	root.Namespace = cmp.Or(o.Namespace, root.Namespace)
	root.NamePrefix = cmp.Or(o.NamePrefix, root.NamePrefix)
	root.NameSuffix = cmp.Or(o.NameSuffix, root.NameSuffix)
	if len(o.BuildMetadata) > 0 {
		root.BuildMetadata = o.BuildMetadata
	}
	for _, image := range o.Images {
		root.Images = mergeImage(root.Images, image)
	}

	root.options = map[string]string{}
	for i, patch := range o.Patches {
		root.Patches = append(root.Patches, patch)
		root.options[patch.Patch] = fmt.Sprintf("spec.patches[%d]", i)
	}
	for i, component := range o.Components {
		if o.IgnoreMissingComponents && !isRemote(component) && !path.IsAbs(component) {
			entry, err := b.repository.Stat(path.Join(root.dir, component))
			if err != nil {
				return err
			}
			if entry.Type == inputs.Missing {
				continue
			}
		}
		root.Components = append(root.Components, component)
		root.options[component] = fmt.Sprintf("spec.components[%d]", i)
	}
	return nil
}

func mergeImage(images []types.Image, override types.Image) []types.Image {
	i := slices.IndexFunc(images, func(image types.Image) bool { return image.Name == override.Name })
	if i < 0 {
		return append(images, override)
	}
	image := &images[i]
	image.NewName = cmp.Or(override.NewName, image.NewName)
	// A new tag beside the old digest would still run the old image.
	if override.NewTag != "" || override.Digest != "" {
		image.NewTag, image.Digest = override.NewTag, override.Digest
	}
	return images
}
