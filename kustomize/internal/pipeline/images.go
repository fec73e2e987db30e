package pipeline

import (
	"regexp"
	"slices"

	"sigs.k8s.io/kustomize/api/builtins" //nolint:staticcheck // The only public way to these transformers.
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// workPerImage is for the pattern that kustomize compiles anew for each image that it meets.
const workPerImage = 100

// setImages applies the first entry to every object, since kustomize checks and tidies the
// fields that it passes. The other entries go only to the objects that they may change.
func (s *Set) setImages(entries []types.Image, table types.FsSlice) error {
	// users has the images of each object that has any.
	users := map[*object][]string{}
	for i, entry := range entries {
		objects := s.objects
		if i > 0 {
			var err error
			if objects, err = s.usersOf(entry.Name, users); err != nil {
				return err
			}
		}
		err := each(objects, func(o *object) error {
			err := s.setImage(o, entry, table)
			if images := appendImages(nil, o.YNode()); images != nil {
				users[o] = images
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Set) setImage(o *object, entry types.Image, table types.FsSlice) error {
	if err := s.budget.spend(len(appendImages(nil, o.YNode())) * workPerImage * weighText(entry.Name)); err != nil {
		return err
	}
	weight := weighText(entry.NewName + entry.NewTag + entry.TagSuffix + entry.Digest)
	return s.transform([]*object{o}, weight, &builtins.ImageTagTransformerPlugin{ImageTag: entry, FieldSpecs: table})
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
