package cloud_test

import (
	"fmt"
	"testing"
	"time"

	"filippo.io/age"
	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/test/internal/clouds"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

const (
	password = "correct-horse"
	awsKMS   = "kms.eu-west-1.amazonaws.com"

	awsGroup   = "{kms: [{arn: '" + clouds.AWSKey + "', context: {team: shop}}]}"
	azureGroup = "{azure_keyvault: [{vaultUrl: 'https://" + clouds.KeyVault + "', key: sops, version: '1'}]}"
	gcpGroup   = "{gcp_kms: [{resource_id: " + clouds.GCPKey + "}]}"
)

func ageKey(t *testing.T) (key, group string) {
	t.Helper()
	identity, err := age.GenerateX25519Identity()
	require.NoError(t, err)
	return identity.String(), fmt.Sprintf("{age: [%s]}", identity.Recipient())
}

// decrypting creates an app that applies a folder, with its own name as the prefix.
func (f *fixture) decrypting(name, folder string, adjust func(*kustomizev1.Decryption)) *kustomizev1.Kustomization {
	f.t.Helper()
	return f.App("repo", name, func(s *kustomizev1.KustomizationSpec) {
		s.Path, s.NamePrefix, s.Decryption = folder, name+"-", &kustomizev1.Decryption{Provider: "sops"}
		s.RetryInterval = &metav1.Duration{Duration: time.Second}
		if adjust != nil {
			adjust(s.Decryption)
		}
	})
}

func (f *fixture) assertDecrypted(app *kustomizev1.Kustomization) {
	f.t.Helper()
	f.AwaitReady(app)
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: app.Spec.TargetNamespace, Name: app.Name + "-db"}}
	f.Get(secret)
	assert.Equal(f.t, password, string(secret.Data["password"]))
}

func TestEachKeyServiceIsAskedOnceWithASecretOrAServiceAccount(t *testing.T) {
	t.Parallel()
	f := prepare(t)
	vault, federated := f.startVault("kms"), f.account("kms")
	key, ageGroup := ageKey(t)
	googleKey, err := f.clouds.GoogleKeyFile("static")
	require.NoError(t, err)
	f.Create(
		&corev1.Secret{ObjectMeta: f.Meta("age"), StringData: map[string]string{"a.agekey": key}},
		&corev1.ConfigMap{ObjectMeta: f.Meta("vaults"), Data: map[string]string{"config.yaml": "instances: [{address: '" + vault + "', loginPath: auth/kubernetes/login}]"}},
		&corev1.Secret{ObjectMeta: f.Meta("keys"), StringData: map[string]string{
			"a.agekey": key, "sops.vault-token": vaultRootToken + "\n", "sops.gcp-kms": googleKey,
			"sops.aws-kms":  "aws_access_key_id: " + f.clouds.AWSKeyID("static") + "\r\naws_secret_access_key: secret\r\n",
			"sops.azure-kv": fmt.Sprintf("\ufeff{\"tenant\": %q, \"appId\": %q, \"password\": %q}", clouds.AzureTenant, clouds.AzureClient, f.clouds.AzureSecret("static")),
		}},
	)
	f.Repo().Push(rig.Files{"all/secret.yaml": f.encryptedSecret(ageGroup, awsGroup, azureGroup, gcpGroup, "{hc_vault: ['"+vault+"/v1/transit/keys/sops']}")})
	f.Repo().GitRepository("repo")
	f.start(nil, "--sops-age-secret=age", "--sops-vault-configmap=vaults")
	f.clouds.Allow("static")

	static := f.decrypting("static", "all", func(d *kustomizev1.Decryption) { d.SecretRef = &meta.LocalObjectReference{Name: "keys"} })
	f.assertDecrypted(static)

	// The data key that the other app has got is not this one's to use.
	byAccount := f.decrypting("federated", "all", func(d *kustomizev1.Decryption) { d.ServiceAccountName = "kms" })
	refused := f.AwaitNotReady(byAccount, meta.BuildFailedReason).Message
	for _, part := range []string{
		"all/secret.yaml", "the keys open 2 of its key groups, and it needs 5", clouds.AWSKey + ": AWS KMS answered AccessDeniedException",
		"Azure answered 403 Forbidden", "Google Cloud answered 403",
	} {
		assert.Contains(t, refused, part)
	}
	f.clouds.Allow(federated)
	f.assertDecrypted(byAccount)

	calls := f.clouds.Calls()
	f.Repo().Push(rig.Files{"all/a.yaml": sample.ConfigMap("a", "1")})
	f.Repo().Poll()
	f.AwaitExists(&corev1.ConfigMap{ObjectMeta: f.Meta("static-a")})
	f.AwaitExists(&corev1.ConfigMap{ObjectMeta: f.Meta("federated-a")})
	assert.Equal(t, calls, f.clouds.Calls())
	assert.NotContains(t, f.callers(awsKMS), f.own)
	f.assertNoTokenIn(refused, f.Events(byAccount))
	assert.NotContains(t, f.lockstep.Logs(), password)
}

