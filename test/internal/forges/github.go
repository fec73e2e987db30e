package forges

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
)

const (
	githubAPI  = "/api/v3"
	githubRepo = githubAPI + "/repos/acme/shop"
)

var githubStates = map[string]State{"pending": Pending, "success": Success, "failure": Failure, "error": Failure}

type github struct {
	*Forge

	app *githubApp // nil with a token
}

func newGitHub(f *Forge) github {
	if f.Kind == GitHubApp {
		return github{f, newGitHubApp(f)}
	}
	return github{Forge: f}
}

func (g github) routes(mux *http.ServeMux) {
	comments := commenting{g.Forge, 65536, http.StatusUnprocessableEntity, githubComment}
	mux.HandleFunc("POST "+githubRepo+"/statuses/{sha}", g.postStatus)
	mux.HandleFunc("GET "+githubRepo+"/commits/{sha}/status", g.combinedStatus)
	mux.HandleFunc("GET "+githubRepo+"/commits/{sha}/check-runs", g.checkRuns)
	mux.HandleFunc("GET "+githubRepo+"/pulls", g.listPulls)
	mux.HandleFunc("GET "+githubRepo+"/pulls/{number}", g.onPull(func(w http.ResponseWriter, _ *http.Request, p *pull) {
		reply(w, http.StatusOK, githubPull(p))
	}))
	mux.HandleFunc("GET "+githubRepo+"/issues/{number}/comments", g.onPull(func(w http.ResponseWriter, r *http.Request, p *pull) {
		reply(w, http.StatusOK, githubPage(w, r, each(p.comments, githubComment)))
	}))
	mux.HandleFunc("POST "+githubRepo+"/issues/{number}/comments", g.onPull(comments.create))
	mux.HandleFunc("PATCH "+githubRepo+"/issues/comments/{id}", func(w http.ResponseWriter, r *http.Request) { comments.edit(w, r, g.pulls...) })
	mux.HandleFunc("GET "+githubRepo+"/collaborators/{user}/permission", g.permission)
	mux.HandleFunc(githubAPI+"/repositories/1/", func(w http.ResponseWriter, r *http.Request) {
		r = r.Clone(r.Context())
		r.URL.Path = strings.Replace(r.URL.Path, githubAPI+"/repositories/1", githubRepo, 1)
		mux.ServeHTTP(w, r)
	})
	if g.app != nil {
		g.app.routes(mux)
		return
	}
	mux.HandleFunc("GET "+githubAPI+"/user", func(w http.ResponseWriter, _ *http.Request) {
		if g.setup.InstallationToken {
			fail(w, http.StatusForbidden, "Resource not accessible by integration")
			return
		}
		reply(w, http.StatusOK, githubUser(g.user()))
	})
	mux.HandleFunc("POST /api/graphql", func(w http.ResponseWriter, r *http.Request) {
		var in struct{ Query string }
		if !decode(w, r, &in) {
			return
		}
		answer := object{"errors": []object{{"message": "Parse error"}}}
		if strings.ReplaceAll(in.Query, " ", "") == "{viewer{databaseId}}" {
			answer = object{"data": object{"viewer": object{"databaseId": userID(g.user())}}}
		}
		reply(w, http.StatusOK, answer)
	})
}

func (g github) signedIn(w http.ResponseWriter, r *http.Request) bool {
	bearer, ok := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	if g.app != nil {
		ok = ok && g.app.accepts(r.URL.Path, bearer)
	} else {
		ok = ok && bearer == g.token
	}
	if !ok {
		fail(w, http.StatusUnauthorized, "Bad credentials")
		return false
	}
	if rest, byName := strings.CutPrefix(r.URL.RequestURI(), githubRepo); byName && g.setup.Renamed {
		code := http.StatusTemporaryRedirect
		if r.Method == http.MethodGet {
			code = http.StatusMovedPermanently
		}
		http.Redirect(w, r, githubAPI+"/repositories/1"+rest, code)
		return false
	}
	return true
}

// refuse gives a token the primary limit and an App the secondary, to show both.
func (g github) refuse(w http.ResponseWriter, until time.Time) {
	if g.app != nil {
		setAllowance(w.Header(), "X-RateLimit-", 5000, 4000, time.Now().Add(time.Hour))
		w.Header().Set("Retry-After", secondsUntil(until))
		fail(w, http.StatusForbidden, "You have exceeded a secondary rate limit.")
		return
	}
	setAllowance(w.Header(), "X-RateLimit-", 5000, 0, until)
	fail(w, http.StatusForbidden, "API rate limit exceeded")
}

func (github) warn(h http.Header, until time.Time) { setAllowance(h, "X-RateLimit-", 5000, 40, until) }

func githubPage(w http.ResponseWriter, r *http.Request, items []object) []object {
	page, next := numberedPage(r, items)
	if next != 0 {
		w.Header().Set("Link", "<"+pageURL(r, next)+`>; rel="next"`)
	}
	return page
}

