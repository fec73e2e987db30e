// Package node gives a control plane one node that runs real pods: containerd,
// kubelet, kube-proxy, the scheduler and DNS. It needs Linux and root.
//
// Call [Isolate] first, then start the control plane on [Address], then [Start].
// Pods get no cgroups, so their limits are not enforced.
package node

import (
	"context"
	"embed"
	"errors"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"text/template"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/lockstep-gitops/lockstep/test/internal/controlplane"
	"github.com/lockstep-gitops/lockstep/test/internal/image"
	"github.com/lockstep-gitops/lockstep/test/internal/process"
	"github.com/lockstep-gitops/lockstep/test/internal/scratch"
	"github.com/lockstep-gitops/lockstep/test/internal/tools"
)

const (
	// Name is the node's.
	Name = "node"

	podRange     = "10.244.0.0/24"
	startTimeout = 2 * time.Minute
)

// Address is the node's, which pods can reach.
var Address = netip.MustParseAddr("10.250.0.1")

//go:embed config
var configFiles embed.FS

// Node is a running node.
type Node struct {
	box     tools.Box
	dir     *scratch.Dir
	data    string
	unmount func() error
	servers []*process.Process
}

// Start returns a node that is ready for pods. It runs until Stop.
func Start(ctx context.Context, box tools.Box, admin controlplane.User) (*Node, error) {
	dir, err := scratch.New(os.TempDir())
	if err != nil {
		return nil, err
	}
	n := &Node{box: box, dir: dir, data: dir.Join("data")}
	if err := n.start(ctx, admin); err != nil {
		return nil, errors.Join(err, n.Stop())
	}
	return n, nil
}

// Stop ends the servers and removes their data. The containers end with the
// namespaces.
func (n *Node) Stop() error {
	for _, server := range slices.Backward(n.servers) {
		server.Kill()
	}
	if n.unmount != nil {
		if err := n.unmount(); err != nil {
			return err
		}
	}
	return n.dir.Remove()
}

// Load makes the image in an archive available to pods.
func (n *Node) Load(ctx context.Context, archive string) error {
	return n.ctr(ctx, "images", "import", archive)
}

func (n *Node) ctr(ctx context.Context, args ...string) error {
	_, err := process.Output(exec.CommandContext(ctx, filepath.Join(n.box.Bin(), tools.Ctr.Name), append([]string{"--namespace=k8s.io"}, args...)...))
	return err
}

func (n *Node) start(ctx context.Context, admin controlplane.User) error {
	client, err := kubernetes.NewForConfig(admin.Config)
	if err != nil {
		return err
	}
	if err := n.writeConfig(admin); err != nil {
		return err
	}
	runtimeUp := func(ctx context.Context) error { return n.ctr(ctx, "version") }
	if err := n.run(ctx, tools.Containerd, runtimeUp, "--config="+n.path("containerd.toml")); err != nil {
		return err
	}
	pause, err := image.Pause(ctx, n.box)
	if err != nil {
		return err
	}
	if err := n.Load(ctx, pause); err != nil {
		return err
	}

	kubeconfig := "--kubeconfig=" + admin.Kubeconfig
	for _, server := range []struct {
		tool  tools.Tool
		ready func(context.Context) error
		args  []string
	}{
		{tools.Scheduler, func(context.Context) error { return nil }, []string{kubeconfig, "--secure-port=0", "--leader-elect=false"}},
		{tools.Kubelet, func(ctx context.Context) error { return schedulable(ctx, client) }, []string{
			kubeconfig, "--config=" + n.path("kubelet.yaml"), "--root-dir=" + n.path("kubelet"), "--node-ip=" + Address.String(),
		}},
		{tools.KubeProxy, answers("http://127.0.0.1:10256/healthz"), []string{
			kubeconfig, "--proxy-mode=iptables", "--cluster-cidr=" + podRange,
			// At 0 it leaves these settings of the machine alone.
			"--conntrack-max-per-core=0", "--conntrack-tcp-timeout-established=0", "--conntrack-tcp-timeout-close-wait=0",
		}},
		{tools.CoreDNS, answers("http://127.0.0.1:8181/ready"), []string{"-conf", n.path("Corefile")}},
	} {
		if err := n.run(ctx, server.tool, server.ready, server.args...); err != nil {
			return err
		}
	}
	return nil
}

func (n *Node) path(name string) string { return filepath.Join(n.data, name) }

func (n *Node) writeConfig(admin controlplane.User) error {
	if err := os.Mkdir(n.data, 0o755); err != nil {
		return err
	}
	unmount, err := mountMemory(n.data)
	if err != nil {
		return err
	}
	n.unmount = unmount

	templates, err := template.ParseFS(configFiles, "config/*")
	if err != nil {
		return err
	}
	values := struct{ Name, Dir, Bin, Pause, PodRange, Address, Kubeconfig string }{
		Name, n.data, n.box.Bin(), image.PauseName, podRange, Address.String(), admin.Kubeconfig,
	}
	for _, t := range templates.Templates() {
		file, err := os.OpenFile(n.path(t.Name()), os.O_CREATE|os.O_WRONLY, 0o700)
		if err != nil {
			return err
		}
		if err := errors.Join(t.Execute(file, values), file.Close()); err != nil {
			return err
		}
	}
	return nil
}

func (n *Node) run(ctx context.Context, tool tools.Tool, ready func(context.Context) error, args ...string) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	server, err := n.box.Serve(ctx, tool, n.dir.Path, ready, args...)
	if server != nil {
		n.servers = append(n.servers, server)
	}
	return err
}

func answers(url string) func(context.Context) error {
	return func(ctx context.Context) error { return process.ProbeHTTP(ctx, url) }
}

func schedulable(ctx context.Context, client kubernetes.Interface) error {
	node, err := client.CoreV1().Nodes().Get(ctx, Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	isReady := func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	}
	if !slices.ContainsFunc(node.Status.Conditions, isReady) || len(node.Spec.Taints) > 0 {
		return errors.New("the node is not ready")
	}
	return nil
}
