package tools

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
)

// widget is a tool that its makers do not publish.
func widget() Tool {
	return Tool{Name: "widget", Version: "1.2.3", condaSpec: "widgets=1.2.3", release: func(platform) (asset, bool) { return asset{}, false }}
}

// newBox returns an empty box, and an empty folder that is all of PATH.
func newBox(t *testing.T) (box Box, path string) {
	t.Helper()
	path = t.TempDir()
	t.Setenv("PATH", path)
	return Box{Dir: t.TempDir(), Progress: io.Discard}, path
}

func writeScript(t *testing.T, path, body string) {
	t.Helper()
	require.NoError(t, os.WriteFile(path, []byte("#!/bin/sh\nPATH=/usr/bin:/bin\n"+body+"\n"), 0o755))
}

// fakeConda writes an installer whose environments hold a widget and a gadget.
// It runs finish last, and the result reads the arguments of its calls.
func fakeConda(t *testing.T, path, finish string) (calls func() []string) {
	t.Helper()
	writeScript(t, path, `echo "$@" >>"$0.calls"
mkdir -p "$5/bin"
printf '#!/bin/sh\necho from conda' >"$5/bin/widget"
chmod +x "$5/bin/widget"
cp "$5/bin/widget" "$5/bin/gadget"
`+finish)
	return func() []string {
		log, _ := os.ReadFile(path + ".calls")
		return strings.FieldsFunc(string(log), func(r rune) bool { return r == '\n' })
	}
}

// outputOf gets a tool and runs it.
func outputOf(t *testing.T, box Box, tool Tool) string {
	t.Helper()
	program, err := box.Path(t.Context(), tool)
	require.NoError(t, err)
	output, err := exec.CommandContext(t.Context(), program).Output()
	require.NoError(t, err)
	return strings.TrimSpace(string(output))
}

func TestPathComesFirst(t *testing.T) {
	box, path := newBox(t)
	calls := fakeConda(t, filepath.Join(path, "micromamba"), "")
	writeScript(t, filepath.Join(path, "widget"), "echo from PATH")

	assert.Equal(t, "from PATH", outputOf(t, box, widget()))
	assert.Empty(t, calls())
}

func TestVersionSensitiveToolOnPathMustMatch(t *testing.T) {
	box, path := newBox(t)
	fakeConda(t, filepath.Join(path, "micromamba"), "")
	tool := widget()
	tool.versionArgs = []string{"version"}

	writeScript(t, filepath.Join(path, "widget"), "echo v1.0.0")
	assert.Equal(t, "from conda", outputOf(t, box, tool))

	writeScript(t, filepath.Join(path, "widget"), "echo v1.2.3")
	assert.Equal(t, "v1.2.3", outputOf(t, box, tool))
}

func TestAnyCondaToolInstallsFromCondaForgeAlone(t *testing.T) {
	for _, installer := range []string{"micromamba", "mamba", "conda"} {
		t.Run(installer, func(t *testing.T) {
			box, path := newBox(t)
			calls := fakeConda(t, filepath.Join(path, installer), "")

			assert.Equal(t, "from conda", outputOf(t, box, widget()))
			require.Len(t, calls(), 1)
			assert.Contains(t, calls()[0], "--override-channels --channel conda-forge widgets=1.2.3")
		})
	}
}

func TestConcurrentCallersInstallAPackageOnce(t *testing.T) {
	box, path := newBox(t)
	calls := fakeConda(t, filepath.Join(path, "micromamba"), "")
	gadget := widget()
	gadget.Name = "gadget"

	var callers errgroup.Group
	for _, tool := range []Tool{widget(), gadget, widget(), gadget, widget(), gadget} {
		callers.Go(func() error {
			_, err := box.Path(t.Context(), tool)
			return err
		})
	}

	require.NoError(t, callers.Wait())
	assert.Len(t, calls(), 1)
}

func TestNewVersionIsInstalledWithTheBoxOnPath(t *testing.T) {
	box, path := newBox(t)
	calls := fakeConda(t, filepath.Join(path, "micromamba"), "")
	t.Setenv("PATH", filepath.Join(box.Dir, "bin")+string(filepath.ListSeparator)+path)
	outputOf(t, box, widget())

	newer := widget()
	newer.Version, newer.condaSpec = "2.0.0", "widgets=2.0.0"

	assert.Equal(t, "from conda", outputOf(t, box, newer))
	assert.Len(t, calls(), 2)
}

func TestFailedInstallationExplainsItselfAndIsRedone(t *testing.T) {
	box, path := newBox(t)
	installer := filepath.Join(path, "micromamba")
	fakeConda(t, installer, "echo the disk is full >&2; exit 1")

	_, err := box.Path(t.Context(), widget())
	assert.ErrorContains(t, err, "cannot get widget 1.2.3; put it on PATH")
	assert.ErrorContains(t, err, "the disk is full")
	assert.ErrorContains(t, err, "its makers' release: there is none for")

	calls := fakeConda(t, installer, "")
	assert.Equal(t, "from conda", outputOf(t, box, widget()))
	assert.Len(t, calls(), 2)
}
