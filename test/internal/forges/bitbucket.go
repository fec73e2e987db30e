package forges

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

const bitbucketUser = "lockstep@example.invalid"

// bitbucket is what Cloud and Data Center share.
type bitbucket struct{ *Forge }

type bitbucketBuild struct{ Key, State, Name, Description, URL string }

func (b bitbucket) signedIn(w http.ResponseWriter, r *http.Request) bool {
	if r.Header.Get("Authorization") != "Bearer "+b.token && !hasBasic(r, bitbucketUser, b.token) {
		w.WriteHeader(http.StatusUnauthorized)
		return false
	}
	return true
}

// accept stores a build, or answers. stopped is the forge's word for one that was cut short.
func (b bitbucket) accept(w http.ResponseWriter, r *http.Request, stopped string, valid func(bitbucketBuild) bool) (posted, bool) {
	var in bitbucketBuild
	if !decode(w, r, &in) {
		return posted{}, false
	}
	state := map[string]State{"INPROGRESS": Pending, "SUCCESSFUL": Success, "FAILED": Failure, stopped: Superseded}[in.State]
	switch c := b.commit(r); {
	case c == nil:
		reply(w, http.StatusNotFound, b.unknownCommit())
	case state == "", in.Key == "", !isURL(in.URL), longer(in.Name, 255), !valid(in):
		fail(w, http.StatusBadRequest, "a field is missing, invalid or too long")
	case b.Kind == BitbucketCloud && slices.ContainsFunc(c.history, func(p posted) bool { return p.Context == in.Key && p.owner != b.user() }):
		fail(w, http.StatusForbidden, "Only its creator or an admin may overwrite a status")
	default:
		return b.post(c, Status{in.Key, state, in.Description, in.URL, in.Name}, in.State), true
	}
	return posted{}, false
}

func (b bitbucket) unknownCommit() object {
	if b.Kind == BitbucketServer {
		return object{"errors": []object{{"exceptionName": "com.atlassian.bitbucket.commit.NoSuchCommitException"}}}
	}
	return object{"error": object{"message": "Commit not found"}}
}

func bitbucketStatus(p posted) object {
	return object{"key": p.Context, "state": p.word, "name": p.Name, "description": p.Description, "url": p.URL}
}

type bitbucketCloud struct{ bitbucket }

func (b bitbucketCloud) routes(mux *http.ServeMux) {
	const statuses = "/2.0/repositories/acme/shop/commit/{sha}/statuses"
	mux.HandleFunc("POST "+statuses+"/build", func(w http.ResponseWriter, r *http.Request) {
		if p, ok := b.accept(w, r, "STOPPED", func(in bitbucketBuild) bool {
			u, err := url.Parse(in.URL)
			return !longer(in.Key, 40) && err == nil && strings.Contains(u.Host, ".") && !strings.ContainsAny(in.URL, "{}")
		}); ok {
			reply(w, http.StatusCreated, bitbucketStatus(p))
		}
	})
	mux.HandleFunc("GET "+statuses, func(w http.ResponseWriter, r *http.Request) {
		c := b.commit(r)
		if c == nil {
			fail(w, http.StatusNotFound, "Commit not found")
			return
		}
		page, next := numberedPage(r, each(b.latest(c), bitbucketStatus))
		answer := object{"values": page, "pagelen": PageSize}
		if next != 0 {
			answer["next"] = pageURL(r, next)
		}
		reply(w, http.StatusOK, answer)
	})
}

func (bitbucketCloud) refuse(w http.ResponseWriter, _ time.Time) {
	http.Error(w, "Rate limit for this resource has been exceeded", http.StatusTooManyRequests)
}

func (bitbucketCloud) warn(h http.Header, _ time.Time) {
	h.Set("X-RateLimit-Limit", "1000")
	h.Set("X-RateLimit-NearLimit", "true")
}

type bitbucketServer struct{ bitbucket }

func (b bitbucketServer) routes(mux *http.ServeMux) {
	const route = "/bitbucket/rest/api/latest/projects/acme/repos/shop/commits/{sha}/builds"
	mux.HandleFunc("GET "+route, b.build)
	mux.HandleFunc("POST "+route, func(w http.ResponseWriter, r *http.Request) {
		if b.setup.ReadOnly {
			fail(w, http.StatusUnauthorized, "You are not permitted to access this resource")
		} else if r.Header.Get("X-Atlassian-Token") != "no-check" {
			http.Error(w, "XSRF check failed", http.StatusForbidden)
		} else if _, ok := b.accept(w, r, "CANCELLED", func(in bitbucketBuild) bool {
			return !longer(in.Key, 255) && !longer(in.Description, 255) && !longer(in.URL, 450)
		}); ok {
			w.WriteHeader(http.StatusNoContent)
		}
	})
	// This route has no repository, so to it no commit is unknown.
	mux.HandleFunc("GET /bitbucket/rest/build-status/1.0/commits/{sha}", func(w http.ResponseWriter, r *http.Request) {
		if b.setup.RepositoryToken {
			fail(w, http.StatusUnauthorized, "The user is not licensed")
			return
		}
		const listed = 100
		builds := []object{}
		if c := b.commit(r); c != nil {
			builds, _ = window(each(b.latest(c), bitbucketStatus), 0, listed)
		}
		start := number(r.URL.Query().Get("start"), 0)
		page, more := window(builds, start, PageSize)
		answer := object{"values": page, "start": start, "isLastPage": !more}
		if more {
			answer["nextPageStart"] = start + PageSize
		}
		reply(w, http.StatusOK, answer)
	})
}

func (b bitbucketServer) build(w http.ResponseWriter, r *http.Request) {
	if c := b.commit(r); c != nil {
		for _, p := range b.latest(c) {
			if p.Context == r.URL.Query().Get("key") {
				reply(w, http.StatusOK, bitbucketStatus(p))
				return
			}
		}
	}
	fail(w, http.StatusNotFound, "No build status found")
}

func (bitbucketServer) refuse(w http.ResponseWriter, until time.Time) {
	w.Header().Set("Retry-After", secondsUntil(until))
	w.WriteHeader(http.StatusTooManyRequests)
}

func (bitbucketServer) warn(http.Header, time.Time) {}
