package cloud_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/sync/internal/identity"
)

// encryptedFor returns a file with one master key.
func encryptedFor(kind, fields string) []byte {
	const now = "2026-01-01T00:00:00Z"
	return fmt.Appendf(nil, "a: ENC[AES256_GCM,x]\nsops: {mac: x, lastmodified: '%s', %s: [{created_at: '%[1]s', enc: AAAA, %[3]s}]}", now, kind, fields)
}

// refusingServer records the token and the header X-Team of each request.
func refusingServer(t *testing.T) (address string, seen chan string) {
	t.Helper()
	seen = make(chan string, 10)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		seen <- strings.TrimSpace(r.Header.Get("X-Vault-Token") + " " + r.Header.Get("X-Team"))
		http.Error(w, "refused: "+r.Header.Get("X-Vault-Token"), http.StatusForbidden)
	}))
	t.Cleanup(server.Close)
	return server.URL, seen
}

func TestAVaultTokenGoesOnlyWhereItsOwnerSaid(t *testing.T) {
	own, atOwn := refusingServer(t)
	other, atOther := refusingServer(t)
	t.Setenv("VAULT_ADDR", own)
	t.Setenv("VAULT_TOKEN", "locksteps")
	t.Setenv("VAULT_HEADERS", `{"X-Team": "platform"}`)
	token := map[string]string{"sops.vault-token": "theirs"}
	pinned := map[string]string{"sops.vault-token": "theirs", "sops.vault-address": other + "/\n"}
	const notSent, refused = "no token is sent to this address", "Vault answered 403 Forbidden"
	for name, c := range map[string]struct {
		from             identity.Request
		entries          map[string]string
		address, keyName string
		sent, message    string
	}{
		"the Secret's, to the file's address":    {tenant, token, other, "k", "", notSent},
		"the Secret's, to the Secret's address":  {tenant, pinned, other, "k", "theirs", refused},
		"the Secret's, to Lockstep's address":    {tenant, token, own, "k", "theirs", refused},
		"the Secret's, beneath a named address":  {tenant, pinned, other + "/v1/sys", "k", "", notSent},
		"the Secret's, for another operation":    {tenant, pinned, other, "../../sys/seal", "", "no key of a transit engine"},
		"Lockstep's, for the platform":           {platform, nil, own, "k", "locksteps platform", refused},
		"Lockstep's, to the file's address":      {platform, nil, other, "k", "", notSent},
		"Lockstep's, to the Secret's address":    {platform, map[string]string{"sops.vault-address": other}, other, "k", "", notSent},
		"Lockstep's, for a tenant":               {tenant, nil, own, "k", "", "it needs the entry sops.vault-token"},
		"Lockstep's, for a tenant's empty token": {tenant, map[string]string{"sops.vault-token": "\n"}, own, "k", "", "it needs the entry sops.vault-token"},
	} {
		file := encryptedFor("hc_vault", fmt.Sprintf("vault_address: '%s', engine_path: transit, key_name: '%s'", c.address, c.keyName))

		_, err := load(t, c.from, c.entries).Decrypt(t.Context(), "a.yaml", file)

		require.ErrorContains(t, err, c.message, name)
		assert.NotRegexp(t, "theirs|locksteps", err.Error(), name)
		var sent string
		select {
		case sent = <-atOwn:
		case sent = <-atOther:
		default:
		}
		assert.Equal(t, c.sent, sent, name)
	}
}

