package connect

import (
	"cmp"
	"strings"

	notificationv1 "github.com/fluxcd/notification-controller/api/v1beta3"
)

// An API token of Bitbucket Cloud, unlike an access token, begins so and has this user for Git.
const (
	bitbucketAPITokenPrefix = "ATATT"
	bitbucketAPITokenUser   = "x-bitbucket-api-token-auth"
)

// secretData has the key token for the forge's API, and the others for Git.
func (opts Options) secretData() map[string][]byte {
	user, password, token := cmp.Or(opts.Username, forges[opts.Forge].user, "git"), opts.Token, opts.Token
	switch {
	case opts.Forge == notificationv1.BitbucketServerProvider && opts.Username == "":
		// The token of a project or a repository has no user, and is taken only so.
		return map[string][]byte{"bearerToken": []byte(token), "token": []byte(token)}
	case opts.Forge == notificationv1.BitbucketProvider:
		user, password, token = opts.bitbucketCloudCredential()
	}
	return map[string][]byte{"username": []byte(user), "password": []byte(password), "token": []byte(token)}
}

// bitbucketCloudCredential sorts out an API token, which goes with an e-mail address for the API and
// never for Git.
func (opts Options) bitbucketCloudCredential() (user, password, token string) {
	name, password, hasName := strings.Cut(opts.Token, ":")
	if !hasName {
		name, password = opts.Username, opts.Token
	}
	switch {
	case strings.Contains(name, "@"):
		return bitbucketAPITokenUser, password, name + ":" + password
	case strings.HasPrefix(password, bitbucketAPITokenPrefix):
		return cmp.Or(name, bitbucketAPITokenUser), password, opts.Token
	default:
		return cmp.Or(name, forges[opts.Forge].user), password, opts.Token
	}
}
