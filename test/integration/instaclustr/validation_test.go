package instaclustr_test

import (
	"fmt"
	"slices"
	"strconv"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/clusterresources/v1beta1"
	"github.com/lockstep-gitops/lockstep/test/internal/instaclustr"
)

type spec = v1beta1.GCPVPCPeeringSpec

func useClusterRef(s *spec) {
	s.CDCID, s.ClusterRef = "", &v1beta1.ClusterRef{ClusterKind: "Kafka", Name: "bus"}
}

func TestAnInvalidSpecIsRefusedByName(t *testing.T) {
	t.Parallel()
	s := newScene(t, instaclustr.Behaviour{})
	for _, tc := range []struct {
		spoil func(*spec)
		want  string
	}{
		{func(s *spec) { s.CDCID = "" }, "exactly one of cdcId and clusterRef"},
		{func(s *spec) { useClusterRef(s); s.CDCID = uuid.NewString() }, "exactly one of cdcId and clusterRef"},
		{func(s *spec) { s.CDCID = "east" }, "spec.cdcId"},
		{func(s *spec) { useClusterRef(s); s.ClusterRef.ClusterKind = "Secret" }, "spec.clusterRef.clusterKind"},
		{func(s *spec) { useClusterRef(s); s.ClusterRef.Name = "" }, "spec.clusterRef.name"},
		{func(s *spec) { s.PeerProjectID = "" }, "spec.peerProjectId"},
		{func(s *spec) { s.PeerVPCNetworkName = "" }, "spec.peerVpcNetworkName"},
		{func(s *spec) { s.PeerSubnets = []string{} }, "spec.peerSubnets"},
		{func(s *spec) { s.PeerSubnets[1] = "10.30.0.0" }, "spec.peerSubnets[1]"},
	} {
		p := s.newPeering("main")
		tc.spoil(&p.Spec)
		assert.ErrorContains(t, s.Client.Create(t.Context(), p, client.DryRunAll), tc.want)
	}
}

func TestAnEditIsRefusedByName(t *testing.T) {
	t.Parallel()
	s := newScene(t, instaclustr.Behaviour{})
	byID, byRef := s.newPeering("by-id"), s.newPeering("by-ref")
	useClusterRef(&byRef.Spec)
	s.Create(byID, byRef)
	try := func(p *peering, edit func(*spec)) error {
		edited := p.DeepCopy()
		edit(&edited.Spec)
		return s.Client.Update(t.Context(), edited, client.DryRunAll)
	}

	for _, tc := range []struct {
		of   *peering
		edit func(*spec)
		want string
	}{
		{byID, func(s *spec) { s.CDCID = uuid.NewString() }, "cdcId is immutable"},
		{byID, useClusterRef, "cdcId and clusterRef are immutable"},
		{byRef, func(s *spec) { s.ClusterRef.CDCName = "west" }, "clusterRef is immutable"},
		{byID, func(s *spec) { s.PeerProjectID = "bank" }, "peerProjectId is immutable"},
		{byID, func(s *spec) { s.PeerVPCNetworkName = "side" }, "peerVpcNetworkName is immutable"},
		{byID, func(s *spec) { s.PeerSubnets = s.PeerSubnets[:1] }, "peerSubnets is immutable"},
		{byID, func(s *spec) { s.PeerSubnets = append(s.PeerSubnets, "10.40.0.0/16") }, "peerSubnets is immutable"},
	} {
		assert.ErrorContains(t, try(tc.of, tc.edit), tc.want)
	}
	assert.NoError(t, try(byID, func(s *spec) { slices.Reverse(s.PeerSubnets) }))
}

func TestTheOtherKindsRefuseAnEditByName(t *testing.T) {
	t.Parallel()
	s := newScene(t, instaclustr.Behaviour{})
	other := strconv.Quote(uuid.NewString())
	for kind, edits := range map[instaclustr.Kind]map[string]string{
		instaclustr.AWSPeering: {"cdcId": other, "peerAwsAccountId": `"999999999999"`, "peerVpcId": `"vpc-0123abcd"`, "peerRegion": `"EU_WEST_1"`},
		instaclustr.AzurePeering: {
			"cdcId": other, "peerSubscriptionId": other, "peerResourceGroup": other, "peerVirtualNetworkName": other,
			"peerAdObjectId": "null", "peerSubnets": `["10.9.0.0/16"]`,
		},
		instaclustr.KafkaMirror: {
			"kafkaConnectClusterId": other, "maxTasks": "9", "topicsRegex": `".*"`, "renameMirroredTopics": "true",
			"sourceCluster": `[{"alias":"east","externalCluster":[{"sourceConnectionProperties":"` + brokerPassword + `"}]}]`,
		},
	} {
		o := s.createSpecimen(kind, 0)
		for field, value := range edits {
			patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{%q:%s}}`, field, value))
			err := s.Client.Patch(t.Context(), o.Unstructured, patch, client.DryRunAll)
			require.ErrorContains(t, err, field+" is immutable")
			assert.NotContains(t, err.Error(), brokerPassword, "the error becomes a commit status")
		}
	}
}

func TestAnInvalidSourceClusterIsRefusedWithoutItsProperties(t *testing.T) {
	t.Parallel()
	s := newScene(t, instaclustr.Behaviour{})
	inline := "{sourceConnectionProperties: " + brokerPassword
	for source, want := range map[string]string{
		"": "exactly one of managedCluster and externalCluster",
		"externalCluster: [" + inline + "}], managedCluster: [{sourceKafkaClusterId: " + anyUUID + "}]": "exactly one of managedCluster and externalCluster",
		"externalCluster: [" + inline + ", sourceConnectionPropertiesSecretRef: {name: brokers}}]":      "exactly one of sourceConnectionProperties and",
	} {
		_, err := s.TryApply(`
apiVersion: kafkamanagement.instaclustr.com/v1beta1
kind: Mirror
metadata: {name: orders}
spec: {kafkaConnectClusterId: ` + anyUUID + `, targetLatency: 1000, maxTasks: 1, topicsRegex: a, sourceCluster: [{alias: east, ` + source + `}]}`)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), brokerPassword)
	}
}
