package forges_test

import (
	"crypto/rand"
	"crypto/sha1"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	sdk "code.gitea.io/sdk/gitea"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/test/internal/forges"
	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
)

const realGitea forges.Kind = "gitea"

var (
	allForges = append([]forges.Kind{realGitea}, forges.Kinds...)
	withPulls = append([]forges.Kind{realGitea}, forges.KindsWithPulls...)
)

// world is what happens on a forge besides Lockstep: a fake, or Gitea made to look like one.
type world interface {
	newCommit() string
	requests() int
	// open fills in the pull request's head commit.
	open(pull *forges.Pull) int

	Statuses(sha string) map[string]status
	SetCheck(sha, name string, state forges.State)
	ClosePull(number int)
	AddComment(number int, author, body string) int64
	// EditComment edits as somebody else than the author.
	EditComment(id int64, body string)
	DeleteComment(id int64)
	// rename leaves the stage with the repository's old address.
	rename()
	Grant(user string, mayPush bool)
	Break()
	BreakLaterPages()
	Mend()
}

// stage is a repository on one forge, and the way to it.
type stage struct {
	connection
	world

	// self is the credential's user.
	self string
}

// onEach runs a test of the contract on each of the forges.
func onEach(t *testing.T, kinds []forges.Kind, test func(t *testing.T, s stage)) {
	t.Helper()
	t.Parallel()
	for _, kind := range kinds {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			if kind == realGitea {
				s, _ := giteaStage(t, rig.New(t).Repo())
				test(t, s)
				return
			}
			f := startFake(t, kind)
			test(t, stage{connect(f), fakeWorld{f}, f.User})
		})
	}
}

func startFake(t *testing.T, kind forges.Kind) *forges.Forge {
	t.Helper()
	f := forges.Start(kind)
	t.Cleanup(f.Close)
	return f
}

func connect(f *forges.Forge) connection {
	return connection{Type: f.Type, Address: f.Address, Secret: f.Secret}
}

func randomSHA() string { return fmt.Sprintf("%x", sha1.Sum([]byte(rand.Text()))) }

type fakeWorld struct{ *forges.Forge }

func (f fakeWorld) requests() int { return len(f.Calls()) }

func (f fakeWorld) rename() { f.SetUp(forges.Setup{Renamed: true}) }

func (f fakeWorld) newCommit() string {
	sha := randomSHA()
	f.AddCommits(sha)
	return sha
}

func (f fakeWorld) open(pull *forges.Pull) int {
	pull.HeadCommit = randomSHA()
	return f.OpenPull(*pull)
}

// giteaWorld is a real Gitea behind a proxy that counts, breaks and asks for small pages.
type giteaWorld struct {
	t    *testing.T
	rig  *rig.Repo
	repo *gitea.Repo

	calls                    atomic.Int64
	broken, laterPagesBroken atomic.Bool
}

// giteaBot has what the documentation asks for and no more: it can push, and is no administrator.
const giteaBot = "bot"

var giteaAccounts sync.Map

// account makes each user once, as that takes a while.
func (g *giteaWorld) account(name string) gitea.Account {
	create, _ := giteaAccounts.LoadOrStore(name, sync.OnceValues(func() (gitea.Account, error) {
		return g.repo.Server.CreateUser(g.t.Context(), name, "write:repository", "write:issue", "read:user", "read:organization")
	}))
	account, err := create.(func() (gitea.Account, error))()
	require.NoError(g.t, err)
	return account
}

