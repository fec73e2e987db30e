package download

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/opencontainers/go-digest"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/artifact"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/transport"
)

// The cache has two folders. Each file is written whole and then renamed, so runs may share them.
const (
	// blobsFolder has packages and layers, by their digests.
	blobsFolder = "blobs"
	// answersFolder has what each version, range or tag last led to.
	answersFolder = "answers"
)

// ErrNotCached means that a Downloader is offline, and has never fetched what is wanted.
var ErrNotCached = errors.New("is not in the cache; run once without --offline")

// An answer is the package or the layer that a reference selects.
type answer struct {
	// Revision is a chart's version, or an artifact's tag and digest.
	Revision    string            `json:"revision"`
	Digest      digest.Digest     `json:"digest"`
	Annotations map[string]string `json:"annotations,omitempty"`

	content []byte
}

// ask returns the answer to a question, which names what is wanted in words. Online that is always
// the server's, since a tag can move and a version can be published again.
func (d *Downloader) ask(scope, question string, fetch func() (answer, error)) (answer, error) {
	return d.answers.get(scope+" "+question, func() (answer, error) {
		if d.Offline {
			return d.recall(question)
		}
		a, err := fetch()
		if err != nil {
			return answer{}, fmt.Errorf("%s: %w", transport.RedactURLs(question), err)
		}
		a.Digest = digest.FromBytes(a.content)
		d.remember(question, a)
		return a, nil
	})
}

func (d *Downloader) recall(question string) (a answer, _ error) {
	encoded, err := os.ReadFile(filepath.Join(d.Cache, answersFolder, digest.FromString(question).Encoded()))
	if d.Cache != "" && err == nil && json.Unmarshal(encoded, &a) == nil {
		a.content = d.cached(a.Digest)
	}
	if a.content == nil {
		return answer{}, fmt.Errorf("%s %w", transport.RedactURLs(question), ErrNotCached)
	}
	return a, nil
}

// remember ignores a cache that cannot be written, which only costs another download.
func (d *Downloader) remember(question string, a answer) {
	if encoded, err := json.Marshal(a); err == nil && d.Cache != "" {
		_ = artifact.Disk{Dir: d.Cache}.WriteNamed(answersFolder, digest.FromString(question).Encoded(), encoded)
	}
}

// blob returns the content with a digest, which is downloaded unless the cache has it.
func (d *Downloader) blob(sum digest.Digest, download func() ([]byte, error)) ([]byte, error) {
	if content := d.cached(sum); content != nil {
		return content, nil
	}
	content, err := download()
	if err == nil && d.Cache != "" {
		_ = artifact.Disk{Dir: d.Cache}.WriteNamed(blobsFolder, digest.FromBytes(content).Encoded(), content) // As in remember.
	}
	return content, err
}

// cached is nil for content that is missing or damaged.
func (d *Downloader) cached(sum digest.Digest) []byte {
	if d.Cache == "" {
		return nil
	}
	file, err := artifact.Disk{Dir: d.Cache}.Open(blobsFolder, sum)
	if err != nil {
		return nil
	}
	defer file.Close()
	content, err := io.ReadAll(file)
	if err != nil {
		return nil
	}
	return content
}
