package kustomization_test

import (
	"fmt"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

func TestAClaimThatWaitsForAConsumerIsHealthyUntilOneComes(t *testing.T) {
	f := prepare(t)
	f.begin(rig.Files{"a/claim.yaml": fmt.Sprintf(`
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: backups}
spec: {storageClassName: %s, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}`, f.Namespace)})
	// The account may not read storage classes.
	f.Apply(sample.ServiceAccount("tenant"))
	f.Kubectl("create", "rolebinding", "tenant", "--clusterrole=admin", "--serviceaccount="+f.Namespace+":tenant")
	a := f.app("a", waiting, func(s *spec) { s.ServiceAccountName = "tenant" })
	f.awaitPending(a, "/backups: PVC is not Bound. phase: Pending, and its storage class does not exist")

	f.Apply(fmt.Sprintf(`
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: %s}
provisioner: example.com/disks
volumeBindingMode: WaitForFirstConsumer`, f.Namespace))
	f.awaitApplied(a)
	assert.Regexp(t, `Healthy +\S+/backups`, f.Run("status", "a", "--namespace="+f.Namespace).Stdout)
	mark := f.Mark()
	f.push(rig.Files{"a/c.yaml": sample.ConfigMap("c", "1")})
	f.awaitApplied(a)
	assert.Empty(t, f.Requests(mark).On("storageclasses").Where(func(r rig.Request) bool { return r.Verb != "watch" }))

	f.Kubectl("annotate", "pvc/backups", "--field-manager=kube-scheduler", "volume.kubernetes.io/selected-node=one")
	f.awaitPending(a, "/backups: PVC is not Bound")
}

func TestReadyDoesNotWaitForALoadBalancer(t *testing.T) {
	f := start(t, rig.Files{"a/service.yaml": "{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {type: LoadBalancer, ports: [{port: 80}]}}"})
	a := f.app("a", waiting)
	f.awaitApplied(a)
	f.awaitPending(a, "/web: its load balancer has no address")
	f.Kubectl("patch", "service/web", "--subresource=status", "--type=merge", `--patch={"status":{"loadBalancer":{"ingress":[{"ip":"192.0.2.1"}]}}}`)
	f.AwaitCondition(a, meta.HealthyCondition, metav1.ConditionTrue, meta.SucceededReason)
}

func TestAnOnDeleteRolloutIsAwaitedAcrossARestart(t *testing.T) {
	f := start(t, rig.Files{"a/db.yaml": sample.OnDeleteStatefulSet("db", "db:1")})
	a := f.app("a")
	f.AwaitCondition(a, meta.HealthyCondition, metav1.ConditionTrue, meta.SucceededReason)

	const awaited = "/db: 0 of 1 pods have the new template"
	f.push(rig.Files{"a/db.yaml": sample.OnDeleteStatefulSet("db", "db:2")})
	f.awaitPending(a, awaited)
	f.lockstep.Restart()
	f.push(rig.Files{"README.md": "Unrelated."})
	f.awaitPending(a, awaited)

	f.Delete(&corev1.Pod{ObjectMeta: f.Meta("db-0")})
	assert.Equal(t, "Health check passed", f.AwaitCondition(a, meta.HealthyCondition, metav1.ConditionTrue, meta.SucceededReason).Message)
}
