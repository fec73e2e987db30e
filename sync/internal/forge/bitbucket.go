package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

var (
	bitbucketCloudErrors = errorFormat{
		name: "Bitbucket", unknownCommit: []string{"Commit not found"},
		permissions: "read access to the repository, or admin access to replace a status that another token has posted",
	}
	bitbucketServerErrors = errorFormat{
		name: "Bitbucket", unknownCommit: []string{"NoSuchCommitException"},
		permissions: "write access to the repository", unauthorizedForRights: true,
	}
	bitbucketLimits       = limits{context: 40, description: 255, url: 450, basicPlane: true}
	bitbucketCloudStates  = stateNames{Pending: {"INPROGRESS"}, Success: {"SUCCESSFUL"}, Failure: {"FAILED"}, Superseded: {"STOPPED"}}
	bitbucketServerStates = stateNames{Pending: {"INPROGRESS"}, Success: {"SUCCESSFUL"}, Failure: {"FAILED"}, Superseded: {"CANCELLED"}}
	// Bitbucket Cloud takes braces in a URL for a template.
	withoutBraces = strings.NewReplacer("{", "%7B", "}", "%7D")
)

// bitbucketBuild is a status on Bitbucket Cloud and on Data Center.
type bitbucketBuild struct {
	Key         string `json:"key"`
	State       string `json:"state"`
	Name        string `json:"name"`
	Description string `json:"description"`
	URL         string `json:"url"`
}

// bitbucket is what Cloud and Data Center have in common.
type bitbucket struct {
	client *http.Client
	limits limits
	states stateNames
	// page is the repository's, for a status without a URL.
	page string
}

func (b bitbucket) status(build bitbucketBuild) Status {
	return Status{Context: build.Key, State: b.states.state(build.State), Description: build.Description, URL: build.URL, Name: build.Name}
}

func (b bitbucket) Fit(status Status) Status {
	const nameLimit = 255
	status.URL = withoutBraces.Replace(status.URL)
	fitted := b.limits.fit(status)
	fitted.URL = cmp.Or(fitted.URL, b.page)
	fitted.Name = cmp.Or(b.limits.text(status.Name, nameLimit), b.limits.text(status.Context, nameLimit), fitted.Context)
	return fitted
}

func (b bitbucket) post(ctx context.Context, url string, status Status) error {
	s := b.Fit(status)
	build := bitbucketBuild{Key: s.Context, State: b.states.name(s.State), Name: s.Name, Description: s.Description, URL: s.URL}
	return explainStatus("posting a status", postJSON(ctx, b.client, url, build))
}

// bitbucketAuthorization takes a token as such, or else a user and a password.
func bitbucketAuthorization(c Credential) (string, error) {
	switch {
	case c.Token != "":
		return "Bearer " + c.Token, nil
	case c.Username != "" && c.Password != "":
		return basic(c.Username + ":" + c.Password), nil
	default:
		return "", errors.New("spec.secretRef must name a Secret with the key token, or username and password")
	}
}

type bitbucketCloud struct {
	bitbucket

	api string
}

// NewBitbucketCloud returns a repository on Bitbucket Cloud.
func NewBitbucketCloud(config Config) (Repository, error) {
	at := locate(config.Address)
	if len(at.segments) != 2 {
		return nil, malformed("https://bitbucket.org/workspace/name")
	}
	authorization, err := bitbucketAuthorization(config.Credential)
	if err != nil {
		return nil, err
	}
	if token := config.Credential.Token; strings.Contains(token, ":") { // Flux's form, user:password.
		authorization = basic(token)
	}
	api := at
	if strings.TrimPrefix(at.host, "www.") == "bitbucket.org" {
		api.scheme, api.host = "https", "api.bitbucket.org"
	}
	return &bitbucketCloud{
		bitbucket{newClient(apiTransport{config, bitbucketCloudErrors, fixed(authorization)}), bitbucketLimits, bitbucketCloudStates, at.url(at.segments...)},
		api.url(slices.Concat([]string{"2.0", "repositories"}, at.segments)...),
	}, nil
}

func (b *bitbucketCloud) statusesURL(commit string) string {
	return b.api + "/commit/" + url.PathEscape(commit) + "/statuses"
}

func (b *bitbucketCloud) Statuses(ctx context.Context, commit string) (map[string]Status, error) {
	type page struct {
		Values []bitbucketBuild `json:"values"`
		Next   string           `json:"next"`
	}
	query := fmt.Sprint("pagelen=", pageSize)
	builds, err := allPages(1, func(number int) ([]bitbucketBuild, int, error) {
		listed, err := getJSON[page](ctx, b.client, b.statusesURL(commit)+"?"+query)
		if listed.Next == "" {
			return listed.Values, 0, err
		}
		// Only the link's query is followed, so the credential cannot be led elsewhere.
		_, query, _ = strings.Cut(listed.Next, "?")
		return listed.Values, number + 1, err
	})
	if err != nil {
		return nil, explainStatus("listing statuses", err)
	}
	return byContext(builds, b.status), nil
}

func (b *bitbucketCloud) Post(ctx context.Context, commit string, status Status) error {
	return b.post(ctx, b.statusesURL(commit)+"/build", status)
}
