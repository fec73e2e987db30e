package render

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/lockstep-gitops/lockstep/kustomize/internal/record"
	"github.com/lockstep-gitops/lockstep/kustomize/internal/yamlfile"
)

// A plain build only lists resources, and perhaps sets a namespace. Kustomize compares each
// object with every other, though in such a build none can change another. So it is given a
// few at a time, and the results are put in its order.
//
// Whatever casts doubt on that, any fault included, leaves the whole build to kustomize.

// sharedPlainWeight bounds, in nodes, what a plain build holds in a shared process. Its
// files' bytes count too, as comments have no nodes.
const (
	sharedPlainWeight = 500_000
	bytesPerWeight    = 64
)

// Memory lets a plain build skip the files that the last one has rendered.
type Memory struct {
	// Sum identifies a file's content, if it can without reading it.
	Sum func(name string) ([sha256.Size]byte, error)
	// Last is only read. Next is set by a plain build that succeeds.
	Last, Next Pieces
}

// Pieces are rendered files. They never change.
type Pieces map[pieceKey]*piece

type pieceKey struct {
	sum       [sha256.Size]byte
	namespace string
}

// A piece is the objects of one file.
type piece struct {
	objects []placed
	// declared is how many there must be.
	declared, weight int
	// refers is set if one may name another object together with its namespace.
	refers bool
}

// A use is a file at one place in a build.
type use struct {
	file, namespace string
	*piece
}

// plainBuild is one try at a plain build.
type plainBuild struct {
	*build

	memory *Memory
	uses   []use
	pieces Pieces
	// unrendered is the text of the new pieces.
	unrendered []chunk
}

// plain reports false if the build is not plain, or fails.
func (b *build) plain(memory *Memory) (manifests []Manifest, ok bool) {
	defer func() { ok = recover() == nil && ok }()
	p := &plainBuild{build: b, memory: memory, pieces: Pieces{}}
	root, err := b.loadRoot()
	if err != nil || !p.list(root, "") || !p.read() || !p.renderChunks(p.unrendered) {
		return nil, false
	}
	if manifests, ok = inOrder(p.uses); ok {
		memory.Next = p.pieces
	}
	return manifests, ok
}

// list finds the files. Of several namespaces, the outermost has the last word.
func (p *plainBuild) list(k *kustomization, namespace string) bool {
	if !onlyLists(k.Kustomization) || k.checkFields() != nil {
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
		case found.Type == record.File:
			p.uses = append(p.uses, use{file: found.Path, namespace: namespace})
		case !p.listBase(found.Path, namespace):
			return false
		}
	}
	return true
}

func (p *plainBuild) listBase(dir, namespace string) bool {
	// Kustomize takes any folder above an open one for a cycle.
	isAbove := func(open string) bool { return strings.HasPrefix(mounted(open)+"/", mounted(dir)+"/") }
	if slices.ContainsFunc(p.open, isAbove) || p.spend(cost{bases: 1}) != nil {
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

// read gives each use its piece.
func (p *plainBuild) read() bool {
	var objects, weight int
	var refers, moves bool
	for i := range p.uses {
		u := &p.uses[i]
		if u.piece = p.pieceOf(u); u.piece == nil {
			return false
		}
		objects, weight = objects+u.declared, weight+u.weight
		refers, moves = refers || u.refers, moves || u.namespace != ""
		if objects > p.Limits.Objects || weight > sharedPlainWeight && !p.alone || refers && moves {
			return false
		}
	}
	return true
}

func (p *plainBuild) pieceOf(u *use) *piece {
	sum, err := p.memory.Sum(u.file)
	if err != nil {
		return nil
	}
	key := pieceKey{sum, u.namespace}
	if p.pieces[key] = cmp.Or(p.pieces[key], p.memory.Last[key]); p.pieces[key] == nil {
		p.pieces[key] = p.parse(u)
	}
	return p.pieces[key]
}

func (p *plainBuild) parse(u *use) *piece {
	raw, err := p.repository.ReadFile(u.file)
	if err != nil || len(raw) > sharedBytes && !p.alone {
		return nil
	}
	file, err := yamlfile.Parse(u.file, raw, p.Limits)
	if err != nil || file.CheckJSON() != nil || file.Weight > sharedWeight && !p.alone {
		return nil
	}
	objects, err := file.Objects()
	if err != nil || slices.ContainsFunc(objects, isSpecial) {
		return nil
	}
	parsed := &piece{declared: len(objects), weight: max(file.Weight, len(raw)/bytesPerWeight), refers: slices.ContainsFunc(objects, mayRefer)}
	p.unrendered = append(p.unrendered, chunksOf(file, u.namespace, parsed)...)
	return parsed
}

// isSpecial holds for an object that speaks to kustomize, or that upsets its order.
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
