package rig_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	sdk "code.gitea.io/sdk/gitea"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

func TestObjectsLandInTheTestsNamespace(t *testing.T) {
	t.Parallel()
	r := rig.New(t)

	applied := r.Apply(`
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {colour: red}
---
# Only a comment.
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: ` + r.Namespace + `}
`)
	require.Len(t, applied, 2)
	assert.Equal(t, r.Namespace, applied[0].GetNamespace())
	assert.NotEmpty(t, applied[0].GetUID())
	assert.Empty(t, applied[1].GetNamespace())

	settings := &corev1.ConfigMap{ObjectMeta: r.Meta("settings")}
	r.Edit(settings, func() { settings.Data["colour"] = "blue" })
	assert.Equal(t, "blue", r.Kubectl("get", "configmap", "settings", "--output=jsonpath={.data.colour}"))

	r.Delete(settings)
	assert.False(t, r.Exists(r.Object("v1", "ConfigMap", "settings")))
	assert.Contains(t, r.TryKubectl("get", "configmap", "settings").Stderr, "NotFound")
}

func TestPushWritesAndRemoves(t *testing.T) {
	t.Parallel()
	repo := rig.New(t).Repo()

	repo.Push(rig.Files{"a/one": "1", "b/two": "2"})
	sha := repo.Push(rig.Files{"c/three": "3"}, "a")

	assert.Equal(t, sha+"\trefs/heads/main", repo.Git("ls-remote", "--heads", "origin"))
	assert.Equal(t, "b/two\nc/three", repo.Git("ls-tree", "-r", "--name-only", sha))
}

func TestStatusesKeepTheirOrderAcrossPages(t *testing.T) {
	t.Parallel()
	repo := rig.New(t).Repo()
	sha := repo.Push(rig.Files{"README.md": "hello"})
	api, err := repo.Server.API(t.Context())
	require.NoError(t, err)

	var posted []gitea.Status
	for range 51 {
		posted = append(posted, gitea.Status{Context: "deploy", State: gitea.Pending})
	}
	posted = append(posted,
		gitea.Status{Context: "lint", State: gitea.Failure, Description: "too long"},
		gitea.Status{Context: "deploy", State: gitea.Success})
	for _, status := range posted {
		_, _, err := api.CreateStatus(repo.User, repo.Name, sha,
			sdk.CreateStatusOption{Context: status.Context, State: status.State, Description: status.Description})
		require.NoError(t, err)
	}

	assert.Equal(t, posted, repo.StatusHistory(sha))
	assert.Equal(t, map[string]gitea.Status{"lint": posted[51], "deploy": posted[52]}, repo.Statuses(sha))
	assert.Equal(t, "too long", repo.AwaitStatus(sha, "lint", gitea.Failure).Description)
}

func TestProxyBreaksAndMends(t *testing.T) {
	t.Parallel()
	repo := rig.New(t).Repo()
	proxy := repo.Proxy()
	listRefs := func() int {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, proxy.URL+"/info/refs?service=git-upload-pack", http.NoBody)
		require.NoError(t, err)
		request.SetBasicAuth(repo.User, repo.Token)
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		defer response.Body.Close()
		return response.StatusCode
	}

	proxy.Break()
	assert.Equal(t, http.StatusBadGateway, listRefs())
	proxy.Mend()
	assert.Equal(t, http.StatusOK, listRefs())

	path := "/" + repo.User + "/" + repo.Name + "/info/refs"
	assert.Equal(t, []rig.Call{{Method: "GET", Path: path, Refused: true}, {Method: "GET", Path: path}}, proxy.Calls())
}

func TestRequestsAreThoseOfTheTestsOwnLockstep(t *testing.T) {
	t.Parallel()
	r, other := rig.New(t), rig.New(t)
	lockstep := r.Start()
	other.Start()
	awaitWatch := func(since rig.Mark) {
		r.Await("a watch", func() error {
			requests := r.Requests(since)
			if !slices.ContainsFunc(requests, func(q rig.Request) bool { return q.Verb == "watch" }) {
				return fmt.Errorf("none among %s", requests)
			}
			return nil
		})
	}
	awaitWatch(0)

	lockstep.Stop()
	mark := r.Mark()
	r.Apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: by-the-test}}")
	assert.Empty(t, r.Requests(mark).Named("by-the-test"))

	lockstep.Restart()
	awaitWatch(mark)
	for _, request := range r.Requests(0) {
		assert.Equal(t, lockstep.User, request.User)
	}
}
