// Package hazelcast_test drives the lockstep binary against a real API server
// and, where a test says so, real Hazelcast members.
package hazelcast_test

import (
	"fmt"
	"net"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
	"github.com/lockstep-gitops/lockstep/test/internal/member"
	"github.com/lockstep-gitops/lockstep/test/internal/memberhost"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/witness"
)

func TestMain(m *testing.M) { rig.Main(m) }

// Parts of a spec, as the inside of a YAML flow mapping.
const (
	// onJVM has the pods run as real members. Any others are simulated.
	onJVM      = "repository: " + memberhost.Repository + ", version: " + member.Version + ", jet: {enabled: false}, "
	licensed   = "licenseKeySecretName: licence, "
	claim      = "pvc: {accessModes: [ReadWriteOnce]}"
	persistent = licensed + "persistence: {" + claim + "}, "
)

func object(kind, name, spec string) string {
	return fmt.Sprintf("---\napiVersion: hazelcast.com/v1alpha1\nkind: %s\nmetadata: {name: %q}\nspec: {%s}\n", kind, name, spec)
}

func manifest(name, spec string) string { return object("Hazelcast", name, spec) }

// structure is a data structure of the cluster "hz".
func structure(kind, name, spec string) string {
	return object(kind, name, "hazelcastResourceName: hz, "+spec)
}

// fixture is a rig with a running Lockstep and, if it needs one, a host for members.
type fixture struct {
	*rig.Rig

	t        *testing.T
	lockstep *rig.Lockstep
	host     *memberhost.Host
}

func start(t *testing.T) *fixture {
	t.Helper()
	f := startWithoutJava(t)
	f.host = f.HostMembers(f.Namespace)
	return f
}

// startWithoutJava is start for a test whose pods are all simulated.
func startWithoutJava(t *testing.T, flags ...string) *fixture {
	t.Helper()
	t.Parallel()
	f := &fixture{Rig: rig.New(t), t: t}
	f.lockstep = f.Start(flags...)
	return f
}

func (f *fixture) secret(name string, data map[string]string) *corev1.Secret {
	f.t.Helper()
	secret := &corev1.Secret{ObjectMeta: f.Meta(name), StringData: data}
	f.Create(secret)
	return secret
}

func (f *fixture) license() {
	f.secret("licence", map[string]string{"license-key": member.StandInLicense})
}

// cluster applies the Hazelcast "hz".
func (f *fixture) cluster(spec string) *v1alpha1.Hazelcast {
	f.t.Helper()
	f.Apply(manifest("hz", spec))
	return &v1alpha1.Hazelcast{ObjectMeta: f.Meta("hz")}
}

// running is cluster for real members, and waits until they are ready.
func (f *fixture) running(size int, spec string) *v1alpha1.Hazelcast {
	f.t.Helper()
	hz := f.cluster(onJVM + "clusterSize: " + strconv.Itoa(size) + ", " + spec)
	f.AwaitReady(hz)
	return hz
}

func (f *fixture) awaitStalled(obj client.Object, reason string) string {
	f.t.Helper()
	return f.AwaitCondition(obj, "Stalled", metav1.ConditionTrue, reason).Message
}

// witness connects to a cluster's first member.
func (f *fixture) witness(hz *v1alpha1.Hazelcast) witness.Witness {
	f.t.Helper()
	return f.witnessAt(hz.Status.Members[0].IP, hz.Spec.ClusterName)
}

func (f *fixture) witnessAt(ip, clusterName string) witness.Witness {
	f.t.Helper()
	w, err := witness.Connect(f.t.Context(), net.JoinHostPort(ip, "5701"), clusterName)
	require.NoError(f.t, err)
	f.t.Cleanup(w.Close)
	return w
}

// podUIDs changes with every restart of a pod.
func (f *fixture) podUIDs() map[string]types.UID {
	f.t.Helper()
	var pods corev1.PodList
	require.NoError(f.t, f.Client.List(f.t.Context(), &pods, client.InNamespace(f.Namespace)))
	uids := map[string]types.UID{}
	for _, pod := range pods.Items {
		uids[pod.Name] = pod.UID
	}
	return uids
}

// file returns the configuration that the members of "hz" would start from.
func (f *fixture) file() string {
	f.t.Helper()
	secret := &corev1.Secret{ObjectMeta: f.Meta("hz")}
	f.AwaitExists(secret)
	return string(secret.Data["hazelcast.yaml"])
}
