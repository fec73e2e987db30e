package connect

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	notificationv1 "github.com/fluxcd/notification-controller/api/v1beta3"
)

// A forge is what differs between the types of Provider.
type forge struct {
	// hosts are known to be of the type. Only they get the token in the variable.
	hosts    []string
	variable string
	// user goes with a token when Git asks.
	user string
	// probe is a path that only this type serves, if perhaps only to those who sign in.
	probe string
}

var forges = map[string]forge{
	notificationv1.GitHubProvider:          {[]string{"github.com"}, "GITHUB_TOKEN", "x-access-token", "/api/v3/meta"},
	notificationv1.GitLabProvider:          {[]string{"gitlab.com"}, "GITLAB_TOKEN", "oauth2", "/api/v4/version"},
	notificationv1.GiteaProvider:           {[]string{"gitea.com", "codeberg.org"}, "GITEA_TOKEN", "git", "/api/v1/version"},
	notificationv1.BitbucketProvider:       {[]string{"bitbucket.org"}, "BITBUCKET_TOKEN", "x-token-auth", ""},
	notificationv1.BitbucketServerProvider: {nil, "", "", "/rest/api/1.0/application-properties"},
	notificationv1.AzureDevOpsProvider:     {[]string{"dev.azure.com"}, "AZURE_DEVOPS_EXT_PAT", "git", ""},
}

// noForge stands for a Git server that takes no commit statuses.
const noForge = "none"

// Forges are the values of Options.Forge.
func Forges() []string { return append(slices.Sorted(maps.Keys(forges)), noForge) }

// TokenVariable is read for any host.
const TokenVariable = "LOCKSTEP_TOKEN"

// TokenFor returns the token that the environment has for a repository, or "".
func TokenFor(repository *url.URL) string {
	if token := os.Getenv(TokenVariable); token != "" || repository.Scheme != "https" {
		return token
	}
	return os.Getenv(forges[forgeAt(repository)].variable)
}

func forgeAt(repository *url.URL) string {
	for name, f := range forges {
		if slices.Contains(f.hosts, strings.ToLower(repository.Hostname())) {
			return name
		}
	}
	return ""
}

// Recognise names the type of a repository's forge. Unless the host is known, it asks that,
// without credentials.
func Recognise(ctx context.Context, repository *url.URL) (string, error) {
	if known := forgeAt(repository); known != "" {
		return known, nil
	}
	var fitting []string
	for name, f := range forges {
		if f.probe == "" {
			continue
		}
		serves, err := answersInJSON(ctx, (&url.URL{Scheme: repository.Scheme, Host: repository.Host, Path: f.probe}).String())
		if err != nil {
			return "", err
		}
		if serves {
			fitting = append(fitting, name)
		}
	}
	if len(fitting) != 1 {
		return "", fmt.Errorf("cannot tell which forge %s is; pass --forge with one of %s", repository.Host, strings.Join(Forges(), ", "))
	}
	return fitting[0], nil
}

func answersInJSON(ctx context.Context, address string) (bool, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, http.NoBody)
	if err != nil {
		return false, err
	}
	response, err := (&http.Client{Timeout: 10 * time.Second}).Do(request)
	if err != nil {
		return false, err
	}
	defer response.Body.Close()
	exists := slices.Contains([]int{http.StatusOK, http.StatusUnauthorized, http.StatusForbidden}, response.StatusCode)
	return exists && strings.HasPrefix(response.Header.Get("Content-Type"), "application/json"), nil
}
