// Package controlplane runs etcd, kube-apiserver and kube-controller-manager
// on loopback. There are no nodes: package pods stands in for them, and package
// node adds a real one.
package controlplane

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/lockstep-gitops/lockstep/test/internal/process"
	"github.com/lockstep-gitops/lockstep/test/internal/scratch"
	"github.com/lockstep-gitops/lockstep/test/internal/tools"
)

const (
	startTimeout = 3 * time.Minute
	// ServiceRange holds the addresses of Services. The first is the API server's.
	ServiceRange = "10.96.0.0/16"
)

// Options adjust a control plane.
type Options struct {
	// InstallCRDs, if set, runs before the controller manager starts. Its
	// garbage collector takes up to 30 s to notice a kind that comes later.
	InstallCRDs func(ctx context.Context, admin User) error
	// Address, if set, is where the API server listens instead of on loopback,
	// so that pods can reach it.
	Address netip.Addr
}

// ControlPlane is a running control plane.
type ControlPlane struct {
	// Admin may do anything, and is not audited.
	Admin User
	// Audit holds the requests of the users made by [ControlPlane.NewUser].
	Audit *AuditLog

	box       tools.Box
	dir       *scratch.Dir
	authority *authority
	address   netip.Addr
	url       string
	client    kubernetes.Interface
	ports     []process.Port
	servers   []*process.Process
	apiServer *process.Process
}

// Start returns a control plane that is ready for use. It runs until Stop.
func Start(ctx context.Context, box tools.Box, options Options) (*ControlPlane, error) {
	dir, err := scratch.New(os.TempDir())
	if err != nil {
		return nil, err
	}
	address := cmp.Or(options.Address, netip.MustParseAddr("127.0.0.1"))
	c := &ControlPlane{box: box, dir: dir, address: address, Audit: newAuditLog(dir.Join("audit.log"))}
	if err := c.start(ctx, options); err != nil {
		return nil, errors.Join(err, c.Stop())
	}
	return c, nil
}

// Stop ends the servers and removes their data.
func (c *ControlPlane) Stop() error {
	// With the data going too, a graceful shutdown would only cost time.
	for _, server := range slices.Backward(c.servers) {
		server.Kill()
	}
	for _, port := range c.ports {
		port.Release()
	}
	return c.dir.Remove()
}

// KillAPIServer ends the API server as a crash would. etcd keeps the data.
func (c *ControlPlane) KillAPIServer() { c.apiServer.Kill() }

// RestartAPIServer kills the API server if it runs, and returns when another is
// ready at the same address.
func (c *ControlPlane) RestartAPIServer(ctx context.Context) error {
	c.KillAPIServer()
	return c.startAPIServer(ctx, c.ports[2], c.ports[0])
}

func (c *ControlPlane) start(ctx context.Context, options Options) error {
	for range 3 {
		port, err := process.ReservePort(ctx)
		if err != nil {
			return err
		}
		c.ports = append(c.ports, port)
	}
	etcd, etcdPeer, api := c.ports[0], c.ports[1], c.ports[2]
	c.url = "https://" + api.On(c.address)

	if err := c.writeCredentials(); err != nil {
		return fmt.Errorf("making the control plane's credentials: %w", err)
	}
	if err := c.startEtcd(ctx, etcd, etcdPeer); err != nil {
		return err
	}
	if err := c.startAPIServer(ctx, api, etcd); err != nil {
		return err
	}
	if options.InstallCRDs != nil {
		if err := options.InstallCRDs(ctx, c.Admin); err != nil {
			return fmt.Errorf("installing CRDs: %w", err)
		}
	}
	return c.startControllerManager(ctx)
}

