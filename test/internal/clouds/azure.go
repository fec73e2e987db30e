package clouds

import (
	"crypto/rand"
	"encoding/base64"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

const (
	azureAuthority = "https://login.microsoftonline.com/" + AzureTenant
	clientSecret   = "a client secret"
)

// AzureSecret returns a secret of AzureClient, with which that is a principal.
func (c *Clouds) AzureSecret(principal string) string { return c.issue(principal, clientSecret) }

func (c *Clouds) entra(w http.ResponseWriter, r *http.Request) {
	const configuration = "/v2.0/.well-known/openid-configuration"
	switch r.URL.Path {
	case "/common/discovery/instance":
		reply(w, http.StatusOK, object{"tenant_discovery_endpoint": azureAuthority + configuration})
	case "/" + AzureTenant + configuration:
		reply(w, http.StatusOK, object{
			"issuer": azureAuthority + "/v2.0", "token_endpoint": azureAuthority + "/oauth2/v2.0/token",
			"authorization_endpoint": azureAuthority + "/oauth2/v2.0/authorize",
		})
	case "/" + AzureTenant + "/oauth2/v2.0/token":
		principal := c.holder(r.FormValue("client_secret"), clientSecret)
		if assertion := r.FormValue("client_assertion"); assertion != "" {
			principal = c.opts.Review(r.Context(), assertion, "api://AzureADTokenExchange")
		}
		resource, _, isScoped := strings.Cut(r.FormValue("scope"), "/.default")
		if principal == "" || !isScoped || r.FormValue("client_id") != AzureClient {
			reply(w, http.StatusUnauthorized, object{"error": "invalid_client", "error_description": "AADSTS7000215: Invalid client secret provided."})
			return
		}
		reply(w, http.StatusOK, object{"token_type": "Bearer", "expires_in": 3600, "access_token": c.issue(principal, resource)})
	default:
		http.NotFound(w, r)
	}
}

func (c *Clouds) keyVault(w http.ResponseWriter, r *http.Request) {
	const resource = "https://vault.azure.net"
	if bearer(r) == "" {
		w.Header().Set("WWW-Authenticate", `Bearer authorization="`+azureAuthority+`", resource="`+resource+`"`)
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	var request struct{ Alg, Value string }
	isValid := decode(r, &request) && request.Alg == "RSA-OAEP-256"
	value, _ := base64.RawURLEncoding.DecodeString(request.Value)
	key, operation := path.Split(r.URL.Path)
	switch plaintext := c.unseal(key, value); {
	case c.admit(r, bearer(r), resource) == "":
		reply(w, http.StatusForbidden, object{"error": object{"code": "Forbidden", "message": "refused: " + bearer(r)}})
	case isValid && operation == "encrypt":
		reply(w, http.StatusOK, object{"value": base64.RawURLEncoding.EncodeToString(c.seal(key, value))})
	case isValid && operation == "decrypt" && plaintext != nil:
		reply(w, http.StatusOK, object{"value": base64.RawURLEncoding.EncodeToString(plaintext)})
	default:
		reply(w, http.StatusBadRequest, object{"error": object{"code": "BadParameter"}})
	}
}

func (c *Clouds) acr(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != "/oauth2/exchange" {
		c.registry(ACR, "00000000-0000-0000-0000-000000000000")(w, r)
		return
	}
	principal := c.admit(r, r.FormValue("access_token"), "https://containerregistry.azure.net")
	claims := jwt.RegisteredClaims{ID: rand.Text(), ExpiresAt: jwt.NewNumericDate(time.Now().Add(3 * time.Hour))}
	token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(rand.Text()))
	if err != nil || principal == "" || r.FormValue("service") != ACR {
		reply(w, http.StatusUnauthorized, object{"errors": []object{{"code": "UNAUTHORIZED"}}})
		return
	}
	reply(w, http.StatusOK, object{"refresh_token": c.register(token, principal, ACR)})
}

func (c *Clouds) azureDevOps(w http.ResponseWriter, r *http.Request) {
	const application = "499b84ac-1321-427f-aa17-267ca6975798"
	c.serveContent(w, r, c.admit(r, bearer(r), application) != "")
}