func (g github) postStatus(w http.ResponseWriter, r *http.Request) {
	var in struct {
		State, Context, Description string
		URL                         string `json:"target_url"`
	}
	if !decode(w, r, &in) {
		return
	}
	astral := strings.ContainsFunc(in.Description, func(r rune) bool { return r > 0xFFFF })
	switch c := g.commit(r); {
	case c == nil:
		fail(w, http.StatusUnprocessableEntity, "No commit found for SHA: "+r.PathValue("sha"))
	case githubStates[in.State] == "", longer(in.Context, 255), longer(in.Description, 140), astral, in.URL != "" && !isURL(in.URL):
		fail(w, http.StatusUnprocessableEntity, "Validation Failed")
	default:
		status := Status{Context: in.Context, State: githubStates[in.State], Description: in.Description, URL: in.URL}
		reply(w, http.StatusCreated, githubStatus(g.post(c, status, in.State)))
	}
}

func githubStatus(p posted) object {
	return object{"id": p.id, "context": p.Context, "state": p.word, "description": p.Description, "target_url": p.URL}
}

func (g github) combinedStatus(w http.ResponseWriter, r *http.Request) {
	c := g.commit(r)
	if c == nil {
		fail(w, http.StatusNotFound, "Ref not found")
		return
	}
	statuses := each(g.latest(c), githubStatus)
	reply(w, http.StatusOK, object{"total_count": len(statuses), "statuses": githubPage(w, r, statuses)})
}

// CheckRun is a check run on GitHub.
type CheckRun struct {
	Name string
	// Conclusion is in GitHub's words, and empty while the run goes on.
	Conclusion string
	// App is the App that runs it, or empty for Actions.
	App string
}

type checkRun struct {
	CheckRun

	id int64
}

// AddCheckSuite adds a suite, as each event on a commit does. GitHub lists the runs of all
// of a commit's suites, also when it is asked only for the latest.
func (f *Forge) AddCheckSuite(sha string, runs ...CheckRun) {
	defer f.lock()()
	c := f.add(sha)
	for _, run := range runs {
		c.runs = append(c.runs, checkRun{run, f.nextID()})
	}
}

func (g github) checkRuns(w http.ResponseWriter, r *http.Request) {
	if g.setup.FineGrainedToken {
		fail(w, http.StatusForbidden, "Resource not accessible by personal access token")
		return
	}
	c := g.commit(r)
	if c == nil {
		fail(w, http.StatusUnprocessableEntity, "No commit found for SHA: "+r.PathValue("sha"))
		return
	}
	runs := each(c.runs, func(run checkRun) object {
		listed := object{"id": run.id, "name": run.Name, "app": object{"id": userID(run.App)}, "status": "completed", "conclusion": run.Conclusion}
		if run.Conclusion == "" {
			listed["status"], listed["conclusion"] = "in_progress", nil
		}
		return listed
	})
	slices.Reverse(runs)
	reply(w, http.StatusOK, object{"total_count": len(runs), "check_runs": githubPage(w, r, runs)})
}

func (g github) listPulls(w http.ResponseWriter, r *http.Request) {
	page := githubPage(w, r, each(g.newestPulls(r.URL.Query().Get("state") != "all"), githubPull))
	tag := fmt.Sprintf(`W/"%x"`, sha256.Sum256(fmt.Append(nil, page, w.Header().Get("Link"))))
	w.Header().Set("ETag", tag)
	if r.Header.Get("If-None-Match") == tag {
		w.Header().Del("Link")
		w.WriteHeader(http.StatusNotModified)
		return
	}
	reply(w, http.StatusOK, page)
}

func githubPull(p *pull) object {
	state, head := "open", object{"sha": p.HeadCommit, "ref": p.HeadBranch, "repo": object{"id": 1}}
	if p.Closed {
		state = "closed"
	}
	if p.SourceGone {
		head["repo"] = nil
	} else if p.Fork {
		head["repo"] = object{"id": 2}
	}
	return object{
		"number": p.number, "title": p.Title, "state": state, "draft": p.Draft, "user": githubUser(p.Author),
		"head": head, "base": object{"ref": p.BaseBranch, "repo": object{"id": 1}},
		"labels": each(p.Labels, func(name string) object { return object{"name": name} }),
	}
}

func githubUser(login string) object { return object{"id": userID(login), "login": login} }

func githubComment(c Comment) object {
	comment := object{"id": c.ID, "body": c.Body, "user": githubUser(c.Author), "created_at": "2026-01-02T03:04:05Z", "updated_at": "2026-01-02T03:04:05Z"}
	if c.Edited {
		comment["updated_at"] = "2026-01-02T03:04:06Z"
	}
	return comment
}

func (g github) permission(w http.ResponseWriter, r *http.Request) {
	switch mayPush, known := g.pushers[r.PathValue("user")]; {
	case !known:
		fail(w, http.StatusNotFound, r.PathValue("user")+" is not a user")
	case mayPush:
		reply(w, http.StatusOK, object{"permission": "write", "role_name": "maintain"})
	default:
		reply(w, http.StatusOK, object{"permission": "read", "role_name": "triage"})
	}
}
