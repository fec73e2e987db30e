package forges

import (
	"cmp"
	"crypto/rand"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"time"
)

// Call is a request that reached a fake, and the code of its answer.
type Call struct {
	Method, Path string
	Code         int
}

type faults struct {
	broken, laterPagesBroken bool
	limitedUntil, lowUntil   time.Time
	nextLimit                time.Duration
}

func (f *Forge) set(change func(*faults)) {
	defer f.lock()()
	change(&f.faults)
}

// Break makes the fake answer everything with a proxy's 502.
func (f *Forge) Break() { f.set(func(s *faults) { s.broken = true }) }

// BreakLaterPages does so only for the pages of a listing after the first.
func (f *Forge) BreakLaterPages() { f.set(func(s *faults) { s.laterPagesBroken = true }) }

// Mend ends all faults and limits. A client that was told of a limit still waits for its end.
func (f *Forge) Mend() { f.set(func(s *faults) { *s = faults{} }) }

// RateLimit refuses all requests, in the forge's own way, until the time that it
// returns: d from now, rounded up to a second. Bitbucket Cloud does not tell its
// clients that time.
func (f *Forge) RateLimit(d time.Duration) time.Time {
	until := wholeSecondAfter(d)
	f.set(func(s *faults) { s.limitedUntil = until })
	return until
}

// RateLimitNext is RateLimit from the next request on, which a slow machine cannot miss.
func (f *Forge) RateLimitNext(d time.Duration) { f.set(func(s *faults) { s.nextLimit = d }) }

// RunLow makes answers say that little allowance is left, for d. Bitbucket Cloud
// does not say for how long, and Data Center says nothing.
func (f *Forge) RunLow(d time.Duration) { f.set(func(s *faults) { s.lowUntil = wholeSecondAfter(d) }) }

func wholeSecondAfter(d time.Duration) time.Time {
	return time.Now().Add(d + time.Second - 1).Truncate(time.Second)
}

// Calls returns the requests so far, in order.
func (f *Forge) Calls() []Call {
	defer f.lock()()
	return slices.Clone(f.calls)
}

// front serves one request at a time, so the routes need no lock.
func (f *Forge) front(routes http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer := httptest.NewRecorder()
		f.serve(answer, r, routes)
		maps.Copy(w.Header(), answer.Header())
		w.WriteHeader(answer.Code)
		_, _ = answer.Body.WriteTo(w) // The client may have hung up.
	})
}

func (f *Forge) serve(w *httptest.ResponseRecorder, r *http.Request, routes http.Handler) {
	defer f.lock()()
	query, now := r.URL.Query(), time.Now()
	if d := f.faults.nextLimit; d > 0 {
		f.faults.limitedUntil, f.faults.nextLimit = wholeSecondAfter(d), 0
	}
	laterPage := cmp.Or(query.Get("page"), "1") != "1" || cmp.Or(query.Get("start"), query.Get("skip"), "0") != "0"
	switch {
	case f.faults.broken, f.faults.laterPagesBroken && laterPage:
		http.Error(w, "<html>proxy page for "+r.Host+", request "+rand.Text()+"</html>", http.StatusBadGateway)
	case !f.dialect.signedIn(w, r):
	case f.setup.Hidden:
		fail(w, http.StatusNotFound, "Not Found")
	case f.setup.ReadOnly && r.Method == http.MethodPost && strings.Contains(r.URL.Path, "/statuses"):
		fail(w, http.StatusForbidden, "Forbidden")
	case now.Before(f.faults.limitedUntil):
		f.dialect.refuse(w, f.faults.limitedUntil)
	default:
		if now.Before(f.faults.lowUntil) {
			f.dialect.warn(w.Header(), f.faults.lowUntil)
		}
		routes.ServeHTTP(w, r)
	}
	f.calls = append(f.calls, Call{r.Method, r.URL.Path, w.Code})
}
