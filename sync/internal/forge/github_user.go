package forge

import (
	"context"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// self returns the login of an App, or else the ID of the token's user.
func (g *githubRepository) self(ctx context.Context) (string, error) {
	self, err := g.cache.self.get(func() (string, time.Duration, error) {
		if g.app != nil {
			app, _, err := g.app.api.Apps.Get(ctx, "")
			return app.GetSlug() + "[bot]", identityTTL, err
		}
		user, _, err := g.api.Users.Get(ctx, "")
		id := user.GetID()
		if refused(err, http.StatusForbidden, "") {
			id, err = g.viewer(ctx)
		}
		return strconv.FormatInt(id, 10), identityTTL, err
	})
	return self, explain("asking whose token this is", err)
}

// viewer returns the user of an installation's token, which only GraphQL tells.
func (g *githubRepository) viewer(ctx context.Context) (int64, error) {
	address := strings.TrimSuffix(g.root, "v3/") + "graphql"
	body, err := send(ctx, g.client, http.MethodPost, address, []byte(`{"query":"{viewer{databaseId}}"}`))
	if err != nil {
		return 0, err
	}
	var answer struct {
		Data struct {
			Viewer struct {
				DatabaseID int64 `json:"databaseId"`
			} `json:"viewer"`
		} `json:"data"`
	}
	if json.Unmarshal(body, &answer) != nil || answer.Data.Viewer.DatabaseID == 0 {
		return 0, errUnexpectedResponse
	}
	return answer.Data.Viewer.DatabaseID, nil
}
