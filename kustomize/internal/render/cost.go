package render

import (
	"math"
	"slices"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/lockstep-gitops/lockstep/kustomize/internal/limit"
	"github.com/lockstep-gitops/lockstep/kustomize/internal/pipeline"
	"github.com/lockstep-gitops/lockstep/kustomize/internal/yamlfile"
)

// Only a child process can be stopped, or held to an amount of memory. So a build
// stays in a shared one only while it is sure to be small.
const (
	// sharedBytes is judged before a file is parsed, which takes a hundred times its size at worst.
	sharedBytes = 1 << 20
	// sharedWeight is in nodes, each of which takes kustomize about a kilobyte.
	sharedWeight = 50_000
	// sharedSpread bounds what one value, such as an image's name, comes to if it is set everywhere.
	sharedSpread = 2_000_000
)

// A direct build is held to those bounds for each file and each edit, and to these in all.
const (
	// sharedDirectObjects and sharedDirectWeight are judged while the files are read, so that little
	// is done in vain. The weight is in nodes, each of which takes the pipeline about 200 bytes.
	sharedDirectObjects = 2_000
	sharedDirectWeight  = 150_000
	// sharedDirectHeld leaves room for what the edits add.
	sharedDirectHeld = 250_000
	// sharedDirectWork comes to some seconds at worst, and workPerSecond to about one.
	sharedDirectWork = 15_000_000
	workPerSecond    = 1_500_000
)

// newBudget returns what the pipeline may spend. A child process has limits of its own.
func (b *build) newBudget() *pipeline.Budget {
	if b.ownProcess {
		const all = math.MaxInt
		return &pipeline.Budget{Held: all, Operands: all, Spread: all, Work: all, Stopped: func() error { return nil }}
	}
	// Only a child can be stopped at the limit of time, so a build that may reach that goes to one.
	repository, work := b.repository, min(sharedDirectWork, max(1, int(b.Limits.Time.Seconds()))*workPerSecond)
	return &pipeline.Budget{
		Held: sharedDirectHeld, Operands: sharedWeight, Spread: sharedSpread, Work: work,
		// The repository refuses to answer once the build is abandoned.
		Stopped: func() error {
			_, err := repository.Stat(b.Dir)
			return err
		},
	}
}

// cost is what the walk has met. A file counts each time that it is used.
type cost struct {
	bases, objects, bytes int
	// content is the weight of the objects, and edits that of the kustomizations and
	// patches, each of which may add to every object.
	content, edits int
}

func (c cost) isSmall() bool {
	return c.bytes <= sharedBytes && c.content+c.edits*max(c.objects, 1) <= sharedWeight && c.edits*c.content <= sharedSpread
}

// isSmallPiece is isSmall for one file or generator, whose edits a budget will judge.
func (c cost) isSmallPiece() bool {
	return c.bytes <= sharedBytes && c.content+c.edits <= sharedWeight
}

// weight counts the bytes too, as comments have no nodes.
func (c cost) weight() int {
	return max(c.content+c.edits, c.bytes/yamlfile.BytesPerNode)
}

func (c cost) minus(d cost) cost {
	return cost{c.bases - d.bases, c.objects - d.objects, c.bytes - d.bytes, c.content - d.content, c.edits - d.edits}
}

// staysSmall judges a build to whose cost more has just been added.
func (b *build) staysSmall(more cost) bool {
	if b.isDirect {
		return more.isSmallPiece() && b.cost.objects <= sharedDirectObjects && b.cost.weight() <= sharedDirectWeight
	}
	return b.cost.isSmall()
}

// addCost stops a build that has outgrown a shared process.
func (b *build) addCost(more cost) error {
	c := &b.cost
	*c = cost{c.bases + more.bases, c.objects + more.objects, c.bytes + more.bytes, c.content + more.content, c.edits + more.edits}
	switch {
	case c.objects > b.Limits.Objects:
		return limit.Errorf("--max-objects", "%s: there are more than %d objects", b.Dir, b.Limits.Objects)
	case c.bases > b.Limits.Bases:
		return limit.Errorf("--max-bases", "%s: bases and components are used more than %d times", b.Dir, b.Limits.Bases)
	case !b.staysSmall(more):
		return b.requireOwnProcess()
	default:
		return nil
	}
}

// readFile is the walk's one way to a file's content.
func (b *build) readFile(name string) ([]byte, error) {
	raw, err := b.repository.ReadFile(name)
	if err != nil {
		return nil, err
	}
	if err := yamlfile.CheckLFSPointer(name, raw); err != nil {
		return nil, err
	}
	return raw, b.addCost(cost{bytes: len(raw)})
}

// multiplies is true if k can copy values to places of its choice. A few lines
// that double an object thirty times fill any memory.
func multiplies(k *types.Kustomization) bool {
	return len(k.Replacements)+len(k.Configurations)+len(k.Generators)+len(k.Transformers)+len(k.Validators) > 0 ||
		slices.ContainsFunc(k.Labels, func(label types.Label) bool { return len(label.FieldSpecs) > 0 })
}

// copies is the same for a JSON patch. It errs on the safe side, because YAML has
// many ways to spell the operation.
func copies(node *yaml.Node) bool {
	return node.Value == "copy" || node.Tag == "!!binary" || slices.ContainsFunc(node.Content, copies)
}
