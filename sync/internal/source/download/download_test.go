package download_test

import (
	"context"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"testing/fstest"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/artifact"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/download"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/oci"
)

// A server is a chart repository with versions of the chart "web".
type server struct {
	*sourcev1.HelmRepository

	mu       sync.Mutex
	index    string
	packages map[string][]byte
	requests []string
}

func serve(t *testing.T, versions ...string) *server {
	t.Helper()
	s := &server{packages: map[string][]byte{}}
	listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.requests = append(s.requests, r.URL.Path)
		if s.packages["/index.yaml"] = []byte("apiVersion: v1\nentries:\n  web:\n" + s.index); s.packages[r.URL.Path] == nil {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = w.Write(s.packages[r.URL.Path])
	}))
	t.Cleanup(listener.Close)
	s.HelmRepository = &sourcev1.HelmRepository{Spec: sourcev1.HelmRepositorySpec{URL: listener.URL}}
	for _, version := range versions {
		s.publish(t, version)
	}
	return s
}

func (s *server) publish(t *testing.T, version string) {
	t.Helper()
	archive, err := artifact.Pack(fstest.MapFS{"web/Chart.yaml": {Data: []byte("apiVersion: v2\nname: web\nversion: " + version)}}, artifact.Limits{})
	require.NoError(t, err)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.packages["/"+version+".tgz"] = archive.Packed
	s.index += fmt.Sprintf("  - {version: %s, digest: %q, urls: [%[1]s.tgz]}\n", version, archive.Digest.Encoded())
}

// asked returns the requests since it was last called.
func (s *server) asked() (requests []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	requests, s.requests = s.requests, nil
	return requests
}

func (s *server) get(t *testing.T, d *download.Downloader, wanted string) string {
	t.Helper()
	archive, version, err := d.Chart(t.Context(), s.HelmRepository, "web", wanted)
	if err != nil {
		return err.Error()
	}
	metadata, err := fs.ReadFile(archive.Files, "web/Chart.yaml")
	require.NoError(t, err)
	assert.Contains(t, string(metadata), version)
	return version
}

func TestADownloaderGivesEachQuestionOneAnswer(t *testing.T) {
	s, d := serve(t, "1.0.0", "1.1.0"), &download.Downloader{}
	assert.Equal(t, "1.1.0", s.get(t, d, "1.x"))
	assert.Contains(t, s.get(t, d, "1.2.0"), "no 'web' chart with version matching '1.2.0'")

	s.publish(t, "1.2.0")
	assert.Equal(t, "1.1.0", s.get(t, d, "1.x"))
	assert.Equal(t, "1.0.0", s.get(t, d, "1.0.0"))
	assert.Contains(t, s.get(t, d, "1.2.0"), "no 'web' chart")
	assert.Equal(t, []string{"/index.yaml", "/1.1.0.tgz", "/1.0.0.tgz"}, s.asked())
	assert.Equal(t, "1.2.0", s.get(t, &download.Downloader{}, "1.x"))
}

func TestTheCacheSavesDownloadsAndServesOffline(t *testing.T) {
	s, cache := serve(t, "1.0.0"), t.TempDir()
	offline := func() string { return s.get(t, &download.Downloader{Cache: cache, Offline: true}, "1.x") }
	online := func() string { return s.get(t, &download.Downloader{Cache: cache}, "1.x") }
	assert.Equal(t, "chart web 1.x of "+s.Spec.URL+" is not in the cache; run once without --offline", offline())
	assert.Equal(t, []string{"1.0.0", "1.0.0", "1.0.0"}, []string{online(), online(), offline()})
	assert.Equal(t, []string{"/index.yaml", "/1.0.0.tgz", "/index.yaml"}, s.asked())

	blobs, err := filepath.Glob(filepath.Join(cache, "blobs", "*"))
	require.NoError(t, err)
	require.Len(t, blobs, 1)
	require.NoError(t, os.WriteFile(blobs[0], []byte("damaged"), 0o600))
	assert.Contains(t, offline(), "is not in the cache")
	assert.Equal(t, []string{"1.0.0", "1.0.0"}, []string{online(), offline()})
}

func TestRunsShareACache(t *testing.T) {
	s, cache := serve(t, "1.0.0"), t.TempDir()
	var runs sync.WaitGroup
	for range 8 {
		runs.Go(func() {
			for _, isOffline := range []bool{false, true} {
				_, version, err := (&download.Downloader{Cache: cache, Offline: isOffline}).Chart(t.Context(), s.HelmRepository, "web", "")
				assert.NoError(t, err)
				assert.Equal(t, "1.0.0", version)
			}
		})
	}
	runs.Wait()
}

func TestWithoutAccessOrPastALimitThereIsNoChart(t *testing.T) {
	s := serve(t, "1.0.0")
	refuse := func(context.Context, client.Object) (download.Access, error) {
		return download.Access{}, assert.AnError
	}
	assert.Equal(t, assert.AnError.Error(), s.get(t, &download.Downloader{Access: refuse}, ""))
	assert.Empty(t, s.asked())
	assert.Contains(t, s.get(t, &download.Downloader{Limits: download.Limits{Chart: artifact.Limits{Size: 10}}}, ""), "--max-chart-size")
}

func TestAUsersCredentialsGoOnlyToTheirServer(t *testing.T) {
	home := t.TempDir()
	for name, content := range map[string]string{
		"repositories.yaml": "repositories: [{name: a, url: 'https://charts.example/a/', username: me, password: index}]",
		"registry.json":     `{"auths": {"both.example": {"auth": "bWU6aGVsbQ=="}}}`,
		"config.json": `{"auths": {"both.example": {"auth": "bWU6ZG9ja2Vy"}, "https://index.docker.io/v1/": {"auth": "bWU6ZG9ja2Vy"}},
			"credHelpers": {"helped.example": "test"}}`,
		"docker-credential-test": "#!/bin/sh\necho '{\"Username\": \"me\", \"Secret\": \"helper\"}'",
	} {
		require.NoError(t, os.WriteFile(filepath.Join(home, name), []byte(content), 0o700))
	}
	t.Setenv("HELM_REPOSITORY_CONFIG", filepath.Join(home, "repositories.yaml"))
	t.Setenv("HELM_REGISTRY_CONFIG", filepath.Join(home, "registry.json"))
	t.Setenv("DOCKER_CONFIG", home)
	t.Setenv("PATH", home)

	for url, want := range map[string]string{"https://charts.example/a": "index", "https://charts.example/b": "", "http://charts.example/a": ""} {
		access, err := new(download.User).Access(t.Context(), &sourcev1.HelmRepository{Spec: sourcev1.HelmRepositorySpec{URL: url, PassCredentials: true}})
		require.NoError(t, err)
		assert.Equal(t, want, access.Index.Password, url)
		assert.False(t, access.Index.PassCredentials, url)
	}
	for _, c := range []struct {
		host, want string
		isInsecure bool
	}{{"both.example", "helm", false}, {"docker.io", "docker", false}, {"helped.example", "helper", false}, {"other.example", "", false}, {"both.example", "", true}} {
		access, err := new(download.User).Access(t.Context(), &sourcev1.OCIRepository{Spec: sourcev1.OCIRepositorySpec{URL: oci.Scheme + c.host + "/a/b", Insecure: c.isInsecure}})
		require.NoError(t, err)
		if keychain := fmt.Sprintf("%#v", access.Registry.Keychain); c.want == "" {
			assert.NotContains(t, keychain, `Username:"me"`, c.host)
		} else {
			assert.Contains(t, keychain, `Password:"`+c.want+`"`, c.host)
		}
	}
}
