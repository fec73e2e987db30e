package forges

import (
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

var gitlabStates = map[string]State{
	"pending": Pending, "running": Pending, "skipped": Pending, "success": Success, "failed": Failure, "canceled": Superseded,
}

type gitlab struct{ *Forge }

func (g gitlab) routes(mux *http.ServeMux) {
	handle := func(method, path string, serve http.HandlerFunc) {
		mux.HandleFunc(method+" /api/v4/projects/{project}"+path, func(w http.ResponseWriter, r *http.Request) {
			const path = "acme/retail/shop"
			switch project := r.PathValue("project"); {
			case project == "1", project == path && !g.setup.Renamed:
				serve(w, r)
			case project != path:
				fail(w, http.StatusNotFound, "404 Project Not Found")
			case r.Method == http.MethodGet:
				http.Redirect(w, r, strings.Replace(r.URL.RequestURI(), url.PathEscape(path), "1", 1), http.StatusFound)
			default:
				fail(w, http.StatusMethodNotAllowed, "Non GET methods are not allowed for moved projects")
			}
		})
	}
	notes := commenting{g.Forge, 1_000_000, http.StatusBadRequest, gitlabNote}
	handle("GET", "", func(w http.ResponseWriter, _ *http.Request) { reply(w, http.StatusOK, object{"id": 1}) })
	handle("GET", "/repository/commits/{sha}", g.mergeCommit)
	handle("GET", "/pipelines/{id}/bridges", g.bridges)
	handle("GET", "/pipelines/{id}/jobs", g.pipelineJobs)
	handle("POST", "/statuses/{sha}", g.postStatus)
	handle("GET", "/repository/commits/{sha}/statuses", g.listStatuses)
	handle("GET", "/merge_requests", func(w http.ResponseWriter, r *http.Request) {
		gitlabPage(w, r, each(g.newestPulls(r.URL.Query().Get("state") == "opened"), gitlabRequest))
	})
	handle("GET", "/merge_requests/{number}", g.onPull(func(w http.ResponseWriter, _ *http.Request, p *pull) {
		request := gitlabRequest(p)
		request["head_pipeline"] = g.headPipeline(p) // The listing lacks it.
		reply(w, http.StatusOK, request)
	}))
	handle("GET", "/merge_requests/{number}/notes", g.onPull(gitlabNotes))
	handle("POST", "/merge_requests/{number}/notes", g.onPull(notes.create))
	handle("PUT", "/merge_requests/{number}/notes/{id}", g.onPull(func(w http.ResponseWriter, r *http.Request, p *pull) { notes.edit(w, r, p) }))
	handle("GET", "/members/all", g.members)
	mux.HandleFunc("GET /api/v4/user", func(w http.ResponseWriter, _ *http.Request) { reply(w, http.StatusOK, gitlabUser(g.user())) })
}

func (g gitlab) signedIn(w http.ResponseWriter, r *http.Request) bool {
	if r.Header.Get("Private-Token") != g.token {
		fail(w, http.StatusUnauthorized, "401 Unauthorized")
		return false
	}
	return true
}

func (gitlab) refuse(w http.ResponseWriter, until time.Time) {
	setAllowance(w.Header(), "RateLimit-", 2000, 0, until)
	w.Header().Set("Retry-After", secondsUntil(until))
	http.Error(w, "Retry later", http.StatusTooManyRequests)
}

func (gitlab) warn(h http.Header, until time.Time) { setAllowance(h, "RateLimit-", 2000, 20, until) }

// gitlabPage gives no totals, as for a long list.
func gitlabPage(w http.ResponseWriter, r *http.Request, items []object) {
	page, next := numberedPage(r, items)
	w.Header().Set("X-Next-Page", "")
	if next != 0 {
		w.Header().Set("X-Next-Page", strconv.Itoa(next))
	}
	reply(w, http.StatusOK, page)
}

func gitlabRequest(p *pull) object {
	request := object{
		"id": 1000 + p.number, "iid": p.number, "title": p.Title, "state": "opened", "draft": p.Draft, "author": gitlabUser(p.Author),
		"sha": p.HeadCommit, "source_branch": p.HeadBranch, "target_branch": p.BaseBranch,
		"source_project_id": 1, "target_project_id": 1, "labels": append([]string{}, p.Labels...),
	}
	if p.Closed {
		request["state"] = "closed"
	}
	if p.SourceGone {
		request["source_project_id"] = nil
	} else if p.Fork {
		request["source_project_id"] = 2
	}
	return request
}

func gitlabUser(name string) object {
	return object{"id": userID(name), "username": name, "state": "active"}
}

func gitlabNote(c Comment) object {
	return object{"id": c.ID, "body": c.Body, "author": gitlabUser(c.Author), "system": false}
}

func gitlabNotes(w http.ResponseWriter, r *http.Request, p *pull) {
	system := gitlabNote(Comment{Author: p.Author, Body: "added 1 commit"})
	system["system"] = true
	notes := append([]object{system}, each(p.comments, gitlabNote)...)
	if r.URL.Query().Get("sort") != "asc" {
		slices.Reverse(notes)
	}
	gitlabPage(w, r, notes)
}

func (g gitlab) members(w http.ResponseWriter, r *http.Request) {
	const reporter, developer = 20, 30
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(g.pushers)), func(name string) bool {
		return !strings.Contains(name, r.URL.Query().Get("query"))
	})
	gitlabPage(w, r, each(names, func(name string) object {
		member := gitlabUser(name)
		member["access_level"] = reporter
		if g.pushers[name] {
			member["access_level"] = developer
		}
		return member
	}))
}
