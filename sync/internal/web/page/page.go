// Package page shows a cluster, its apps and its commits in a browser. It changes nothing, and
// has no Secret's value.
package page

import (
	"bytes"
	"context"
	"embed"
	"html/template"
	"net"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/detail"
	"github.com/lockstep-gitops/lockstep/sync/internal/forge"
)

//go:embed *.html style.css refresh.js
var assets embed.FS

var templates = template.Must(template.New("").Funcs(template.FuncMap{"short": forge.ShortCommit, "moment": moment}).ParseFS(assets, "*.html"))

// Link joins the page's public URL and a path within it. It is empty without that URL.
func Link(publicURL, within string) string {
	if publicURL == "" {
		return ""
	}
	return strings.TrimSuffix(publicURL, "/") + "/" + within
}

// CommitPath leads from the top of the page to a Report's verdict on a commit.
func CommitPath(report types.NamespacedName, commit string) string {
	return path.Join("commits", report.Namespace, report.Name, commit)
}

// PullRequestPath leads to a Preview's plan and environment for a pull request.
func PullRequestPath(preview types.NamespacedName, number int) string {
	return path.Join("pulls", preview.Namespace, preview.Name, strconv.Itoa(number))
}

func appPath(key app.Key) string { return path.Join("apps", key.Kind, key.Namespace, key.Name) }

// A Page is an http.Handler.
type Page struct {
	// API reads what no cache has: objects, pods, events and old verdicts. Gates may be nil.
	Cache, API, Gates client.Reader
	Apps              app.Lister
	// NewSourceLists returns an empty list for each kind of source that the cache holds.
	NewSourceLists func() []client.ObjectList
	Plans          *Plans
	ClusterName    func(context.Context) (string, error)
	// PublicURL may be empty.
	PublicURL string
}

func (p *Page) details() detail.Reader {
	return detail.Reader{Apps: p.Apps, API: p.API, Gates: p.Gates}
}

// A frame is what every view has around it.
type frame struct {
	Title, Cluster string
	// Top is the relative way there, so that a proxy may put the page under any path.
	Top string
	// Pending is set while something is under way, and Still if the reader wants no refresh. Toggle changes that.
	Pending, Still bool
	Toggle         string
	Filter         filter
}

// Handler returns the routes.
func (p *Page) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", p.showCluster)
	mux.HandleFunc("GET /apps/{kind}/{namespace}/{name}", p.showApp)
	mux.HandleFunc("GET /commits/{namespace}/{report}", p.showHistory)
	mux.HandleFunc("GET /commits/{namespace}/{report}/{commit}", p.showCommit)
	mux.HandleFunc("GET /pulls/{namespace}/{preview}/{number}", p.showPullRequest)
	mux.Handle("GET /style.css", http.FileServerFS(assets))
	mux.Handle("GET /refresh.js", http.FileServerFS(assets))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !p.answersTo(r) {
			http.Error(w, "This page has another address. --page-url sets it.", http.StatusMisdirectedRequest)
			return
		}
		w.Header().Set("Content-Security-Policy",
			"default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; img-src data:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "no-referrer")
		w.Header().Set("Cache-Control", "no-store")
		mux.ServeHTTP(w, r)
	})
}

// answersTo keeps a site that points its own name at loopback from reading the page.
func (p *Page) answersTo(r *http.Request) bool {
	local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	host := (&url.URL{Host: r.Host}).Hostname()
	public, err := url.Parse(p.PublicURL)
	return local == nil || !local.IP.IsLoopback() || host == "localhost" || net.ParseIP(host) != nil || err == nil && strings.EqualFold(host, public.Hostname())
}

func (p *Page) frame(r *http.Request, title string) frame {
	cluster, _ := p.ClusterName(r.Context()) // The page is of use without it.
	query := r.URL.Query()
	f := frame{
		Title: title, Cluster: cluster, Top: "./" + strings.Repeat("../", strings.Count(r.URL.EscapedPath(), "/")-1),
		Still: query.Has("still"), Filter: filter{Name: strings.TrimSpace(query.Get("name")), State: query.Get("state")},
	}
	if query.Set("still", ""); f.Still {
		query.Del("still")
	}
	f.Toggle = "?" + query.Encode()
	return f
}

func render[View any](w http.ResponseWriter, code int, name string, view View) {
	var body bytes.Buffer
	if err := templates.ExecuteTemplate(&body, name, view); err != nil {
		fail(w, err)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(code)
	_, _ = body.WriteTo(w) // The reader may have left.
}

// isFound answers the request, unless reading its object has succeeded.
func isFound(w http.ResponseWriter, around frame, err error) bool {
	if client.IgnoreNotFound(err) != nil {
		fail(w, err)
	} else if err != nil {
		render(w, http.StatusNotFound, "gone.html", around)
	}
	return err == nil
}

func fail(w http.ResponseWriter, err error) {
	http.Error(w, "The cluster cannot be read: "+err.Error(), http.StatusServiceUnavailable)
}

func moment(at time.Time) string {
	if at.IsZero() {
		return ""
	}
	return at.UTC().Format("2006-01-02 15:04:05 UTC")
}

// A badge is a state in a word, and the class that colours it.
type badge struct{ Word, Class string }

var (
	pending    = badge{"Pending", "pending"}
	waiting    = badge{"Waiting", "pending"}
	healthy    = badge{"Healthy", "good"}
	failed     = badge{"Failed", "bad"}
	held       = badge{"Held", "bad"}
	rolledBack = badge{"Rolled back", "bad"}
	resting    = badge{"Suspended", "quiet"}
	superseded = badge{"Superseded", "quiet"}

	badges      = map[v1alpha1.State]badge{v1alpha1.Pending: pending, v1alpha1.Success: healthy, v1alpha1.Failure: failed, v1alpha1.Superseded: superseded}
	phaseBadges = map[app.Phase]badge{app.Progressing: pending, app.Healthy: healthy, app.Failed: failed, app.Held: held, app.Suspended: resting}
)

func badgeOf(v v1alpha1.CommitVerdict) badge {
	switch {
	case v.RolledBack, v.Undone:
		return rolledBack
	case v.Gated && v.State == v1alpha1.Pending:
		return waiting
	default:
		return badges[v.State]
	}
}

// A filter narrows the rows of a view. Either field may be empty.
type filter struct{ Name, State string }

// States are those that the form offers.
func (filter) States() []badge {
	return []badge{failed, held, pending, waiting, resting, rolledBack, superseded, healthy}
}

// admits is true of a row in one of its states whose texts have its name somewhere.
func (f filter) admits(text string, states ...badge) bool {
	hasState := f.State == ""
	for _, state := range states {
		hasState = hasState || strings.EqualFold(f.State, state.Word)
	}
	return hasState && strings.Contains(strings.ToLower(text), strings.ToLower(f.Name))
}
