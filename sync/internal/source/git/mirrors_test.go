package git

import (
	"context"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/git/gittest"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/git/remote"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/git/store"
)

func TestFailuresKeepTheLastCommit(t *testing.T) {
	t.Parallel()
	files := apps(5)
	repo, forge, c := served(t, files)
	last := c.poll()

	repo.Git("branch", "--move", "main", "aside")
	require.ErrorContains(t, c.failure(), `couldn't find remote ref "refs/heads/main"`)
	forge.Intercept(gittest.Down)
	require.ErrorContains(t, c.failure(), "502")
	assert.Equal(t, files, gittest.Read(t, last.Files))

	c.restart()
	require.ErrorContains(t, c.failure(), "502")
	assert.Equal(t, files, c.restoreFiles(last.Revision))

	repo.Git("branch", "--move", "aside", "main")
	forge.Intercept(nil)
	forge.Traffic()
	assert.Equal(t, last.Revision, c.poll().Revision)
	assert.Equal(t, gittest.Traffic{Listings: 1}, forge.Traffic(), "the store has survived")
}

func TestBothRevisionsSurviveACrashBeforeKeep(t *testing.T) {
	t.Parallel()
	repo, _, c := served(t, gittest.Files{"a": "1"})
	older := c.poll().Revision
	repo.Commit("main", gittest.Files{"a": "2"})
	url, err := remote.ParseURL(c.url)
	require.NoError(t, err)
	rotated, err := remote.New(url, remote.Credentials{BearerToken: "rotated"})
	require.NoError(t, err)
	newer, err := c.mirrors.Fetch(t.Context(), c.owner, Query{Remote: rotated, Ref: c.ref})
	require.NoError(t, err)

	c.restart()
	assert.Equal(t, gittest.Files{"a": "1"}, c.restoreFiles(older))
	assert.Equal(t, gittest.Files{"a": "2"}, c.restoreFiles(newer.Revision))
}

func TestCredentialsDoNotShareAStore(t *testing.T) {
	t.Parallel()
	private, _, _ := served(t, gittest.Files{"secret": "plans"})
	_, forge, insider := served(t, gittest.Files{"public": "news"})
	privateBackend := private.Handler()
	forge.Intercept(func(w http.ResponseWriter, r *http.Request, backend http.Handler) {
		if r.Header.Get("Authorization") == "Bearer insider" {
			backend = privateBackend
		}
		backend.ServeHTTP(w, r)
	})
	insider.credentials = remote.Credentials{BearerToken: "insider"}
	revision := insider.poll().Revision

	for _, token := range []string{"", "outsider"} {
		outsider := insider.sibling("outsider")
		outsider.credentials = remote.Credentials{BearerToken: token}
		outsider.ref = remote.Ref{Commit: revision.Commit.String()}
		require.ErrorContains(t, outsider.failure(), "couldn't find commit")
		_, err := outsider.mirrors.Restore(outsider.owner, revision, CheckoutOptions{})
		require.ErrorIs(t, err, errNotStored)
	}
}

func TestUnusedStoresAreRemoved(t *testing.T) {
	t.Parallel()
	files := apps(5)
	_, _, c := served(t, files)
	bystander := filepath.Join(c.mirrors.dir, "not-ours")
	require.NoError(t, os.Mkdir(bystander, 0o700))
	sibling := c.sibling("second")
	checkout := c.poll()
	sibling.poll()
	require.Len(t, c.onDisk("*.mirror"), 1)

	for _, token := range []string{"one", "two"} {
		c.credentials.BearerToken = token
		c.poll()
		assert.Len(t, c.onDisk("*.mirror"), 2, "one for the sibling and one for the current token")
	}

	c.restart()
	assert.Equal(t, []Owner{"first", "second"}, c.mirrors.Owners())
	require.NoError(t, c.mirrors.Release("second"))
	assert.Len(t, c.onDisk("*.mirror"), 1)
	require.NoError(t, c.mirrors.Release("first"))
	assert.Empty(t, c.onDisk("*.mirror"))

	runtime.GC()
	assert.Equal(t, files, gittest.Read(t, checkout.Files))
	assert.DirExists(t, bystander)
}

