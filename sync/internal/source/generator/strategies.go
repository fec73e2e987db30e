package generator

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"

	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/lockstep-gitops/lockstep/sync/internal/limit"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/artifact"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/files"
)

// maxMerged bounds each file of a merge, since a YAML parser needs some twenty times its input.
const maxMerged = 4 << 20

func isTarball(name string) bool {
	name = strings.ToLower(name)
	return strings.HasSuffix(name, ".tar.gz") || strings.HasSuffix(name, ".tgz")
}

// extract unpacks a tarball into a folder.
func (c copying) extract(tarball, to string) error {
	packed, err := c.read(c.Source, c.from, tarball)
	if err != nil {
		return err
	}
	archive, err := artifact.Unpack(packed, c.limits)
	if err != nil {
		return fmt.Errorf("%s: %w", tarball, err)
	}
	return fs.WalkDir(archive.Files, ".", func(name string, entry fs.DirEntry, err error) error {
		var file staged
		if err == nil && !entry.IsDir() {
			file.content, err = archive.Files.ReadFile(name)
		}
		if err = errors.Join(err, c.spend(cost{1, int64(len(file.content))})); err != nil {
			return err
		} else if entry.IsDir() {
			return c.made.addFolder(path.Join(to, name))
		}
		return c.made.addFile(path.Join(to, name), file)
	})
}

type yamlFile struct {
	name    string
	content []byte
}

// mergeYAML merges all documents of two files in their order, as Helm does with values.
func mergeYAML(base, overlay yamlFile) ([]byte, error) {
	merged, err := base.values()
	if err != nil {
		return nil, fmt.Errorf("merging into %s: %w", base.name, err)
	}
	more, err := overlay.values()
	if err != nil {
		return nil, fmt.Errorf("merging %s: %w", overlay.name, err)
	}
	mergeInto(merged, more)
	return yaml.Marshal(merged)
}

func (f yamlFile) values() (map[string]any, error) {
	if len(f.content) > maxMerged {
		return nil, fmt.Errorf("it has more than %s", limit.Bytes(maxMerged))
	}
	text, err := files.Text(f.content)
	if err != nil {
		return nil, err
	}
	all, documents := map[string]any{}, utilyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(text)))
	for {
		var document any
		raw, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return all, nil
		} else if err = errors.Join(err, yaml.Unmarshal(raw, &document)); err != nil {
			return nil, err
		}
		values, isMap := document.(map[string]any)
		if !isMap && document != nil {
			return nil, errors.New("it is not a YAML map")
		}
		mergeInto(all, values)
	}
}

// mergeInto merges maps at any depth. Any other value, a list too, replaces the one before.
func mergeInto(base, overlay map[string]any) {
	for key, value := range overlay {
		inner, isMap := value.(map[string]any)
		if into, wasMap := base[key].(map[string]any); isMap && wasMap {
			mergeInto(into, inner)
		} else {
			base[key] = value
		}
	}
}
