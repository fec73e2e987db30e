package instaclustr_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/reconcilers/api"
	"github.com/lockstep-gitops/lockstep/test/internal/instaclustr"
)

func (s *scene) kstatus(p *peering) status.Status {
	s.t.Helper()
	obj := s.Object("clusterresources.instaclustr.com/v1beta1", "GCPVPCPeering", p.Name)
	s.Get(obj)
	result, err := status.Compute(obj)
	require.NoError(s.t, err)
	return result.Status
}

func TestAPeeringFromCreationToDeletion(t *testing.T) {
	t.Parallel()
	s := newScene(t, instaclustr.Behaviour{})
	provision := s.account.Hold(instaclustr.Provisioning)
	finishDeletion := s.account.Hold(instaclustr.Deletion)
	p := s.createPeering("main")
	assert.EqualValues(t, -1, p.Status.ObservedGeneration)
	assert.Equal(t, status.InProgressStatus, s.kstatus(p))

	s.start()
	s.awaitWaiting(p, "Provisioning")
	assert.Equal(t, status.InProgressStatus, s.kstatus(p))
	provision()
	s.AwaitReady(p)
	assert.Equal(t, status.CurrentStatus, s.kstatus(p))

	require.Len(t, s.account.Peerings(), 1)
	remote := s.account.Peerings()[0]
	assert.ElementsMatch(t, s.request.PeerSubnets, remote.PeerSubnets)
	assert.Equal(t, []string{"shop-prod", "main"}, []string{remote.PeerProjectID, remote.PeerVPCNetworkName})
	assert.Equal(t,
		[]string{remote.ID, remote.Name, "ACTIVE", s.request.CDCID, remote.DataCentreProjectID, remote.DataCentreVPCNetworkName},
		[]string{p.Status.ID, p.Status.Name, p.Status.StatusCode, p.Status.CDCID, p.Status.DataCentreProjectID, p.Status.DataCentreVPCNetworkName})
	assert.Nil(t, p.Status.Intent)
	assert.EqualValues(t, 1, p.Generation, "the spec is never written")

	s.Delete(p)
	s.awaitWaiting(p, "Deleting")
	s.Reconcile(p)
	assert.Contains(t, p.Finalizers, api.Finalizer)
	finishDeletion()
	s.AwaitGone(p)

	assert.Empty(t, s.remoteIDs())
	assert.Equal(t, 1, s.account.Requests(instaclustr.Create))
	assert.Equal(t, 1, s.account.Requests(instaclustr.Delete))
	s.awaitEvents(p, "Normal Created", "Normal Provisioning", "Normal Active", "Normal Deleting", "Normal Deleted")
	secret := s.secret()
	s.Get(secret)
	assert.Empty(t, secret.Finalizers)
}

func TestAnUnchangedPollWritesNothing(t *testing.T) {
	t.Parallel()
	s := newScene(t, instaclustr.Behaviour{})
	lockstep := s.start()
	p := s.readyPeering("main")
	s.awaitEvents(p, "Normal Created", "Normal Active")
	mark, lists := s.Mark(), s.account.Requests(instaclustr.List)

	// Any annotation asks for a poll. Passes don't overlap, so the start of the
	// last one proves that the others have ended.
	for i, poll := range []func(){
		func() { s.annotate(p, "note", "a") },
		func() { lockstep.Restart() },
		func() { s.annotate(p, "note", "b") },
	} {
		gets := s.account.Requests(instaclustr.Get)
		poll()
		s.Eventually(func(c *assert.CollectT) { assert.Greater(c, s.account.Requests(instaclustr.Get), gets, i) })
	}

	assert.Empty(t, s.Requests(mark).Writes())
	assert.Equal(t, lists, s.account.Requests(instaclustr.List))
	for _, request := range s.Requests(0).On("secrets") {
		assert.Contains(t, []string{"get", "patch"}, request.Verb, "Secrets are not cached")
	}
}

func TestTheStateAtInstaclustrShowsInTheConditions(t *testing.T) {
	t.Parallel()
	s := newScene(t, instaclustr.Behaviour{})
	s.start()
	p := s.readyPeering("main")
	enter := func(state, failure string) {
		s.account.SetState(p.Status.ID, state, failure)
		s.Reconcile(p)
	}

	enter("INACTIVE", "")
	assert.Contains(t, s.awaitWaiting(p, "AwaitingPeer"), "until you peer your network main in project shop-prod with network "+
		p.Status.DataCentreVPCNetworkName+" in project "+p.Status.DataCentreProjectID)

	enter("FAILED", "the ranges overlap")
	assert.Contains(t, s.awaitStalled(p, "Failed"), "the ranges overlap")
	assert.Equal(t, "the ranges overlap", p.Status.FailureReason)
	assert.Equal(t, status.FailedStatus, s.kstatus(p))

	enter("MIGRATING", "")
	assert.Contains(t, s.awaitWaiting(p, "UnknownState"), "MIGRATING")

	enter("active", "")
	s.AwaitReady(p)
	assert.Empty(t, p.Status.FailureReason)
	assert.Len(t, p.Status.Conditions, 1)
	assert.Equal(t, 1, s.account.Requests(instaclustr.Create))
}

