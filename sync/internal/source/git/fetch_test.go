package git

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/git/gittest"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/git/remote"
)

func TestFollowsCommitsAndForcePushes(t *testing.T) {
	t.Parallel()
	for name, connect := range map[string]func(*testing.T, *gittest.Repo) *client{
		"http": func(t *testing.T, repo *gittest.Repo) *client { return newClient(t, repo.Serve().URL) },
		"ssh": func(t *testing.T, repo *gittest.Repo) *client {
			_, c := servedOverSSH(t, repo)
			return c
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			repo := gittest.NewRepo(t)
			neverFetched := repo.Commit("main", gittest.Files{"a": "0"})
			fetched := repo.Commit("main", gittest.Files{"a": "1"})
			c := connect(t, repo)
			assert.Equal(t, gittest.Files{"a": "1"}, c.pollFiles())

			repo.Commit("main", gittest.Files{"b": "2"})
			assert.Equal(t, gittest.Files{"a": "1", "b": "2"}, c.pollFiles())
			repo.Commit("main", gittest.Files{"c/d": "3"}, "D a")
			assert.Equal(t, gittest.Files{"b": "2", "c/d": "3"}, c.pollFiles())

			repo.Git("update-ref", "refs/heads/main", fetched)
			assert.Equal(t, gittest.Files{"a": "1"}, c.pollFiles())
			repo.Git("update-ref", "refs/heads/main", neverFetched)
			assert.Equal(t, gittest.Files{"a": "0"}, c.pollFiles())

			// The server no longer knows the commit that the client has.
			repo.Git("update-ref", "-d", "refs/heads/main")
			repo.Commit("main", gittest.Files{"rewritten": "4"})
			repo.Git("gc", "--prune=now")
			assert.Equal(t, gittest.Files{"rewritten": "4"}, c.pollFiles())
		})
	}
}

func TestServerThatInsistsOnMultiAck(t *testing.T) {
	t.Parallel()
	repo, forge, c := served(t, apps(20))
	forge.Intercept(gittest.Refusing(func(request string) bool { return !strings.Contains(request, "multi_ack") }))
	c.poll()
	forge.Traffic()

	for i := range 3 {
		repo.Commit("main", gittest.Files{"n": strconv.Itoa(i)})
		assert.Equal(t, strconv.Itoa(i), c.pollFiles()["n"])
		assert.Equal(t, 3, forge.Traffic().Objects, "a commit, a tree and a file")
	}
}

func TestClonesAfreshWhenAnIncrementalFetchFails(t *testing.T) {
	t.Parallel()
	repo, forge, c := served(t, gittest.Files{"kept": "yes"})
	forge.Intercept(gittest.Refusing(func(request string) bool { return strings.Contains(request, "have ") }))

	for i := range 3 {
		repo.Commit("main", gittest.Files{"n": strconv.Itoa(i)})
		assert.Equal(t, gittest.Files{"kept": "yes", "n": strconv.Itoa(i)}, c.pollFiles())
	}
}

func TestTransfersOnlyWhatIsNew(t *testing.T) {
	t.Parallel()
	const (
		wholeTree = 1 + 2 + 2*200 // the commit, two trees, and each app's tree and file
		oneLine   = 1 + 3 + 1     // the commit, the trees above the file, and the file
	)
	files := apps(200)
	repo, forge, c := served(t, files)
	repo.Git("branch", "old", "main")
	for i := range 10 {
		repo.Commit("main", gittest.Files{"apps/0/app.yaml": strconv.Itoa(i)})
	}

	c.poll()
	first := forge.Traffic()
	assert.Equal(t, wholeTree, first.Objects, "the first fetch takes no history")

	c.poll()
	assert.Equal(t, gittest.Traffic{Listings: 1}, forge.Traffic(), "nothing is new")

	changed := files["apps/7/app.yaml"] + "one: more\n"
	repo.Commit("main", gittest.Files{"apps/7/app.yaml": changed})
	assert.Equal(t, changed, c.pollFiles()["apps/7/app.yaml"])
	second := forge.Traffic()
	assert.Equal(t, 1, second.Listings)
	assert.Equal(t, oneLine, second.Objects)
	assert.Less(t, second.PackBytes, 1000)
	t.Logf("first fetch: %d bytes; one line: %d bytes", first.PackBytes, second.PackBytes)

	side := repo.Commit("old", gittest.Files{"apps/9/app.yaml": "merged"})
	repo.Commit("main", gittest.Files{"apps/9/app.yaml": "merged"}, "merge "+side)
	c.restart()
	assert.Equal(t, "merged", c.pollFiles()["apps/9/app.yaml"])
	assert.Equal(t, oneLine, forge.Traffic().Objects, "neither a restart nor the merge of an old branch costs more")

	repo.Git("branch", "feature", "main")
	repo.Commit("feature", gittest.Files{"apps/3/app.yaml": "preview"})
	preview := c.sibling("preview")
	preview.ref.Branch = "feature"
	assert.Equal(t, "preview", preview.pollFiles()["apps/3/app.yaml"])
	assert.Equal(t, oneLine, forge.Traffic().Objects, "another source of the repository shares the store")
}