func overwrite(t *testing.T, path string, at func(size int) int) {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	copy(content[at(len(content)):], "damage")
	require.NoError(t, os.WriteFile(path, content, 0o600))
}

func readAll(fsys fs.FS) error {
	return fs.WalkDir(fsys, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			_, err = fs.ReadFile(fsys, path)
		}
		return err
	})
}

func TestADamagedStoreHealsAtTheNextPoll(t *testing.T) {
	t.Parallel()
	index := func(pack string) string { return strings.TrimSuffix(pack, ".pack") + ".idx" }
	for name, damage := range map[string]func(t *testing.T, pack string){
		"a file overwritten":     func(t *testing.T, pack string) { overwrite(t, pack, func(size int) int { return size - 200 }) },
		"the commit overwritten": func(t *testing.T, pack string) { overwrite(t, pack, func(int) int { return 30 }) },
		"the index overwritten":  func(t *testing.T, pack string) { overwrite(t, index(pack), func(size int) int { return size / 2 }) },
		"the pack truncated":     func(t *testing.T, pack string) { require.NoError(t, os.Truncate(pack, 100)) },
		"the pack removed":       func(t *testing.T, pack string) { require.NoError(t, os.Remove(pack)) },
		"the mirror removed":     func(t *testing.T, pack string) { require.NoError(t, os.RemoveAll(filepath.Join(pack, "../.."))) },
	} {
		for when, restarts := range map[string]bool{"while running": false, "while stopped": true} {
			t.Run(name+" "+when, func(t *testing.T) {
				t.Parallel()
				files := apps(20)
				repo, _, c := served(t, files)
				c.poll()
				firstPack := c.packs()[0]
				files["new"] = "file"
				repo.Commit("main", files)
				revision := c.poll().Revision

				damage(t, firstPack)
				if restarts {
					c.restart()
				}
				checkout, err := c.mirrors.Restore(c.owner, revision, CheckoutOptions{})
				if err != nil {
					require.ErrorIs(t, err, errNotStored)
				} else if err := readAll(checkout.Files); err != nil {
					require.ErrorIs(t, err, store.ErrDamaged)
					require.NotErrorIs(t, err, fs.ErrNotExist)
				} else {
					require.Equal(t, files, gittest.Read(t, checkout.Files))
				}

				assert.Equal(t, files, c.pollFiles())
			})
		}
	}
}

func TestADamagedStoreIsReplacedOnceAndItsCheckoutsSaySo(t *testing.T) {
	t.Parallel()
	files := apps(20)
	_, forge, c := served(t, files)
	sibling := c.sibling("second")
	before := c.poll()
	sibling.poll()
	damaged := c.packs()[0]
	assert.False(t, before.Files.IsDamaged())

	require.NoError(t, os.Truncate(damaged, 100))
	assert.True(t, before.Files.IsDamaged(), "a render that fails now is no fault of the commit")

	after := c.poll()
	assert.Equal(t, before.Revision, after.Revision)
	assert.False(t, after.Files.IsDamaged())
	assert.Equal(t, files, gittest.Read(t, after.Files))
	assert.True(t, before.Files.IsDamaged(), "it still reads the old store")
	assert.Len(t, c.packs(), 1)
	assert.NoFileExists(t, damaged)

	forge.Traffic()
	assert.Equal(t, files, sibling.pollFiles())
	assert.Equal(t, gittest.Traffic{Listings: 1}, forge.Traffic(), "the new store serves all who had the old one")
	c.restart()
	assert.Equal(t, files, c.restoreFiles(after.Revision))
}

