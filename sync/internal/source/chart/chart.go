// Package chart finds Helm charts in a repository's index or in a folder, and packages them as
// Flux does. It renders nothing.
package chart

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/Masterminds/semver/v3"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"sigs.k8s.io/yaml"

	"github.com/lockstep-gitops/lockstep/internal/repofs"
	"github.com/lockstep-gitops/lockstep/sync/internal/limit"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/artifact"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/files"
)

const (
	metadataFile = "Chart.yaml"
	valuesFile   = "values.yaml"
	// maxParsed bounds a file that is parsed here, which takes many times its size in memory.
	maxParsed = 5 << 20
)

// The steps that can fail. Each is a reason of Flux's.
var (
	ErrReference  = errors.New("invalid chart reference")
	ErrValues     = errors.New("values files merge error")
	ErrDependency = errors.New("dependency build error")
	ErrPackage    = errors.New("chart package error")
)

// A Chart is a chart's files on their way into a package. They are read only when needed.
type Chart struct {
	Metadata *helmchart.Metadata

	builder *files.TreeBuilder
	root    plumbing.Hash
}

// Unpack reads a package, and checks that it is a chart's.
func Unpack(packed []byte, limits artifact.Limits) (*artifact.Archive, error) {
	archive, err := artifact.Unpack(packed, limits)
	if err == nil {
		_, err = Open(archive.Files)
	}
	if err != nil {
		return nil, fmt.Errorf("the package: %w", err)
	}
	return archive, nil
}

// Open returns the chart in an unpacked package, which has one folder.
func Open(unpacked *files.FS) (*Chart, error) {
	top, err := unpacked.ReadDir(".")
	if err != nil {
		return nil, err
	}
	if len(top) != 1 || !top[0].IsDir() {
		return nil, errors.New("it is no chart's package, which has one folder and nothing beside it")
	}
	builder := files.NewTreeBuilder()
	folder, err := builder.Copy(unpacked, top[0].Name())
	if err != nil {
		return nil, err
	}
	return newChart(builder, folder.Hash)
}

func newChart(builder *files.TreeBuilder, root plumbing.Hash) (*Chart, error) {
	c := &Chart{Metadata: &helmchart.Metadata{}, builder: builder, root: root}
	if err := readYAML(c.files(), metadataFile, c.Metadata); err != nil {
		return nil, err
	}
	if c.Metadata.APIVersion == "" {
		c.Metadata.APIVersion = helmchart.APIVersionV1
	}
	if err := c.Metadata.Validate(); err != nil {
		return nil, fmt.Errorf("%s: %w", metadataFile, err)
	}
	if name := c.Metadata.Name; name == "." || !fs.ValidPath(name) {
		return nil, fmt.Errorf("%s: %q is no valid name", metadataFile, name)
	}
	return c, nil
}

func (c *Chart) files() *files.FS { return files.NewReader(c.builder).WholeFS(c.root) }

// readSmall returns a file as UTF-8 with line feeds, which is all that Helm's parsers are sure to read.
func readSmall(from fs.FS, name string) ([]byte, error) {
	found, err := repofs.Resolve(from, name)
	if isAbsent(err) {
		return nil, fmt.Errorf("%s: %w", name, fs.ErrNotExist)
	} else if err != nil {
		return nil, err
	}
	if info, err := fs.Stat(from, found.Path); err == nil && info.Size() > maxParsed {
		return nil, fmt.Errorf("%s has more than %s", name, limit.Bytes(maxParsed))
	}
	content, err := fs.ReadFile(from, found.Path)
	if err != nil {
		return nil, err
	}
	text, err := files.Text(content)
	return []byte(text), err
}

func readYAML(from fs.FS, name string, into any) error {
	content, err := readSmall(from, name)
	if err != nil {
		return err
	}
	if err := yaml.Unmarshal(content, into); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func (c *Chart) writeYAML(name string, value any) error {
	content, err := yaml.Marshal(value)
	if err == nil {
		c.root, err = c.builder.Put(c.root, name, object.TreeEntry{Mode: filemode.Regular, Hash: c.builder.AddFile(content)})
	}
	return err
}

// ValuesFiles are files whose merge takes the place of a chart's values.yaml.
type ValuesFiles struct {
	Paths         []string
	IgnoreMissing bool
}

// MergeValues reads the files from the chart itself, and returns the paths of those it found.
func (c *Chart) MergeValues(v ValuesFiles) ([]string, error) { return c.mergeValues(c.files(), v) }

func (c *Chart) mergeValues(from fs.FS, v ValuesFiles) (found []string, _ error) {
	if len(v.Paths) == 0 {
		return nil, nil
	}
	merged := map[string]any{}
	for _, name := range v.Paths {
		content, err := readSmall(from, within(name))
		switch isMissing := isAbsent(err); {
		case isMissing && v.IgnoreMissing:
			continue
		case isMissing:
			return nil, fmt.Errorf("%w: no values file found at path '%s'", ErrValues, name)
		case err != nil:
			return nil, fmt.Errorf("%w: %w", ErrValues, err)
		}
		values, err := loader.LoadValues(bytes.NewReader(content))
		if err != nil {
			return nil, fmt.Errorf("%w: %s: %w", ErrValues, name, err)
		}
		merged, found = loader.MergeMaps(merged, values), append(found, name)
	}
	if err := c.writeYAML(valuesFile, merged); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrValues, err)
	}
	return found, nil
}

// within joins paths so that the result cannot leave the root.
func within(elements ...string) string { return path.Join(".", path.Join("/", path.Join(elements...))) }

// Package returns the chart as a tarball, with a version in place of its own.
func (c *Chart) Package(version string, limits artifact.Limits) (archive *artifact.Archive, err error) {
	if version != c.Metadata.Version {
		c.Metadata.Version = version
		err = c.writeYAML(metadataFile, c.Metadata)
	}
	if err == nil {
		top := c.builder.AddFolder([]object.TreeEntry{{Name: c.Metadata.Name, Mode: filemode.Dir, Hash: c.root}})
		archive, err = artifact.Pack(files.NewReader(c.builder).WholeFS(top), limits)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrPackage, err)
	}
	return archive, nil
}

// WithValues returns a package as it is, unless there are values files to merge into it.
func WithValues(archive *artifact.Archive, version string, values ValuesFiles, limits artifact.Limits) (_ *artifact.Archive, merged []string, _ error) {
	if len(values.Paths) == 0 {
		return archive, nil, nil
	}
	opened, err := Open(archive.Files)
	if err == nil {
		merged, err = opened.MergeValues(values)
	}
	if err == nil {
		archive, err = opened.Package(version, limits)
	}
	return archive, merged, err
}

// WithSuffix returns a version with the parts as its build metadata, and without a "v", as Flux
// writes it. With no parts it returns the version as it is.
func WithSuffix(version string, parts ...string) (string, error) {
	if len(parts) == 0 {
		return version, nil
	}
	parsed, err := semver.NewVersion(version)
	if err == nil {
		*parsed, err = parsed.SetMetadata(strings.Join(parts, "."))
	}
	if err != nil {
		return "", fmt.Errorf("%w: the version %q: %w", ErrReference, version, err)
	}
	return parsed.String(), nil
}