func TestAPeeringDeletedOutsideIsReportedAndMadeAgain(t *testing.T) {
	t.Parallel()
	s := newScene(t, instaclustr.Behaviour{})
	s.start()
	p := s.readyPeering("main")
	first, uid := p.Status.ID, p.UID

	s.account.Remove(first)
	s.Reconcile(p)
	s.AwaitReady(p)

	assert.NotEqual(t, first, p.Status.ID)
	assert.Equal(t, []string{p.Status.ID}, s.remoteIDs())
	assert.Equal(t, uid, p.UID)
	s.awaitEvents(p, "Normal Created", "Normal Active", "Warning Vanished", "Normal Created", "Normal Active")
}

func TestNoErrorCountsAsGone(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		status int
		reason string
	}{
		"401":                          {http.StatusUnauthorized, "CredentialsRejected"},
		"403":                          {http.StatusForbidden, "CredentialsRejected"},
		"404 for what is still listed": {http.StatusNotFound, "StillListed"},
		"429":                          {http.StatusTooManyRequests, "Retrying"},
		"503":                          {http.StatusServiceUnavailable, "Retrying"},
		"no answer":                    {0, "Retrying"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newScene(t, instaclustr.Behaviour{})
			s.start()
			p := s.readyPeering("main")
			id := p.Status.ID
			check := func() {
				s.Reconcile(p)
				assert.Equal(t, tc.reason, p.Status.Conditions[0].Reason)
				assert.Equal(t, id, p.Status.ID)
				assert.Equal(t, []string{id}, s.remoteIDs())
			}

			fault := s.account.Inject(instaclustr.Fault{Call: instaclustr.Get, Status: tc.status})
			check()
			s.Delete(p)
			check()

			fault.Lift()
			s.RequestReconcile(p)
			s.AwaitGone(p)
			assert.Empty(t, s.remoteIDs())
		})
	}
}

func TestAFailedDeletionIsRepeated(t *testing.T) {
	t.Parallel()
	s := newScene(t, instaclustr.Behaviour{})
	s.start()
	p := s.readyPeering("main")
	s.account.Inject(instaclustr.Fault{Call: instaclustr.Delete, Status: http.StatusBadGateway, Times: 1})
	s.account.Inject(instaclustr.Fault{Call: instaclustr.Delete, AfterEffect: true, Times: 1})

	s.Delete(p)
	s.AwaitGone(p)

	assert.Empty(t, s.remoteIDs())
	assert.Equal(t, 2, s.account.Requests(instaclustr.Delete))
}

func TestARefusedRequestStallsAndLeavesNothingToWaitFor(t *testing.T) {
	t.Parallel()
	s := newScene(t, instaclustr.Behaviour{})
	s.request.PeerSubnets = []string{"203.0.113.0/24"}
	s.start()
	p := s.createPeering("main")

	assert.Contains(t, s.awaitStalled(p, "Refused"), "400 Bad Request: 203.0.113.0/24 is not a private subnet")
	assert.Nil(t, p.Status.Intent)
	s.Delete(p)
	s.AwaitGone(p)
}

func TestAThrottledRequestIsRepeated(t *testing.T) {
	t.Parallel()
	s := newScene(t, instaclustr.Behaviour{})
	s.account.Inject(instaclustr.Fault{Call: instaclustr.Create, Status: http.StatusTooManyRequests, Times: 2})
	s.start()

	p := s.readyPeering("main")

	assert.Equal(t, []string{p.Status.ID}, s.remoteIDs())
	s.awaitEvents(p, "Warning Retrying", "Normal Created", "Normal Active")
}

func TestRightsInOneNamespaceSuffice(t *testing.T) {
	t.Parallel()
	s := newScene(t, instaclustr.Behaviour{VisibilityLag: time.Second, ProvisioningTime: 2 * time.Second, DeletionTime: time.Second})
	s.Apply(`
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: lockstep}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: ` + s.Namespace + `}]
`)
	s.StartAs(s.Namespace, "--instaclustr-url="+s.service.URL)

	p := s.readyPeering("main")
	assert.Equal(t, []string{p.Status.ID}, s.remoteIDs())
	s.Delete(p)
	s.AwaitGone(p)
	assert.Empty(t, s.remoteIDs())
}
