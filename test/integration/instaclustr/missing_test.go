package instaclustr_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/lockstep-gitops/lockstep/reconcilers/api"
	kafka "github.com/lockstep-gitops/lockstep/reconcilers/api/kafkamanagement/v1beta1"
	"github.com/lockstep-gitops/lockstep/test/internal/instaclustr"
)

func TestADeletedMirrorIsMadeAgainOnlyOnRequest(t *testing.T) {
	t.Parallel()
	s := newScene(t, instaclustr.Behaviour{})
	s.start()
	m := s.createMirror(external(kafka.ExternalCluster{SourceConnectionProperties: properties}))
	s.AwaitReady(m)
	first := m.Status.ID

	s.account.Remove(first)
	s.Reconcile(m)
	assert.Contains(t, s.awaitStalled(m, "Vanished"), api.RecreateAnnotation+"="+first)
	assert.Empty(t, m.Status.State)

	// A new name doesn't ask for a new mirror.
	renamed := &kafka.Mirror{ObjectMeta: s.Meta("renamed"), Spec: m.Spec}
	s.Create(renamed)
	s.Delete(m)
	s.AwaitGone(m)
	s.awaitStalled(renamed, "Vanished")
	assert.Equal(t, 1, s.account.Requests(instaclustr.Create))

	s.annotate(renamed, api.RecreateAnnotation, first)
	s.AwaitReady(renamed)
	assert.Equal(t, []string{renamed.Status.ID}, s.account.IDs(instaclustr.KafkaMirror))

	// The annotation stays, and counts for no later mirror. Nor does a lost cluster hold up the deletion.
	s.account.RemoveCluster(s.request.CDCID)
	s.Reconcile(renamed)
	s.awaitStalled(renamed, "Vanished")
	s.Delete(renamed)
	s.AwaitGone(renamed)
	assert.Equal(t, 2, s.account.Requests(instaclustr.Create))
}

func TestAResourceThatStaysHiddenIsNeitherForgottenNorMadeTwice(t *testing.T) {
	t.Parallel()
	s := newScene(t, instaclustr.Behaviour{})
	show := s.account.Hold(instaclustr.Visibility)
	s.account.Inject(instaclustr.Fault{Call: instaclustr.Create, Kind: instaclustr.KafkaMirror, AfterEffect: true, Times: 1})
	s.start()
	all := s.createOneOfEachKind()
	patient, deleted, impatient, unanswered := all[0], all[1], all[2], all[3]
	for _, o := range all {
		s.awaitWaiting(o.Unstructured, "CreationUnconfirmed")
		s.expireIntent(o.Unstructured)
		s.awaitStalled(o.Unstructured, "OutcomeUnknown")
	}
	s.Delete(deleted.Unstructured)
	s.Reconcile(deleted.Unstructured)
	assert.Contains(t, s.awaitStalled(deleted.Unstructured, "OutcomeUnknown"), api.KeepAnnotation)
	assert.Equal(t, len(all), s.account.Requests(instaclustr.Create))

	// A person wrongly says that it doesn't exist.
	hidden := impatient.status("id")
	s.annotate(impatient.Unstructured, api.RecreateAnnotation, hidden)
	s.awaitWaiting(impatient.Unstructured, "CreationUnconfirmed")
	show()
	for _, o := range all {
		s.RequestReconcile(o.Unstructured)
	}

	assert.Contains(t, s.awaitStalled(impatient.Unstructured, "Duplicate"), hidden+" has appeared")
	s.account.Remove(hidden)
	s.RequestReconcile(impatient.Unstructured)
	assert.Contains(t, s.awaitStalled(unanswered.Unstructured, "AmbiguousMatch"), "so late")
	s.annotate(unanswered.Unstructured, api.AdoptAnnotation, s.account.IDs(unanswered.kind)[0])
	s.awaitOnlyRemote([]specimen{patient, impatient, unanswered})
	s.awaitNoRemote([]specimen{deleted})
}

func TestAListThatNamesNoAccountProvesNothing(t *testing.T) {
	t.Parallel()
	behaviour := instaclustr.Behaviour{BareEmptyLists: true}
	s := newScene(t, behaviour)
	s.account.AddCluster("Kafka", "bus", instaclustr.DataCentre{ID: s.request.CDCID, Name: "east"})
	empty := s.service.NewAccount(behaviour)
	s.start()
	all := s.createOneOfEachKind()
	s.awaitOnlyRemote(all)

	s.setCredentials(empty.Username, empty.APIKey)
	s.deleteAll(all)
	for _, o := range all {
		s.awaitStalled(o.Unstructured, "UnknownAccount")
		assert.Equal(t, s.account.ID, o.status("accountId"))
		assert.Equal(t, []string{o.status("id")}, s.account.IDs(o.kind))
	}

	s.finishDeletionWithOwnKey(all)
}
