// Package page shows a cluster and its commits in a browser. All that it shows is in the
// status of some object, so any replica can serve it, and it has no Secret's value.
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
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/forge"
)

//go:embed *.html style.css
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

// A Page is an http.Handler.
type Page struct {
	Cache       client.Reader
	Apps        app.Lister
	ClusterName func(context.Context) (string, error)
	// PublicURL may be empty.
	PublicURL string
}

// A frame is what every view has around it.
type frame struct {
	Title, Cluster string
	// Top is the relative way there, so that a proxy may put the page under any path.
	Top string
	// Pending is set while something is under way, and Still if the reader wants no refresh.
	Pending, Still bool
}

// Handler returns the routes.
func (p *Page) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", p.showCluster)
	mux.HandleFunc("GET /commits/{namespace}/{report}/{commit}", p.showCommit)
	mux.Handle("GET /style.css", http.FileServerFS(assets))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !p.answersTo(r) {
			http.Error(w, "This page has another address. --page-url sets it.", http.StatusMisdirectedRequest)
			return
		}
		w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'")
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
	return frame{Title: title, Cluster: cluster, Top: "./" + strings.Repeat("../", strings.Count(r.URL.EscapedPath(), "/")-1), Still: r.URL.Query().Has("still")}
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

func fail(w http.ResponseWriter, err error) {
	http.Error(w, "The cluster cannot be read: "+err.Error(), http.StatusServiceUnavailable)
}

func moment(at metav1.MicroTime) string {
	if at.IsZero() {
		return ""
	}
	return at.UTC().Format("2006-01-02 15:04:05 UTC")
}

// A badge is a state in a word, and the class that colours it.
type badge struct{ Word, Class string }

var (
	pending = badge{"Pending", "pending"}
	healthy = badge{"Healthy", "good"}
	failed  = badge{"Failed", "bad"}
	resting = badge{"Suspended", "quiet"}

	badges = map[v1alpha1.State]badge{v1alpha1.Pending: pending, v1alpha1.Success: healthy, v1alpha1.Failure: failed, v1alpha1.Superseded: {"Superseded", "quiet"}}
)
