package forges

import (
	"net/http"
	"strings"
	"time"
)

var azureStates = map[string]State{
	"pending": Pending, "notSet": Pending, "succeeded": Success, "notApplicable": Superseded, "failed": Failure, "error": Failure,
}

type azure struct{ *Forge }

func (a azure) routes(mux *http.ServeMux) {
	mux.HandleFunc("/acme/Retail%20Apps/_apis/git/repositories/shop/commits/{sha}/statuses", func(w http.ResponseWriter, r *http.Request) {
		if a.setup.Throttled {
			setAllowance(w.Header(), "X-RateLimit-", 200, 0, time.Now().Add(5*time.Minute))
		}
		switch c := a.commit(r); {
		case r.URL.Query().Get("api-version") != "6.0": // It is the newest that Server 2020 has.
			fail(w, http.StatusBadRequest, "The requested REST API version is out of range for this server")
		case c == nil:
			reply(w, http.StatusNotFound, object{"message": "The commit does not exist", "typeKey": "GitCommitDoesNotExistException"})
		case r.Method == http.MethodPost:
			a.postStatus(w, r, c)
		default:
			a.listStatuses(w, r, c)
		}
	})
}

// signedIn answers a wrong token with a sign-in page, under a code of success.
func (a azure) signedIn(w http.ResponseWriter, r *http.Request) bool {
	if _, password, _ := r.BasicAuth(); password != a.token {
		http.Error(w, "<html>Sign in</html>", http.StatusNonAuthoritativeInfo)
		return false
	}
	return true
}

func (azure) refuse(w http.ResponseWriter, until time.Time) {
	setAllowance(w.Header(), "X-RateLimit-", 200, 0, until.Add(5*time.Minute))
	w.Header().Set("Retry-After", secondsUntil(until))
	fail(w, http.StatusTooManyRequests, "Request was blocked due to exceeding usage of resource")
}

func (azure) warn(h http.Header, until time.Time) { setAllowance(h, "X-RateLimit-", 200, 5, until) }

func (a azure) postStatus(w http.ResponseWriter, r *http.Request, c *commit) {
	var in struct {
		State, Description, TargetURL string
		Context                       struct{ Genre, Name string }
	}
	if !decode(w, r, &in) {
		return
	}
	if azureStates[in.State] == "" || in.Context.Name == "" || in.TargetURL != "" && !isURL(in.TargetURL) {
		fail(w, http.StatusBadRequest, "a field is missing or invalid")
		return
	}
	context := strings.TrimPrefix(in.Context.Genre+"/"+in.Context.Name, "/")
	reply(w, http.StatusCreated, azureStatus(a.post(c, Status{context, azureStates[in.State], in.Description, in.TargetURL, in.Context.Name}, in.State)))
}

func azureStatus(p posted) object {
	context := object{"name": p.Name}
	if p.Context != p.Name {
		context["genre"] = strings.TrimSuffix(p.Context, "/"+p.Name)
	}
	return object{"id": p.id, "context": context, "state": p.word, "description": p.Description, "targetUrl": p.URL}
}

func (a azure) listStatuses(w http.ResponseWriter, r *http.Request, c *commit) {
	query, statuses := r.URL.Query(), c.history
	if query.Get("latestOnly") == "true" {
		statuses = a.latest(c)
	}
	page, _ := window(each(statuses, azureStatus), number(query.Get("skip"), 0), number(query.Get("top"), 1000))
	reply(w, http.StatusOK, object{"count": len(page), "value": page})
}
