//go:build differential

package differential_test

import (
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

func TestTheFluxCLIWorksAgainstLockstep(t *testing.T) {
	s := newSide(t, rig.New(t), "Lockstep")
	s.lockstep("install")
	lockstep, repo := s.startLockstep("--log-encoding=json"), s.Repo()
	repo.Push(rig.Files{"web/a.yaml": sample.ConfigMap("web", "1")})

	assert.Contains(t, s.flux("check"), "all checks passed")
	s.flux("create", "source", "git", "repo", "--url="+repo.PublicURL(), "--branch=main")
	s.flux("create", "kustomization", "web", "--source=repo", "--path=./web", "--prune", "--wait", "--target-namespace="+home)
	s.flux("create", "alert-provider", "chat", "--type=generic", "--address="+s.Inbox().URL)
	s.flux("create", "alert", "chat", "--provider-ref=chat", "--event-source=Kustomization/web")
	s.kubectl("create", "secret", "generic", "token", "--from-literal=token=t")
	assert.Contains(t, s.flux("create", "receiver", "hook", "--type=generic", "--secret-ref=token", "--resource=GitRepository/repo"), "/hook/")

	revision := rig.Revision(repo.Push(rig.Files{"web/a.yaml": sample.ConfigMap("web", "2")}))
	assert.Contains(t, s.flux("reconcile", "kustomization", "web", "--with-source"), "applied revision "+revision)
	for _, kind := range [][]string{{"source", "git", "repo"}, {"kustomization", "web"}} {
		s.flux(append([]string{"suspend"}, kind...)...)
		assert.Contains(t, s.flux(append([]string{"resume"}, kind...)...), revision)
	}
	for command, want := range map[string]string{
		"get all":                        "Applied revision: " + revision[:18],
		"tree kustomization web":         "ConfigMap/flux-system/web",
		"trace configmap web":            revision,
		"events --for=Kustomization/web": "ConfigMap/flux-system/web configured",
		"export kustomization web":       "path: ./web",
		"export source git repo":         "branch: main",
		"version --client=false -o=json": "lockstep",
	} {
		assert.Contains(t, s.flux(strings.Fields(command)...), want, command)
	}

	diff := []string{"diff", "kustomization", "web", "--progress-bar=false", "--path=" + filepath.Join(repo.Dir, "web")}
	assert.NotContains(t, s.flux(diff...), "drifted")
	require.NoError(t, repo.Gitea().Write(rig.Files{"web/a.yaml": sample.ConfigMap("web", "3")}))
	output, err := s.command("flux", diff...).CombinedOutput()
	assert.Error(t, err)
	assert.Contains(t, string(output), "ConfigMap/flux-system/web drifted")

	// The Deployment's pod is simulated, so this gives it the log of the real process.
	server, err := url.Parse(s.config.Host)
	require.NoError(t, err)
	forward := httputil.NewSingleHostReverseProxy(server)
	forward.Transport, err = rest.TransportFor(s.config)
	require.NoError(t, err)
	front := s.Serve(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/log") {
			fmt.Fprint(w, lockstep.Logs())
		} else {
			forward.ServeHTTP(w, r)
		}
	})
	assert.Contains(t, s.flux("logs", "--server="+front, "--kind=Kustomization", "--name=web", "--level=info"), "info Kustomization/web.flux-system - Applied revision: "+revision)
}
