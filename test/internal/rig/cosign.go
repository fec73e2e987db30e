package rig

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/test/internal/process"
	"github.com/lockstep-gitops/lockstep/test/internal/tools"
)

// A Signer signs the artifacts of a registry with the real cosign, and a key of its own.
type Signer struct {
	// PublicKey is in PEM.
	PublicKey string

	registry   *Registry
	dir, proxy string
}

// Signer returns one with a new key.
func (g *Registry) Signer() *Signer {
	t := g.rig.t
	t.Helper()
	// Only loopback is reached without the proxy, so cosign can call nobody else.
	s := &Signer{registry: g, dir: t.TempDir(), proxy: g.rig.Serve(func(w http.ResponseWriter, request *http.Request) {
		t.Errorf("cosign has called %s", request.Host)
		w.WriteHeader(http.StatusForbidden)
	})}
	require.NoError(t, os.WriteFile(filepath.Join(s.dir, "config.json"), []byte(g.DockerConfig(g.Host)), 0o600))
	s.run("generate-key-pair")
	public, err := os.ReadFile(filepath.Join(s.dir, "cosign.pub"))
	require.NoError(t, err)
	s.PublicKey = string(public)
	return s
}

// Sign signs a digest in the repository with a name. That makes a version 3 bundle, unless
// the flags say --new-bundle-format=false.
func (s *Signer) Sign(name, digest string, flags ...string) {
	s.registry.rig.t.Helper()
	artifact := s.registry.Host + "/" + s.registry.Owner + "/" + name + "@" + digest
	s.run(append([]string{"sign", artifact, "--key=cosign.key", "--yes", "--tlog-upload=false", "--use-signing-config=false", "--allow-http-registry"}, flags...)...)
}

func (s *Signer) run(args ...string) {
	r := s.registry.rig
	r.t.Helper()
	cmd := exec.CommandContext(r.t.Context(), r.Tool(tools.Cosign), args...)
	cmd.Dir, cmd.Env = s.dir, []string{"HOME=" + s.dir, "DOCKER_CONFIG=" + s.dir, "COSIGN_PASSWORD=", "HTTP_PROXY=" + s.proxy, "HTTPS_PROXY=" + s.proxy}
	_, err := process.Output(cmd)
	require.NoError(r.t, err)
}
