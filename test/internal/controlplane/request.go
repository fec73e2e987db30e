package controlplane

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// Request is one request to the API server.
type Request struct {
	User string
	// Impersonated is the user that the request acted as, if any.
	Impersonated string
	// Verb is get, list, watch, create, update, patch, delete or deletecollection.
	Verb string
	// Group is empty for the core API group.
	Group string
	// Resource is the plural in lower case, and empty for discovery and the like.
	Resource    string
	Subresource string
	Namespace   string
	Name        string
	// DryRun misses a dry-run delete, which says so only in its body.
	DryRun bool
	// URI is the path and query as sent.
	URI string
	// Code is the HTTP status of the answer.
	Code int
}

// IsWrite reports whether the request asked for a change that is to be stored.
func (r Request) IsWrite() bool {
	return !r.DryRun && slices.Contains([]string{"create", "update", "patch", "delete", "deletecollection"}, r.Verb)
}

func (r Request) String() string {
	words := []string{r.Verb, r.URI}
	if r.Resource != "" {
		words = []string{r.Verb, path.Join(r.Resource, r.Subresource), path.Join(r.Namespace, r.Name)}
	}
	if r.DryRun {
		words = append(words, "(dry run)")
	}
	if r.Impersonated != "" {
		words = append(words, "as", r.Impersonated)
	}
	return fmt.Sprintf("%s: %d", strings.Join(words, " "), r.Code)
}

// Requests is a list of requests in order of arrival.
type Requests []Request

// Where returns the requests that keep accepts.
func (rs Requests) Where(keep func(Request) bool) Requests {
	return slices.DeleteFunc(slices.Clone(rs), func(r Request) bool { return !keep(r) })
}

// On returns the requests on any of the resources, such as "configmaps".
func (rs Requests) On(resources ...string) Requests {
	return rs.Where(func(r Request) bool { return slices.Contains(resources, r.Resource) })
}

// Named returns the requests on objects with any of the names.
func (rs Requests) Named(names ...string) Requests {
	return rs.Where(func(r Request) bool { return slices.Contains(names, r.Name) })
}

// Writes returns the requests for which [Request.IsWrite] holds.
func (rs Requests) Writes() Requests { return rs.Where(Request.IsWrite) }

// String gives each request a line.
func (rs Requests) String() string {
	var lines strings.Builder
	for _, r := range rs {
		lines.WriteString("\n" + r.String())
	}
	return lines.String()
}
