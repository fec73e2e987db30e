package repofs_test

import (
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"

	"github.com/lockstep-gitops/lockstep/internal/repofs"
)

func TestWhereAPathLeads(t *testing.T) {
	files := fstest.MapFS{"shared/base/a": {}, "shared/b": {}}
	for link, target := range map[string]string{
		"app/file": "../shared/b", "app/base": "../shared/base/", "app/chain": "./base/../b", "app/top": "..",
		"app/gone": "base/gone", "app/up": "top/..", "app/back": "../../repository/shared", "app/absolute": "/shared",
		"app/ping": "pong", "app/pong": "ping", "app/long": strings.Repeat("./", 2000), "app/empty": "",
	} {
		files[link] = &fstest.MapFile{Mode: fs.ModeSymlink, Data: []byte(target)}
	}
	for name, want := range map[string]string{
		"shared/b": "shared/b", "app/file": "shared/b", "app/base/a": "shared/base/a", "app/chain": "shared/b", "app/top/app/top": ".",
	} {
		found, err := repofs.Resolve(files, name)
		assert.NoError(t, err, name)
		assert.Equal(t, want, found.Path, name)
	}
	for name, want := range map[string]string{
		"../a":           "is outside the repository",
		"app/base/none":  "does not exist",
		"app/gone":       `app/gone is a symbolic link to "base/gone", which does not exist`,
		"app/empty":      `app/empty is a symbolic link to "", which does not exist`,
		"app/up":         `app/up is a symbolic link to "top/..", which is outside the repository`,
		"app/back/b":     `app/back is a symbolic link to "../../repository/shared", which is outside the repository`,
		"app/absolute/b": `app/absolute is a symbolic link to "/shared", which is outside the repository`,
		"app/ping":       `app/ping is a symbolic link to "pong", which leads in a loop, or through too many links`,
		"app/long":       "which leads in a loop, or through too many links",
	} {
		_, err := repofs.Resolve(files, name)
		assert.ErrorIs(t, err, fs.ErrNotExist, name)
		assert.ErrorContains(t, err, want, name)
	}
}