func TestServersWithFewerCapabilities(t *testing.T) {
	t.Parallel()
	for _, missing := range []string{"shallow", "thin-pack", "side-band-64k", "multi_ack_detailed", "ofs-delta"} {
		t.Run(missing, func(t *testing.T) {
			t.Parallel()
			files := apps(20)
			repo, forge, c := served(t, files)
			forge.Intercept(gittest.Without(missing))
			c.poll()
			forge.Traffic()

			files["apps/7/app.yaml"] += "one: more\n"
			repo.Commit("main", files)
			assert.Equal(t, files, c.pollFiles())
			assert.Equal(t, 5, forge.Traffic().Objects)
		})
	}
}

func TestSourcesOfOneBranchDownloadItOnce(t *testing.T) {
	t.Parallel()
	_, forge, c := served(t, apps(20))
	var polls sync.WaitGroup
	for i := range 8 {
		polls.Go(func() {
			_, err := c.sibling(Owner(strconv.Itoa(i))).try()
			assert.NoError(t, err)
		})
	}
	polls.Wait()
	assert.Equal(t, 1, forge.Traffic().Packs)
}

func TestATruncatedPackChangesNothing(t *testing.T) {
	t.Parallel()
	repo, forge, c := served(t, gittest.Files{"a": "1"})
	before := c.poll().Revision
	repo.Commit("main", apps(20))
	forge.Intercept(func(w http.ResponseWriter, r *http.Request, backend http.Handler) {
		answer := httptest.NewRecorder()
		backend.ServeHTTP(answer, r)
		if r.Method == http.MethodPost {
			answer.Body.Truncate(answer.Body.Len() / 2)
		}
		_, _ = answer.Body.WriteTo(w)
	})

	require.ErrorContains(t, c.failure(), "the pack")
	assert.Len(t, c.packs(), 1)
	assert.Equal(t, gittest.Files{"a": "1"}, c.restoreFiles(before))

	forge.Intercept(nil)
	assert.Len(t, c.pollFiles(), 21)
}

func TestRefs(t *testing.T) {
	t.Parallel()
	repo := gittest.NewRepo(t)
	commits := map[string]string{}
	commit := func(branch, name string, tag ...string) {
		commits[name] = repo.Commit(branch, gittest.Files{"name": name})
		if len(tag) > 0 {
			repo.Git(append(append([]string{"tag"}, tag...), commits[name])...)
		}
	}
	commit("main", "buried")
	commit("main", "light", "v1.2.0")
	commit("main", "annotated", "--message=Release", "v1.10.0")
	commit("main", "candidate", "v1.11.0-rc.1")
	commit("main", "floating", "v1.12")
	commit("main", "earlier build", "2.0.0+b")
	commit("main", "later build", "2.0.0+a")
	commit("main", "tip")
	commit("master", "default")
	commit("team/a@b", "odd name")
	commit("gone", "pull")
	repo.Git("update-ref", "refs/pull/7/head", commits["pull"])
	repo.Git("update-ref", "-d", "refs/heads/gone")
	url := repo.Serve().URL

	for name, tc := range map[string]struct {
		ref          remote.Ref
		label, wants string
	}{
		"no ref":                    {remote.Ref{}, "master@", "default"},
		"branch":                    {remote.Ref{Branch: "team/a@b"}, "team/a@b@", "odd name"},
		"lightweight tag":           {remote.Ref{Tag: "v1.2.0"}, "v1.2.0@", "light"},
		"annotated tag":             {remote.Ref{Tag: "v1.10.0"}, "v1.10.0@", "annotated"},
		"semver":                    {remote.Ref{SemVer: "1.x"}, "v1.10.0@", "annotated"},
		"semver with pre-releases":  {remote.Ref{SemVer: ">=1.0.0-0 <2.0.0-0"}, "v1.11.0-rc.1@", "candidate"},
		"semver with equal builds":  {remote.Ref{SemVer: "*"}, "2.0.0+a@", "later build"},
		"name of a branch":          {remote.Ref{Name: "refs/heads/main"}, "refs/heads/main@", "tip"},
		"name of a pull request":    {remote.Ref{Name: "refs/pull/7/head"}, "refs/pull/7/head@", "pull"},
		"name of a peeled tag":      {remote.Ref{Name: "refs/tags/v1.10.0^{}"}, "refs/tags/v1.10.0^{}@", "annotated"},
		"name HEAD":                 {remote.Ref{Name: "HEAD"}, "HEAD@", "tip"},
		"commit at a tip":           {remote.Ref{Commit: commits["tip"]}, "", "tip"},
		"commit in the history":     {remote.Ref{Commit: commits["buried"]}, "", "buried"},
		"commit on a branch":        {remote.Ref{Commit: commits["buried"], Branch: "main"}, "main@", "buried"},
		"commit outranks all":       {remote.Ref{Commit: commits["buried"], Tag: "v1.2.0", SemVer: "*"}, "", "buried"},
		"name outranks tag":         {remote.Ref{Name: "refs/heads/main", Tag: "v1.2.0"}, "refs/heads/main@", "tip"},
		"tag outranks semver":       {remote.Ref{Tag: "v1.2.0", SemVer: "no range"}, "v1.2.0@", "light"},
		"semver outranks branch":    {remote.Ref{SemVer: "~1.2", Branch: "main"}, "v1.2.0@", "light"},
		"commit in capital letters": {remote.Ref{Commit: strings.ToUpper(commits["tip"])}, "", "tip"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newClient(t, url)
			c.ref = tc.ref
			checkout := c.poll()
			assert.Equal(t, gittest.Files{"name": tc.wants}, gittest.Read(t, checkout.Files))
			assert.Equal(t, tc.label+"sha1:"+commits[tc.wants], checkout.Revision.String())

			parsed, err := ParseRevision(checkout.Revision.String())
			require.NoError(t, err)
			assert.Equal(t, checkout.Revision, parsed)
		})
	}

	unknown := strings.Repeat("1", 40)
	for message, ref := range map[string]remote.Ref{
		`couldn't find remote ref "refs/heads/nope"`: {Branch: "nope"},
		`couldn't find remote ref "refs/tags/main"`:  {Tag: "main"},
		`no match found for semver: 3.x`:             {SemVer: "3.x"},
		`couldn't find commit ` + unknown:            {Commit: unknown},
		`invalid ref: commit "abc1234"`:              {Commit: "abc1234"},
		`invalid ref: semver`:                        {SemVer: "latest"},
	} {
		t.Run(message, func(t *testing.T) {
			t.Parallel()
			c := newClient(t, url)
			c.ref = ref
			assert.ErrorContains(t, c.failure(), message)
		})
	}
}

