// Package charts makes Helm charts and OCI artifacts, serves them from an HTTP repository,
// and pushes them to a real registry.
//
//	web := charts.New("web", "1.0.0", charts.Files{"templates/a.yaml": "..."})
//
//	repository := &charts.Repository{}
//	repository.Add(web)
//	url := r.Serve(repository.ServeHTTP) // for a HelmRepository
//
//	registry := r.Registry()
//	digest := registry.PushChart(web) // to registry.URL + "/web"
//
//	r.Repo().Push(web.Under("charts/web")) // for a GitRepository
package charts

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"maps"
	"path"
	"testing/fstest"

	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
)

// Files maps paths to their content.
type Files = gitea.Files

// A Chart is a Helm chart's files, Chart.yaml among them.
type Chart struct {
	Name, Version string
	Files         Files
}

// New returns a chart. It gets a Chart.yaml unless the files have one.
func New(name, version string, files Files) Chart {
	all := Files{"Chart.yaml": fmt.Sprintf("apiVersion: v2\nname: %s\nversion: %q\n", name, version)}
	maps.Copy(all, files)
	return Chart{name, version, all}
}

// Under returns the chart's files in a folder.
func (c Chart) Under(folder string) Files {
	moved := Files{}
	for name, content := range c.Files {
		moved[path.Join(folder, name)] = content
	}
	return moved
}

// Package returns the chart as `helm package` lays it out.
func (c Chart) Package() []byte { return Tarball(c.Under(c.Name)) }

// Tarball packs files with tar and gzip. The same files give the same bytes. It panics on a
// path that is not relative and clean.
func Tarball(files Files) []byte {
	tree := fstest.MapFS{}
	for name, content := range files {
		tree[name] = &fstest.MapFile{Data: []byte(content), Mode: 0o644}
	}
	var packed bytes.Buffer
	deflater := gzip.NewWriter(&packed)
	archive := tar.NewWriter(deflater)
	if err := errors.Join(archive.AddFS(tree), archive.Close(), deflater.Close()); err != nil {
		panic(err)
	}
	return packed.Bytes()
}
