package upgrade_test

import (
	"fmt"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lockstep-gitops/lockstep/test/internal/instaclustr"
)

// The previous release recorded neither a mirror's account nor that its deletion was requested.
func TestMirrorsOfThePreviousReleaseAreRenamedMissedAndDeletedSafely(t *testing.T) {
	s := newScene(t)
	upgrade := s.UsePreviousRelease()
	service, err := instaclustr.Start(t.Context())
	require.NoError(t, err)
	account, cluster := service.NewAccount(instaclustr.Behaviour{}), uuid.NewString()
	finishDeletion := account.Hold(instaclustr.Deletion)
	s.Create(&corev1.Secret{ObjectMeta: s.Meta("instaclustr"), StringData: map[string]string{"username": account.Username, "apiKey": account.APIKey}})
	apply := func(name, topics string) *unstructured.Unstructured {
		return s.Apply(fmt.Sprintf(`
apiVersion: kafkamanagement.instaclustr.com/v1beta1
kind: Mirror
metadata: {name: %s}
spec:
  {kafkaConnectClusterId: %s, targetLatency: 30000, maxTasks: 2, topicsRegex: %s,
   sourceCluster: [{alias: east, managedCluster: [{sourceKafkaClusterId: %[2]s}]}]}`, name, cluster, topics))[0]
	}
	awaitID := func(mirror *unstructured.Unstructured) string {
		s.AwaitReady(mirror)
		id, _, _ := unstructured.NestedString(mirror.Object, "status", "id")
		return id
	}
	lockstep := s.Start("--instaclustr-url=" + service.URL)
	old, missed, doomed := apply("old", "orders"), apply("missed", "audit"), apply("doomed", "logs")
	keptID, missedID, doomedID := awaitID(old), awaitID(missed), awaitID(doomed)
	s.Delete(doomed)
	s.AwaitCondition(doomed, meta.ReconcilingCondition, metav1.ConditionTrue, "Deleting")
	lockstep.Stop()

	account.Remove(missedID)
	renamed, anew := apply("renamed", "orders"), apply("anew", "logs")
	s.Delete(old)
	upgrade()
	lockstep.Restart()

	assert.Equal(t, keptID, awaitID(renamed))
	s.AwaitCondition(missed, meta.StalledCondition, metav1.ConditionTrue, "Vanished")
	assert.Contains(t, s.AwaitCondition(anew, meta.ReconcilingCondition, metav1.ConditionTrue, "AwaitingTwin").Message, doomedID)
	finishDeletion()
	s.RequestReconcile(doomed)
	s.AwaitGone(doomed)
	s.AwaitGone(old)
	assert.Equal(t, []string{keptID, awaitID(anew)}, account.IDs(instaclustr.KafkaMirror))
}
