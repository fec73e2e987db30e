package git

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/git/gittest"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/git/remote"
)

// A client polls as the controller does for one source.
type client struct {
	t           testing.TB
	mirrors     *Mirrors
	owner       Owner
	url         string
	credentials remote.Credentials
	ref         remote.Ref
	timeout     time.Duration
}

func newClient(tb testing.TB, url string) *client {
	tb.Helper()
	mirrors, err := Open(tb.TempDir(), Limits{})
	require.NoError(tb, err)
	return &client{t: tb, mirrors: mirrors, owner: "first", url: url, ref: remote.Ref{Branch: "main"}, timeout: time.Minute}
}

// sibling is another source of the same process.
func (c client) sibling(owner Owner) *client {
	c.owner = owner
	return &c
}

func (c *client) try() (*Checkout, error) {
	url, err := remote.ParseURL(c.url)
	if err != nil {
		return nil, err
	}
	repository, err := remote.New(url, c.credentials)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(c.t.Context(), c.timeout)
	defer cancel()
	checkout, err := c.mirrors.Fetch(ctx, c.owner, Query{Remote: repository, Ref: c.ref})
	if err != nil {
		return nil, err
	}
	return checkout, c.mirrors.Keep(c.owner, checkout)
}

func (c *client) poll() *Checkout {
	c.t.Helper()
	checkout, err := c.try()
	require.NoError(c.t, err)
	return checkout
}

func (c *client) pollFiles() gittest.Files {
	c.t.Helper()
	return gittest.Read(c.t, c.poll().Files)
}

func (c *client) failure() error {
	c.t.Helper()
	_, err := c.try()
	require.Error(c.t, err)
	return err
}

func (c *client) restart() {
	c.t.Helper()
	mirrors, err := Open(c.mirrors.dir, c.mirrors.limits)
	require.NoError(c.t, err)
	c.mirrors = mirrors
}

func (c *client) restoreFiles(revision Revision) gittest.Files {
	c.t.Helper()
	checkout, err := c.mirrors.Restore(c.owner, revision, CheckoutOptions{})
	require.NoError(c.t, err)
	return gittest.Read(c.t, checkout.Files)
}

func (c *client) onDisk(pattern string) []string {
	c.t.Helper()
	paths, err := filepath.Glob(filepath.Join(c.mirrors.dir, pattern))
	require.NoError(c.t, err)
	return paths
}

func (c *client) packs() []string { return c.onDisk("*/packs/*.pack") }

// apps returns n folders of one file each, which compress poorly.
func apps(n int) gittest.Files {
	files := gittest.Files{}
	for i := range n {
		path := fmt.Sprintf("apps/%d/app.yaml", i)
		for line := range 8 {
			files[path] += fmt.Sprintf("key%d: %x\n", line, sha256.Sum256(fmt.Append(nil, path, line)))
		}
	}
	return files
}

// served returns a repository with files on main, its forge, and a client.
func served(tb testing.TB, files gittest.Files) (*gittest.Repo, *gittest.Forge, *client) {
	tb.Helper()
	repo := gittest.NewRepo(tb)
	repo.Commit("main", files)
	forge := repo.Serve()
	return repo, forge, newClient(tb, forge.URL)
}
