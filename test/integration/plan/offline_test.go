package plan_test

import (
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/test/internal/charts"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
)

// A laptop has a clone, a home folder of its own, and no cluster.
type laptop struct {
	*rig.Rig

	t    *testing.T
	home string
}

func newLaptop(t *testing.T) *laptop {
	t.Helper()
	t.Parallel()
	r := rig.New(t)
	return &laptop{r, t, r.TempDir()}
}

func (l *laptop) configure(name, content string) {
	l.t.Helper()
	require.NoError(l.t, os.WriteFile(filepath.Join(l.home, name), []byte(content), 0o600))
}

func (l *laptop) edit(files rig.Files) {
	l.t.Helper()
	require.NoError(l.t, l.Repo().Gitea().Write(files))
}

// run returns all that a command prints.
func (l *laptop) run(exitCode int, args ...string) string {
	l.t.Helper()
	cmd := l.Command(l.home+"/no-kubeconfig", args...)
	cmd.Dir = l.Repo().Dir
	cmd.Env = append(cmd.Env, "HOME="+l.home, "XDG_CACHE_HOME="+l.home, "DOCKER_CONFIG="+l.home,
		"HELM_REPOSITORY_CONFIG="+l.home+"/repositories.yaml", "HELM_REGISTRY_CONFIG="+l.home+"/registry.json")
	output, err := cmd.CombinedOutput()
	require.NotNil(l.t, cmd.ProcessState, err)
	require.Equal(l.t, exitCode, cmd.ProcessState.ExitCode(), string(output))
	return string(output)
}

func (l *laptop) says(output string, texts ...string) {
	l.t.Helper()
	for _, text := range texts {
		assert.Contains(l.t, output, text)
	}
}

func fluxObject(apiVersion, kind, name, spec string) string {
	return fmt.Sprintf("---\n{apiVersion: %s, kind: %s, metadata: {name: %s, namespace: flux-system}, spec: {interval: 10m, %s}}\n", apiVersion, kind, name, spec)
}

func fluxSource(kind, name, spec string) string {
	return fluxObject("source.toolkit.fluxcd.io/v1", kind, name, spec)
}

func fluxApp(name, path, sourceKind, sourceName string) string {
	return fluxObject("kustomize.toolkit.fluxcd.io/v1", "Kustomization", name, fmt.Sprintf("prune: true, path: %s, sourceRef: {kind: %s, name: %s}", path, sourceKind, sourceName))
}

func fluxRelease(name, spec string) string {
	return fluxObject("helm.toolkit.fluxcd.io/v2", "HelmRelease", name, spec)
}

func textMap(name, text string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s, namespace: shop}\ndata:\n  text: %s\n", name, text)
}

