package source_test

import (
	"fmt"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/test/internal/rig"
)

func TestPrivateRepository(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	repo := r.Repo()
	source := repo.GitRepository("apps", func(source *sourcev1.GitRepository) { source.Spec.SecretRef.Name = "login" })
	lockstep := r.Start("--log-level=debug")

	assert.Contains(t, r.AwaitNotReady(source, "AuthenticationFailed").Message, `secrets "login" not found`)
	assert.ElementsMatch(t, failing("AuthenticationFailed"), conditions(source))
	assert.EqualValues(t, -1, source.Status.ObservedGeneration)

	const wrongPassword = "not-the-password"
	login := &corev1.Secret{ObjectMeta: r.Meta("login"), StringData: map[string]string{"username": repo.User, "password": wrongPassword}}
	r.Create(login)
	r.Reconcile(source) // The request is answered although the poll fails.
	assert.Contains(t, r.AwaitNotReady(source, "GitOperationFailed").Message, "authentication required")
	shown := fmt.Sprint(source.Status)

	r.Edit(login, func() { login.Data["password"] = []byte(repo.Token) })
	r.Reconcile(source)
	r.AwaitNotReady(source, "EmptyGitRepository")

	repo.Push(settings("one"))
	r.Edit(source, func() {
		source.Spec.SecretRef = nil
		source.Spec.URL = strings.Replace(repo.URL, "://", "://"+repo.User+":"+repo.Token+"@", 1)
	})
	r.AwaitReady(source)
	assert.ElementsMatch(t, ready, conditions(source))
	r.Edit(source, func() { source.Spec.Reference.Branch = "missing" })
	r.AwaitNotReady(source, "GitOperationFailed")

	shown += fmt.Sprint(source.Status, r.Events(source), lockstep.Logs())
	assert.NotContains(t, shown, wrongPassword)
	assert.NotContains(t, shown, repo.Token)
}

func TestDeletedBranchAndDeadForgePruneNothing(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	repo, proxy := r.Repo(), r.Repo().Proxy()
	sha := repo.Push(settings("one"))
	repo.Git("push", "origin", "main:deploy")
	source := repo.GitRepository("apps", at(proxy.URL), func(source *sourcev1.GitRepository) { source.Spec.Reference.Branch = "deploy" })
	app := deploy(r, source)
	r.Start()
	applied := awaitSettings(r, "one")

	keepsEverything := func(message string) {
		t.Helper()
		r.Reconcile(source)
		assert.Contains(t, r.AwaitNotReady(source, "GitOperationFailed").Message, message)
		assert.ElementsMatch(t, failing("GitOperationFailed", "ArtifactInStorage=True/Succeeded"), conditions(source))
		assert.Equal(t, "deploy@sha1:"+sha, source.Status.Artifact.Revision)
		r.Reconcile(app)
		r.AwaitReady(app)
		assert.Equal(t, applied.UID, awaitSettings(r, "one").UID)
	}
	repo.Git("push", "origin", ":deploy")
	keepsEverything(`couldn't find remote ref "refs/heads/deploy"`)
	proxy.Break()
	keepsEverything("502")

	// The interval is ten minutes, so only the backoff can bring this about.
	repo.Git("push", "origin", "main:deploy")
	proxy.Mend()
	r.AwaitReady(source)
	assert.ElementsMatch(t, ready, conditions(source))
	awaitEvents(r, source, "Normal NewArtifact", "Warning GitOperationFailed", "Warning GitOperationFailed", "Normal Succeeded")
}

func TestSilentServerLeavesOtherSourcesUnharmed(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	repo := r.Repo()
	repo.Push(settings("one"))
	address, accepted := silentServer(t)
	r.Create(&corev1.Secret{ObjectMeta: r.Meta("ssh"), StringData: newSSHKeys(t).secret(t, address)})
	silent := func(timeout time.Duration) adjustment {
		return func(source *sourcev1.GitRepository) {
			source.Spec.URL = "ssh://git@" + address + "/repo.git"
			source.Spec.SecretRef.Name = "ssh"
			source.Spec.Timeout = &metav1.Duration{Duration: timeout}
		}
	}
	r.Start("--concurrent=1")

	impatient := repo.GitRepository("impatient", silent(time.Second))
	assert.Contains(t, r.AwaitNotReady(impatient, "GitOperationFailed").Message, "timed out after 1s")
	r.Delete(impatient)
	r.AwaitGone(impatient)

	// More sources than there are workers, and none times out during the test.
	before := accepted.Load()
	for i := range 10 {
		repo.GitRepository(fmt.Sprint("patient-", i), silent(rig.Interval))
	}
	r.Eventually(func(c *assert.CollectT) { assert.Greater(c, accepted.Load(), before) })

	healthy := repo.GitRepository("healthy")
	r.AwaitReady(healthy)
	sha := repo.Push(settings("two"))
	r.Reconcile(healthy)
	assert.Equal(t, rig.Revision(sha), healthy.Status.Artifact.Revision)
}

// silentServer accepts connections and never answers.
func silentServer(t *testing.T) (address string, accepted *atomic.Int32) {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, listener.Close()) })
	accepted = &atomic.Int32{}
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			accepted.Add(1)
			go func() {
				defer conn.Close()
				_, _ = io.Copy(io.Discard, conn)
			}()
		}
	}()
	return listener.Addr().String(), accepted
}

func TestWhatRetryingCannotCureStalls(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Repo().Push(settings("one"))
	proxy := r.Repo().Proxy()
	r.Start()

	type spec = sourcev1.GitRepositorySpec
	for i, tc := range []struct {
		reason, message string
		change          func(*spec)
	}{
		{"URLInvalid", "invalid URL", func(s *spec) { s.URL = "ssh://git@127.0.0.1:team/repo.git" }},
		{"GitOperationFailed", "invalid ref: semver", func(s *spec) { s.Reference.SemVer = "latest" }},
	} {
		calls := len(proxy.Calls())
		var valid spec
		source := r.Repo().GitRepository(fmt.Sprint("stalled-", i), at(proxy.URL), func(source *sourcev1.GitRepository) {
			source.Spec.DeepCopyInto(&valid)
			tc.change(&source.Spec)
		})
		assert.Contains(t, r.AwaitNotReady(source, tc.reason).Message, tc.message)
		assert.ElementsMatch(t, []string{"Ready=False/" + tc.reason, "Stalled=True/" + tc.reason, "FetchFailed=True/" + tc.reason}, conditions(source))
		assert.Equal(t, source.Generation, source.Status.ObservedGeneration)
		assert.Nil(t, source.Status.Artifact)
		assert.Len(t, proxy.Calls(), calls)

		r.Edit(source, func() { source.Spec = valid })
		r.AwaitReady(source)
		assert.ElementsMatch(t, ready, conditions(source))
	}
}
