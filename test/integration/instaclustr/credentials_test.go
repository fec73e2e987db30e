package instaclustr_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/test/internal/instaclustr"
)

func TestASecretDeletedAloneGoesAndDeletionThenAsksForIt(t *testing.T) {
	t.Parallel()
	s := newScene(t, instaclustr.Behaviour{})
	s.start()
	p := s.readyPeering("main")

	s.Delete(s.secret())
	s.RequestReconcile(p)
	assert.Contains(t, s.awaitWaiting(p, "CredentialsMissing"), "is being deleted")
	s.AwaitGone(s.secret())

	s.Delete(p)
	assert.Contains(t, s.awaitWaiting(p, "CredentialsMissing"), "doesn't exist; the deletion at Instaclustr waits")
	assert.Len(t, s.remoteIDs(), 1)

	s.setCredentials(s.account.Username, s.account.APIKey)
	s.RequestReconcile(p)
	s.AwaitGone(p)
	assert.Empty(t, s.remoteIDs())
}

func TestFaultyCredentialsAreExplained(t *testing.T) {
	t.Parallel()
	s := newScene(t, instaclustr.Behaviour{})
	s.Delete(s.secret())
	s.start()
	p, unused := s.createPeering("main"), s.createPeering("unused")
	assert.Equal(t, "Secret "+s.Namespace+"/instaclustr doesn't exist; it must have the keys username and apiKey",
		s.awaitWaiting(p, "CredentialsMissing"))

	// What was never requested needs no credentials to go.
	s.awaitWaiting(unused, "CredentialsMissing")
	s.Delete(unused)
	s.AwaitGone(unused)

	s.setCredentials(s.account.Username, "")
	s.Reconcile(p)
	assert.Contains(t, s.awaitWaiting(p, "CredentialsMissing"), "has no apiKey")

	s.setCredentials(s.account.Username, "wrong")
	s.Reconcile(p)
	assert.Contains(t, s.awaitStalled(p, "CredentialsRejected"), "401")

	s.setCredentials(s.account.Username, s.account.APIKey)
	s.Reconcile(p)
	s.AwaitReady(p)
}

func TestAnotherAccountsKeyDoesNotMakeAPeeringGone(t *testing.T) {
	t.Parallel()
	s := newScene(t, instaclustr.Behaviour{})
	other := s.service.NewAccount(instaclustr.Behaviour{})
	s.start()
	p := s.readyPeering("main")

	s.setCredentials(other.Username, other.APIKey)
	s.Reconcile(p)
	assert.Contains(t, s.awaitStalled(p, "WrongAccount"), s.account.ID)
	s.Delete(p)
	s.awaitStalled(p, "WrongAccount")
	assert.Empty(t, other.Peerings())

	s.setCredentials(s.account.Username, s.account.APIKey)
	s.RequestReconcile(p)
	s.AwaitGone(p)
	assert.Empty(t, s.remoteIDs())
}

func TestTheSecretOutlastsPeeringsRemovedWithIt(t *testing.T) {
	t.Parallel()
	s := newScene(t, instaclustr.Behaviour{})
	lockstep := s.start()
	first := s.readyPeering("first")
	s.request.PeerVPCNetworkName = "other"
	second := s.readyPeering("second")

	// The worst order: the Secret first, with a poll and a restart in between.
	s.Delete(s.secret())
	s.Reconcile(second)
	lockstep.Kill()
	s.Delete(first)
	s.Delete(second)
	lockstep.Restart()

	s.AwaitGone(first)
	s.AwaitGone(second)
	s.AwaitGone(s.secret())
	assert.Empty(t, s.remoteIDs())
}

func TestDeletingTheNamespaceNeitherLeaksNorHangs(t *testing.T) {
	t.Parallel()
	s := newScene(t, instaclustr.Behaviour{})
	finishDeletion := s.account.Hold(instaclustr.Deletion)
	s.start()
	p, secret := s.readyPeering("main"), s.secret()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.Namespace}}

	s.Delete(namespace)
	s.AwaitObject(secret, "to be deleted", func() bool { return secret.DeletionTimestamp != nil })
	s.awaitWaiting(p, "Deleting")
	finishDeletion()

	s.AwaitGone(namespace)
	assert.Empty(t, s.remoteIDs())
}

func TestAPeeringRemovedByForceLetsGoOfTheSecret(t *testing.T) {
	t.Parallel()
	s := newScene(t, instaclustr.Behaviour{})
	s.account.Hold(instaclustr.Deletion)
	s.start()
	p, secret := s.readyPeering("main"), s.secret()
	s.Get(secret)
	assert.Equal(t, []string{"gcpvpcpeering.lockstep.gitops/main"}, secret.Finalizers)
	s.Delete(p)
	s.awaitWaiting(p, "Deleting")

	s.Edit(p, func() { p.Finalizers = nil })

	s.Delete(secret)
	s.AwaitGone(secret)
}
