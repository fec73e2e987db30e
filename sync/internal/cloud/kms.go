package cloud

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	azurecloud "github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/fluxcd/pkg/auth"
	"github.com/fluxcd/pkg/auth/aws"
	"github.com/fluxcd/pkg/auth/azure"
	"github.com/fluxcd/pkg/auth/gcp"
	"github.com/getsops/sops/v3/azkv"
	"github.com/getsops/sops/v3/gcpkms"
	"github.com/getsops/sops/v3/keyservice"
	"github.com/getsops/sops/v3/kms"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
	"sigs.k8s.io/yaml"
)

// Whoever writes a file chooses the names of its keys, and the address of a request is made from
// them. These leave no way to another server, or to another operation.
var (
	awsKeyARN    = regexp.MustCompile(`^arn:aws[a-z-]*:kms:([a-z]{2,4}(?:-[a-z]+)+-\d+):\d+:(?:key|alias)/.+$`)
	gcpKeyName   = regexp.MustCompile(`^projects/\w[\w.:-]*/locations/[\w-]+/keyRings/[\w-]+/cryptoKeys/[\w-]+$`)
	azureKeyName = regexp.MustCompile(`^[\w-]+/[\w-]*$`)
	azureVault   = regexp.MustCompile(`(?i)^https://[a-z0-9-]+\.(vault|managedhsm)\.(azure\.net|azure\.cn|usgovcloudapi\.net)(:443)?/?$`)
)

// credentials parses an entry of the decryption Secret. The parser's words would quote it.
func (k *keyring) credentials(entry string, into any) error {
	if yaml.Unmarshal([]byte(k.entry(entry)), into) != nil {
		return fmt.Errorf("the Secret's %s is not the YAML or JSON of a credential", entry)
	}
	return nil
}

// askAWS passes over the file's aws_profile, which would name credentials on Lockstep's disk.
func (k *keyring) askAWS(ctx context.Context, key *keyservice.KmsKey, envelope string) ([]byte, error) {
	arn := awsKeyARN.FindStringSubmatch(key.GetArn())
	if arn == nil {
		return nil, errors.New("it is no ARN of a KMS key")
	}
	provider := aws.NewCredentialsProvider(ctx, k.cloud.as(k.subject, auth.WithSTSRegion(arn[1]))...)
	if k.entry(awsEntry) != "" {
		var static struct {
			ID     string `json:"aws_access_key_id"`
			Secret string `json:"aws_secret_access_key"`
			Token  string `json:"aws_session_token"`
		}
		if err := k.credentials(awsEntry, &static); err != nil {
			return nil, err
		}
		if static.ID == "" || static.Secret == "" {
			return nil, fmt.Errorf("the Secret's %s needs aws_access_key_id and aws_secret_access_key", awsEntry)
		}
		provider = credentials.NewStaticCredentialsProvider(static.ID, static.Secret, static.Token)
	}
	// The SDK would give a failure of STS under the name of KMS.
	if _, err := provider.Retrieve(ctx); err != nil {
		return nil, err
	}
	master := &kms.MasterKey{Arn: key.GetArn(), Role: key.GetRole(), EncryptedKey: envelope, EncryptionContext: map[string]*string{}}
	for name, value := range key.GetContext() {
		master.EncryptionContext[name] = &value
	}
	kms.NewCredentialsProvider(provider).ApplyToMasterKey(master)
	return master.DecryptContext(ctx)
}

func (k *keyring) askGCP(ctx context.Context, name, envelope string) ([]byte, error) {
	if !gcpKeyName.MatchString(name) {
		return nil, errors.New("it is no name of a Cloud KMS key")
	}
	source, err := k.gcpTokens(ctx)
	if err != nil {
		return nil, err
	}
	token, err := source.Token()
	if err != nil {
		return nil, err
	}
	master := &gcpkms.MasterKey{ResourceID: name, EncryptedKey: envelope}
	gcpkms.NewTokenSource(oauth2.StaticTokenSource(token)).ApplyToMasterKey(master)
	gcpkms.UseRESTClient{}.ApplyToMasterKey(master) // gRPC would wait out the timeout for a server that is down.
	return master.DecryptContext(ctx)
}

