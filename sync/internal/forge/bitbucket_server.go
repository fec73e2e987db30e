package forge

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
)

type bitbucketServer struct {
	bitbucket

	root, api string
}

// NewBitbucketServer returns a repository on Bitbucket Data Center.
func NewBitbucketServer(config Config) (Repository, error) {
	at := locate(config.Address)
	n := len(at.segments)
	if n < 3 || at.segments[n-3] != "scm" {
		return nil, malformed("https://bitbucket.example.com/scm/project/name.git")
	}
	authorization, err := bitbucketAuthorization(config.Credential)
	if err != nil {
		return nil, err
	}
	root := at.url(at.segments[:n-3]...)
	path := "/projects/" + url.PathEscape(at.segments[n-2]) + "/repos/" + url.PathEscape(at.segments[n-1])
	limits := bitbucketLimits
	limits.context = 255
	return &bitbucketServer{
		bitbucket{newClient(apiTransport{config, bitbucketServerErrors, fixed(authorization)}), limits, bitbucketServerStates, root + path},
		root, root + "/rest/api/latest" + path,
	}, nil
}

// Statuses uses the older API, as the repository's own gives only one key at a time.
func (b *bitbucketServer) Statuses(ctx context.Context, commit string) (map[string]Status, error) {
	type page struct {
		Values        []bitbucketBuild `json:"values"`
		IsLastPage    bool             `json:"isLastPage"`
		NextPageStart int              `json:"nextPageStart"`
	}
	builds, err := allPages(0, func(start int) ([]bitbucketBuild, int, error) {
		listed, err := getJSON[page](ctx, b.client,
			fmt.Sprintf("%s/rest/build-status/1.0/commits/%s?orderBy=NEWEST&limit=%d&start=%d", b.root, url.PathEscape(commit), pageSize, start))
		if listed.IsLastPage {
			return listed.Values, 0, err
		}
		return listed.Values, listed.NextPageStart, err
	})
	if err != nil {
		return nil, explainStatus("listing statuses", err)
	}
	slices.Reverse(builds)
	return byContext(builds, b.status), nil
}

func (b *bitbucketServer) buildsURL(commit string) string {
	return b.api + "/commits/" + url.PathEscape(commit) + "/builds"
}

// statusByKey implements keyedReader. The older API may be closed to the token of a project
// or a repository, since it wants a licensed user.
func (b *bitbucketServer) statusByKey(ctx context.Context, commit, key string) (Status, error) {
	build, err := getJSON[bitbucketBuild](ctx, b.client, b.buildsURL(commit)+"?key="+url.QueryEscape(key))
	switch {
	case errors.Is(err, ErrNotFound):
		return Status{}, nil
	case err != nil:
		return Status{}, explainStatus("reading a status", err)
	default:
		return b.status(build), nil
	}
}

func (b *bitbucketServer) Post(ctx context.Context, commit string, status Status) error {
	return b.post(ctx, b.buildsURL(commit), status)
}
