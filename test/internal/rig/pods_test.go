package rig_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/test/internal/rig"
)

func TestRolloutStallsOnAnImageThatIsNeverReady(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Kubectl("create", "deployment", "web", "--image=web:1", "--replicas=2")
	web := &appsv1.Deployment{ObjectMeta: r.Meta("web")}
	r.AwaitCondition(web, "Available", metav1.ConditionTrue, "")

	r.Edit(web, func() { web.Spec.Template.Spec.Containers[0].Image = "web:never-ready" })
	r.Eventually(func(c *assert.CollectT) {
		var pending corev1.PodList
		require.NoError(c, r.Client.List(t.Context(), &pending, client.InNamespace(r.Namespace), client.MatchingFields{"status.phase": "Pending"}))
		require.Len(c, pending.Items, 1)
		containers := pending.Items[0].Status.ContainerStatuses
		require.Len(c, containers, 1)
		assert.Equal(c, "ImagePullBackOff", containers[0].State.Waiting.Reason)
	})

	r.Edit(web, func() { web.Spec.Template.Spec.Containers[0].Image = "web:2" })
	r.Kubectl("rollout", "status", "deployment/web")
}

func TestStatefulSetBecomesReady(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Apply(`
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: 2
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec: {containers: [{name: db, image: failover-db}]}
`)

	db := &appsv1.StatefulSet{ObjectMeta: r.Meta("db")}
	r.AwaitObject(db, "to have two ready pods", func() bool { return db.Status.ReadyReplicas == 2 })
}

func TestJobEndsAsItsImageSays(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	start := func(image string) *batchv1.Job {
		job := &batchv1.Job{ObjectMeta: r.Meta(image), Spec: batchv1.JobSpec{
			BackoffLimit: new(int32(0)),
			Template: corev1.PodTemplateSpec{Spec: corev1.PodSpec{
				RestartPolicy: corev1.RestartPolicyNever,
				Containers:    []corev1.Container{{Name: "main", Image: image}},
			}},
		}}
		r.Create(job)
		return job
	}
	succeeding, failing, endless := start("succeed"), start("fail"), start("endless")

	r.AwaitCondition(succeeding, "Complete", metav1.ConditionTrue, "")
	r.AwaitCondition(failing, "Failed", metav1.ConditionTrue, "BackoffLimitExceeded")
	r.AwaitObject(endless, "to have a running pod", func() bool { return endless.Status.Ready != nil && *endless.Status.Ready == 1 })
}
