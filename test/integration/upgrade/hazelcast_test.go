package upgrade_test

import (
	"fmt"
	"net"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
	"github.com/lockstep-gitops/lockstep/test/internal/memberhost"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/witness"
)

// The map has no backups, so it survives only if each member hands it over. The cluster names
// no version and no memory, whose defaults have changed.
const hazelcastWithMap = `---
apiVersion: hazelcast.com/v1alpha1
kind: Map
metadata: {name: %[1]s}
spec: {hazelcastResourceName: %[1]s, backupCount: 0}
---
apiVersion: hazelcast.com/v1alpha1
kind: Hazelcast
metadata: {name: %[1]s}
spec: {clusterSize: %[2]d, repository: %[3]s, jet: {enabled: false}}
`

func TestAnUpgradeRollsHazelcastsAndLosesNoEntry(t *testing.T) {
	const entries = 1000
	r := rig.New(t)
	upgrade := r.UsePreviousRelease()
	r.HostMembers(r.Namespace)
	lockstep := r.Start()
	manifests := fmt.Sprintf(hazelcastWithMap, "one", 1, memberhost.Repository) + fmt.Sprintf(hazelcastWithMap, "three", 3, memberhost.Repository)
	for _, obj := range r.Apply(manifests) {
		r.AwaitReady(obj)
	}
	asClient := func(hz *v1alpha1.Hazelcast, work func(witness.Witness) error) {
		w, err := witness.Connect(t.Context(), net.JoinHostPort(hz.Status.Members[0].IP, "5701"), hz.Spec.ClusterName)
		require.NoError(t, err)
		defer w.Close()
		require.NoError(t, work(w))
	}
	podUIDs := func() (uids []types.UID) {
		var pods corev1.PodList
		assert.NoError(t, r.Client.List(t.Context(), &pods, client.InNamespace(r.Namespace)))
		for _, pod := range pods.Items {
			uids = append(uids, pod.UID)
		}
		return uids
	}
	clusters := []*v1alpha1.Hazelcast{{ObjectMeta: r.Meta("one")}, {ObjectMeta: r.Meta("three")}}
	for _, hz := range clusters {
		r.AwaitReady(hz)
		asClient(hz, func(w witness.Witness) error { return w.Fill(t.Context(), hz.Name, entries) })
	}
	before := podUIDs()

	lockstep.Stop()
	upgrade()
	r.Apply(manifests)
	lockstep.Restart()
	// Without a roll the test would show nothing.
	for _, uid := range slices.Backward(before) {
		r.Await("a pod to be replaced", func() error {
			if slices.Contains(podUIDs(), uid) {
				return fmt.Errorf("%s is still there", uid)
			}
			return nil
		})
	}
	for _, hz := range clusters {
		r.Reconcile(hz)
		r.AwaitReady(hz)
		asClient(hz, func(w witness.Witness) error { return w.Verify(t.Context(), hz.Name, entries) })

		set := &appsv1.StatefulSet{ObjectMeta: r.Meta(hz.Name)}
		r.AwaitObject(set, "to record its roll", func() bool { return set.Status.CurrentRevision == set.Status.UpdateRevision })
		assert.Equal(t, memberhost.Repository+":5.4.0", set.Spec.Template.Spec.Containers[0].Image)
		assert.Empty(t, set.Spec.Template.Spec.Containers[0].Resources)
	}
	assert.Len(t, podUIDs(), len(before))
}
