package tools

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const releasedProgram = "#!/bin/sh\necho from release\n"

// release is what a local server publishes.
type release struct {
	name, content, member string
	// checksums is empty if the server has none.
	checksums string
	// truncated makes the server hang up halfway through content.
	truncated bool
}

func (r release) serve(t *testing.T) (Tool, *httptest.Server) {
	t.Helper()
	mux := http.NewServeMux()
	mux.HandleFunc("/"+r.name, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", strconv.Itoa(len(r.content)))
		content := r.content
		if r.truncated {
			content = content[:len(content)/2]
		}
		_, _ = io.WriteString(w, content)
	})
	if r.checksums != "" {
		mux.HandleFunc("/sums", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, r.checksums) })
	}
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)

	tool := widget()
	tool.release = func(platform) (asset, bool) {
		return asset{url: server.URL + "/" + r.name, checksumURL: server.URL + "/sums", member: r.member}, true
	}
	return tool, server
}

func sum(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }

func archives(t *testing.T) (tarball, zipFile string) {
	t.Helper()
	files := fstest.MapFS{"v1/README": {Data: []byte("not it")}, "v1/widget": {Data: []byte(releasedProgram)}}

	var tarred, zipped bytes.Buffer
	compressor := gzip.NewWriter(&tarred)
	tarWriter := tar.NewWriter(compressor)
	require.NoError(t, tarWriter.AddFS(files))
	require.NoError(t, tarWriter.Close())
	require.NoError(t, compressor.Close())

	zipWriter := zip.NewWriter(&zipped)
	require.NoError(t, zipWriter.AddFS(files))
	require.NoError(t, zipWriter.Close())
	return tarred.String(), zipped.String()
}

func TestReleaseIsDownloadedOnce(t *testing.T) {
	tarball, zipFile := archives(t)
	list := sum("other") + "  other.tar.gz\n" + sum(tarball) + "  w.tar.gz\n" + sum(zipFile) + " *w.zip\n"
	for name, release := range map[string]release{
		"bare program": {name: "widget", content: releasedProgram, checksums: sum(releasedProgram) + "\n"},
		"tarball":      {name: "w.tar.gz", content: tarball, member: "v1/widget", checksums: list},
		"zip":          {name: "w.zip", content: zipFile, member: "v1/widget", checksums: list},
	} {
		t.Run(name, func(t *testing.T) {
			box, _ := newBox(t)
			var progress strings.Builder
			box.Progress = &progress
			tool, server := release.serve(t)

			assert.Equal(t, "from release", outputOf(t, box, tool))
			server.Close()
			assert.Equal(t, "from release", outputOf(t, box, tool))
			assert.Equal(t, "tools: downloading "+server.URL+"/"+release.name+"\n", progress.String())
		})
	}
}

func TestReleaseStandsInForAFailingConda(t *testing.T) {
	box, path := newBox(t)
	fakeConda(t, filepath.Join(path, "conda"), "exit 1")
	tool, _ := release{name: "widget", content: releasedProgram, checksums: sum(releasedProgram)}.serve(t)

	assert.Equal(t, "from release", outputOf(t, box, tool))
}

func TestBadReleaseInstallsNothing(t *testing.T) {
	tarball, zipFile := archives(t)
	for want, release := range map[string]release{
		"but its makers published":    {name: "widget", content: releasedProgram, checksums: sum("other")},
		"unexpected EOF":              {name: "widget", content: releasedProgram, checksums: sum(releasedProgram), truncated: true},
		"404 Not Found":               {name: "widget", content: releasedProgram},
		"has no checksum for widget":  {name: "widget", content: releasedProgram, checksums: sum(releasedProgram) + "  gadget\n"},
		"extracting v2 from w.tar.gz": {name: "w.tar.gz", content: tarball, member: "v2", checksums: sum(tarball)},
		"extracting v2 from w.zip":    {name: "w.zip", content: zipFile, member: "v2", checksums: sum(zipFile)},
		"gzip: invalid header":        {name: "w.tar.gz", content: zipFile, member: "v1/widget", checksums: sum(zipFile)},
	} {
		t.Run(want, func(t *testing.T) {
			box, _ := newBox(t)
			tool, _ := release.serve(t)

			_, err := box.Path(t.Context(), tool)

			assert.ErrorContains(t, err, want)
			installed, err := os.ReadDir(filepath.Join(box.Dir, "installed"))
			require.NoError(t, err)
			assert.Empty(t, installed)
		})
	}
}
