package instaclustr_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/clusterresources/v1beta1"
	"github.com/lockstep-gitops/lockstep/test/internal/instaclustr"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
)

// installClusterKind stands in for a CRD of Instaclustr's operator. CRDs are
// shared by all tests, so each test uses a kind of its own.
func (s *scene) installClusterKind(kind, plural string) {
	s.t.Helper()
	crd := s.Apply(fmt.Sprintf(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[2]s.clusters.instaclustr.com}
spec:
  group: clusters.instaclustr.com
  scope: Namespaced
  names: {kind: %[1]s, plural: %[2]s}
  versions:
    - name: v1beta1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
`, kind, plural))[0]
	s.AwaitCondition(crd, "Established", metav1.ConditionTrue, "")
	s.t.Cleanup(func() { assert.NoError(s.t, s.Client.Delete(context.WithoutCancel(s.t.Context()), crd)) })
}

// applyCluster waits, since discovery learns of a CRD a moment after it is established.
func (s *scene) applyCluster(kind, namespace, dataCentres string) (cluster *unstructured.Unstructured) {
	s.t.Helper()
	s.Await("the cluster to be accepted", func() error {
		applied, err := s.TryApply(fmt.Sprintf(`
apiVersion: clusters.instaclustr.com/v1beta1
kind: %s
metadata: {name: bus, namespace: %s}
status: {dataCentres: [%s]}
`, kind, namespace, dataCentres))
		if err == nil {
			cluster = applied[0]
		}
		return err
	})
	return cluster
}

func (s *scene) createPeeringTo(ref v1beta1.ClusterRef) *peering {
	s.t.Helper()
	p := s.newPeering("main")
	p.Spec.DataCentreSelector = v1beta1.DataCentreSelector{ClusterRef: &ref}
	s.Create(p)
	return p
}

func TestClusterRefWaitsForEachThingThatIsMissing(t *testing.T) {
	t.Parallel()
	s := newScene(t, instaclustr.Behaviour{})
	s.start("--no-cross-namespace-refs")
	p := s.createPeeringTo(v1beta1.ClusterRef{ClusterKind: "Redis", Name: "bus", CDCName: "west"})
	awaitMessage := func(reason, text string) {
		s.Await(text, func() error {
			s.Reconcile(p)
			if got := p.Status.Conditions[0]; got.Reason != reason || !strings.Contains(got.Message, text) {
				return fmt.Errorf("got %s: %s", got.Reason, got.Message)
			}
			return nil
		})
	}

	awaitMessage("AwaitingCluster", "Redis cluster bus to exist")
	s.installClusterKind("Redis", "redis")
	east := fmt.Sprintf("{name: east, id: %s}", uuid.NewString())
	s.applyCluster("Redis", s.Namespace, east)
	awaitMessage("UnknownDataCentre", `no data centre with cdcName "west"; it has east`)
	assert.Zero(t, s.account.Requests(instaclustr.Create))

	cluster := s.applyCluster("Redis", s.Namespace, east+", {name: west, id: "+s.request.CDCID+"}")
	s.AwaitReady(p)
	assert.Equal(t, s.request.CDCID, p.Status.CDCID)
	assert.Equal(t, s.request.CDCID, s.account.Peerings()[0].CDCID)
	assert.Empty(t, p.Spec.CDCID)

	s.Delete(cluster)
	s.Delete(p)
	s.AwaitGone(p)
	assert.Empty(t, s.remoteIDs())
}

// peerWithEachApplication makes clusters of the same name, and a peering with each by that name.
func (s *scene) peerWithEachApplication(name string) {
	s.t.Helper()
	peerings := map[string]*peering{}
	for _, application := range instaclustr.Applications() {
		centre := instaclustr.DataCentre{ID: uuid.NewString(), Name: "west"}
		s.account.AddCluster(application, name, centre)
		p := s.newPeering(strings.ToLower(string(application)))
		p.Spec.DataCentreSelector = v1beta1.DataCentreSelector{ClusterRef: &v1beta1.ClusterRef{ClusterKind: string(application), Name: name}}
		s.Create(p)
		peerings[centre.ID] = p
	}
	for id, p := range peerings {
		s.AwaitReady(p)
		assert.Equal(s.t, id, p.Status.CDCID, p.Name)
	}
}

func TestClusterRefResolvesWithoutTheOperator(t *testing.T) {
	t.Parallel()
	s := newScene(t, instaclustr.Behaviour{})
	s.start()
	s.peerWithEachApplication("Shop_Prod")

	// An object that no operator serves gives the cluster's name.
	s.installClusterKind("OpenSearch", "opensearches")
	obj := s.applyCluster("OpenSearch", s.Namespace, "")
	s.patch(obj, `{"spec":{"name":"search"}}`)
	east := instaclustr.DataCentre{ID: uuid.NewString(), Name: "east"}
	wanted := s.account.AddCluster("OpenSearch", "search", east, instaclustr.DataCentre{ID: s.request.CDCID, Name: "west"})
	namesake := s.account.AddCluster("OpenSearch", "search", instaclustr.DataCentre{ID: uuid.NewString(), Name: "west"})
	p := s.createPeeringTo(v1beta1.ClusterRef{ClusterKind: "OpenSearch", Name: "bus", CDCName: "west"})
	assert.Contains(t, s.awaitStalled(p, "AmbiguousCluster"), namesake)

	s.patch(obj, fmt.Sprintf(`{"status":{"id":%q}}`, wanted))
	s.RequestReconcile(p)
	s.AwaitReady(p)
	assert.Equal(t, s.request.CDCID, p.Status.CDCID)
}

func TestClusterRefCrossesNamespacesUnlessForbidden(t *testing.T) {
	t.Parallel()
	s := newScene(t, instaclustr.Behaviour{})
	elsewhere := s.NewNamespace()
	s.installClusterKind("Kafka", "kafkas")
	s.applyCluster("Kafka", elsewhere, "{name: east, id: "+s.request.CDCID+"}")
	p := s.createPeeringTo(v1beta1.ClusterRef{ClusterKind: "Kafka", Namespace: elsewhere, Name: "bus"})

	lockstep := s.start("--no-cross-namespace-refs")
	assert.Contains(t, s.awaitStalled(p, "AccessDenied"), "--no-cross-namespace-refs")
	assert.Empty(t, s.Requests(0).On("kafkas").Where(func(r rig.Request) bool { return r.Namespace != s.Namespace }))

	lockstep.Restart("--no-cross-namespace-refs=false")
	s.AwaitReady(p)
	assert.Equal(t, s.request.CDCID, p.Status.CDCID)
}

func TestALostAnswerIsTracedWithoutTheCluster(t *testing.T) {
	t.Parallel()
	s := newScene(t, instaclustr.Behaviour{})
	s.installClusterKind("Cassandra", "cassandras")
	cluster := s.applyCluster("Cassandra", s.Namespace, "{name: east, id: "+s.request.CDCID+"}")
	show := s.account.Hold(instaclustr.Visibility)
	s.account.Inject(loseAnswer)
	s.start()
	p := s.createPeeringTo(v1beta1.ClusterRef{ClusterKind: "Cassandra", Name: "bus"})
	s.awaitWaiting(p, "CreationUnconfirmed")

	s.Delete(cluster)
	s.Delete(p)
	show()
	s.AwaitGone(p)

	assert.Empty(t, s.remoteIDs())
}
