package instaclustr_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/test/internal/instaclustr"
)

const (
	anyUUID        = "5b1f0c1e-7a52-4d0b-9c39-2f6d8e4a1b77"
	brokerPassword = "c0rrect-h0rse"
	properties     = "bootstrap.servers=kafka.example.com:9093\nssl.key.password=" + brokerPassword + "\n"
)

var kinds = []instaclustr.Kind{instaclustr.GCPPeering, instaclustr.AWSPeering, instaclustr.AzurePeering, instaclustr.KafkaMirror}

// A specimen is an object of any of the kinds.
type specimen struct {
	*unstructured.Unstructured
	kind instaclustr.Kind
}

func (o specimen) status(field string) string {
	value, _, _ := unstructured.NestedString(o.Object, "status", field)
	return value
}

func apiVersion(kind instaclustr.Kind) string {
	if kind == instaclustr.KafkaMirror {
		return "kafkamanagement.instaclustr.com/v1beta1"
	}
	return "clusterresources.instaclustr.com/v1beta1"
}

// peeringRequest and mirrorRequest differ for each n, and for each scene: objects
// that look alike take turns across namespaces.
func (s *scene) peeringRequest(kind instaclustr.Kind, n int) instaclustr.PeeringRequest {
	request := instaclustr.PeeringRequest{CDCID: s.request.CDCID, PeerSubnets: []string{"10.20.0.0/16"}}
	switch network := fmt.Sprintf("vpc-%017x", n); kind {
	case instaclustr.AWSPeering:
		request.PeerAWSAccountID, request.PeerVPCID, request.PeerRegion = "012345678901", network, "US_EAST_1"
	case instaclustr.AzurePeering:
		request.PeerSubscriptionID, request.PeerResourceGroup, request.PeerVirtualNetworkName = anyUUID, "Shop", network
		request.PeerADObjectID = anyUUID
	default:
		request.PeerProjectID, request.PeerVPCNetworkName = "shop-prod", network
	}
	return request
}

func (s *scene) mirrorRequest(n int) instaclustr.MirrorRequest {
	return instaclustr.MirrorRequest{
		ConnectClusterID: s.request.CDCID, TargetLatency: 30000, MaxTasks: 2, TopicsRegex: fmt.Sprint("orders-", n),
		Sources: []instaclustr.Source{{Alias: "east", External: []instaclustr.ExternalSource{{Properties: properties}}}},
	}
}

// newSpecimen returns the nth object of a kind. Its spec is its request.
func (s *scene) newSpecimen(kind instaclustr.Kind, n int) specimen {
	s.t.Helper()
	encoded, err := json.Marshal(s.peeringRequest(kind, n))
	if kind == instaclustr.KafkaMirror {
		encoded, err = json.Marshal(s.mirrorRequest(n))
	}
	require.NoError(s.t, err)
	obj := &unstructured.Unstructured{}
	require.NoError(s.t, obj.UnmarshalJSON(fmt.Appendf(nil, `{"apiVersion":%q,"kind":%q,"metadata":{"namespace":%q,"name":"n%d"},"spec":%s}`,
		apiVersion(kind), kind, s.Namespace, n, encoded)))
	return specimen{obj, kind}
}

func (s *scene) createSpecimen(kind instaclustr.Kind, n int) specimen {
	s.t.Helper()
	o := s.newSpecimen(kind, n)
	s.Create(o.Unstructured)
	return o
}

func (s *scene) createOneOfEachKind() []specimen {
	s.t.Helper()
	var all []specimen
	for _, kind := range kinds {
		all = append(all, s.createSpecimen(kind, 0))
	}
	return all
}

// addRemote makes in the console what the nth object of a kind asks for.
func (s *scene) addRemote(kind instaclustr.Kind, n int) string {
	if kind == instaclustr.KafkaMirror {
		return s.account.AddMirror(s.mirrorRequest(n))
	}
	return s.account.AddPeering(s.peeringRequest(kind, n))
}

// awaitOnlyRemote waits until each object is ready, and checks that the account
// has its resource and no other of that kind.
func (s *scene) awaitOnlyRemote(all []specimen) {
	s.t.Helper()
	for _, o := range all {
		s.AwaitReady(o.Unstructured)
		assert.Equal(s.t, []string{o.status("id")}, s.account.IDs(o.kind), o.kind)
	}
}

func (s *scene) deleteAll(all []specimen) {
	s.t.Helper()
	for _, o := range all {
		s.Delete(o.Unstructured)
	}
}

// awaitNoRemote waits until each object is gone, and checks that it left nothing.
func (s *scene) awaitNoRemote(all []specimen) {
	s.t.Helper()
	for _, o := range all {
		s.AwaitGone(o.Unstructured)
		assert.Empty(s.t, s.account.IDs(o.kind), o.kind)
	}
}

// finishDeletionWithOwnKey mends the Secret, and waits until the deleted objects have cleaned up.
func (s *scene) finishDeletionWithOwnKey(all []specimen) {
	s.t.Helper()
	s.setCredentials(s.account.Username, s.account.APIKey)
	for _, o := range all {
		s.RequestReconcile(o.Unstructured)
	}
	s.awaitNoRemote(all)
}

// changeable returns those of the objects whose resource can change.
func changeable(all []specimen) []specimen {
	return slices.DeleteFunc(slices.Clone(all), func(o specimen) bool {
		return o.kind != instaclustr.AWSPeering && o.kind != instaclustr.KafkaMirror
	})
}

// change edits what can be edited, and returns a check that the service has it.
func (s *scene) change(o specimen) (check func()) {
	s.t.Helper()
	if o.kind == instaclustr.KafkaMirror {
		s.patch(o.Unstructured, `{"spec":{"targetLatency":5000}}`)
		return func() {
			settings, _ := s.account.Mirror(o.status("id"))
			assert.Equal(s.t, 5000, settings.TargetLatency)
		}
	}
	s.patch(o.Unstructured, `{"spec":{"peerSubnets":["10.30.0.0/16","10.40.0.0/16"]}}`)
	return func() {
		assert.ElementsMatch(s.t, []string{"10.30.0.0/16", "10.40.0.0/16"}, s.remotePeering(o).PeerSubnets)
	}
}

func (s *scene) remotePeering(o specimen) instaclustr.Peering {
	s.t.Helper()
	all := s.account.Peerings()
	i := slices.IndexFunc(all, func(p instaclustr.Peering) bool { return p.ID == o.status("id") })
	require.NotEqual(s.t, -1, i, "the account has no peering %q", o.status("id"))
	return all[i]
}

func (s *scene) patch(obj client.Object, patch string) {
	s.t.Helper()
	require.NoError(s.t, s.Client.Patch(s.t.Context(), obj, client.RawPatch(types.MergePatchType, []byte(patch))))
}

func (s *scene) patchStatus(obj client.Object, status string) {
	s.t.Helper()
	require.NoError(s.t, s.Client.Status().Patch(s.t.Context(), obj, client.RawPatch(types.MergePatchType, []byte(`{"status":`+status+`}`))))
}

// statuses returns the status of every object in the scene, as text.
func (s *scene) statuses(ctx context.Context) (text string) {
	for _, kind := range kinds {
		list := &unstructured.UnstructuredList{}
		list.SetAPIVersion(apiVersion(kind))
		list.SetKind(string(kind) + "List")
		assert.NoError(s.t, s.Client.List(ctx, list, client.InNamespace(s.Namespace)))
		for _, item := range list.Items {
			text += fmt.Sprintln(item.Object["status"])
		}
	}
	return text
}
