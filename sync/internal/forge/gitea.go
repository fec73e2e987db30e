package forge

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"code.gitea.io/sdk/gitea"
)

// giteaPageSize is the most that Gitea gives by default.
const giteaPageSize = 50

// Gitea is a repository on Gitea or Forgejo. It is not safe for concurrent use.
type Gitea struct {
	client      *gitea.Client
	owner, name string
}

// NewGitea returns the repository at address. It makes no request.
func NewGitea(address, token string, httpClient *http.Client) (*Gitea, error) {
	base, owner, name, err := splitAddress(address)
	if err != nil {
		return nil, err
	}
	client, err := gitea.NewClient(base, gitea.SetToken(token), gitea.SetHTTPClient(httpClient), gitea.SetGiteaVersion(""))
	if err != nil {
		return nil, err
	}
	return &Gitea{client, owner, name}, nil
}

// Statuses implements Repository.
func (g *Gitea) Statuses(ctx context.Context, commit string) (map[string]Status, error) {
	g.client.SetContext(ctx)
	statuses := map[string]Status{}
	// The list is the whole history, ordered only to the second.
	newest := map[string]int64{}
	for page := 1; page != 0; {
		options := gitea.ListStatusesOption{ListOptions: gitea.ListOptions{Page: page, PageSize: giteaPageSize}}
		listed, response, err := g.client.ListStatuses(g.owner, g.name, commit, options)
		if err != nil {
			return nil, giteaError("listing statuses", response, err)
		}
		for _, s := range listed {
			if s.ID > newest[s.Context] {
				newest[s.Context] = s.ID
				statuses[s.Context] = Status{s.Context, State(s.State), s.Description}
			}
		}
		page = response.NextPage
	}
	return statuses, nil
}

// Post implements Repository.
func (g *Gitea) Post(ctx context.Context, commit string, status Status) error {
	g.client.SetContext(ctx)
	_, response, err := g.client.CreateStatus(g.owner, g.name, commit, gitea.CreateStatusOption{
		Context: status.Context, State: gitea.StatusState(status.State), Description: status.Description,
	})
	if err != nil {
		return giteaError("posting a status", response, err)
	}
	return nil
}

// giteaError leaves out the URL, and the body, which from a proxy is a whole page.
func giteaError(doing string, response *gitea.Response, err error) error {
	if response != nil && response.StatusCode >= http.StatusMultipleChoices {
		hints := map[int]string{
			http.StatusUnauthorized: " (the token is not valid)",
			http.StatusForbidden:    " (the token needs the scope write:repository)",
			http.StatusNotFound:     " (the repository or the commit is unknown, or hidden from the token)",
		}
		return fmt.Errorf("%s: Gitea answered %s%s", doing, response.Status, hints[response.StatusCode])
	}
	if transport, ok := errors.AsType[*url.Error](err); ok {
		err = transport.Err
	}
	return fmt.Errorf("%s: %w", doing, err)
}
