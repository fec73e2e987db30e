package rig

import (
	"strings"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/lockstep-gitops/lockstep/test/internal/charts"
	"github.com/lockstep-gitops/lockstep/test/internal/tools"
)

// Registry is a private part of Gitea's container registry. A source needs `insecure: true`
// and the Secret to pull from it.
type Registry struct {
	charts.Registry
	// Secret names a pull Secret in the test's namespace.
	Secret string

	rig *Rig
}

// Registry returns a new one, which is empty.
func (r *Rig) Registry() *Registry {
	r.t.Helper()
	server, err := shared.gitea()
	require.NoError(r.t, err)
	registry, err := charts.NewRegistry(r.t.Context(), server, r.uniqueName())
	require.NoError(r.t, err)
	secret := &corev1.Secret{
		ObjectMeta: r.Meta("registry-" + registry.Owner), Type: corev1.SecretTypeDockerConfigJson,
		StringData: map[string]string{corev1.DockerConfigJsonKey: registry.DockerConfig(registry.Host)},
	}
	r.Create(secret)
	return &Registry{registry, secret.Name, r}
}

// Push stores an artifact in the repository with a name, and returns its manifest's digest.
func (g *Registry) Push(name, tag string, artifact charts.Artifact) string {
	g.rig.t.Helper()
	digest, err := g.Registry.Push(g.rig.t.Context(), name, tag, artifact)
	require.NoError(g.rig.t, err)
	return digest
}

// PushChart is Push for a chart, under the name and tag that Helm would choose.
func (g *Registry) PushChart(chart charts.Chart) string {
	g.rig.t.Helper()
	return g.Push(chart.Name, strings.ReplaceAll(chart.Version, "+", "_"), chart.Artifact())
}

// Tool returns the path of a program, such as [tools.Helm], and installs it if need be.
func (r *Rig) Tool(tool tools.Tool) string {
	r.t.Helper()
	path, err := shared.box.Path(r.t.Context(), tool)
	require.NoError(r.t, err)
	return path
}
