package pipeline

import (
	"regexp"
	"slices"

	"sigs.k8s.io/kustomize/api/builtins" //nolint:staticcheck // The only public way to these transformers.
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// setImages applies the first entry to every object, since kustomize checks and tidies the
// fields that it passes. The other entries go only to the objects that they may change.
func (s *Set) setImages(images []types.Image, table types.FsSlice) error {
	// users has the images of each object that has any.
	users := map[*object][]string{}
	for i, image := range images {
		objects := s.objects
		if i > 0 {
			var err error
			if objects, err = s.usersOf(image.Name, users); err != nil {
				return err
			}
		}
		weight := weighText(image.Name + image.NewName + image.NewTag + image.TagSuffix + image.Digest)
		if err := s.transform(objects, weight, &builtins.ImageTagTransformerPlugin{ImageTag: image, FieldSpecs: table}); err != nil {
			return err
		}
		for _, o := range objects {
			if found := appendImages(nil, o.YNode()); found != nil {
				users[o] = found
			}
		}
	}
	return nil
}

// usersOf returns the objects with an image that starts with a name, which to kustomize is a pattern.
func (s *Set) usersOf(name string, users map[*object][]string) (objects []*object, _ error) {
	pattern, err := regexp.Compile("^" + name)
	if err != nil {
		return nil, err
	}
	for o, images := range users {
		if err := s.budget.spend(len(images) * weighText(name)); err != nil {
			return nil, err
		}
		if slices.ContainsFunc(images, pattern.MatchString) {
			objects = append(objects, o)
		}
	}
	return objects, nil
}

// appendImages finds the values of each key "image", and those within, as of a volume.
func appendImages(images []string, node *yaml.Node) []string {
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 1 && node.Content[i-1].Value == "image" {
			images = appendScalars(images, child)
		} else {
			images = appendImages(images, child)
		}
	}
	return images
}

// appendScalars finds the values at any depth, without the keys.
func appendScalars(values []string, node *yaml.Node) []string {
	if node.Kind == yaml.ScalarNode {
		return append(values, node.Value)
	}
	for i, child := range node.Content {
		if node.Kind != yaml.MappingNode || i%2 == 1 {
			values = appendScalars(values, child)
		}
	}
	return values
}
