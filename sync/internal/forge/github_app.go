package forge

import (
	"cmp"
	"context"
	"crypto/rsa"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/google/go-github/v93/github"
)

// App is a GitHub App's credential.
type App struct {
	ID string
	// InstallationID may be empty, for the installation that has the repository.
	InstallationID string
	// PrivateKey is in PEM.
	PrivateKey string
	// BaseURL may be empty, for the root of the API that has the repository.
	BaseURL string
}

// tokenMargin is how long before its end an installation's token is replaced.
const tokenMargin = 5 * time.Minute

// githubApp is a transport that acts as an App's installation.
type githubApp struct {
	config      Config
	owner, name string
	// api acts as the App itself.
	api *github.Client
}

func newGitHubApp(config Config, root, owner, name string) (*githubApp, error) {
	app := config.Credential.App
	if app.ID == "" {
		return nil, errors.New("the Secret lacks the key githubAppID")
	}
	if _, err := strconv.ParseInt(cmp.Or(app.InstallationID, "0"), 10, 64); err != nil {
		return nil, errors.New("githubAppInstallationID is no number")
	}
	if app.BaseURL != "" && githubLimits.link(app.BaseURL) == "" {
		return nil, errors.New("githubAppBaseURL is no URL")
	}
	key, err := jwt.ParseRSAPrivateKeyFromPEM([]byte(app.PrivateKey))
	if err != nil {
		return nil, errors.New("githubAppPrivateKey holds no RSA key in PEM")
	}
	api, err := newGitHubClient(cmp.Or(app.BaseURL, root), apiTransport{config, githubErrors, func(context.Context) (string, error) {
		return signAsApp(app.ID, key)
	}})
	return &githubApp{config, owner, name, api}, err
}

// signAsApp leaves a minute at each end for GitHub's clock to differ from ours.
func signAsApp(id string, key *rsa.PrivateKey) (string, error) {
	now := time.Now()
	signed, err := jwt.NewWithClaims(jwt.SigningMethodRS256, jwt.RegisteredClaims{
		Issuer: id, IssuedAt: jwt.NewNumericDate(now.Add(-time.Minute)), ExpiresAt: jwt.NewNumericDate(now.Add(9 * time.Minute)),
	}).SignedString(key)
	if err != nil {
		return "", &failureError{text: "githubAppPrivateKey cannot sign"}
	}
	return "Bearer " + signed, nil
}

// RoundTrip implements http.RoundTripper.
func (a *githubApp) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := apiTransport{a.config, githubErrors, a.authorization}.RoundTrip(request)
	if refused(err, http.StatusUnauthorized, "") {
		a.config.Cache.appToken.forget()
	}
	return response, err
}

// GitHubAppToken returns a token of the App's installation that has the repository.
func GitHubAppToken(ctx context.Context, config Config) (string, error) {
	base, owner, name, err := splitAddress(config.Address)
	if err != nil {
		return "", err
	}
	app, err := newGitHubApp(config, githubRoot(base), owner, name)
	if err != nil {
		return "", err
	}
	return app.token(ctx)
}

func (a *githubApp) authorization(ctx context.Context) (string, error) {
	token, err := a.token(ctx)
	return "Bearer " + token, err
}

func (a *githubApp) token(ctx context.Context) (string, error) {
	token, err := a.config.Cache.appToken.get(func() (string, time.Duration, error) { return a.newToken(ctx) })
	if err == nil {
		return token, nil
	}
	if _, limited := RetryAt(err); limited {
		return "", err
	}
	// Not ErrNotFound, or a missing installation would pass for a deleted pull request.
	return "", &failureError{text: explain("signing in as the GitHub App", err).Error()}
}

func (a *githubApp) newToken(ctx context.Context) (string, time.Duration, error) {
	installation, err := strconv.ParseInt(a.config.Credential.App.InstallationID, 10, 64)
	if err != nil {
		found, _, err := a.api.Apps.GetRepositoryInstallation(ctx, a.owner, a.name)
		if err != nil {
			return "", 0, err
		}
		installation = found.GetID()
	}
	token, _, err := a.api.Apps.CreateInstallationToken(ctx, installation, nil)
	return token.GetToken(), time.Until(token.GetExpiresAt().Time) - tokenMargin, err
}
