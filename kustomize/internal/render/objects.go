package render

import (
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/lockstep-gitops/lockstep/kustomize/internal/yamlfile"
)

// objectsOf returns the objects of a resource file, a patch or a plugin's
// configuration.
func (b *build) objectsOf(file *yamlfile.File) ([]*yaml.RNode, error) {
	flaw := file.CheckJSON()
	objects, err := file.Objects()
	if err != nil {
		return nil, err
	}
	for _, object := range objects {
		b.secrets.addObject(object)
	}
	if flaw != nil && b.jsonErr == nil {
		b.jsonErr = flaw
		// On some paths, kustomize answers such an object with log.Fatal.
		return objects, b.requireOwnProcess()
	}
	return objects, nil
}

// asKustomizeReads takes a file and its objects, and parses it again only if that may give others.
func asKustomizeReads(file *yamlfile.File, objects []*yaml.RNode) ([]*yaml.RNode, error) {
	if file.ReadsAlike() {
		return objects, nil
	}
	return resource.NewFactory(nil).RNodesFromBytes(file.Text)
}

// exactObjects is objectsOf, but returns the objects as kustomize's own parser reads them.
// Use it where a difference between the two parsers could let a URL pass unchecked.
func (b *build) exactObjects(file *yamlfile.File, text []byte) ([]*yaml.RNode, error) {
	if _, err := b.objectsOf(file); err != nil {
		return nil, err
	}
	objects, err := resource.NewFactory(nil).RNodesFromBytes(text)
	if err != nil {
		return nil, file.Errorf(1, "%s", b.secrets.redact(withoutContent(err.Error())))
	}
	return objects, nil
}

// inlineObjects reads an entry that holds objects in place of a path. What
// kustomize cannot parse there, it would go on to try as a path or a URL.
func (b *build) inlineObjects(from referrer, entry string) (*yamlfile.File, []*yaml.RNode, error) {
	file, err := from.parseInline(entry, b.Limits)
	if err != nil {
		return nil, nil, err
	}
	objects, err := b.exactObjects(file, []byte(entry))
	return file, objects, err
}