func TestAPinnedCommitNeedsNoHistoryWhereTheServerAllows(t *testing.T) {
	t.Parallel()
	repo, forge, c := served(t, gittest.Files{"n": "0"})
	repo.Git("config", "uploadpack.allowAnySHA1InWant", "true")
	c.ref = remote.Ref{Commit: repo.Commit("main", gittest.Files{"n": "1"})}
	repo.Commit("main", gittest.Files{"n": "2"})

	assert.Equal(t, gittest.Files{"n": "1"}, c.pollFiles())
	assert.Equal(t, 3, forge.Traffic().Objects)
}

func TestNameOfAnAnnotatedTagGivesItsCommit(t *testing.T) {
	t.Parallel()
	repo, forge, c := served(t, gittest.Files{"a": "1"})
	repo.Git("tag", "--message=Release", "v1", "main")
	commit := repo.Git("rev-parse", "main")
	repo.Commit("main", gittest.Files{"a": "2"})
	c.ref = remote.Ref{Name: "refs/tags/v1"}

	assert.Equal(t, "refs/tags/v1@sha1:"+commit, c.poll().Revision.String())
	assert.Equal(t, gittest.Files{"a": "1"}, c.pollFiles())
	assert.Equal(t, 1, forge.Traffic().Packs, "the second poll recognises the commit")
}

func TestSHA256RepositoryIsNamedAsTheCause(t *testing.T) {
	t.Parallel()
	repo := gittest.NewRepo(t, "--object-format=sha256")
	repo.Commit("main", gittest.Files{"a": "1"})
	_, overSSH := servedOverSSH(t, repo)

	for _, c := range []*client{newClient(t, repo.Serve().URL), overSSH} {
		assert.ErrorContains(t, c.failure(), "the repository uses SHA-256")
	}
}

func TestEmptyRepository(t *testing.T) {
	t.Parallel()
	repo := gittest.NewRepo(t)
	_, overSSH := servedOverSSH(t, repo)
	clients := []*client{newClient(t, repo.Serve().URL), overSSH}
	for _, c := range clients {
		require.ErrorIs(t, c.failure(), remote.ErrEmptyRepository)
	}

	repo.Commit("main", nil)
	for _, c := range clients {
		assert.Empty(t, c.pollFiles(), "a commit without files is no error")
	}
}

func TestFollowsAMovedRepository(t *testing.T) {
	t.Parallel()
	_, forge, c := served(t, gittest.Files{"a": "1"})
	old := httptest.NewServer(http.RedirectHandler(fmt.Sprint(forge.URL, "/info/refs?service=git-upload-pack"), http.StatusMovedPermanently))
	t.Cleanup(old.Close)
	c.url = old.URL + "/old.git/"

	assert.Equal(t, gittest.Files{"a": "1"}, c.pollFiles())
}
