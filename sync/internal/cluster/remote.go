package cluster

import (
	"errors"
	"fmt"
	"net"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

const dialTimeout = 10 * time.Second

// KubeconfigOptions says what a tenant's kubeconfig may use besides inline credentials.
type KubeconfigOptions struct{ Exec, InsecureTLS bool }

// FromKubeconfig returns the cluster of a kubeconfig's current context. The file is
// a tenant's, so it may not name Lockstep's own files. No error quotes it.
func FromKubeconfig(content []byte, allow KubeconfigOptions) (*Cluster, error) {
	file, err := clientcmd.Load(content)
	if err != nil {
		return nil, errors.New("it is no kubeconfig")
	}
	for _, user := range file.AuthInfos {
		switch {
		case user.TokenFile+user.ClientCertificate+user.ClientKey != "", user.AuthProvider != nil:
			return nil, errors.New("its credentials must be inline, not in a file or an auth-provider")
		case user.Exec != nil && !allow.Exec:
			return nil, errors.New("it runs a command, which needs --insecure-kubeconfig-exec")
		}
	}
	for _, server := range file.Clusters {
		switch {
		case server.CertificateAuthority != "":
			return nil, errors.New("its certificate authority must be inline, not in a file")
		case server.InsecureSkipTLSVerify && !allow.InsecureTLS:
			return nil, errors.New("it skips TLS verification, which needs --insecure-kubeconfig-tls")
		}
	}
	config, err := clientcmd.NewDefaultClientConfig(*file, &clientcmd.ConfigOverrides{}).ClientConfig()
	if err != nil {
		return nil, errors.New("its current context names no server and user")
	}
	return FromConfig(config)
}

// FromConfig returns another cluster, with connections of its own.
func FromConfig(config *rest.Config) (*Cluster, error) {
	// The API server's own fairness sets the pace.
	config.QPS, config.Dial = -1, (&net.Dialer{Timeout: dialTimeout}).DialContext
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("its certificates cannot be used: %w", err)
	}
	return New(config, httpClient)
}