func TestDiffAndBuildRenderChartsWithTheUsersCredentialsAndFromTheCache(t *testing.T) {
	l := newLaptop(t)
	chart := func(name, version string) charts.Chart {
		return charts.New(name, version, charts.Files{"templates/map.yaml": textMap(name, "{{ .Values.text }} from {{ .Chart.Version }}"), "values.yaml": "text: hello"})
	}
	index, registry := &charts.Repository{Username: "me", Password: "hunter2"}, l.Registry()
	index.Add(chart("web", "1.0.0"))
	server := httptest.NewServer(index)
	defer server.Close()
	for _, c := range []charts.Chart{chart("db", "1.0.0"), chart("db", "2.0.0"), chart("cache", "1.0.0+a")} {
		registry.PushChart(c)
	}
	releases := func(text, tag string) rig.Files {
		return rig.Files{"apps/prod/all.yaml": fluxSource("HelmRepository", "index", "url: '"+server.URL+"'") +
			fluxSource("HelmRepository", "registry", "type: oci, insecure: true, url: '"+registry.URL+"'") +
			fluxSource("OCIRepository", "db", "url: '"+registry.URL+"/db', ref: {tag: "+tag+"}") +
			fluxRelease("web", "chart: {spec: {chart: web, version: 1.x, sourceRef: {kind: HelmRepository, name: index}}}, values: {text: "+text+"}") +
			fluxRelease("cache", "chart: {spec: {chart: cache, sourceRef: {kind: HelmRepository, name: registry}}}, values: {text: "+text+"}") +
			fluxRelease("db", "chartRef: {kind: OCIRepository, name: db}")}
	}
	files := releases("hi", "1.0.0")
	for _, cluster := range []string{"dev", "prod", "staging"} {
		files["clusters/"+cluster+"/apps.yaml"] = fluxApp("apps", "apps/"+cluster, "GitRepository", "flux-system")
		files["apps/"+cluster+"/map.yaml"] = textMap("cluster", cluster)
	}
	l.Repo().Push(files)
	l.edit(releases("bye", "2.0.0"))

	l.says(l.run(exitRejected, "diff", "HEAD", "--offline", "--strict"), "3 not followed", "chart web 1.x of "+server.URL+" is not in the cache")
	assert.Empty(t, index.Requests())
	l.says(l.run(0, "diff", "HEAD"), "3 not followed", "access denied", "change HelmRelease/flux-system/web in apps")

	l.configure("repositories.yaml", "repositories: [{name: mine, url: '"+server.URL+"', username: me, password: hunter2}]")
	l.configure("config.json", registry.DockerConfig(registry.Host))
	changed := []string{"+  text: bye from 1.0.0", "+  text: bye from 1.0.0+a", "-  text: hello from 1.0.0", "+  text: hello from 2.0.0"}
	online := l.run(0, "diff", "HEAD", "--strict")
	l.says(online, append(changed, "change ConfigMap/shop/web in HelmRelease/flux-system/web", "\nclusters/dev, clusters/staging: No changes\n")...)
	assert.True(t, strings.HasPrefix(online, "clusters/prod: 6 to change\n"), online)
	assert.Equal(t, []string{"index.yaml 401", "index.yaml 200", "web-1.0.0.tgz 200"}, index.Requests())

	l.configure("config.json", "{}")
	assert.Equal(t, online, l.run(0, "diff", "HEAD", "--offline"))
	l.says(l.run(0, "diff", "HEAD", "--offline", "-o", "markdown"), append(changed, "`clusters/dev, clusters/staging`: **No changes**")...)
	l.says(l.run(0, "diff", "HEAD", "--offline", "-o", "json"), append(changed, `"subject": "clusters/dev"`)...)
	l.says(l.run(0, "build", "--recursive", "--offline"), `# HelmRelease "flux-system/db" of "clusters/prod"`, "text: hello from 2.0.0", "text: staging")
	assert.Len(t, index.Requests(), 3)
}

func TestDiffFollowsArtifactsAndKnowsThoseThatAreThisRepository(t *testing.T) {
	l := newLaptop(t)
	registry := l.Registry()
	l.configure("registry.json", registry.DockerConfig(registry.Host))
	from := func(url string) map[string]string { return map[string]string{"org.opencontainers.image.source": url} }
	const origin = "git@git.invalid:team/fleet.git"
	l.Repo().Git("remote", "add", "upstream", origin)
	for _, tag := range []string{"latest", "1.0.0"} {
		registry.Push("shop", tag, charts.Manifests(charts.Files{"deploy/map.yaml": textMap("shop-"+strings.Trim(tag, ".01"), "old")}, from("https://git.invalid/team/fleet")))
		registry.Push("vendor", tag, charts.Manifests(charts.Files{"map.yaml": textMap("vendor", tag)}, from("https://git.invalid/vendor/tool")))
	}
	sources := func(vendorTag string) string {
		return fluxSource("OCIRepository", "shop", "url: '"+registry.URL+"/shop'") +
			fluxSource("OCIRepository", "released", "url: '"+registry.URL+"/shop', ref: {tag: 1.0.0}") +
			fluxSource("OCIRepository", "vendor", "url: '"+registry.URL+"/vendor', ref: {tag: "+vendorTag+"}")
	}
	l.Repo().Push(rig.Files{
		"clusters/prod/sources.yaml": sources("1.0.0"),
		"clusters/prod/apps.yaml": fluxApp("shop", "deploy", "OCIRepository", "shop") + fluxApp("released", "deploy", "OCIRepository", "released") +
			fluxApp("vendor", "./", "OCIRepository", "vendor"),
		"services/shop/deploy/map.yaml": textMap("shop-latest", "newer than the upload"),
	})

	l.edit(rig.Files{"services/shop/deploy/map.yaml": textMap("shop-latest", "new"), "clusters/prod/sources.yaml": sources("latest")})
	l.says(l.run(0, "diff", "HEAD", "--offline"), "not followed: shop: its source is OCIRepository/flux-system/shop, which cannot be fetched", "not followed: vendor: ")
	l.says(l.run(0, "diff", "HEAD", "--strict"), "clusters/prod: 3 to change\n",
		"change ConfigMap/shop/shop-latest in shop\n", "-  text: newer than the upload", "change ConfigMap/shop/vendor in vendor\n", "+  text: latest")

	l.edit(rig.Files{"clusters/prod/sources.yaml": sources("9.9.9")})
	l.says(l.run(0, "diff", "HEAD"), "not followed: vendor: ", "vendor:9.9.9", "change ConfigMap/shop/shop-latest in shop\n")
}