func TestDamageFoundDuringAFetchHealsAtOnce(t *testing.T) {
	t.Parallel()
	files := gittest.Files{"big": apps(1)["apps/0/app.yaml"]}
	repo, _, c := served(t, files)
	c.poll()
	overwrite(t, c.packs()[0], func(size int) int { return size - 100 })
	c.restart()

	// The server sends this as a delta against the damaged file.
	files["big"] += "one: more\n"
	repo.Commit("main", files)
	assert.Equal(t, files, c.pollFiles())
	assert.Len(t, c.packs(), 1)
}

func TestPacksDoNotPileUp(t *testing.T) {
	t.Parallel()
	files := apps(10)
	repo, forge, c := served(t, files)
	suspended := c.sibling("suspended")
	frozen := suspended.poll()
	forge.Traffic()

	// Readers go through every checkout while later ones arrive.
	var readers sync.WaitGroup
	var last *Checkout
	const commits = maxPacks + 5
	for i := range commits {
		repo.Commit("main", gittest.Files{"n": strconv.Itoa(i)})
		checkout := c.poll()
		last = checkout
		require.Less(t, len(c.packs()), maxPacks)
		readers.Go(func() {
			for range 20 {
				content, err := checkout.Files.ReadFile("n")
				assert.NoError(t, err)
				assert.Equal(t, strconv.Itoa(i), string(content))
				assert.NoError(t, readAll(checkout.Files))
			}
		})
	}
	readers.Wait()
	assert.Len(t, c.packs(), 7)
	assert.Equal(t, 3*commits, forge.Traffic().Objects, "compacting downloads nothing")

	runtime.GC()
	assert.Equal(t, files, gittest.Read(t, frozen.Files), "a checkout outlives its store")
	c.restart()
	assert.Equal(t, files, c.sibling("suspended").restoreFiles(frozen.Revision))
	assert.Equal(t, strconv.Itoa(commits-1), c.restoreFiles(last.Revision)["n"])
	for _, pack := range c.packs() {
		repo.Git("verify-pack", pack)
	}
}

func TestAHangingDownloadBlocksNobodyElse(t *testing.T) {
	t.Parallel()
	files := apps(5)
	repo, forge, c := served(t, files)
	before := c.poll()
	repo.Commit("other", gittest.Files{"b": "2"})
	stuck := repo.Commit("main", gittest.Files{"a": "1"})

	hanging, resume := make(chan struct{}), make(chan struct{})
	forge.Intercept(gittest.Refusing(func(request string) bool {
		if strings.Contains(request, "want "+stuck) {
			close(hanging)
			<-resume
		}
		return false
	}))
	finished := make(chan error)
	go func() {
		_, err := c.try()
		finished <- err
	}()
	<-hanging

	assert.Equal(t, files, gittest.Read(t, before.Files))
	other := c.sibling("other")
	other.ref.Branch = "other"
	assert.Equal(t, gittest.Files{"b": "2"}, other.pollFiles())
	waiter := c.sibling("waiter")
	waiter.timeout = 300 * time.Millisecond
	assert.ErrorIs(t, waiter.failure(), context.DeadlineExceeded, "who wants the same commit waits only for its own timeout")

	close(resume)
	assert.NoError(t, <-finished)
}

func TestAPackThatStopsHalfWayTimesOut(t *testing.T) {
	t.Parallel()
	_, forge, c := served(t, gittest.Files{"a": "1"})
	forge.Intercept(func(w http.ResponseWriter, r *http.Request, backend http.Handler) {
		if r.Method == http.MethodGet {
			backend.ServeHTTP(w, r)
			return
		}
		_, _ = io.Copy(io.Discard, r.Body)
		_, _ = io.WriteString(w, "00000008NAK\n0100\x01PACK")
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
	c.timeout = time.Second

	require.ErrorIs(t, c.failure(), context.DeadlineExceeded)
	assert.Empty(t, c.packs())
}
