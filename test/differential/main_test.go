//go:build differential

// Package differential_test holds Lockstep to the real Flux, whose programs and CRDs are
// in the folder $FLUX_DIR.
package differential_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/require"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/test/internal/pods"
	"github.com/lockstep-gitops/lockstep/test/internal/process"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

func TestMain(m *testing.M) { rig.Main(m) }

const home = "flux-system"

var controllers = []string{"source-controller", "kustomize-controller", "helm-controller", "notification-controller"}

// A side is a cluster of its own, with Flux's CRDs.
type side struct {
	*rig.Rig

	t          *testing.T
	name       string
	kubeconfig string
	config     *rest.Config
	client     client.Client
	// events and webhooks are addresses.
	events, webhooks string
}

func setting(t *testing.T, name string) string {
	t.Helper()
	require.NotEmpty(t, os.Getenv(name), "%s must name a folder; see docs/contributing.md", name)
	return os.Getenv(name)
}

func newSide(t *testing.T, r *rig.Rig, name string) *side {
	t.Helper()
	s := &side{Rig: r, t: t, name: name, events: r.Address(), webhooks: r.Address()}
	content, admin := r.SecondCluster()
	s.kubeconfig, s.client = s.file(content), admin
	var err error
	s.config, err = clientcmd.RESTConfigFromKubeConfig([]byte(content))
	require.NoError(t, err)
	simulator, err := pods.Start(t.Context(), s.config)
	require.NoError(t, err)
	t.Cleanup(simulator.Stop)
	s.apply(sample.Namespace(home))
	return s
}

func (s *side) file(content string) string {
	name := filepath.Join(s.t.TempDir(), "file.yaml")
	require.NoError(s.t, os.WriteFile(name, []byte(content), 0o600))
	return name
}

func (s *side) kubectl(args ...string) string {
	s.t.Helper()
	return s.Kubectl(append([]string{"--kubeconfig=" + s.kubeconfig, "--namespace=" + home}, args...)...)
}

func (s *side) apply(manifests string) {
	s.t.Helper()
	s.kubectl("apply", "--server-side", "--force-conflicts", "--field-manager=flux", "--filename="+s.file("---\n"+manifests))
}

// condition returns one that a Kustomization must have.
func (s *side) condition(app, conditionType string) metav1.Condition {
	s.t.Helper()
	var ks kustomizev1.Kustomization
	require.NoError(s.t, s.client.Get(s.t.Context(), client.ObjectKey{Namespace: home, Name: app}, &ks))
	found := apimeta.FindStatusCondition(ks.Status.Conditions, conditionType)
	require.NotNil(s.t, found, "%s lacks %s: %v", app, conditionType, ks.Status.Conditions)
	return *found
}

func definitions(t *testing.T) string {
	t.Helper()
	names, err := filepath.Glob(filepath.Join(setting(t, "FLUX_DIR"), "*.yaml"))
	require.NoError(t, err)
	var all strings.Builder
	for _, name := range names {
		content, err := os.ReadFile(name)
		require.NoError(t, err)
		all.WriteString("\n---\n" + string(content))
	}
	return all.String()
}

func (s *side) define() {
	s.t.Helper()
	s.apply(definitions(s.t))
	s.kubectl("wait", "--for=condition=Established", "crd", "--all")
}

func (s *side) command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(context.WithoutCancel(s.t.Context()), filepath.Join(setting(s.t, "FLUX_DIR"), program), args...)
	// Loopback needs no proxy, so this one only ends calls to the outside.
	const nowhere = "http://127.0.0.1:1"
	cmd.Env = append(os.Environ(), "KUBECONFIG="+s.kubeconfig, "RUNTIME_NAMESPACE="+home, "HOME="+s.t.TempDir(),
		"KUBERNETES_SERVICE_HOST=", "HTTP_PROXY="+nowhere, "HTTPS_PROXY="+nowhere)
	return cmd
}

// flux runs the CLI, which must succeed.
func (s *side) flux(args ...string) string {
	s.t.Helper()
	output, err := s.command("flux", append(args, "--timeout=1m")...).CombinedOutput()
	require.NoError(s.t, err, "flux %s: %s", args, output)
	return string(output)
}

func (s *side) startController(name string, flags ...string) *process.Process {
	s.t.Helper()
	flags = append(flags, "--metrics-addr=0", "--health-addr=127.0.0.1:0", "--events-addr=http://"+s.events)
	switch name {
	case "source-controller":
		address := s.Address()
		flags = append(flags, "--storage-path="+s.t.TempDir(), "--storage-addr="+address, "--storage-adv-addr="+address)
	case "kustomize-controller", "helm-controller":
		flags = append(flags, "--requeue-dependency=1s")
	case "notification-controller":
		flags = append(flags, "--events-addr="+s.events, "--receiverAddr="+s.webhooks)
	}
	started, err := process.Start(s.command(name, flags...), s.file(""))
	require.NoError(s.t, err)
	s.t.Cleanup(func() {
		if started.Kill(); s.t.Failed() {
			s.t.Logf("errors of %s:\n%s", name, strings.Join(regexp.MustCompile(`(?m)^.*"level":"error".{0,600}`).FindAllString(started.Log(), 10), "\n"))
		}
	})
	return started
}

func (s *side) lockstep(args ...string) {
	s.t.Helper()
	result := s.Run(append([]string{args[0], "--kubeconfig=" + s.kubeconfig}, args[1:]...)...)
	require.Zero(s.t, result.ExitCode, result.Stdout+result.Stderr)
}

func (s *side) startLockstep(flags ...string) *rig.Lockstep {
	return s.Start(append([]string{"--kubeconfig=" + s.kubeconfig, "--watch-all-namespaces", "--namespace=" + home}, flags...)...)
}

// A pair is Flux and Lockstep, each in its cluster.
type pair [2]*side

// startPair gives the flags to Lockstep and to kustomize-controller.
func startPair(t *testing.T, r *rig.Rig, flags ...string) pair {
	t.Helper()
	theirs, ours := newSide(t, r, "Flux"), newSide(t, r, "Lockstep")
	theirs.define()
	theirs.startController("notification-controller")
	theirs.startController("source-controller")
	theirs.startController("kustomize-controller", flags...)
	ours.define()
	ours.lockstep("install", "--crds-only")
	ours.startLockstep(append(flags, "--serve-artifacts", "--receiverAddr="+ours.webhooks)...)
	return pair{theirs, ours}
}

func (p pair) apply(manifests string) {
	for _, s := range p {
		s.apply(manifests)
	}
}

// poll has the sources of a namespace fetched.
func (s *side) poll(namespace string) {
	s.t.Helper()
	s.kubectl("annotate", "gitrepositories", "--namespace="+namespace, "--all", "--overwrite", "--field-manager=flux",
		meta.ReconcileRequestAnnotation+"="+time.Now().Format(time.RFC3339Nano))
}

func source(name, url, spec string) string {
	return fmt.Sprintf(`---
{apiVersion: source.toolkit.fluxcd.io/v1, kind: GitRepository, metadata: {name: %s, namespace: %s}, spec: {url: %q, interval: 10m, %s}}
`, name, home, url, spec)
}

const onMain = "ref: {branch: main}"
