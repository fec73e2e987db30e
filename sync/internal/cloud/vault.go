package cloud

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/auth"
	"github.com/fluxcd/pkg/auth/generic"
	"github.com/getsops/sops/v3/keyservice"
	"github.com/golang-jwt/jwt/v5"
	vault "github.com/hashicorp/vault/api"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"
)

const vaultConfigKey = "config.yaml"

var (
	vaultAddress = regexp.MustCompile(`^https?://[^\s@?#]+$`)
	// vaultPath has no "..", by which a file could choose another operation.
	vaultPath = regexp.MustCompile(`^\w[\w.-]*(/\w[\w.-]*)*$`)
)

// A vaultServer is a Vault or an OpenBao that Lockstep's operator has named.
type vaultServer struct {
	Address string `json:"address"`
	// LoginPath is empty for that of VAULT_ADDR.
	LoginPath string `json:"loginPath"`
}

func (s vaultServer) isAt(address string) bool {
	return strings.TrimRight(s.Address, "/") == strings.TrimRight(address, "/")
}

// askVault uses Vault's client itself. SOPS would fall back on Lockstep's own token file.
func (k *keyring) askVault(ctx context.Context, key *keyservice.VaultKey, envelope string) ([]byte, error) {
	address, path := key.GetVaultAddress(), strings.Trim(key.GetEnginePath(), "/")+"/decrypt/"+key.GetKeyName()
	if !vaultAddress.MatchString(address) || !vaultPath.MatchString(path) || strings.Contains(key.GetKeyName(), "/") {
		return nil, errors.New("it is no key of a transit engine")
	}
	client, err := k.vaultClient(ctx, address)
	if err != nil {
		return nil, err
	}
	answer, err := client.Logical().WriteWithContext(ctx, path, map[string]any{"ciphertext": envelope})
	if err != nil {
		return nil, err
	}
	if answer == nil {
		return nil, errors.New("the answer is empty")
	}
	encoded, _ := answer.Data["plaintext"].(string)
	return base64.StdEncoding.DecodeString(encoded)
}

// vaultClient has a token for an address that a file names. That must be one which the operator
// or the decryption Secret has named too: otherwise whoever can push could collect the token.
func (k *keyring) vaultClient(ctx context.Context, address string) (*vault.Client, error) {
	servers, err := k.cloud.vaultServers(ctx)
	if err != nil {
		return nil, err
	}
	listed := slices.IndexFunc(servers, func(s vaultServer) bool { return s.isAt(address) })
	isInSecret := slices.ContainsFunc(strings.Fields(k.entry(vaultAddressEntry)), vaultServer{Address: address}.isAt)
	token := cmp.Or(k.entry(vaultTokenEntry), k.vaultTokens[address])
	if listed < 0 && (!isInSecret || token == "") {
		return nil, fmt.Errorf("no token is sent to this address, unless --sops-vault-configmap lists it, or the decryption Secret has it as %s beside %s",
			vaultAddressEntry, vaultTokenEntry)
	}
	client, err := newVaultClient(address, listed >= 0 && !k.subject.IsTenant)
	switch {
	case err != nil:
		return nil, err
	case token != "":
	case servers[listed].LoginPath != "":
		if token, err = k.logInToVault(ctx, client, servers[listed]); err != nil {
			return nil, err
		}
		k.vaultTokens[address] = token
	case k.subject.ServiceAccount == "":
		token = os.Getenv(vault.EnvVaultToken)
	}
	if token == "" {
		return nil, fmt.Errorf("it needs the entry %s in the decryption Secret, or a loginPath in --sops-vault-configmap", vaultTokenEntry)
	}
	client.SetToken(token)
	return client, nil
}

// vaultServers returns those of the ConfigMap, and then that of VAULT_ADDR.
func (c *Cloud) vaultServers(ctx context.Context) ([]vaultServer, error) {
	var config struct {
		Instances []vaultServer `json:"instances"`
	}
	if name := c.opts.VaultConfigMap; name != "" {
		var found corev1.ConfigMap
		if err := c.opts.Client.Get(ctx, types.NamespacedName{Namespace: c.opts.OwnNamespace, Name: name}, &found); err != nil {
			return nil, fmt.Errorf("--sops-vault-configmap: %w", err)
		}
		if yaml.Unmarshal([]byte(found.Data[vaultConfigKey]), &config) != nil || len(config.Instances) == 0 {
			return nil, fmt.Errorf("--sops-vault-configmap: the %s of ConfigMap %s lists no instances", vaultConfigKey, name)
		}
	}
	return append(config.Instances, vaultServer{Address: os.Getenv(vault.EnvVaultAddress)}), nil
}

// newVaultClient has no token. It takes its authorities and its namespace from Lockstep's
// environment, and only if isOwn the client certificate and the headers.
func newVaultClient(address string, isOwn bool) (*vault.Client, error) {
	config := vault.DefaultConfig()
	if config.Error != nil {
		return nil, config.Error
	}
	config.Address, config.AgentAddress, config.MaxRetries = address, "", 0
	if connections, is := config.HttpClient.Transport.(*http.Transport); is {
		if connections.DisableKeepAlives = true; !isOwn {
			connections.TLSClientConfig.GetClientCertificate = nil
		}
	}
	client, err := vault.NewClient(config)
	if err != nil {
		return nil, err
	}
	if client.ClearToken(); !isOwn {
		namespace := client.Namespace()
		if client.SetHeaders(http.Header{vault.RequestHeaderName: {"true"}}); namespace != "" {
			client.SetNamespace(namespace)
		}
	}
	return client, nil
}

// logInToVault presents a token of the service account. As in Flux, its audience is the server's
// address, and the role is NAMESPACE_NAME.
func (k *keyring) logInToVault(ctx context.Context, client *vault.Client, server vaultServer) (string, error) {
	issued, err := auth.GetAccessToken(ctx, generic.Provider{}, k.cloud.as(k.subject, auth.WithAudiences(server.Address))...)
	if err != nil {
		return "", err
	}
	token := issued.(*generic.Token).Token //nolint:forcetypeassert // The provider has no other.
	var claims jwt.RegisteredClaims
	if _, _, err := jwt.NewParser().ParseUnverified(token, &claims); err != nil {
		return "", errors.New("the service account's token is no JWT")
	}
	role := strings.ReplaceAll(strings.TrimPrefix(claims.Subject, "system:serviceaccount:"), ":", "_")
	answer, err := client.Logical().WriteWithContext(ctx, server.LoginPath, map[string]any{"role": role, "jwt": token})
	if err != nil {
		return "", fmt.Errorf("logging in with the role %s: %w", role, outline(err))
	}
	if answer == nil || answer.Auth == nil {
		return "", fmt.Errorf("logging in with the role %s gave no token", role)
	}
	return answer.Auth.ClientToken, nil
}
