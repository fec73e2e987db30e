package chart

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/Masterminds/semver/v3"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/artifact"
)

const subchartsFolder = "charts"

// A Downloader returns the package of a chart from the repository at a URL. The version may be a range.
type Downloader func(repository, name, version string) (*artifact.Archive, error)

// requirements returns the locked dependencies, or else the declared ones.
func (c *Chart) requirements() ([]*helmchart.Dependency, error) {
	for _, name := range []string{"Chart.lock", "requirements.lock", "requirements.yaml"} {
		var list struct {
			Dependencies []helmchart.Dependency `json:"dependencies"`
		}
		if err := readYAML(c.files(), name, &list); !errors.Is(err, fs.ErrNotExist) {
			var required []*helmchart.Dependency
			for i := range list.Dependencies {
				required = append(required, &list.Dependencies[i])
			}
			return required, err
		}
	}
	return c.Metadata.Dependencies, nil
}

// folderOf returns where a dependency is in the source, unless it is in a repository.
func (l Local) folderOf(required *helmchart.Dependency) (string, bool) {
	if required.Repository == "" {
		return within(l.Path, subchartsFolder, required.Name), true
	}
	relative, isLocal := strings.CutPrefix(required.Repository, "file://")
	return within(l.Path, relative), isLocal
}

// addDependencies puts those that charts/ lacks there. As with Helm, theirs are not looked for.
func (d *Draft) addDependencies(download Downloader) error {
	if len(d.requirements) == 0 {
		return nil
	}
	present, err := d.chart.subcharts(d.local.Limits)
	if err != nil {
		return err
	}
	added := sets.New[string]()
	for _, required := range d.requirements {
		if present.HasAny(required.Name, required.Alias) {
			continue
		}
		dependency, err := d.local.fetch(required, download)
		if err != nil {
			return fmt.Errorf("'%s' from '%s': %w", required.Name, cmp.Or(required.Repository, subchartsFolder+"/"), err)
		}
		// Helm goes by the name in Chart.yaml, and gives one copy to each of its aliases.
		folder := path.Join(subchartsFolder, dependency.Metadata.Name+"-"+dependency.Metadata.Version)
		if added.Has(folder) {
			continue
		}
		added.Insert(folder)
		entry, err := d.chart.builder.Copy(dependency.files(), ".")
		if err == nil {
			d.chart.root, err = d.chart.builder.Put(d.chart.root, folder, entry)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (l Local) fetch(required *helmchart.Dependency, download Downloader) (*Chart, error) {
	folder, isLocal := l.folderOf(required)
	if !isLocal {
		archive, err := download(required.Repository, required.Name, required.Version)
		if err != nil {
			return nil, err
		}
		return Open(archive.Files)
	}
	chart, _, err := l.open(folder)
	if err != nil || required.Version == "" {
		return chart, err
	}
	constraint, err := semver.NewConstraint(required.Version)
	if err != nil {
		return nil, fmt.Errorf("the range %q: %w", required.Version, err)
	}
	if version, err := semver.NewVersion(chart.Metadata.Version); err != nil || !constraint.Check(version) {
		return nil, fmt.Errorf("its version %s is not in the range %q", chart.Metadata.Version, required.Version)
	}
	return chart, nil
}

// subcharts returns the names of the charts in charts/.
func (c *Chart) subcharts(limits artifact.Limits) (sets.Set[string], error) {
	names, own := sets.New[string](), c.files()
	listing, err := own.ReadDir(subchartsFolder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, item := range listing {
		if strings.IndexAny(item.Name(), "_.") == 0 || !item.IsDir() && path.Ext(item.Name()) != ".tgz" {
			continue
		}
		name := path.Join(subchartsFolder, item.Name())
		subchart, _, err := Local{Source: own, Limits: limits}.open(name)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		names.Insert(subchart.Metadata.Name)
	}
	return names, nil
}
