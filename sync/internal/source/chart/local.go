package chart

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/ignore"

	"github.com/lockstep-gitops/lockstep/internal/repofs"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/artifact"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/files"
)

// Local names a chart among a source's files.
type Local struct {
	// Source is a snapshot, or a work tree.
	Source fs.FS
	// Path is that of a folder or a package.
	Path string
	// Values are relative to the source's root.
	Values ValuesFiles
	Limits artifact.Limits
}

// A Draft is a local chart that has been looked at, which costs little, and may now be built.
type Draft struct {
	Name, Version string
	// Inputs is a hash of all that a build reads from the source: the chart less what its
	// .helmignore hides, its local dependencies and the values files.
	Inputs string

	local        Local
	chart        *Chart
	requirements []*helmchart.Dependency
}

// Inspect reads what the chart is, and what it is made of.
func (l Local) Inspect() (*Draft, error) {
	chart, isFolder, err := l.open(within(l.Path))
	d := &Draft{local: l, chart: chart}
	if err == nil && isFolder {
		d.requirements, err = chart.requirements()
	}
	if err != nil {
		return nil, fmt.Errorf("%w: '%s': %w", ErrReference, l.Path, err)
	}
	// What is missing or broken has no hash, and is for the build to report.
	inputs := []string{chart.root.String()}
	for _, name := range l.Values.Paths {
		file, _ := files.NewTreeBuilder().CopyFile(l.Source, within(name))
		inputs = append(inputs, file.Hash.String())
	}
	for _, required := range d.requirements {
		if folder, isLocal := l.folderOf(required); isLocal {
			if dependency, _, err := l.open(folder); err == nil {
				inputs = append(inputs, dependency.root.String())
			}
		}
	}
	d.Name, d.Version, d.Inputs = chart.Metadata.Name, chart.Metadata.Version, fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(strings.Join(inputs, " "))))
	return d, nil
}

// Build packages the chart under a version, and returns the values files that it found. It may
// be called once.
func (d *Draft) Build(version string, download Downloader) (*artifact.Archive, []string, error) {
	found, err := d.chart.mergeValues(d.local.Source, d.local.Values)
	if err != nil {
		return nil, nil, err
	}
	if err := d.addDependencies(download); err != nil {
		return nil, nil, fmt.Errorf("%w: %w", ErrDependency, err)
	}
	archive, err := d.chart.Package(version, d.local.Limits)
	return archive, found, err
}

func (l Local) open(name string) (_ *Chart, isFolder bool, _ error) {
	found, err := repofs.Resolve(l.Source, name)
	switch {
	case isAbsent(err):
		return nil, false, errors.New("the source has no such folder or package, or ignores it")
	case err != nil:
		return nil, false, err
	case !found.Mode.IsDir():
		chart, err := openPackage(l.Source, name, l.Limits)
		return chart, false, err
	}
	rules := ignore.Empty()
	patterns, err := readSmall(l.Source, path.Join(name, ignore.HelmIgnore))
	if err == nil {
		rules, err = ignore.Parse(bytes.NewReader(patterns))
	}
	if err != nil && !isAbsent(err) {
		return nil, true, fmt.Errorf("%s: %w", ignore.HelmIgnore, err)
	}
	rules.AddDefaults()
	copier := folderCopier{to: files.NewTreeBuilder(), from: l.Source, rules: rules, most: l.Limits.WithDefaults().Files}
	root, err := copier.copy(found.Path, ".")
	if err != nil {
		return nil, true, err
	}
	chart, err := newChart(copier.to, root)
	return chart, true, err
}

func openPackage(from fs.FS, name string, limits artifact.Limits) (*Chart, error) {
	packed, err := fs.ReadFile(from, name)
	if err != nil {
		return nil, err
	}
	archive, err := artifact.Unpack(packed, limits)
	if err != nil {
		return nil, err
	}
	return Open(archive.Files)
}
