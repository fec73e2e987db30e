// Package clouds plays the token services, key services, registries and Git hosts of AWS, Azure
// and GCP, from their documented contracts. It checks tokens and their audiences, and no signature of a request.
//
// The SDKs have their addresses built in, so it is a proxy on loopback with an authority of its
// own. It passes nothing on, and refuses each host that it does not play.
package clouds

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"sync"
)

// The places that exist.
const (
	AWSKey     = "arn:aws:kms:eu-west-1:111122223333:key/1234abcd"
	AWSRole    = "arn:aws:iam::111122223333:role/reader"
	ECR        = "111122223333.dkr.ecr.eu-west-1.amazonaws.com"
	CodeCommit = "git-codecommit.eu-west-1.amazonaws.com"

	AzureTenant = "11111111-1111-1111-1111-111111111111"
	AzureClient = "22222222-2222-2222-2222-222222222222"
	KeyVault    = "shop.vault.azure.net"
	ACR         = "shop.azurecr.io"
	AzureDevOps = "dev.azure.com"

	GCPKey           = "projects/shop/locations/global/keyRings/sops/cryptoKeys/main"
	GCPPoolProvider  = "projects/1234/locations/global/workloadIdentityPools/clusters/providers/test"
	ArtifactRegistry = "europe-docker.pkg.dev"
)

// Options connect the clouds to the rest of a test.
type Options struct {
	// Dir gets the authority's certificate.
	Dir string
	// Review returns whose token of the cluster this is, or "" if it is not valid for the audience.
	Review func(ctx context.Context, token, audience string) string
	// Content answers the requests for Git and for images that have been let in.
	Content http.Handler
}

// Clouds know a principal by one name: that of a service account's user, or that of a static key.
type Clouds struct {
	*proxy

	opts Options

	mu      sync.Mutex
	allowed []string
	tokens  map[string]grant
	// sealed has the plaintexts, by the key's name and the ciphertext.
	sealed     map[[2]string][]byte
	googleKeys map[string]*rsa.PublicKey
	calls      []string
}

type grant struct{ principal, audience string }

// Start returns clouds in which nobody may do anything.
func Start(opts Options) (_ *Clouds, err error) {
	c := &Clouds{opts: opts, tokens: map[string]grant{}, sealed: map[[2]string][]byte{}, googleKeys: map[string]*rsa.PublicKey{}}
	c.proxy, err = startProxy(opts.Dir, map[string]http.HandlerFunc{
		"sts.eu-west-1.amazonaws.com": c.awsSTS, "kms.eu-west-1.amazonaws.com": c.awsKMS, "api.ecr.eu-west-1.amazonaws.com": c.ecrLogin,
		ECR: c.registry(ECR, "AWS"), CodeCommit: c.codeCommit,
		"login.microsoftonline.com": c.entra, KeyVault: c.keyVault, ACR: c.acr, AzureDevOps: c.azureDevOps,
		"sts.googleapis.com": c.googleSTS, "oauth2.googleapis.com": c.googleOAuth, "cloudkms.googleapis.com": c.googleKMS,
		ArtifactRegistry: c.registry(googleAudience, "oauth2accesstoken"),
	})
	return c, err
}

// Allow lets a principal use every key, registry and repository.
func (c *Clouds) Allow(principal string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.allowed = append(c.allowed, principal)
}

// Calls returns "HOST PRINCIPAL" for each request that has come with a valid token.
func (c *Clouds) Calls() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.calls)
}

// Tokens returns every credential that has been handed out.
func (c *Clouds) Tokens() (tokens []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for token := range c.tokens {
		tokens = append(tokens, token)
	}
	return tokens
}

func (c *Clouds) issue(principal, audience string) string {
	return c.register(rand.Text(), principal, audience)
}

func (c *Clouds) register(token, principal, audience string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.tokens[token] = grant{principal, audience}
	return token
}

// holder returns "" unless the token is for the audience.
func (c *Clouds) holder(token, audience string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if found := c.tokens[token]; found.audience == audience {
		return found.principal
	}
	return ""
}

// admit notes the call, and returns the token's holder if that is allowed.
func (c *Clouds) admit(r *http.Request, token, audience string) string {
	principal := c.holder(token, audience)
	c.mu.Lock()
	defer c.mu.Unlock()
	if principal != "" {
		c.calls = append(c.calls, r.Host+" "+principal)
	}
	if !slices.Contains(c.allowed, principal) {
		return ""
	}
	return principal
}

func (c *Clouds) seal(key string, plaintext []byte) []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	ciphertext := rand.Text()
	c.sealed[[2]string{key, ciphertext}] = plaintext
	return []byte(ciphertext)
}

// unseal returns nil for the ciphertext of another key.
func (c *Clouds) unseal(key string, ciphertext []byte) []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.sealed[[2]string{key, string(ciphertext)}]
}

// registry takes a token for an audience as the password of a user.
func (c *Clouds) registry(audience, username string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		c.serveContent(w, r, user == username && c.admit(r, password, audience) != "")
	}
}

func (c *Clouds) serveContent(w http.ResponseWriter, r *http.Request, isAdmitted bool) {
	if isAdmitted {
		c.opts.Content.ServeHTTP(w, r)
		return
	}
	w.Header().Set("WWW-Authenticate", `Basic realm="`+r.Host+`"`)
	w.WriteHeader(http.StatusUnauthorized)
}

func bearer(r *http.Request) string {
	return strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
}

type object = map[string]any

func reply(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // The client has gone.
}

func decode(r *http.Request, into any) bool { return json.NewDecoder(r.Body).Decode(into) == nil }
