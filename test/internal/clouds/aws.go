package clouds

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"time"
)

const awsAudience = "aws"

// AWSKeyID returns an access key of a principal. Any secret goes with it.
func (c *Clouds) AWSKeyID(principal string) string { return c.issue(principal, awsAudience) }

// awsToken is the session's token, or else the access key of a signed request.
func awsToken(r *http.Request) string {
	if token := r.Header.Get("X-Amz-Security-Token"); token != "" {
		return token
	}
	_, credential, _ := strings.Cut(r.Header.Get("Authorization"), "Credential=")
	id, _, _ := strings.Cut(credential, "/")
	return id
}

func (c *Clouds) awsSTS(w http.ResponseWriter, r *http.Request) {
	principal := c.opts.Review(r.Context(), r.FormValue("WebIdentityToken"), "sts.amazonaws.com")
	if r.FormValue("Action") != "AssumeRoleWithWebIdentity" || r.FormValue("RoleArn") != AWSRole || principal == "" {
		w.WriteHeader(http.StatusForbidden)
		fmt.Fprint(w, "<ErrorResponse><Error><Type>Sender</Type><Code>AccessDenied</Code></Error></ErrorResponse>")
		return
	}
	fmt.Fprintf(w, `<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials>
<AccessKeyId>%s</AccessKeyId><SecretAccessKey>secret</SecretAccessKey><SessionToken>%s</SessionToken><Expiration>%s</Expiration>
</Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>`,
		c.issue(principal, "a session"), c.issue(principal, awsAudience), time.Now().Add(time.Hour).UTC().Format(time.RFC3339))
}

// refuseAsAWS repeats the credential, as AWS does for a bad signature.
func refuseAsAWS(w http.ResponseWriter, r *http.Request, code string) {
	reply(w, http.StatusBadRequest, object{"__type": code, "message": "refused: " + awsToken(r)})
}

func (c *Clouds) awsKMS(w http.ResponseWriter, r *http.Request) {
	var request struct {
		KeyID                     string `json:"KeyId"`
		Plaintext, CiphertextBlob []byte
		EncryptionContext         map[string]string
	}
	isValid := decode(r, &request) && request.KeyID == AWSKey
	key := fmt.Sprint(request.KeyID, request.EncryptionContext)
	switch plaintext := c.unseal(key, request.CiphertextBlob); {
	case c.admit(r, awsToken(r), awsAudience) == "":
		refuseAsAWS(w, r, "AccessDeniedException")
	case isValid && r.Header.Get("X-Amz-Target") == "TrentService.Encrypt":
		reply(w, http.StatusOK, object{"CiphertextBlob": c.seal(key, request.Plaintext)})
	case plaintext != nil && r.Header.Get("X-Amz-Target") == "TrentService.Decrypt":
		reply(w, http.StatusOK, object{"Plaintext": plaintext})
	default:
		refuseAsAWS(w, r, "InvalidCiphertextException")
	}
}

func (c *Clouds) ecrLogin(w http.ResponseWriter, r *http.Request) {
	principal := c.admit(r, awsToken(r), awsAudience)
	if principal == "" || !strings.HasSuffix(r.Header.Get("X-Amz-Target"), ".GetAuthorizationToken") {
		refuseAsAWS(w, r, "AccessDeniedException")
		return
	}
	reply(w, http.StatusOK, object{"authorizationData": []object{{
		"authorizationToken": base64.StdEncoding.EncodeToString([]byte("AWS:" + c.issue(principal, ECR))),
		"expiresAt":          time.Now().Add(12 * time.Hour).Unix(),
	}}})
}

func (c *Clouds) codeCommit(w http.ResponseWriter, r *http.Request) {
	user, signature, _ := r.BasicAuth()
	_, token, _ := strings.Cut(user, "%")
	c.serveContent(w, r, signature != "" && c.admit(r, token, awsAudience) != "")
}
