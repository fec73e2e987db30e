package gitea

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/lockstep-gitops/lockstep/test/internal/process"
)

// Account is a user of Gitea. The zero value stands for the administrator.
type Account struct{ User, Token string }

// CreateUser makes a user with no rights to any repository. Its token has the
// given scopes, such as write:issue, or else all.
func (s *Server) CreateUser(ctx context.Context, name string, scopes ...string) (Account, error) {
	api, err := s.API(ctx)
	if err != nil {
		return Account{}, err
	}
	_, _, err = api.AdminCreateUser(sdk.CreateUserOption{Username: name, Email: name + "@example.invalid", Password: rand.Text(), MustChangePassword: new(false)})
	if err != nil {
		return Account{}, fmt.Errorf("creating user %s: %w", name, err)
	}
	if len(scopes) == 0 {
		scopes = []string{"all"}
	}
	token, err := process.Output(s.command(ctx, "admin", "user", "generate-access-token", "--raw", "--username", name, "--scopes", strings.Join(scopes, ",")))
	return Account{name, strings.TrimSpace(token)}, err
}

// APIAs is [Server.API] for any account.
func (s *Server) APIAs(ctx context.Context, account Account) (*sdk.Client, error) {
	if account == (Account{}) {
		return s.API(ctx)
	}
	return sdk.NewClient(s.URL, sdk.SetToken(account.Token), sdk.SetContext(ctx), sdk.SetGiteaVersion(""))
}

// Grant lets a user read the repository, and push to it if mayPush.
func (r *Repo) Grant(ctx context.Context, user string, mayPush bool) error {
	mode := sdk.AccessModeRead
	if mayPush {
		mode = sdk.AccessModeWrite
	}
	return r.call(ctx, Account{}, "adding a collaborator", func(api *sdk.Client) error {
		_, err := api.AddCollaborator(r.Server.User, r.Name, user, sdk.AddCollaboratorOption{Permission: &mode})
		return err
	})
}
