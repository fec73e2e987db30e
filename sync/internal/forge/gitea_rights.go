package forge

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"code.gitea.io/sdk/gitea"
)

func (g *giteaRepository) IsMaintainer(ctx context.Context, user string) (bool, error) {
	if user == "" {
		return false, nil
	}
	var may bool
	result, _, err := g.api(ctx).CollaboratorPermission(g.owner, g.name, user)
	switch {
	case errors.Is(err, ErrNotFound):
		return false, nil
	case err == nil && result != nil && giteaWrites(result.Permission):
		return true, nil
	// Only a repository's administrators may ask, and the answer leaves out what a team grants.
	case err == nil, refused(err, http.StatusForbidden, ""):
		may, err = g.inferMaintainer(ctx, user)
	}
	return may, explain("reading a user's rights", err)
}

// inferMaintainer goes by the possible assignees, which any reader may list. They
// are those who can push, and in an organisation the members of its other teams too.
func (g *giteaRepository) inferMaintainer(ctx context.Context, user string) (bool, error) {
	assignees, _, err := g.api(ctx).GetAssignees(g.owner, g.name)
	if err != nil || !slices.ContainsFunc(assignees, func(u *gitea.User) bool { return strings.EqualFold(u.UserName, user) }) {
		return false, err
	}
	teams, _, err := g.api(ctx).GetRepoTeams(g.owner, g.name)
	if refused(err, http.StatusMethodNotAllowed, "") { // The owner is a user.
		return true, nil
	} else if err != nil {
		return false, err
	}
	pushing := slices.DeleteFunc(slices.Clone(teams), func(t *gitea.Team) bool {
		return !giteaWrites(gitea.AccessMode(t.UnitsMap[string(gitea.RepoUnitCode)])) &&
			t.Permission != gitea.AccessModeOwner && t.Permission != gitea.AccessModeAdmin
	})
	if len(pushing) == len(teams) {
		return true, nil
	}
	for _, team := range pushing {
		// A team shows its members only to its members.
		_, _, err := g.api(ctx).GetTeamMember(team.ID, user)
		if !errors.Is(err, ErrNotFound) && !refused(err, http.StatusForbidden, "") {
			return err == nil, err
		}
	}
	return false, nil
}

func giteaWrites(mode gitea.AccessMode) bool {
	return mode == gitea.AccessModeWrite || mode == gitea.AccessModeAdmin || mode == gitea.AccessModeOwner
}