func TestAFileOrASecretCannotRedirectAKMS(t *testing.T) {
	address, seen := refusingServer(t)
	const gcpKey, azureKey = "resource_id: projects/p/locations/global/keyRings/r/cryptoKeys/k", "vault_url: 'https://shop.vault.azure.net', name: k, version: '1'"
	const awsKey = "arn: 'arn:aws:kms:us-gov-west-1:1:key/k'"
	for _, c := range []struct{ kind, fields, entry, value, want string }{
		{"kms", "arn: 'arn:aws:kms:localhost/:1:key/k'", "", "", "no ARN of a KMS key"},
		{"kms", awsKey, "", "", `serviceaccounts "default" not found`},
		{"kms", awsKey, "sops.aws-kms", "hunter2", "sops.aws-kms is not the YAML or JSON of a credential"},
		{"kms", awsKey, "sops.aws-kms", "aws_access_key_id: hunter2", "needs aws_access_key_id and aws_secret_access_key"},
		{"gcp_kms", gcpKey + ":destroy#", "", "", "no name of a Cloud KMS key"},
		{"gcp_kms", gcpKey, "sops.gcp-kms", `{"type": "external_account", "token_url": "` + address + `", "credential_source": {"file": "hunter2"}}`, "of the type service_account"},
		{"azure_kv", "vault_url: '" + address + "', name: k, version: '1'", "", "", "no key of Azure Key Vault"},
		{"azure_kv", "vault_url: 'https://shop.vault.azure.net.localhost', name: k, version: '1'", "", "", "no key of Azure Key Vault"},
		{"azure_kv", azureKey, "sops.azure-kv", "clientId: hunter2", "which a tenant cannot use"},
		{"azure_kv", azureKey, "sops.azure-kv", "{tenantId: t, clientId: c, clientCertificate: hunter2}", "clientCertificate of the Secret's sops.azure-kv cannot be read"},
		{"hckms", "key_id: 'region:id'", "", "", "Huawei Cloud is not supported"},
	} {
		_, err := load(t, tenant, map[string]string{c.entry: c.value}).Decrypt(t.Context(), "a.yaml", encryptedFor(c.kind, c.fields))

		require.ErrorContains(t, err, c.want, c.fields)
		assert.NotContains(t, err.Error(), "hunter2")
	}
	assert.Empty(t, seen)
}

func TestNoKeyComesFromLockstepsEnvironment(t *testing.T) {
	home, key := t.TempDir(), sopsFile(t, "keys/test.agekey")
	keyFile, ran := filepath.Join(home, "keys.txt"), filepath.Join(home, "ran")
	require.NoError(t, os.WriteFile(keyFile, []byte(key), 0o600))
	t.Setenv("SOPS_AGE_KEY", key)
	t.Setenv("SOPS_AGE_KEY_FILE", keyFile)
	t.Setenv("SOPS_AGE_KEY_CMD", "touch "+ran)

	_, err := load(t, platform, nil).Decrypt(t.Context(), "values.yaml", []byte(sopsFile(t, "encrypted/values.yaml")))

	assert.EqualError(t, err, "none of the keys opens it")
	assert.NoFileExists(t, ran)
	assert.Contains(t, buildError(t, tree{"app/a.yaml": ""}, withEntries(t, map[string]string{"a.agekey": "AGE-PLUGIN-YUBIKEY-1QQQQ"})), "is no age identity")
}

func TestACloudsLoginIsForThatCloudOnly(t *testing.T) {
	const accepted = `serviceaccounts "default" not found`
	c := newCloud(t)
	for _, test := range []struct{ provider, host, want string }{
		{"aws", "111122223333.dkr.ecr.cn-north-1.amazonaws.com.cn", accepted},
		{"aws", "111122223333.dkr-ecr.us-gov-west-1.on.aws", accepted},
		{"aws", "public.ecr.aws", accepted},
		{"aws", "111122223333.dkr.ecr.eu-west-1.amazonaws.com.localhost", "no registry of ECR"},
		{"azure", "shop.azurecr.io.localhost", "invalid Azure registry"},
		{"gcp", "gcr.io.localhost", "invalid GCP registry"},
	} {
		_, err := c.Registry(t.Context(), identity.Source{Request: tenant, Provider: test.provider}, test.host)
		assert.ErrorContains(t, err, test.want, test.host)
	}
	for _, test := range []struct{ provider, url, want string }{
		{"azure", "https://shop.visualstudio.com/a/_git/b", accepted},
		{"azure", "http://dev.azure.com/a/_git/b", "not Azure DevOps"},
		{"azure", "https://dev.azure.com.localhost/a/_git/b", "not Azure DevOps"},
		{"aws", "https://git-codecommit.eu-west-1.localhost/v1/repos/a", "invalid AWS CodeCommit"},
	} {
		_, err := c.Git(t.Context(), identity.Source{Request: tenant, Provider: test.provider}, test.url)
		assert.ErrorContains(t, err, test.want, test.url)
	}
	for want, entries := range map[string]map[string]string{
		"provider must be":     {"address": "https://localhost"},
		"must be an https URL": {"provider": "generic", "address": "http://localhost"},
		accepted:               {"provider": "generic", "address": "https://localhost"},
	} {
		_, err := c.Cluster(t.Context(), tenant.Namespace, entries)
		assert.ErrorContains(t, err, want)
	}
}