func (c *ControlPlane) startEtcd(ctx context.Context, port, peerPort process.Port) error {
	url, peerURL := "http://"+port.Addr(), "http://"+peerPort.Addr()
	healthy := func(ctx context.Context) error { return process.ProbeHTTP(ctx, url+"/health") }
	return c.run(ctx, tools.Etcd, healthy,
		"--data-dir="+c.dir.Join("etcd"),
		"--listen-client-urls="+url,
		"--advertise-client-urls="+url,
		"--listen-peer-urls="+peerURL,
		"--initial-advertise-peer-urls="+peerURL,
		"--initial-cluster=default="+peerURL,
		"--unsafe-no-fsync",
	)
}

func (c *ControlPlane) startAPIServer(ctx context.Context, port, etcd process.Port) error {
	policy := c.dir.Join("audit-policy.yaml")
	if err := os.WriteFile(policy, []byte(auditPolicy), 0o600); err != nil {
		return err
	}
	ready := func(ctx context.Context) error {
		return c.client.Discovery().RESTClient().Get().AbsPath("/readyz").Do(ctx).Error()
	}
	endpointReconciler := "lease"
	if c.address.IsLoopback() {
		endpointReconciler = "none" // Endpoints may not name loopback.
	}
	err := c.run(ctx, tools.APIServer, ready,
		"--etcd-servers=http://"+etcd.Addr(),
		"--bind-address="+c.address.String(),
		"--advertise-address="+c.address.String(),
		"--secure-port="+strconv.Itoa(port.Number),
		"--endpoint-reconciler-type="+endpointReconciler,
		"--service-cluster-ip-range="+ServiceRange,
		"--kubelet-preferred-address-types=InternalIP",
		"--allow-privileged",
		"--tls-cert-file="+c.dir.Join(serverCertFile),
		"--tls-private-key-file="+c.dir.Join(serverKeyFile),
		"--client-ca-file="+c.dir.Join(caFile),
		"--authorization-mode=RBAC",
		"--service-account-issuer="+c.url,
		"--service-account-key-file="+c.dir.Join(tokenKeyFile),
		"--service-account-signing-key-file="+c.dir.Join(tokenKeyFile),
		"--feature-gates=WatchList=false", // Streaming lists need more than etcd 3.4 offers.
		"--audit-policy-file="+policy,
		"--audit-log-path="+c.Audit.path,
		"--audit-log-mode=blocking",
		"--audit-log-maxsize=1000000", // In megabytes: never rotate.
	)
	if err == nil {
		c.apiServer = c.servers[len(c.servers)-1]
	}
	return err
}

func (c *ControlPlane) startControllerManager(ctx context.Context) error {
	// The built-in role "admin" is empty until the controllers run.
	working := func(ctx context.Context) error {
		role, err := c.client.RbacV1().ClusterRoles().Get(ctx, "admin", metav1.GetOptions{})
		if err == nil && !slices.ContainsFunc(role.Rules, grantsConfigMapWrites) {
			return errors.New("the admin role has not been aggregated")
		}
		return err
	}
	return c.run(ctx, tools.ControllerManager, working,
		"--kubeconfig="+c.Admin.Kubeconfig,
		"--secure-port=0",
		"--leader-elect=false",
		"--kube-api-qps=1000",
		"--kube-api-burst=2000",
		"--root-ca-file="+c.dir.Join(caFile),
		"--service-account-private-key-file="+c.dir.Join(tokenKeyFile),
		// Left alone, the volume controllers make a folder under /usr.
		"--flex-volume-plugin-dir="+c.dir.Join("volume-plugins"),
	)
}

func grantsConfigMapWrites(rule rbacv1.PolicyRule) bool {
	return slices.Contains(rule.Resources, "configmaps") && slices.Contains(rule.Verbs, "create")
}

// run starts a server and waits until ready succeeds.
func (c *ControlPlane) run(ctx context.Context, tool tools.Tool, ready func(context.Context) error, args ...string) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	server, err := c.box.Serve(ctx, tool, c.dir.Path, ready, args...)
	if server != nil {
		c.servers = append(c.servers, server)
	}
	return err
}
