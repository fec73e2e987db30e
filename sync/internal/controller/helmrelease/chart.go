package helmrelease

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/Masterminds/semver/v3"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"helm.sh/helm/v4/pkg/chart/loader/archive"
	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"sigs.k8s.io/yaml"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// digestLength is how much of an artifact's digest goes into its chart's version.
const digestLength = 12

// A chart is a snapshot, read as far as the choice of an action needs.
type chart struct {
	// snapshot is the ID of the one that it is from.
	snapshot string
	files    fs.FS
	name     string
	// version ends with suffix, which is empty unless it is from an artifact's digest.
	version, suffix, appVersion string
	// ociDigest goes into the history.
	ociDigest string
}

// readChart finds Chart.yaml at the root of a snapshot, or in its only folder.
func readChart(source snapshot.Source, from snapshot.Snapshot, features Features) (*chart, error) {
	found, _ := fs.Glob(from.Files, "*/"+chartutil.ChartfileName) // The pattern is valid.
	root := "."
	if _, err := fs.Stat(from.Files, chartutil.ChartfileName); err != nil && len(found) == 1 {
		root = path.Dir(found[0])
	}
	files, err := fs.Sub(from.Files, root)
	if err != nil {
		return nil, err
	}
	var metadata chartv2.Metadata
	text, err := fs.ReadFile(files, chartutil.ChartfileName)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s has no chart: there is no %s", source, chartutil.ChartfileName)
	} else if err = cmp.Or(err, yaml.Unmarshal(text, &metadata)); err != nil {
		return nil, fmt.Errorf("%s: %s: %w", source, chartutil.ChartfileName, err)
	}
	c := &chart{snapshot: from.ID(), files: files, name: metadata.Name, version: metadata.Version, appVersion: metadata.AppVersion}
	if source.Kind == sourcev1.OCIRepositoryKind || source.Kind == sourcev1.ExternalArtifactKind && strings.Contains(from.Revision, ":") {
		err = c.trackDigest(from.Revision, features)
	}
	return c, err
}

// trackDigest puts an artifact's digest into the version, as Flux does, so that a tag which moves
// makes an upgrade.
func (c *chart) trackDigest(revision string, features Features) error {
	version, err := semver.NewVersion(c.version)
	if err != nil {
		return fmt.Errorf("the chart's version %q: %w", c.version, err)
	}
	tag, digest, _ := strings.Cut(revision, "@")
	c.ociDigest = revision
	if tagged, err := semver.NewVersion(strings.ReplaceAll(tag, "_", "+")); err == nil {
		if c.ociDigest = digest; !tagged.Equal(version) {
			return fmt.Errorf("the artifact's tag %s differs from its chart's version %s", tag, c.version)
		}
	}
	_, hex, _ := strings.Cut(revision, ":")
	if len(hex) < digestLength {
		return fmt.Errorf("the artifact's revision %s has no digest", revision)
	}
	tracked, err := version.SetMetadata(hex[:digestLength])
	if err == nil && !features.DisableChartDigestTracking {
		c.version, c.suffix = tracked.String(), "+"+tracked.Metadata()
	}
	return err
}

// String gives name@version.
func (c *chart) String() string { return c.name + "@" + c.version }

func (c *chart) readFiles() (files []*archive.BufferedFile, _ error) {
	err := fs.WalkDir(c.files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(c.files, name)
		files = append(files, &archive.BufferedFile{Name: name, Data: bytes.TrimPrefix(data, []byte("\ufeff"))})
		return err
	})
	return files, err
}
