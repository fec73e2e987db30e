package forge

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/google/uuid"
)

var (
	azureErrors = errorFormat{
		name: "Azure DevOps", permissions: "the scope vso.code_status", unknownCommit: []string{"GitCommitDoesNotExistException"}, softQuota: true,
	}
	// Azure DevOps documents no limits.
	azureLimits = limits{context: 255, description: 1000, url: 2000}
	// A failure is posted as Flux posts it.
	azureStates = stateNames{Pending: {"pending"}, Success: {"succeeded"}, Failure: {"error", "failed"}, Superseded: {"notApplicable"}}
)

type azureStatus struct {
	ID      int64 `json:"id,omitempty"`
	Context struct {
		Genre string `json:"genre,omitempty"`
		Name  string `json:"name"`
	} `json:"context"`
	State       string `json:"state"`
	Description string `json:"description"`
	TargetURL   string `json:"targetUrl,omitempty"`
}

type azureRepository struct {
	client *http.Client
	api    string
}

// NewAzureDevOps returns a repository on Azure DevOps.
func NewAzureDevOps(config Config) (Repository, error) {
	at := locate(config.Address)
	n := len(at.segments)
	if n < 2 || at.segments[n-2] != "_git" {
		return nil, malformed("https://dev.azure.com/organization/project/_git/name")
	}
	token, err := config.Credential.token()
	if err != nil {
		return nil, err
	}
	return &azureRepository{
		client: newClient(apiTransport{config, azureErrors, fixed(basic(":" + token))}),
		api:    at.url(slices.Concat(azureProject(at), []string{"_apis", "git", "repositories", at.segments[n-1]})...),
	}, nil
}

// azureProject returns the path of a repository's project. An address may leave out a project
// that is named like the repository. The API lets it be left out only before a repository's ID.
func azureProject(at location) []string {
	n := len(at.segments)
	path, name := at.segments[:n-2], at.segments[n-1]
	beforeProject := 1 // The organization or the collection.
	switch first := strings.ToLower(at.segments[0]); {
	case strings.HasSuffix(at.host, ".visualstudio.com") && first != "defaultcollection":
		beforeProject = 0
	case first == "tfs" && at.host != "dev.azure.com":
		beforeProject = 2
	}
	if len(path) > beforeProject || uuid.Validate(name) == nil {
		return path
	}
	return slices.Concat(path, []string{name})
}

// Fit reads a context as genre/name, which is how Azure DevOps shows one. Unless
// the name is given, the genre ends at the first slash.
func (*azureRepository) Fit(status Status) Status {
	status.Context = strings.TrimFunc(status.Context, func(r rune) bool { return r == '/' || unicode.IsSpace(r) || unicode.IsControl(r) })
	fitted := azureLimits.fit(status)
	if strings.HasSuffix(fitted.Context, "/"+status.Name) {
		fitted.Name = status.Name
	} else {
		fitted.Name = fitted.Context[strings.Index(fitted.Context, "/")+1:]
	}
	return fitted
}

// statusesURL asks for a version that Azure DevOps Server 2020 has too.
func (a *azureRepository) statusesURL(commit string) string {
	return a.api + "/commits/" + url.PathEscape(commit) + "/statuses?api-version=6.0"
}

func (a *azureRepository) Statuses(ctx context.Context, commit string) (map[string]Status, error) {
	type page struct {
		Value []azureStatus `json:"value"`
	}
	listed, err := allPages(0, func(skip int) ([]azureStatus, int, error) {
		listed, err := getJSON[page](ctx, a.client, fmt.Sprintf("%s&latestOnly=true&top=%d&skip=%d", a.statusesURL(commit), pageSize, skip))
		// This is a tenth of the default size, so a shorter page is the last.
		if len(listed.Value) < pageSize {
			return listed.Value, 0, err
		}
		return listed.Value, skip + len(listed.Value), err
	})
	if err != nil {
		return nil, explainStatus("listing statuses", err)
	}
	return byContext(ordered(listed, func(s azureStatus) int64 { return s.ID }), func(s azureStatus) Status {
		return Status{
			Context: strings.TrimPrefix(s.Context.Genre+"/"+s.Context.Name, "/"), Name: s.Context.Name,
			State: azureStates.state(s.State), Description: s.Description, URL: s.TargetURL, ID: s.ID,
		}
	}), nil
}

func (a *azureRepository) Post(ctx context.Context, commit string, status Status) error {
	s := a.Fit(status)
	posted := azureStatus{State: azureStates.name(s.State), Description: s.Description, TargetURL: s.URL}
	posted.Context.Genre, posted.Context.Name = strings.TrimSuffix(strings.TrimSuffix(s.Context, s.Name), "/"), s.Name
	return explainStatus("posting a status", postJSON(ctx, a.client, a.statusesURL(commit), posted))
}
