package clouds

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"net/http"
	"strings"

	"github.com/golang-jwt/jwt/v5"
)

const googleAudience = "google"

// GoogleToken returns an access token of a principal.
func (c *Clouds) GoogleToken(principal string) string { return c.issue(principal, googleAudience) }

// GoogleKeyFile returns the JSON key of a service account, which is a principal.
func (c *Clouds) GoogleKeyFile(principal string) (string, error) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return "", err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.googleKeys[principal] = &key.PublicKey
	file, err := json.Marshal(object{
		"type": "service_account", "client_email": principal, "token_uri": "https://oauth2.googleapis.com/token",
		"private_key": string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})),
	})
	return string(file), err
}

func (c *Clouds) googleOAuth(w http.ResponseWriter, r *http.Request) {
	var claims jwt.RegisteredClaims
	_, err := jwt.ParseWithClaims(r.FormValue("assertion"), &claims, func(*jwt.Token) (any, error) {
		c.mu.Lock()
		defer c.mu.Unlock()
		if key := c.googleKeys[claims.Issuer]; key != nil {
			return key, nil
		}
		return nil, jwt.ErrTokenInvalidIssuer
	})
	c.grantAsGoogle(w, claims.Issuer, err == nil)
}

func (c *Clouds) googleSTS(w http.ResponseWriter, r *http.Request) {
	const audience = "//iam.googleapis.com/" + GCPPoolProvider
	principal := c.opts.Review(r.Context(), r.FormValue("subject_token"), audience)
	c.grantAsGoogle(w, principal, principal != "" && r.FormValue("audience") == audience)
}

func (c *Clouds) grantAsGoogle(w http.ResponseWriter, principal string, isValid bool) {
	if !isValid {
		reply(w, http.StatusBadRequest, object{"error": "invalid_grant"})
		return
	}
	reply(w, http.StatusOK, object{"token_type": "Bearer", "expires_in": 3600, "access_token": c.GoogleToken(principal)})
}

func (c *Clouds) googleKMS(w http.ResponseWriter, r *http.Request) {
	var request struct{ Plaintext, Ciphertext []byte }
	key, operation, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/v1/"), ":")
	isValid := decode(r, &request) && key == GCPKey
	switch plaintext := c.unseal(key, request.Ciphertext); {
	case c.admit(r, bearer(r), googleAudience) == "":
		reply(w, http.StatusForbidden, object{"error": object{"code": http.StatusForbidden, "message": "refused: " + bearer(r)}})
	case isValid && operation == "encrypt":
		reply(w, http.StatusOK, object{"ciphertext": c.seal(key, request.Plaintext)})
	case plaintext != nil && operation == "decrypt":
		reply(w, http.StatusOK, object{"plaintext": plaintext})
	default:
		reply(w, http.StatusBadRequest, object{"error": object{"code": http.StatusBadRequest}})
	}
}
