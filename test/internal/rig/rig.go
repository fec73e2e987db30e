// Package rig lets integration tests drive the real lockstep binary against a
// real control plane and a real Gitea. Only pods are simulated.
//
//	func TestMain(m *testing.M) { rig.Main(m) }
//
//	func TestPushIsFetched(t *testing.T) {
//		t.Parallel()
//		r := rig.New(t)
//		sha := r.Repo().Push(rig.Files{"app/config.yaml": "..."})
//		source := r.Repo().GitRepository("apps")
//		r.Start()
//		r.AwaitReady(source)
//		assert.Equal(t, rig.Revision(sha), source.Status.Artifact.Revision)
//	}
//
// The tests of a package share the servers. Each has its own namespace,
// repository and Lockstep, which watches that namespace alone. Give anything
// cluster-scoped a name that starts with [Rig.Namespace].
//
// Methods fail the test instead of returning errors, so call them from the
// test's goroutine. An object without a namespace is taken to be in the test's.
package rig

import (
	"crypto/rand"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Rig is one test's share of the cluster and the forge.
type Rig struct {
	// Namespace exists, and belongs to this test alone.
	Namespace string
	// Client is an administrator's, without a cache. It knows the built-in
	// kinds, CRDs, Flux's, Hazelcast's and Akka's; others work as unstructured objects.
	Client client.WithWatch
	// Config and Kubeconfig, a path, are the administrator's too.
	Config     *rest.Config
	Kubeconfig string

	t    testing.TB
	repo *Repo

	mu        sync.Mutex
	instances []*Lockstep
}

// New returns a rig that cleans up when the test ends.
func New(tb testing.TB) *Rig {
	tb.Helper()
	require.NotNil(tb, shared, "the package's TestMain must call rig.Main")
	r := &Rig{
		Client:     shared.client,
		Config:     rest.CopyConfig(shared.admin.Config),
		Kubeconfig: shared.admin.Kubeconfig,
		t:          tb,
	}
	r.Namespace = r.NewNamespace()
	return r
}

// NewNamespace creates a further namespace and returns its name.
func (r *Rig) NewNamespace() string {
	r.t.Helper()
	name := r.uniqueName()
	r.Create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})
	// Pods are refused until this account exists.
	r.AwaitExists(&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: name, Name: "default"}})
	return name
}

// Meta returns the metadata that names an object in the test's namespace.
func (r *Rig) Meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: r.Namespace, Name: name}
}

var notInLabel = regexp.MustCompile(`[^a-z0-9]+`)

// uniqueName returns a DNS label that recalls the test and leaves room for a suffix.
func (r *Rig) uniqueName() string {
	const stemLength, randomLength = 24, 6
	stem := notInLabel.ReplaceAllString(strings.ToLower(r.t.Name()), "-")
	stem = strings.TrimRight(stem[:min(len(stem), stemLength)], "-")
	return stem + "-" + strings.ToLower(rand.Text()[:randomLength])
}