// It is not parallel, because its Lockstep serves every namespace.
func TestATenantGetsNeitherLockstepsIdentityNorItsKeys(t *testing.T) {
	f := prepare(t)
	platform := f.NewNamespace()
	key, ageGroup := ageKey(t)
	f.Create(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: platform, Name: "age"}, StringData: map[string]string{"a.agekey": key}})
	f.Repo().Push(rig.Files{"age/secret.yaml": f.encryptedSecret(ageGroup), "kms/secret.yaml": f.encryptedSecret(awsGroup)})
	f.Repo().GitRepository("repo")
	tenant := f.account("tenant")
	f.Kubectl("create", "rolebinding", "edit", "--clusterrole=cluster-admin", "--serviceaccount="+f.Namespace+":tenant", "--user=system:serviceaccount:"+platform+":tenant")
	f.start([]string{"SOPS_AGE_KEY=" + key}, "--watch-all-namespaces=true", "--namespace="+platform, "--default-service-account=tenant", "--sops-age-secret=age")

	for _, folder := range []string{"age", "kms"} {
		own := &kustomizev1.Kustomization{ObjectMeta: metav1.ObjectMeta{Namespace: platform, Name: "own-" + folder}, Spec: kustomizev1.KustomizationSpec{
			SourceRef: kustomizev1.CrossNamespaceSourceReference{Kind: "GitRepository", Namespace: f.Namespace, Name: "repo"},
			Interval:  metav1.Duration{Duration: rig.Interval}, Decryption: &kustomizev1.Decryption{Provider: "sops"},
			Path: folder, NamePrefix: "own-" + folder + "-", TargetNamespace: f.Namespace,
		}}
		f.Create(own)
		f.assertDecrypted(own)
	}
	assert.Equal(t, []string{"author", f.own}, f.callers(awsKMS))
	before := len(f.clouds.Calls())

	byAge, byKMS := f.decrypting("age", "age", nil), f.decrypting("kms", "kms", nil)
	source, chart := f.ociRepository("ecr", "aws", clouds.ECR, ""), f.chartFromECR()

	assert.Contains(t, f.AwaitNotReady(byAge, meta.BuildFailedReason).Message, "none of the keys opens it (a tenant is not given the keys of --sops-age-secret)")
	assert.Contains(t, f.AwaitNotReady(byKMS, meta.BuildFailedReason).Message, "AccessDeniedException")
	assert.Contains(t, f.AwaitNotReady(source, "AuthenticationFailed").Message, "AWS ECR answered AccessDeniedException")
	assert.Contains(t, f.AwaitNotReady(chart, "AuthenticationFailed").Message, "AWS ECR answered AccessDeniedException")
	for _, call := range f.clouds.Calls()[before:] {
		assert.Contains(t, call, tenant)
	}
	f.clouds.Allow(tenant)
	f.assertDecrypted(byKMS)
}
