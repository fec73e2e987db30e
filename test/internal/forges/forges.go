// Package forges has strict, stateful fakes of the forges that cannot run here.
// They follow the documented contracts, and share no code with Lockstep's clients.
//
// A fake serves the API of one repository on loopback, and no Git. It knows no
// commit until told of it.
package forges

import (
	"cmp"
	"crypto/rand"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"time"
)

// Kind is a forge and a way to sign in to it.
type Kind string

// The fakes. GitHub is laid out as Enterprise Server, whose host can be any.
const (
	GitHub          Kind = "github"
	GitHubApp       Kind = "github-app"
	GitLab          Kind = "gitlab"
	BitbucketCloud  Kind = "bitbucket"
	BitbucketServer Kind = "bitbucketserver"
	AzureDevOps     Kind = "azuredevops"
)

var (
	// Kinds lists all fakes.
	Kinds = []Kind{GitHub, GitHubApp, GitLab, BitbucketCloud, BitbucketServer, AzureDevOps}
	// KindsWithPulls lists those that have pull requests.
	KindsWithPulls = []Kind{GitHub, GitHubApp, GitLab}
)

// PageSize is the most items on a page, whatever the client asks for. Azure DevOps
// names no next page, so it gives what is asked for.
const PageSize = 3

// State is a status's state, in no forge's own words.
type State string

// The states.
const (
	Pending State = "pending"
	Success State = "success"
	Failure State = "failure"
	// Superseded is the neutral state, which GitHub lacks.
	Superseded State = "superseded"
)

// Status is a commit status. Context is Bitbucket's key, GitLab's name, and
// genre/name on Azure DevOps. Name is set by Bitbucket and Azure DevOps only.
type Status struct {
	Context                string
	State                  State
	Description, URL, Name string
}

// Forge is a running fake. It is safe for concurrent use.
type Forge struct {
	Kind Kind
	// Type and Address are for a Provider's spec, and Secret is its Secret's data.
	Type, Address string
	Secret        map[string]string
	// User is the author of the comments that the credential writes.
	User string

	server  *httptest.Server
	dialect dialect
	token   string

	mu        sync.Mutex
	commits   map[string]*commit
	anyCommit bool
	pulls     []*pull
	pushers   map[string]bool
	lastID    int64
	faults    faults
	calls     []Call
	setup     Setup
	pipelines []*pipeline
}

// Setup is how a fake's repository and credential are set up, where that is not the usual way.
type Setup struct {
	// User replaces [Forge.User], as when the token is replaced by another bot's.
	User string
	// Renamed makes the address an old one, on GitHub and GitLab.
	Renamed bool
	// Hidden makes the repository answer 404, as to a token that has lost it.
	Hidden bool
	// InstallationToken and FineGrainedToken are what kind GitHub's token is. Neither may do
	// all that a classic one may.
	InstallationToken, FineGrainedToken bool
	// RepositoryToken makes the token no licensed user's, on Bitbucket Data Center.
	RepositoryToken bool
	// ReadOnly makes the token lack the right to post a status.
	ReadOnly bool
	// Throttled makes Azure DevOps say that no quota is left, and answer all the same.
	Throttled bool
}

// SetUp replaces the setup.
func (f *Forge) SetUp(setup Setup) {
	defer f.lock()()
	f.setup = setup
}

func (f *Forge) user() string { return cmp.Or(f.setup.User, f.User) }

type commit struct {
	history []posted
	runs    []checkRun
	// offBranch is set for a commit that no branch of the repository holds.
	offBranch bool
}

type posted struct {
	Status

	id int64
	// word is the state as it was posted.
	word  string
	owner string
}

// dialect is what differs between the forges, besides the routes.
type dialect interface {
	routes(mux *http.ServeMux)
	// signedIn checks the credential, and answers if it is wrong.
	signedIn(w http.ResponseWriter, r *http.Request) bool
	// refuse answers a request that comes during a rate limit.
	refuse(w http.ResponseWriter, until time.Time)
	// warn sets the headers that say that little allowance is left.
	warn(h http.Header, until time.Time)
}

