package instaclustr_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kafka "github.com/lockstep-gitops/lockstep/reconcilers/api/kafkamanagement/v1beta1"
	"github.com/lockstep-gitops/lockstep/test/internal/instaclustr"
)

func (s *scene) createMirror(source kafka.SourceCluster) *kafka.Mirror {
	s.t.Helper()
	source.Alias = "east"
	m := &kafka.Mirror{ObjectMeta: s.Meta("orders"), Spec: kafka.MirrorSpec{
		KafkaConnectClusterID: s.request.CDCID, TargetLatency: 30000, MaxTasks: 2, TopicsRegex: "orders-0",
		SourceCluster: []kafka.SourceCluster{source},
	}}
	s.Create(m)
	return m
}

func external(cluster kafka.ExternalCluster) kafka.SourceCluster {
	return kafka.SourceCluster{ExternalCluster: []kafka.ExternalCluster{cluster}}
}

func TestAMirrorFromCreationToDeletion(t *testing.T) {
	t.Parallel()
	for reading, behaviour := range readings {
		t.Run(reading, func(t *testing.T) {
			t.Parallel()
			s := newScene(t, behaviour)
			provision, finishDeletion := s.account.Hold(instaclustr.Provisioning), s.account.Hold(instaclustr.Deletion)
			s.start()
			m := s.createMirror(kafka.SourceCluster{ManagedCluster: []kafka.ManagedCluster{{SourceKafkaClusterID: anyUUID, UsePrivateIPs: true}}})
			s.awaitWaiting(m, "Provisioning")
			provision()
			s.AwaitReady(m)

			settings, _ := s.account.Mirror(m.Status.ID)
			want := s.mirrorRequest(0)
			want.Sources = []instaclustr.Source{{Alias: "east", Managed: []instaclustr.ManagedSource{{ClusterID: anyUUID, UsePrivateIPs: true}}}}
			assert.Equal(t, want, settings)
			assert.Equal(t, "IN_SYNC", m.Status.State)
			s.AwaitCondition(m, kafka.InSyncCondition, metav1.ConditionTrue, "InSync")
			assert.Equal(t, []kafka.Connector{{Name: m.Status.ConnectorName, Status: "RUNNING"}}, m.Status.Connectors)
			var topics []string
			for _, topic := range m.Status.MirroredTopics {
				topics = append(topics, fmt.Sprint(topic.Name, " ", topic.AverageLatency.AsFloat64Slow(), topic.AverageRate.AsFloat64Slow()))
			}
			assert.Equal(t, []string{"audit 8 0.25", "orders 12.5 340"}, topics)

			s.Delete(m)
			s.awaitWaiting(m, "Deleting")
			s.Reconcile(m)
			finishDeletion()
			s.AwaitGone(m)
			assert.Empty(t, s.account.IDs(instaclustr.KafkaMirror))
			assert.Equal(t, 1, s.account.Requests(instaclustr.Delete))
		})
	}
}

func TestAChangeInTheConsoleIsReportedAndPutBack(t *testing.T) {
	t.Parallel()
	s := newScene(t, instaclustr.Behaviour{})
	s.start()
	m := s.createMirror(external(kafka.ExternalCluster{SourceConnectionProperties: properties}))
	s.AwaitReady(m)
	s.Edit(m, func() { m.Spec.TargetLatency = 5000 })
	s.AwaitReady(m)
	assert.EqualValues(t, 5000, m.Status.TargetLatency)

	s.account.SetTargetLatency(m.Status.ID, 90000)
	s.Reconcile(m)
	s.AwaitReady(m)

	settings, _ := s.account.Mirror(m.Status.ID)
	assert.Equal(t, 5000, settings.TargetLatency)
	s.awaitEvents(m, "Normal Created", "Normal InSync", "Normal Updated", "Normal InSync", "Warning Drifted", "Normal InSync")
	events := s.Events(m)
	drifted := events[slices.IndexFunc(events, func(e corev1.Event) bool { return e.Reason == "Drifted" })]
	assert.Contains(t, drifted.Message, "targetLatency was 90000, not 5000")
}

// The scene checks that the password is shown nowhere.
func TestConnectionPropertiesComeFromASecretAndStaySecret(t *testing.T) {
	t.Parallel()
	s := newScene(t, instaclustr.Behaviour{})
	s.start()
	m := s.createMirror(external(kafka.ExternalCluster{SourceConnectionPropertiesSecretRef: &kafka.SecretKeyRef{Name: "brokers"}}))
	assert.Contains(t, s.awaitWaiting(m, "AwaitingReference"), "no Secret brokers with the key properties")

	secret := &corev1.Secret{ObjectMeta: s.Meta("brokers"), StringData: map[string]string{"properties": "a=b\nssl.key.password=" + brokerPassword}}
	s.Create(secret)
	s.RequestReconcile(m)
	assert.Contains(t, s.awaitStalled(m, "Refused"), "400 Bad Request: no brokers are named in ***")

	s.Edit(secret, func() { secret.Data["properties"] = []byte("\ufeff" + properties) })
	s.RequestReconcile(m)
	s.AwaitReady(m)
	settings, _ := s.account.Mirror(m.Status.ID)
	assert.Equal(t, s.mirrorRequest(0), settings)

	s.Delete(secret)
	s.account.SetState(m.Status.ID, "OUT_OF_SYNC", "")
	s.Reconcile(m)
	assert.Equal(t, "OutOfSync", s.AwaitReady(m).Reason)
	s.AwaitCondition(m, kafka.InSyncCondition, metav1.ConditionFalse, "OutOfSync")
	s.account.SetState(m.Status.ID, "OUT_OF_SYNC", "the brokers refused")
	s.Reconcile(m)
	assert.Contains(t, s.awaitStalled(m, "Failed"), m.Status.ConnectorName)
	require.Len(t, m.Status.Connectors, 1)
	assert.Equal(t, "FAILED", m.Status.Connectors[0].Status)
}
