package instaclustr_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/reconcilers/api"
	"github.com/lockstep-gitops/lockstep/test/internal/instaclustr"
)

const operatorFinalizer = "instaclustr.com/deletionFinalizer"

// leftByOperator makes the nth object of a kind as Instaclustr's operator leaves it.
func (s *scene) leftByOperator(kind instaclustr.Kind, n int, id string, finalizers ...string) specimen {
	s.t.Helper()
	o := s.newSpecimen(kind, n)
	o.SetFinalizers(finalizers)
	o.SetAnnotations(map[string]string{"instaclustr.com/resourceState": "created"})
	s.Create(o.Unstructured)
	s.patchStatus(o.Unstructured, fmt.Sprintf(`{"id":%q}`, id))
	return o
}

func TestWhatTheOperatorMadeIsTakenOverInPlace(t *testing.T) {
	t.Parallel()
	for name, finalizers := range map[string][]string{"with its finalizer": {operatorFinalizer}, "without": nil} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newScene(t, instaclustr.Behaviour{})
			var all []specimen
			for _, kind := range kinds {
				all = append(all, s.leftByOperator(kind, 0, s.addRemote(kind, 0), finalizers...))
			}

			s.start()
			s.awaitOnlyRemote(all)

			for _, o := range all {
				assert.Equal(t, []string{api.Finalizer}, o.GetFinalizers())
			}
			assert.Zero(t, s.account.Requests(instaclustr.Create)+s.account.Requests(instaclustr.Update))
			s.deleteAll(all)
			s.awaitNoRemote(all)
		})
	}
}

func TestADeletionThatTheOperatorLeftIsFinished(t *testing.T) {
	t.Parallel()
	s := newScene(t, instaclustr.Behaviour{})
	var all []specimen
	for _, kind := range kinds {
		all = append(all, s.leftByOperator(kind, 0, s.addRemote(kind, 0), operatorFinalizer))
	}
	s.deleteAll(all)

	s.start()

	s.awaitNoRemote(all)
}

func TestAnotherAccountsKeyAtTheTakeoverMakesNothingGone(t *testing.T) {
	t.Parallel()
	s := newScene(t, instaclustr.Behaviour{})
	other := s.service.NewAccount(instaclustr.Behaviour{})
	s.setCredentials(other.Username, other.APIKey)
	var all []specimen
	for _, kind := range kinds {
		all = append(all, s.leftByOperator(kind, 0, s.addRemote(kind, 0), operatorFinalizer))
	}
	s.start()

	for _, o := range all {
		s.Reconcile(o.Unstructured)
		require.Equal(t, []string{o.status("id")}, s.account.IDs(o.kind), o.kind)
		s.Delete(o.Unstructured)
		s.Reconcile(o.Unstructured)
		assert.Contains(t, s.awaitStalled(o.Unstructured, ""), "another account")
	}
	assert.Zero(t, other.Requests(instaclustr.Create))

	s.finishDeletionWithOwnKey(all)
}

func TestAPeeringThatTheOperatorSawGoIsMadeAgainOnlyOnRequest(t *testing.T) {
	t.Parallel()
	s := newScene(t, instaclustr.Behaviour{})
	o := s.leftByOperator(instaclustr.GCPPeering, 0, anyUUID, operatorFinalizer)
	s.patchStatus(o.Unstructured, `{"statusCode":"DELETED"}`)

	s.start()

	// The operator recorded no account, so only the data centre can show that this is the one.
	s.awaitStalled(o.Unstructured, "UnknownAccount")
	s.account.AddCluster("Redis", "cache", instaclustr.DataCentre{ID: s.request.CDCID, Name: "east"})
	s.RequestReconcile(o.Unstructured)
	s.awaitStalled(o.Unstructured, "Vanished")
	assert.Zero(t, s.account.Requests(instaclustr.Create))

	s.annotate(o.Unstructured, api.RecreateAnnotation, anyUUID)
	s.awaitOnlyRemote([]specimen{o})
}

// The operator admitted edits that it never sent.
func TestASpecThatNoLongerDescribesItsResourceStalls(t *testing.T) {
	t.Parallel()
	s := newScene(t, instaclustr.Behaviour{})
	fields := map[instaclustr.Kind]string{
		instaclustr.GCPPeering: "peerVpcNetworkName", instaclustr.AWSPeering: "peerVpcId",
		instaclustr.AzurePeering: "peerVirtualNetworkName", instaclustr.KafkaMirror: "topicsRegex",
	}
	var all []specimen
	for _, kind := range kinds {
		all = append(all, s.leftByOperator(kind, 0, s.addRemote(kind, 1), operatorFinalizer))
	}
	s.start()

	for _, o := range all {
		assert.Contains(t, s.awaitStalled(o.Unstructured, "SpecMismatch"), "in "+fields[o.kind]+", which")
	}

	s.deleteAll(all)
	s.awaitNoRemote(all)
	assert.Zero(t, s.account.Requests(instaclustr.Create))
}

func TestAnObjectThatLostItsIDAdoptsByAnnotation(t *testing.T) {
	t.Parallel()
	s := newScene(t, instaclustr.Behaviour{MaskProperties: true})
	var all []specimen
	for _, kind := range kinds {
		s.addRemote(kind, 0)
		all = append(all, s.leftByOperator(kind, 0, "", operatorFinalizer))
	}
	s.start()

	for _, o := range all {
		id := s.account.IDs(o.kind)[0]
		assert.Contains(t, s.awaitStalled(o.Unstructured, "AlreadyExists"), id)
		s.annotate(o.Unstructured, api.AdoptAnnotation, id)
	}

	s.awaitOnlyRemote(all)
	assert.Zero(t, s.account.Requests(instaclustr.Create))
}

func TestAKeptResourceOutlivesItsObjectAndASlipDeletesNothing(t *testing.T) {
	t.Parallel()
	s := newScene(t, instaclustr.Behaviour{})
	s.start()
	all := s.createOneOfEachKind()
	s.awaitOnlyRemote(all)

	for _, o := range all {
		s.annotate(o.Unstructured, api.KeepAnnotation, "yes")
		s.Delete(o.Unstructured)
		assert.Contains(t, s.awaitStalled(o.Unstructured, "InvalidAnnotation"), `"yes"`)
		s.annotate(o.Unstructured, api.KeepAnnotation, "true")
		s.AwaitGone(o.Unstructured)
		assert.Len(t, s.account.IDs(o.kind), 1)
	}

	assert.Zero(t, s.account.Requests(instaclustr.Delete))
	s.Delete(s.secret())
	s.AwaitGone(s.secret())
}
