package render

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/lockstep-gitops/lockstep/kustomize/internal/inputs"
	"github.com/lockstep-gitops/lockstep/kustomize/internal/pipeline"
	"github.com/lockstep-gitops/lockstep/kustomize/internal/yamlfile"
)

// A plain build only lists resources, and perhaps sets a namespace. In such a build no object
// can change another. So each file is rendered by itself, and kept for the next build.
//
// Anything that might break this assumption, and any error, leaves the build to another way.

// sharedPlainWeight bounds, in nodes, what a plain build holds in a shared process. Its
// files' bytes count too, as comments have no nodes.
const sharedPlainWeight = 500_000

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
	// objects name no file, since several may have this content.
	objects []pipeline.Output
	// declared is how many there must be.
	declared, weight int
	// refers is set if one may name another object together with its namespace.
	refers bool
	// failed is set if the file has passed the checks, but could not be rendered.
	failed bool
}

// A fileUse is a file at one place in a build.
type fileUse struct{ file, namespace string }

// plainBuild is one try at a plain build.
type plainBuild struct {
	*build

	cache    *FileCache
	uses     []fileUse
	rendered RenderedFiles
}

// plain reports false if the build is not plain, or fails.
func (b *build) plain(root *kustomization, cache *FileCache) (manifests []Manifest, ok bool) {
	p := &plainBuild{build: b, cache: cache, rendered: RenderedFiles{}}
	if !p.list(root, "") {
		return nil, false
	}
	outputs, ok := p.read()
	if !ok {
		return nil, false
	}
	if manifests, ok = inOrder(outputs); ok {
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
		case hasDotsInAName(entry), !p.listBase(found.Path, namespace):
			return false
		}
	}
	return true
}

func (p *plainBuild) listBase(dir, namespace string) bool {
	if p.isAboveOpen(dir) || p.addCost(cost{bases: 1}) != nil {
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

// read returns the objects of every use.
func (p *plainBuild) read() (outputs []pipeline.Output, ok bool) {
	var objects, weight int
	var refers, moves, failed bool
	for _, u := range p.uses {
		file := p.renderedFileOf(u)
		if file == nil {
			return nil, false
		}
		for _, output := range file.objects {
			output.File = u.file
			outputs = append(outputs, output)
		}
		objects, weight = objects+file.declared, weight+file.weight
		refers, moves, failed = refers || file.refers, moves || u.namespace != "", failed || file.failed
		if objects > p.Limits.Objects || weight > sharedPlainWeight && !p.ownProcess || refers && moves {
			return nil, false
		}
	}
	return outputs, (len(p.uses) == 0 || p.recordScratch()) && !failed
}

// recordScratch adds two misses to the inputs. They mean nothing, but reports store the digest
// of the inputs, and in format 1 that of a plain build has them.
func (p *plainBuild) recordScratch() bool {
	_, first := p.repository.Stat(path.Join(scratchDir, "kustomization.yml"))
	_, second := p.repository.Stat(path.Join(scratchDir, "Kustomization"))
	return first == nil && second == nil
}

func (p *plainBuild) renderedFileOf(u fileUse) *renderedFile {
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

func (p *plainBuild) parse(u fileUse) *renderedFile {
	raw, err := p.repository.ReadFile(u.file)
	if err != nil || len(raw) > sharedBytes && !p.ownProcess {
		return nil
	}
	file, err := yamlfile.Parse(u.file, raw, p.Limits)
	if err != nil || file.CheckJSON() != nil || file.Weight > sharedWeight && !p.ownProcess {
		return nil
	}
	objects, err := file.Objects()
	if err != nil || len(objects) > p.Limits.Objects || slices.ContainsFunc(objects, isSpecial) {
		return nil
	}
	parsed := &renderedFile{
		declared: len(objects),
		weight:   cost{content: file.Weight, bytes: len(raw)}.weight(),
		refers:   slices.ContainsFunc(objects, mayRefer),
	}
	parsed.objects, err = p.render(file, objects, u.namespace)
	parsed.failed = err != nil || len(parsed.objects) != parsed.declared
	return parsed
}

func (p *plainBuild) render(file *yamlfile.File, objects []*yaml.RNode, namespace string) ([]pipeline.Output, error) {
	objects, err := asKustomizeReads(file, objects)
	if err != nil {
		return nil, err
	}
	set := pipeline.NewSet(p.newBudget())
	if err := set.Add("", objects); err != nil {
		return nil, err
	}
	if err := set.Transform(&types.Kustomization{Namespace: namespace}, pipeline.Patches{}); err != nil {
		return nil, err
	}
	return set.Finish()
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
