package gitea

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	sdk "code.gitea.io/sdk/gitea"
)

// State is the verdict of a commit status.
type State = sdk.StatusState

// The states of a commit status.
const (
	Pending = sdk.StatusPending
	Success = sdk.StatusSuccess
	Failure = sdk.StatusFailure
)

// statusPageSize is the most that Gitea hands out at once.
const statusPageSize = 50

// Status is one posted commit status.
type Status struct {
	Context     string
	State       State
	Description string
	TargetURL   string
}

// Kustomization returns the name in a context of the form kustomization/<name>/<id>.
func (s Status) Kustomization() string {
	name, _, _ := strings.Cut(strings.TrimPrefix(s.Context, "kustomization/"), "/")
	return name
}

// StatusHistory returns every status that was posted on a commit, oldest first.
func (r *Repo) StatusHistory(ctx context.Context, sha string) ([]Status, error) {
	api, err := r.Server.API(ctx)
	if err != nil {
		return nil, err
	}
	var posted []*sdk.Status
	for page := 1; ; page++ {
		batch, _, err := api.ListStatuses(r.Server.User, r.Name, sha,
			sdk.ListStatusesOption{ListOptions: sdk.ListOptions{Page: page, PageSize: statusPageSize}})
		if err != nil {
			return nil, fmt.Errorf("listing the statuses of %s: %w", sha, err)
		}
		posted = append(posted, batch...)
		if len(batch) < statusPageSize {
			break
		}
	}
	// Gitea sorts by the second, and a status posted meanwhile shifts the pages.
	slices.SortFunc(posted, func(a, b *sdk.Status) int { return cmp.Compare(a.ID, b.ID) })
	posted = slices.CompactFunc(posted, func(a, b *sdk.Status) bool { return a.ID == b.ID })

	history := make([]Status, len(posted))
	for i, s := range posted {
		history[i] = Status{Context: s.Context, State: s.State, Description: s.Description, TargetURL: s.TargetURL}
	}
	return history, nil
}

// Statuses returns what stands on a commit: the latest status of each context.
func (r *Repo) Statuses(ctx context.Context, sha string) (map[string]Status, error) {
	history, err := r.StatusHistory(ctx, sha)
	if err != nil {
		return nil, err
	}
	latest := map[string]Status{}
	for _, status := range history {
		latest[status.Context] = status
	}
	return latest, nil
}

// PostStatus posts a commit status, as CI would.
func (r *Repo) PostStatus(ctx context.Context, sha string, status Status) error {
	return r.call(ctx, Account{}, "posting a status", func(api *sdk.Client) error {
		_, _, err := api.CreateStatus(r.Server.User, r.Name, sha, sdk.CreateStatusOption{
			Context: status.Context, State: status.State, Description: status.Description, TargetURL: status.TargetURL,
		})
		return err
	})
}