func giteaStage(t *testing.T, repo *rig.Repo) (stage, *giteaWorld) {
	t.Helper()
	g := &giteaWorld{t: t, rig: repo, repo: repo.Gitea()}
	repo.Push(rig.Files{"README.md": "Shop."})
	require.NoError(t, g.repo.AwaitPulls(t.Context()))
	g.Grant(giteaBot, true)
	target, err := url.Parse(repo.URL)
	require.NoError(t, err)
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: target.Scheme, Host: target.Host})
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		g.calls.Add(1)
		query := r.URL.Query()
		if g.broken.Load() || g.laterPagesBroken.Load() && !slices.Contains([]string{"", "1"}, query.Get("page")) {
			http.Error(w, "<html>proxy page "+rand.Text()+"</html>", http.StatusBadGateway)
			return
		}
		query.Set("limit", strconv.Itoa(forges.PageSize))
		r.URL.RawQuery = query.Encode()
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(proxy.Close)
	secret := map[string]string{"token": g.account(giteaBot).Token}
	return stage{connection{Type: "gitea", Address: proxy.URL + target.Path, Secret: secret}, g, giteaBot}, g
}

func (g *giteaWorld) newCommit() string { return g.rig.PushMessage(rand.Text(), nil) }
func (g *giteaWorld) requests() int     { return int(g.calls.Load()) }
func (g *giteaWorld) Break()            { g.broken.Store(true) }
func (g *giteaWorld) BreakLaterPages()  { g.laterPagesBroken.Store(true) }

func (g *giteaWorld) Mend() {
	g.broken.Store(false)
	g.laterPagesBroken.Store(false)
}

func (g *giteaWorld) open(pull *forges.Pull) (number int) {
	g.rig.Git("switch", "--create", pull.HeadBranch, gitea.Branch)
	require.NoError(g.t, g.repo.Write(rig.Files{pull.HeadBranch: "new"}))
	g.rig.Git("add", "--all")
	g.rig.Git("commit", "--message", pull.Title)
	pull.HeadCommit = g.rig.Git("rev-parse", "HEAD")
	wish := gitea.Pull{Head: pull.HeadBranch, Title: strings.TrimPrefix(pull.Title, "WIP: "), Draft: pull.Draft, Labels: pull.Labels}
	var err error
	if pull.Fork {
		g.Grant(pull.Author, false)
		number, err = g.repo.OpenForkPull(g.t.Context(), g.account(pull.Author), wish)
	} else {
		g.rig.Git("push", "origin", "HEAD")
		number, err = g.repo.OpenPull(g.t.Context(), wish)
	}
	require.NoError(g.t, err)
	return number
}

func (g *giteaWorld) Statuses(sha string) map[string]status {
	statuses := map[string]status{}
	for context, s := range g.rig.Statuses(sha) {
		statuses[context] = status{Context: context, State: forges.State(s.State), Description: s.Description, URL: s.TargetURL}
	}
	return statuses
}

func (g *giteaWorld) SetCheck(sha, name string, state forges.State) {
	require.NoError(g.t, g.repo.PostStatus(g.t.Context(), sha, gitea.Status{Context: name, State: gitea.State(state)}))
}

func (g *giteaWorld) ClosePull(number int) {
	require.NoError(g.t, g.repo.ClosePull(g.t.Context(), number))
}

func (g *giteaWorld) AddComment(number int, author, body string) int64 {
	id, err := g.repo.AddComment(g.t.Context(), g.account(author), number, body)
	require.NoError(g.t, err)
	return id
}

func (g *giteaWorld) EditComment(id int64, body string) {
	require.NoError(g.t, g.repo.EditComment(g.t.Context(), gitea.Account{}, id, body))
}

func (g *giteaWorld) rename() {
	admin, err := g.repo.Server.API(g.t.Context())
	require.NoError(g.t, err)
	_, _, err = admin.EditRepo(owner, g.repo.Name, sdk.EditRepoOption{Name: new(g.repo.Name + "-new")})
	require.NoError(g.t, err)
}

func (g *giteaWorld) DeleteComment(id int64) {
	require.NoError(g.t, g.repo.DeleteComment(g.t.Context(), id))
}

func (g *giteaWorld) Grant(user string, mayPush bool) {
	require.NoError(g.t, g.repo.Grant(g.t.Context(), g.account(user).User, mayPush))
}
