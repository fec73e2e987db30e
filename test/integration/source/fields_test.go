package source_test

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httputil"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/test/internal/forges"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

func named(name string) rig.Files { return rig.Files{name + "/a.yaml": sample.ConfigMap(name, "1")} }

func awaitInventory(r *rig.Rig, app *kustomizev1.Kustomization, names ...string) {
	r.AwaitObject(app, fmt.Sprint("to have ", names), func() bool {
		var found []string
		for _, entry := range cmp.Or(app.Status.Inventory, &kustomizev1.ResourceInventory{}).Entries {
			found = append(found, strings.Split(entry.ID, "_")[1])
		}
		return slices.Equal(found, names)
	})
}

func TestSubmodulesSparseFoldersAndIncludesMakeOneTree(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	module, library := r.NewRepo(), r.NewRepo()
	library.Push(named("included"))
	pinned := module.Push(named("pinned"))
	module.Push(named("later"))
	r.Repo().Push(named("left-out"))
	r.Repo().Push(named("own"))
	require.NoError(t, os.Mkdir(filepath.Join(r.Repo().Dir, "own", "module"), 0o700))
	r.Repo().Git("update-index", "--add", "--cacheinfo", "160000,"+pinned+",own/module")
	r.Repo().Push(rig.Files{".gitmodules": "\ufeff[submodule \"m\"]\r\n\tpath = own/module\r\n\turl = ../" + module.Name + ".git\r\n"})
	source := r.Repo().GitRepository("apps", func(source *sourcev1.GitRepository) {
		source.Spec.RecurseSubmodules, source.Spec.SparseCheckout = true, []string{"./own/"}
		source.Spec.Include = []sourcev1.GitRepositoryInclude{{GitRepositoryRef: meta.LocalObjectReference{Name: "library"}}}
	})
	app, lockstep := deploy(r, source), r.Start()
	r.AwaitCondition(source, sourcev1.IncludeUnavailableCondition, metav1.ConditionTrue, "NotFound")

	library.GitRepository("library")
	awaitInventory(r, app, "included", "own", "pinned")
	library.Push(named("more"))
	library.Poll()
	awaitInventory(r, app, "included", "more", "own", "pinned")
	// The inventory is stored before the object is written.
	r.AwaitExists(&corev1.ConfigMap{ObjectMeta: r.Meta("more")})

	mark := r.Mark()
	lockstep.Restart()
	r.Reconcile(app)
	assert.Empty(t, r.Requests(mark).On("configmaps").Writes())

	r.Edit(source, func() { source.Spec.SparseCheckout = []string{"typo"} })
	assert.Contains(t, r.AwaitNotReady(source, "").Message, `no folder "typo"`)
	r.Reconcile(app)
	awaitInventory(r, app, "included", "more", "own", "pinned")

	r.Edit(source, func() { source.Spec.Suspend = true })
	library.Push(nil, "more")
	library.Poll()
	lockstep.Restart()
	assert.Contains(t, r.AwaitNotReady(source, "CopyFailure").Message, "has moved on")
	r.AwaitNotReady(app, meta.ArtifactFailedReason)
	awaitInventory(r, app, "included", "more", "own", "pinned")
}

func TestOnlyWhatIsSignedReachesTheCluster(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	key := filepath.Join(t.TempDir(), "key")
	require.NoError(t, exec.CommandContext(t.Context(), "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key).Run())
	public, err := os.ReadFile(key + ".pub")
	require.NoError(t, err)
	r.Create(&corev1.Secret{ObjectMeta: r.Meta("keys"), Data: map[string][]byte{"a.sshpub": public}})
	git := r.Repo().Git
	git("config", "gpg.format", "ssh")
	git("config", "user.signingkey", key)
	pushSigned := func(value string) {
		require.NoError(t, r.Repo().Gitea().Write(settings(value)))
		git("add", ".")
		git("commit", "--gpg-sign", "--message=Signed")
		git("push", "origin", "HEAD")
	}
	pushSigned("one")
	source := r.Repo().GitRepository("apps", func(source *sourcev1.GitRepository) {
		source.Spec.Verification = &sourcev1.GitRepositoryVerification{SecretRef: meta.LocalObjectReference{Name: "keys"}}
	})
	app := deploy(r, source)
	r.Start()
	awaitSettings(r, "one")
	r.AwaitCondition(source, sourcev1.SourceVerifiedCondition, metav1.ConditionTrue, "")

	r.Repo().Push(settings("unsigned"))
	r.Repo().Poll()
	r.AwaitNotReady(source, "InvalidCommitSignature")
	r.Reconcile(app)
	awaitSettings(r, "one")

	git("tag", "--sign", "--message=v1", "v1.0.0")
	git("push", "origin", "--tags")
	r.Edit(source, func() {
		source.Spec.Reference, source.Spec.Verification.Mode = &sourcev1.GitRepositoryRef{SemVer: "*"}, sourcev1.ModeGitTagAndHEAD
	})
	r.AwaitNotReady(source, "InvalidCommitSignature")
	r.Edit(source, func() { source.Spec.Verification.Mode = sourcev1.ModeGitTag })
	awaitSettings(r, "unsigned")

	pushSigned("untagged")
	git("tag", "v2.0.0")
	git("push", "origin", "--tags")
	r.Repo().Poll()
	r.AwaitNotReady(source, "InvalidGitObject")
}

func TestAGitHubAppFetchesThroughAProxy(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Repo().Push(settings("one"))
	github := r.FakeForge("app", forges.GitHubApp)
	r.Kubectl("delete", "provider", "app")
	address := r.Repo().Behind(func(request *http.Request) bool {
		user, token, _ := request.BasicAuth()
		return user == "x-access-token" && github.HasIssued(token)
	})
	var proxied atomic.Int32
	forward := &httputil.ReverseProxy{Rewrite: func(*httputil.ProxyRequest) { proxied.Add(1) }}
	r.Create(&corev1.Secret{ObjectMeta: r.Meta("proxy"), StringData: map[string]string{"address": r.Serve(forward.ServeHTTP)}})
	r.Kubectl("patch", "secret", "app", "--patch", fmt.Sprintf(`{"stringData":{"githubAppBaseURL":%q}}`, strings.TrimSuffix(github.Address, "/acme/shop")+"/api/v3"))
	source := r.Repo().GitRepository("apps", at(address), func(source *sourcev1.GitRepository) { source.Spec.SecretRef.Name = "app" })
	r.Start()
	r.AwaitNotReady(source, sourcev1.InvalidProviderConfigurationReason)

	r.Edit(source, func() {
		source.Spec.Provider, source.Spec.ProxySecretRef = sourcev1.GitProviderGitHub, &meta.LocalObjectReference{Name: "proxy"}
	})
	r.AwaitReady(source)
	assert.GreaterOrEqual(t, proxied.Load(), int32(3), "the token, the refs and the pack")
}

func TestATarballIsServedOnlyOnRequest(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Repo().Push(settings("one"))
	source, lockstep := r.Repo().GitRepository("apps"), r.Start()
	r.AwaitReady(source)
	assert.Empty(t, source.Status.Artifact.URL)
	assert.NoDirExists(t, filepath.Join(lockstep.StoragePath, "artifacts"))

	lockstep.Restart("--serve-artifacts")
	r.AwaitObject(source, "to have a URL", func() bool { return source.Status.Artifact.URL != "" })
	_, tarball := r.Fetch(http.MethodGet, source.Status.Artifact.URL, "")
	assert.Equal(t, fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(tarball))), source.Status.Artifact.Digest)
	assert.EqualValues(t, len(tarball), *source.Status.Artifact.Size)
}