// Start runs a fake until Close.
func Start(kind Kind) *Forge {
	mux := http.NewServeMux()
	f := &Forge{Kind: kind, Type: string(kind), User: "lockstep", token: rand.Text(), commits: map[string]*commit{}, pushers: map[string]bool{}}
	f.Secret = map[string]string{"token": f.token}
	f.server = httptest.NewUnstartedServer(f.front(mux))
	root := "http://" + f.server.Listener.Addr().String()
	switch kind {
	case GitHub, GitHubApp:
		f.Type, f.Address, f.dialect = "github", root+"/acme/shop", newGitHub(f)
	case GitLab:
		f.Address, f.dialect = root+"/acme/retail/shop.git", gitlab{f}
	case BitbucketCloud:
		f.Address, f.dialect = root+"/acme/shop", bitbucketCloud{bitbucket{f}}
		f.Secret["token"] = bitbucketUser + ":" + f.token
	case BitbucketServer:
		f.Address, f.dialect = root+"/bitbucket/scm/acme/shop.git", bitbucketServer{bitbucket{f}}
	case AzureDevOps:
		f.Address, f.dialect = root+"/acme/Retail%20Apps/_git/shop", azure{f}
	default:
		panic("no fake of " + kind)
	}
	f.dialect.routes(mux)
	f.server.Start()
	return f
}

// Close stops the fake.
func (f *Forge) Close() { f.server.Close() }

func (f *Forge) lock() (unlock func()) {
	f.mu.Lock()
	return f.mu.Unlock
}

// AddCommits makes commits known.
func (f *Forge) AddCommits(shas ...string) {
	defer f.lock()()
	for _, sha := range shas {
		f.add(sha)
	}
}

// AcceptAllCommits makes every commit known.
func (f *Forge) AcceptAllCommits() {
	defer f.lock()()
	f.anyCommit = true
}

func (f *Forge) add(sha string) *commit {
	if f.commits[sha] == nil {
		f.commits[sha] = &commit{}
	}
	return f.commits[sha]
}

// commit returns the commit in a request's path, or nil.
func (f *Forge) commit(r *http.Request) *commit {
	if f.anyCommit {
		return f.add(r.PathValue("sha"))
	}
	return f.commits[r.PathValue("sha")]
}

func (f *Forge) nextID() int64 {
	f.lastID++
	return f.lastID
}

func (f *Forge) post(c *commit, status Status, word string) posted {
	p := posted{status, f.nextID(), word, f.user()}
	c.history = append(c.history, p)
	return p
}

// latest returns the last status of each context, newest first.
func (f *Forge) latest(c *commit) []posted {
	var latest []posted
	for _, p := range slices.Backward(c.history) {
		if !slices.ContainsFunc(latest, func(newer posted) bool {
			return newer.Context == p.Context || f.Type == "github" && strings.EqualFold(newer.Context, p.Context)
		}) {
			latest = append(latest, p)
		}
	}
	return latest
}

// History returns every status that was accepted for a commit, oldest first.
func (f *Forge) History(sha string) []Status {
	defer f.lock()()
	var history []Status
	if c := f.commits[sha]; c != nil {
		for _, p := range c.history {
			history = append(history, p.Status)
		}
	}
	return history
}

// Statuses returns what stands on a commit, by context.
func (f *Forge) Statuses(sha string) map[string]Status {
	defer f.lock()()
	statuses := map[string]Status{}
	if c := f.commits[sha]; c != nil {
		for _, p := range f.latest(c) {
			statuses[p.Context] = p.Status
		}
	}
	return statuses
}

// SetCheck sets a check run on GitHub, or a CI job on GitLab. It makes the commit known.
func (f *Forge) SetCheck(sha, name string, state State) {
	defer f.lock()()
	c := f.add(sha)
	if f.Kind == GitLab {
		at := f.newestPipeline(sha, "", 0)
		if at == nil {
			at = f.startPipeline(Pipeline{Commit: sha, Ref: "main"})
		}
		f.setJob(at, name, state)
		return
	}
	c.runs = slices.DeleteFunc(c.runs, func(run checkRun) bool { return run.Name == name })
	c.runs = append(c.runs, checkRun{CheckRun{Name: name, Conclusion: strings.TrimPrefix(string(state), string(Pending))}, f.nextID()})
}