func (k *keyring) gcpTokens(ctx context.Context) (oauth2.TokenSource, error) {
	if k.entry(gcpEntry) == "" {
		return gcp.NewTokenSource(ctx, k.cloud.as(k.subject)...), nil
	}
	// Not all of the library's requests end with the context.
	ctx = context.WithValue(ctx, oauth2.HTTPClient, (&auth.Options{}).GetHTTPClient())
	// The other types can have Lockstep read one of its files, or run a command.
	for _, kind := range []google.CredentialsType{google.ServiceAccount, google.AuthorizedUser} {
		if found, err := google.CredentialsFromJSONWithType(ctx, []byte(k.entry(gcpEntry)), kind, "https://www.googleapis.com/auth/cloudkms"); err == nil {
			return found.TokenSource, nil
		}
	}
	return nil, fmt.Errorf("the Secret's %s must be JSON of the type service_account or authorized_user", gcpEntry)
}

func (k *keyring) askAzure(ctx context.Context, key *keyservice.AzureKeyVaultKey, envelope string) ([]byte, error) {
	if !azureVault.MatchString(key.GetVaultUrl()) || !azureKeyName.MatchString(key.GetName()+"/"+key.GetVersion()) {
		return nil, errors.New("it is no key of Azure Key Vault")
	}
	credential, err := k.azureCredential(ctx)
	if err != nil {
		return nil, err
	}
	master := &azkv.MasterKey{VaultURL: key.GetVaultUrl(), Name: key.GetName(), Version: key.GetVersion(), EncryptedKey: envelope}
	azkv.NewTokenCredential(credential).ApplyToMasterKey(master)
	return master.DecryptContext(ctx)
}

// azurePrincipal is the entry sops.azure-kv.
type azurePrincipal struct {
	TenantID            string `json:"tenantId"`
	ClientID            string `json:"clientId"`
	ClientSecret        string `json:"clientSecret"`
	Certificate         string `json:"clientCertificate"`
	CertificatePassword string `json:"clientCertificatePassword"`
	SendChain           bool   `json:"clientCertificateSendChain"`
	AuthorityHost       string `json:"authorityHost"`

	// These are as `az ad sp create-for-rbac` prints them.
	Tenant   string `json:"tenant"`
	AppID    string `json:"appId"`
	Password string `json:"password"`
}

func (k *keyring) azureCredential(ctx context.Context) (azcore.TokenCredential, error) {
	if k.entry(azureEntry) == "" {
		return azure.NewTokenCredential(ctx, k.cloud.as(k.subject)...), nil
	}
	var p azurePrincipal
	if err := k.credentials(azureEntry, &p); err != nil {
		return nil, err
	}
	tenant, client, secret := cmp.Or(p.TenantID, p.Tenant), cmp.Or(p.ClientID, p.AppID), cmp.Or(p.ClientSecret, p.Password)
	options := azcore.ClientOptions{Cloud: azurecloud.Configuration{ActiveDirectoryAuthorityHost: p.AuthorityHost}}
	switch {
	case tenant != "" && client != "" && secret != "":
		return azidentity.NewClientSecretCredential(tenant, client, secret, &azidentity.ClientSecretCredentialOptions{ClientOptions: options})
	case tenant != "" && client != "" && p.Certificate != "":
		chain, key, err := azidentity.ParseCertificates([]byte(p.Certificate), []byte(p.CertificatePassword))
		if err != nil {
			return nil, fmt.Errorf("the clientCertificate of the Secret's %s cannot be read", azureEntry)
		}
		return azidentity.NewClientCertificateCredential(tenant, client, chain, key,
			&azidentity.ClientCertificateCredentialOptions{ClientOptions: options, SendCertificateChain: p.SendChain})
	case p.ClientID == "":
		return nil, fmt.Errorf("the Secret's %s needs tenantId, clientId, and clientSecret or clientCertificate", azureEntry)
	case k.subject.IsTenant:
		return nil, fmt.Errorf("the Secret's %s names a managed identity of Lockstep's node, which a tenant cannot use", azureEntry)
	default:
		return azidentity.NewManagedIdentityCredential(&azidentity.ManagedIdentityCredentialOptions{ID: azidentity.ClientID(p.ClientID)})
	}
}
