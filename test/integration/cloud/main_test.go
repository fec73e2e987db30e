// Package cloud_test has Lockstep use cloud identities and key services: a real Vault, the real
// API server's tokens, and package clouds for the rest. The real sops encrypts.
package cloud_test

import (
	"context"
	"fmt"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/test/internal/clouds"
	"github.com/lockstep-gitops/lockstep/test/internal/process"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/tools"
)

func TestMain(m *testing.M) { rig.MainWithoutOperators(m) }

type fixture struct {
	*rig.Rig

	t        *testing.T
	clouds   *clouds.Clouds
	registry *rig.Registry
	lockstep *rig.Lockstep
	// own is Lockstep's own principal, which is allowed everything.
	own string
}

func prepare(t *testing.T) *fixture {
	t.Helper()
	r := rig.New(t)
	f, repo := &fixture{Rig: r, t: t, registry: r.Registry()}, r.Repo()
	gitea, err := url.Parse(repo.URL)
	require.NoError(t, err)
	f.clouds, err = clouds.Start(clouds.Options{
		Dir: r.TempDir(),
		Review: func(ctx context.Context, token, audience string) string {
			review := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token, Audiences: []string{audience}}}
			_ = r.Client.Create(ctx, review) // It then names no user.
			return review.Status.User.Username
		},
		Content: &httputil.ReverseProxy{Rewrite: func(request *httputil.ProxyRequest) {
			request.SetURL(&url.URL{Scheme: gitea.Scheme, Host: gitea.Host})
			if request.Out.SetBasicAuth(repo.User, repo.Token); strings.HasPrefix(request.In.URL.Path, "/v2/") {
				request.Out.SetBasicAuth(f.registry.Owner, f.registry.Token)
			}
		}},
	})
	require.NoError(t, err)
	t.Cleanup(func() {
		f.clouds.Close()
		assert.Empty(t, f.clouds.Refused(), "nothing else is called, and no metadata service")
	})
	return f
}

// start gives Lockstep an identity in AWS, as EKS would.
func (f *fixture) start(env []string, flags ...string) {
	f.t.Helper()
	f.own = f.account("lockstep")
	f.clouds.Allow(f.own)
	tokenFile := filepath.Join(f.TempDir(), "token")
	token := f.Kubectl("create", "token", "lockstep", "--audience=sts.amazonaws.com")
	f.writeFile(tokenFile, strings.TrimSpace(token))
	own := []string{"AWS_ACCESS_KEY_ID=", "AWS_ROLE_ARN=" + clouds.AWSRole, "AWS_WEB_IDENTITY_TOKEN_FILE=" + tokenFile}
	f.lockstep = f.StartWithEnv(slices.Concat(f.clouds.Env(), own, env), flags...)
}

func (f *fixture) writeFile(name, content string) {
	f.t.Helper()
	require.NoError(f.t, os.WriteFile(name, []byte(content), 0o600))
}

// account creates a service account with an identity in each cloud, and returns its principal.
func (f *fixture) account(name string) string {
	f.t.Helper()
	f.Create(&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: f.Namespace, Name: name, Annotations: map[string]string{
		"eks.amazonaws.com/role-arn":        clouds.AWSRole,
		"azure.workload.identity/tenant-id": clouds.AzureTenant, "azure.workload.identity/client-id": clouds.AzureClient,
		"gcp.auth.fluxcd.io/workload-identity-provider": clouds.GCPPoolProvider,
	}}})
	return "system:serviceaccount:" + f.Namespace + ":" + name
}

// callers returns the principals that have called a host, once for each call.
func (f *fixture) callers(host string) (principals []string) {
	for _, call := range f.clouds.Calls() {
		if principal, isThere := strings.CutPrefix(call, host+" "); isThere {
			principals = append(principals, principal)
		}
	}
	return principals
}

func (f *fixture) assertNoTokenIn(texts ...any) {
	f.t.Helper()
	text := fmt.Sprint(texts, f.lockstep.Logs())
	for _, token := range f.clouds.Tokens() {
		assert.NotContains(f.t, text, token)
	}
}

// encryptedSecret has sops encrypt a Secret for some key groups, all of which are needed.
func (f *fixture) encryptedSecret(keyGroups ...string) string {
	f.t.Helper()
	dir := f.TempDir()
	for name, content := range map[string]string{
		".sops.yaml":  "creation_rules: [{encrypted_regex: '^stringData$', key_groups: [" + strings.Join(keyGroups, ", ") + "]}]",
		"secret.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: " + password + "}}",
	} {
		f.writeFile(filepath.Join(dir, name), content)
	}
	f.clouds.Allow("author")
	cmd := exec.CommandContext(f.t.Context(), f.Tool(tools.SOPS), "--encrypt", "secret.yaml")
	cmd.Dir, cmd.Env = dir, append(f.clouds.Env(),
		"HOME="+dir, "VAULT_TOKEN="+vaultRootToken, "AWS_ACCESS_KEY_ID="+f.clouds.AWSKeyID("author"), "AWS_SECRET_ACCESS_KEY=secret",
		"AZURE_TENANT_ID="+clouds.AzureTenant, "AZURE_CLIENT_ID="+clouds.AzureClient, "AZURE_CLIENT_SECRET="+f.clouds.AzureSecret("author"),
		"GOOGLE_OAUTH_ACCESS_TOKEN="+f.clouds.GoogleToken("author"), "SOPS_GCP_KMS_CLIENT_TYPE=rest",
	)
	encrypted, err := process.Output(cmd)
	require.NoError(f.t, err)
	return encrypted
}
