package cloud_test

import (
	"context"
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/lockstep-gitops/lockstep/test/internal/process"
	"github.com/lockstep-gitops/lockstep/test/internal/tools"
)

const vaultRootToken = "root-of-this-vault"

// startVault returns the address of a Vault that has the transit key sops, and lets one of the
// namespace's service accounts log in.
func (f *fixture) startVault(account string) string {
	t := f.t
	t.Helper()
	port, err := process.ReservePort(t.Context())
	require.NoError(t, err)
	t.Cleanup(port.Release)
	dir, address := f.TempDir(), "http://"+port.Addr()
	// It would also listen on the next port, for its peers.
	config := filepath.Join(dir, "config.hcl")
	f.writeFile(config, "disable_clustering = true\n")
	cmd := exec.CommandContext(context.WithoutCancel(t.Context()), f.Tool(tools.Vault), "server", "-dev", "-dev-no-store-token",
		"-dev-root-token-id="+vaultRootToken, "-dev-listen-address="+port.Addr(), "-config="+config)
	cmd.Env = append(f.clouds.Env(), "HOME="+dir)
	server, err := process.Start(cmd, filepath.Join(dir, "log"))
	require.NoError(t, err)
	t.Cleanup(server.Kill)
	f.Await("Vault to start", func() error {
		if log := server.Log(); !strings.Contains(log, "Root Token: ") {
			return fmt.Errorf("its log is: %s", log)
		}
		return nil
	})

	type object = map[string]any
	write := func(path string, body object) {
		text, err := json.Marshal(body)
		require.NoError(t, err)
		code, answer := f.Fetch(http.MethodPost, address+"/v1/"+path, string(text), "X-Vault-Token", vaultRootToken)
		require.Less(t, code, http.StatusMultipleChoices, answer)
	}
	f.account("reviewer")
	f.Kubectl("create", "clusterrolebinding", f.Namespace+"-reviewer", "--clusterrole=system:auth-delegator", "--serviceaccount="+f.Namespace+":reviewer")
	write("sys/mounts/transit", object{"type": "transit"})
	write("transit/keys/sops", object{})
	write("sys/policies/acl/sops", object{"policy": `path "transit/decrypt/sops" { capabilities = ["update"] }`})
	write("sys/auth/kubernetes", object{"type": "kubernetes"})
	write("auth/kubernetes/config", object{
		"kubernetes_host": f.Config.Host, "kubernetes_ca_cert": string(f.Config.CAData), "disable_local_ca_jwt": true,
		"token_reviewer_jwt": strings.TrimSpace(f.Kubectl("create", "token", "reviewer")),
	})
	write("auth/kubernetes/role/"+f.Namespace+"_"+account, object{
		"bound_service_account_names": account, "bound_service_account_namespaces": f.Namespace, "audience": address, "token_policies": "sops",
	})
	return address
}
