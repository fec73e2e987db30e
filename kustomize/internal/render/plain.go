package render

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/lockstep-gitops/lockstep/kustomize/internal/inputs"
	"github.com/lockstep-gitops/lockstep/kustomize/internal/yamlfile"
)

// A plain build only lists resources, and perhaps sets a namespace. Kustomize compares each
// object with every other, though in such a build none can change another. So it is given a
// few at a time, and the results are put in its order.
//
// Anything that might break this assumption, and any error, leaves the whole build to kustomize.

// sharedPlainWeight bounds, in nodes, what a plain build holds in a shared process. Its
// files' bytes count too, as comments have no nodes.
const (
	sharedPlainWeight = 500_000
	bytesPerWeight    = 64
)

// FileCache lets a plain build skip the files that the last one has rendered.
type FileCache struct {
	// Sum identifies a file's content, if it can without reading it.
	Sum func(name string) ([sha256.Size]byte, error)
	// Last is only read. Next is set by a plain build that succeeds.
	Last, Next RenderedFiles
}

// RenderedFiles are kept from one build to the next. They never change.
type RenderedFiles map[fileKey]*renderedFile

type fileKey struct {
	sum       [sha256.Size]byte
	namespace string
}

// A renderedFile is the objects of one file.
type renderedFile struct {
	objects []sortableObject
	// declared is how many there must be.
	declared, weight int
	// refers is set if one may name another object together with its namespace.
	refers bool
}

// A fileUse is a file at one place in a build.
type fileUse struct {
	file, namespace string
	*renderedFile
}

// plainBuild is one try at a plain build.
type plainBuild struct {
	*build

	cache    *FileCache
	uses     []fileUse
	rendered RenderedFiles
	// unrendered is the text of the files that the cache lacks.
	unrendered []chunk
}

// plain reports false if the build is not plain, or fails.
func (b *build) plain(cache *FileCache) (manifests []Manifest, ok bool) {
	defer func() { ok = recover() == nil && ok }()
	p := &plainBuild{build: b, cache: cache, rendered: RenderedFiles{}}
	root, err := b.loadRoot()
	if err != nil || !p.list(root, "") || !p.read() || !p.renderChunks(p.unrendered) {
		return nil, false
	}
	if manifests, ok = inOrder(p.uses); ok {
		cache.Next = p.rendered
	}
	return manifests, ok
}

// list finds the files. Of several namespaces, the outermost wins.
func (p *plainBuild) list(k *kustomization, namespace string) bool {
	if !onlyLists(k.Kustomization) || k.checkCommas() != nil {
		return false
	}
	namespace = cmp.Or(namespace, k.Namespace)
	p.open = append(p.open, k.dir)
	defer func() { p.open = p.open[:len(p.open)-1] }()
	for _, entry := range k.Resources {
		if isRemote(entry) {
			return false
		}
		switch found, err := p.locate(k.referrer, entry, entry); {
		case err != nil:
			return false
		case found.Type == inputs.File:
			p.uses = append(p.uses, fileUse{file: found.Path, namespace: namespace})
		case !p.listBase(found.Path, namespace):
			return false
		}
	}
	return true
}

func (p *plainBuild) listBase(dir, namespace string) bool {
	// Kustomize takes any folder above an open one for a cycle.
	isAbove := func(open string) bool { return strings.HasPrefix(mounted(open)+"/", mounted(dir)+"/") }
	if slices.ContainsFunc(p.open, isAbove) || p.addCost(cost{bases: 1}) != nil {
		return false
	}
	k, err := p.load(dir)
	return err == nil && k.CheckEmpty() == nil && p.list(k, namespace)
}

func onlyLists(k types.Kustomization) bool {
	kind := k.Kind
	k.TypeMeta, k.MetaData, k.Resources, k.Namespace = types.TypeMeta{}, nil, nil, ""
	rest, err := json.Marshal(k)
	return err == nil && string(rest) == "{}" && kind == types.KustomizationKind
}

// read finds or parses the rendered file of each use.
func (p *plainBuild) read() bool {
	var objects, weight int
	var refers, moves bool
	for i := range p.uses {
		u := &p.uses[i]
		if u.renderedFile = p.renderedFileOf(u); u.renderedFile == nil {
			return false
		}
		objects, weight = objects+u.declared, weight+u.weight
		refers, moves = refers || u.refers, moves || u.namespace != ""
		if objects > p.Limits.Objects || weight > sharedPlainWeight && !p.ownProcess || refers && moves {
			return false
		}
	}
	return true
}

func (p *plainBuild) renderedFileOf(u *fileUse) *renderedFile {
	sum, err := p.cache.Sum(u.file)
	if err != nil {
		return nil
	}
	key := fileKey{sum, u.namespace}
	if p.rendered[key] = cmp.Or(p.rendered[key], p.cache.Last[key]); p.rendered[key] == nil {
		p.rendered[key] = p.parse(u)
	}
	return p.rendered[key]
}

func (p *plainBuild) parse(u *fileUse) *renderedFile {
	raw, err := p.repository.ReadFile(u.file)
	if err != nil || len(raw) > sharedBytes && !p.ownProcess {
		return nil
	}
	file, err := yamlfile.Parse(u.file, raw, p.Limits)
	if err != nil || file.CheckJSON() != nil || file.Weight > sharedWeight && !p.ownProcess {
		return nil
	}
	objects, err := file.Objects()
	if err != nil || slices.ContainsFunc(objects, isSpecial) {
		return nil
	}
	parsed := &renderedFile{declared: len(objects), weight: max(file.Weight, len(raw)/bytesPerWeight), refers: slices.ContainsFunc(objects, mayRefer)}
	p.unrendered = append(p.unrendered, chunksOf(file, u.namespace, parsed)...)
	return parsed
}

// isSpecial reports whether an object has a meaning to kustomize itself, or upsets its
// order.
func isSpecial(object *yaml.RNode) bool {
	for key := range object.GetAnnotations() {
		if strings.Contains(key, "config.kubernetes.io") || strings.Contains(key, "config.k8s.io") {
			return true
		}
	}
	return object.GetKind() == types.NamespaceKind && object.GetApiVersion() != "v1"
}

// referrers have fields in which kustomize follows another object into its new namespace.
var referrers = []string{"RoleBinding", "ClusterRoleBinding", "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration", "Node", "StorageClass"}

func mayRefer(object *yaml.RNode) bool {
	return slices.Contains(referrers, object.GetKind()) || hasMapForName(object.YNode(), false)
}

// hasMapForName finds a map with a name where a name alone belongs. Kustomize gives that a
// namespace too.
func hasMapForName(node *yaml.Node, isName bool) bool {
	if node.Kind != yaml.MappingNode {
		return slices.ContainsFunc(node.Content, func(item *yaml.Node) bool { return hasMapForName(item, isName) })
	}
	for pair := range slices.Chunk(node.Content, 2) {
		key := pair[0].Value
		holdsName := key == "name" || strings.HasSuffix(key, "Name") || strings.HasSuffix(key, "Names") || strings.Contains(key, "ingress.kubernetes.io/")
		if isName && key == "name" || hasMapForName(pair[1], holdsName) {
			return true
		}
	}
	return false
}
