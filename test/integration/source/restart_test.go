package source_test

import (
	"errors"
	"fmt"
	"os"
	"testing"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/test/internal/rig"
)

func TestRestartWithTheForgeDown(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	repo, proxy := r.Repo(), r.Repo().Proxy()
	repo.Push(settings("one"))
	repo.Push(rig.Files{"notes.yaml": "not: an object"})
	source := repo.GitRepository("apps", at(proxy.URL), func(source *sourcev1.GitRepository) { source.Spec.Ignore = new("notes.yaml") })
	lockstep := r.Start()
	r.AwaitReady(source)
	repo.Push(settings("two"))
	r.Reconcile(source)
	artifact := source.Status.Artifact.DeepCopy()

	lockstep.Kill()
	proxy.Break()
	secret := &corev1.Secret{ObjectMeta: r.Meta(repo.Secret)}
	r.Edit(secret, func() { secret.Data["password"] = []byte("rotated meanwhile") })
	deploy(r, source)
	lockstep.Restart()

	awaitSettings(r, "two")
	r.AwaitNotReady(source, "GitOperationFailed")
	assert.ElementsMatch(t, failing("GitOperationFailed", "ArtifactInStorage=True/Succeeded"), conditions(source))
	assert.Equal(t, artifact, source.Status.Artifact)
}

func TestASuspendedSourceKeepsItsCommitAcrossRestarts(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	repo, proxy := r.Repo(), r.Repo().Proxy()
	repo.Push(settings("frozen"))
	source := repo.GitRepository("apps", at(proxy.URL))
	deploy(r, source)
	lockstep := r.Start()
	applied := awaitSettings(r, "frozen")
	r.Edit(source, func() { source.Spec.Suspend = true })
	artifact := source.Status.Artifact.DeepCopy()
	lockstep.Stop()
	repo.Push(settings("later"))

	calls := len(proxy.Calls())
	r.Delete(applied)
	lockstep.Restart()
	awaitSettings(r, "frozen")
	assert.Len(t, proxy.Calls(), calls, "the commit came from disk")

	lockstep.Stop()
	require.NoError(t, os.RemoveAll(lockstep.StoragePath))
	proxy.Break()
	r.Delete(applied)
	lockstep.Restart()
	r.AwaitNotReady(source, "GitOperationFailed")
	assert.ElementsMatch(t, failing("GitOperationFailed"), conditions(source))

	proxy.Mend()
	awaitSettings(r, "frozen")
	r.AwaitReady(source)
	assert.Equal(t, artifact, source.Status.Artifact)
}

func TestNothingIsPublishedBeforeTheStatusSaysSo(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	repo := r.Repo()
	repo.Push(settings("one"))
	source := repo.GitRepository("apps")
	app := deploy(r, source)
	lockstep := r.Start()
	awaitSettings(r, "one")

	policy := r.Apply(fmt.Sprintf(frozenArtifactPolicy, r.Namespace))
	r.Await("the policy to take effect", func() error {
		patch := client.RawPatch(types.MergePatchType, []byte(`{"status":{"artifact":{"revision":"other"}}}`))
		if err := r.Client.Status().Patch(t.Context(), source.DeepCopy(), patch, client.DryRunAll); !apierrors.IsInvalid(err) {
			return errors.Join(errors.New("it refuses nothing yet"), err)
		}
		return nil
	})
	repo.Push(settings("two"))
	r.RequestReconcile(source)
	lockstep.AwaitLog("the artifact is frozen")
	r.Reconcile(app)
	assert.Equal(t, source.Status.Artifact.Revision, app.Status.LastAttemptedRevision)

	r.Delete(policy[1])
	awaitSettings(r, "two")
}

const frozenArtifactPolicy = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: %[1]s}
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}
    resourceRules:
      - {apiGroups: [source.toolkit.fluxcd.io], apiVersions: [v1], operations: [UPDATE], resources: [gitrepositories/status]}
  validations:
    - {expression: object.status.artifact.revision == oldObject.status.artifact.revision, message: the artifact is frozen}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: %[1]s}
spec: {policyName: %[1]s, validationActions: [Deny]}
`
