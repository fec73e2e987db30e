package forge

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"strings"
)

// Links lead to a repository's pages on its forge. The zero value has none.
type Links struct {
	base   string
	routes routes
}

// routes are formats. file takes a commit and a path.
type routes struct{ commit, file, line, pull string }

var giteaRoutes = routes{"/commit/%s", "/src/commit/%s/%s", "#L%d", "/pulls/%d"}

// routesByType has the types of Provider.
var routesByType = map[string]routes{
	"github": {"/commit/%s", "/blob/%s/%s", "#L%d", "/pull/%d"},
	"gitlab": {"/-/commit/%s", "/-/blob/%s/%s", "#L%d", "/-/merge_requests/%d"},
	"gitea":  giteaRoutes, "forgejo": giteaRoutes,
	"bitbucket":       {"/commits/%s", "/src/%s/%s", "#lines-%d", "/pull-requests/%d"},
	"bitbucketserver": {"/commits/%s", "/browse/%[2]s?at=%[1]s", "#%d", "/pull-requests/%d"},
	"azuredevops":     {"/commit/%s", "?version=GC%s&path=/%s", "&line=%d", "/pullrequest/%d"},
}

var bitbucketClonePath = regexp.MustCompile(`/scm/([^/]+)/([^/]+)$`)

// LinksOf returns those of a Provider's type and address. There are none unless that is a web address.
func LinksOf(providerType, address string) Links {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "https" && parsed.Scheme != "http" || routesByType[providerType] == (routes{}) {
		return Links{}
	}
	path := strings.TrimSuffix(strings.TrimSuffix(parsed.Path, "/"), ".git")
	if providerType == "bitbucketserver" {
		path = bitbucketClonePath.ReplaceAllString(path, "/projects/$1/repos/$2")
	}
	return Links{(&url.URL{Scheme: parsed.Scheme, Host: parsed.Host, Path: path}).String(), routesByType[providerType]}
}

// Commit is empty for a digest.
func (l Links) Commit(commit string) string {
	if l.base == "" || commit == "" || strings.Contains(commit, ":") {
		return ""
	}
	return l.base + fmt.Sprintf(l.routes.commit, url.PathEscape(commit))
}

// File leads to a file or a folder as a commit has it, and to a line unless that is 0.
func (l Links) File(commit, path string, line int) string {
	if l.Commit(commit) == "" {
		return ""
	}
	link := l.base + fmt.Sprintf(l.routes.file, url.PathEscape(commit), strings.ReplaceAll(url.PathEscape(cmp.Or(path, ".")), "%2F", "/"))
	if line > 0 {
		link += fmt.Sprintf(l.routes.line, line)
	}
	return link
}

// PullRequest leads to its conversation.
func (l Links) PullRequest(number int) string {
	if l.base == "" {
		return ""
	}
	return l.base + fmt.Sprintf(l.routes.pull, number)
}
