package render

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/lockstep-gitops/lockstep/kustomize/internal/yamlfile"
)

// batchSize is about where the cost of starting kustomize meets that of its comparisons.
const batchSize = 20

// documentBreak is where kustomize cuts a file.
var documentBreak = regexp.MustCompile(`\n---.*\n`)

// A chunk is some documents of a file that are rendered together.
type chunk struct {
	text      []byte
	namespace string
	// size is about the number of objects.
	size int
	into *renderedFile
}

// chunksOf leaves a file with a list whole: kustomize reads one that stands alone differently.
func chunksOf(file *yamlfile.File, namespace string, into *renderedFile) (chunks []chunk) {
	isList := func(document *yaml.Node) bool { return strings.HasSuffix(yaml.NewRNode(document).GetKind(), "List") }
	if into.declared <= batchSize || slices.ContainsFunc(file.Documents, isList) {
		return []chunk{{file.Text, namespace, max(into.declared, 1), into}}
	}
	start := 0
	for i, at := range documentBreak.FindAllIndex(file.Text, -1) {
		if (i+1)%batchSize == 0 {
			chunks, start = append(chunks, chunk{file.Text[start : at[0]+1], namespace, batchSize, into}), at[1]
		}
	}
	return append(chunks, chunk{file.Text[start:], namespace, batchSize, into})
}

// renderChunks fills in the rendered files. A chunk of a larger file is a batch by itself,
// since only a whole file's objects have been counted.
func (b *build) renderChunks(chunks []chunk) bool {
	for len(chunks) > 0 {
		end, size := 1, chunks[0].size
		for end < len(chunks) && chunks[end].namespace == chunks[0].namespace && size+chunks[end].size <= batchSize {
			end, size = end+1, size+chunks[end].size
		}
		// The repository refuses to answer once the build is abandoned.
		if _, err := b.repository.Stat(b.Dir); err != nil || !b.renderBatch(chunks[:end]) {
			return false
		}
		chunks = chunks[end:]
	}
	return true
}

func (b *build) renderBatch(batch []chunk) bool {
	k := types.Kustomization{Namespace: batch[0].namespace, SortOptions: &types.SortOptions{Order: types.FIFOSortOrder}}
	for i, c := range batch {
		k.Resources = append(k.Resources, strconv.Itoa(i))
		b.files.replaced[path.Join(scratchDir, k.Resources[i])] = c.text
	}
	if b.files.writeKustomization(path.Join(scratchDir, konfig.DefaultKustomizationFileName()), k) != nil {
		return false
	}
	built, err := b.kustomize(scratchDir)
	if err != nil {
		return false
	}
	for _, r := range built.Resources() {
		for len(batch) > 1 && len(batch[0].into.objects) == batch[0].into.declared {
			batch = batch[1:]
		}
		asJSON, err := r.MarshalJSON()
		if err != nil {
			return false
		}
		batch[0].into.objects = append(batch[0].into.objects, sortable(r.CurId(), asJSON))
	}
	return true
}
