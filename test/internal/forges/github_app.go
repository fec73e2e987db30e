package forges

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"net/http"
	"strings"
	"sync"
	"time"
)

const appID, installationID = "4711", "815"

// appKey is shared, as making one takes long.
var appKey = sync.OnceValue(func() *rsa.PrivateKey {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		panic(err)
	}
	return key
})

type githubApp struct {
	tokens map[string]time.Time
}

func newGitHubApp(f *Forge) *githubApp {
	f.User = "lockstep[bot]"
	f.Secret = map[string]string{
		"githubAppID":             appID,
		"githubAppInstallationID": installationID,
		"githubAppPrivateKey":     string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(appKey())})),
	}
	return &githubApp{tokens: map[string]time.Time{}}
}

// RevokeAppTokens ends the tokens that a [GitHubApp] fake has handed out.
func (f *Forge) RevokeAppTokens() {
	defer f.lock()()
	clear(f.dialect.(github).app.tokens)
}

// HasIssued reports whether a token is one that a [GitHubApp] fake has handed out.
func (f *Forge) HasIssued(token string) bool {
	defer f.lock()()
	return f.dialect.(github).app.accepts("", token)
}

func (a *githubApp) routes(mux *http.ServeMux) {
	mux.HandleFunc("GET "+githubAPI+"/app", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, http.StatusOK, object{"id": json.Number(appID), "slug": "lockstep"})
	})
	mux.HandleFunc("GET "+githubRepo+"/installation", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, http.StatusOK, object{"id": json.Number(installationID)})
	})
	mux.HandleFunc("POST "+githubAPI+"/app/installations/"+installationID+"/access_tokens", func(w http.ResponseWriter, _ *http.Request) {
		token := "ghs_" + strings.Repeat(rand.Text()+".", 12)
		a.tokens[token] = time.Now().Add(time.Hour)
		reply(w, http.StatusCreated, object{"token": token, "expires_at": a.tokens[token].UTC().Format(time.RFC3339)})
	})
}

// accepts wants the App's JWT on the App's routes, and an installation's token on the others.
func (a *githubApp) accepts(path, bearer string) bool {
	if strings.HasPrefix(path, githubAPI+"/app") || strings.HasSuffix(path, "/installation") {
		return validJWT(bearer)
	}
	return time.Now().Before(a.tokens[bearer])
}

func validJWT(token string) bool {
	parts := strings.Split(token, ".")
	if len(parts) != 3 {
		return false
	}
	var decoded [3][]byte
	for i, part := range parts {
		var err error
		if decoded[i], err = base64.RawURLEncoding.DecodeString(part); err != nil {
			return false
		}
	}
	var header struct{ Alg string }
	var claims struct {
		Iss      json.Number
		Iat, Exp int64
	}
	digest, now := sha256.Sum256([]byte(parts[0]+"."+parts[1])), time.Now().Unix()
	return json.Unmarshal(decoded[0], &header) == nil && header.Alg == "RS256" &&
		rsa.VerifyPKCS1v15(&appKey().PublicKey, crypto.SHA256, digest[:], decoded[2]) == nil &&
		json.Unmarshal(decoded[1], &claims) == nil && claims.Iss == appID &&
		claims.Iat > 0 && claims.Iat <= now && now < claims.Exp && claims.Exp <= now+600
}
