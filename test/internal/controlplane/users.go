package controlplane

import (
	"net/url"
	"os"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/keyutil"
)

// Admins is the group whose members may do anything.
const Admins = "system:masters"

const (
	caFile         = "ca.crt"
	serverCertFile = "apiserver.crt"
	serverKeyFile  = "apiserver.key"
	tokenKeyFile   = "service-accounts.key"
)

// User is an identity in the cluster.
type User struct {
	Name string
	// Kubeconfig is the path of a self-contained kubeconfig file.
	Kubeconfig string
	// Config has no client-side rate limit.
	Config *rest.Config
}

// NewUser returns a user whose requests are audited. Outside the group
// [Admins], it may do only what RBAC grants to its name or groups.
func (c *ControlPlane) NewUser(name string, groups ...string) (User, error) {
	return c.newUser(name, append([]string{auditedGroup}, groups...))
}

func (c *ControlPlane) newUser(name string, groups []string) (User, error) {
	pair, err := c.authority.issueClient(name, groups)
	if err != nil {
		return User{}, err
	}
	const cluster = "local"
	kubeconfig := clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{cluster: {Server: c.url, CertificateAuthorityData: c.authority.certPEM}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {ClientCertificateData: pair.cert, ClientKeyData: pair.key}},
		Contexts:       map[string]*clientcmdapi.Context{cluster: {Cluster: cluster, AuthInfo: name}},
		CurrentContext: cluster,
	}
	config, err := clientcmd.NewDefaultClientConfig(kubeconfig, nil).ClientConfig()
	if err != nil {
		return User{}, err
	}
	config.QPS = -1
	user := User{Name: name, Kubeconfig: c.dir.Join(url.PathEscape(name) + ".kubeconfig"), Config: config}
	return user, clientcmd.WriteToFile(kubeconfig, user.Kubeconfig)
}

// writeCredentials makes all that the servers and the administrator need to
// trust each other.
func (c *ControlPlane) writeCredentials() error {
	var err error
	if c.authority, err = newAuthority(); err != nil {
		return err
	}
	server, err := c.authority.issueServer(c.address)
	if err != nil {
		return err
	}
	tokenKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return err
	}
	for name, content := range map[string][]byte{
		caFile: c.authority.certPEM, serverCertFile: server.cert, serverKeyFile: server.key, tokenKeyFile: tokenKey,
	} {
		if err := os.WriteFile(c.dir.Join(name), content, 0o600); err != nil {
			return err
		}
	}
	if c.Admin, err = c.newUser("admin", []string{Admins}); err != nil {
		return err
	}
	c.client, err = kubernetes.NewForConfig(c.Admin.Config)
	return err
}
