package instaclustr

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/clusterresources/v1beta1"
	kafka "github.com/lockstep-gitops/lockstep/reconcilers/api/kafkamanagement/v1beta1"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/instaclustr/rest"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/lifecycle"
)

func TestPickDataCentre(t *testing.T) {
	two := []rest.DataCentre{{ID: "1", Name: "east"}, {ID: "2", Name: "west"}}
	for name, tc := range map[string]struct {
		centres                  []rest.DataCentre
		cdcName, wantID, wantErr string
	}{
		"the first by default": {centres: two, wantID: "1"},
		"by name":              {centres: two, cdcName: "west", wantID: "2"},
		"an unknown name":      {centres: two, cdcName: "north", wantErr: `Kafka shop/bus has no data centre with cdcName "north"; it has east, west`},
		"none yet":             {cdcName: "west", wantErr: "waiting for Kafka shop/bus to report a data centre"},
		"the first has no id yet": {
			centres: []rest.DataCentre{{Name: "east"}, {ID: "2", Name: "west"}},
			wantErr: `waiting for Kafka shop/bus to report the id of data centre "east"`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			id, err := pickDataCentre("Kafka shop/bus", tc.centres, tc.cdcName)
			if tc.wantErr != "" {
				require.EqualError(t, err, tc.wantErr)
			} else {
				require.NoError(t, err)
			}
			assert.Equal(t, tc.wantID, id)
		})
	}
}

func TestGCPStates(t *testing.T) {
	for state, reason := range map[string]string{
		"GENESIS":      reasonProvisioning,
		"PROVISIONING": reasonProvisioning,
		"INACTIVE":     reasonAwaitingPeer,
		"ACTIVE":       reasonActive,
		"active":       reasonActive,
		"Failed":       reasonFailed,
		"UNKNOWN":      reasonUnknownState,
		"MIGRATING":    reasonUnknownState,
		"":             reasonUnknownState,
	} {
		assert.Equal(t, reason, gcp{}.judge(rest.Peering{StatusCode: state}).Reason(), state)
	}
}

func TestEveryObjectNameGivesItsOwnValidFinalizer(t *testing.T) {
	long := strings.Repeat("a.", 100)
	seen := map[string]bool{}
	for _, name := range []string{"a", strings.Repeat("a", 63), strings.Repeat("a", 64), long + "x", long + "y"} {
		finalizer := credentialStore{kind: "gcpvpcpeering"}.finalizer(name)
		assert.Empty(t, validation.IsQualifiedName(finalizer), finalizer)
		assert.NotContains(t, seen, finalizer)
		seen[finalizer] = true
	}
}

func TestWhichPeeringsAskForTheSame(t *testing.T) {
	type object = v1beta1.AWSVPCPeering
	unresolved := func(cluster, namespace string) func(*object) {
		return func(p *object) { p.Namespace, p.Spec.ClusterRef.Name, p.Status.CDCID = namespace, cluster, "" }
	}
	newPeering := func(edit func(*object)) lifecycle.ServerNamed {
		p := &object{Spec: v1beta1.AWSVPCPeeringSpec{PeerVPCID: "vpc-1", PeerSubnets: []string{"10.20.0.0/16"}}}
		p.Namespace, p.Spec.ClusterRef = "shop", &v1beta1.ClusterRef{ClusterKind: "Kafka", Name: "bus"}
		p.Status.CDCID, p.Status.AccountID = "east", "ours"
		edit(p)
		return awsPeeringKind(services{}).Resource(p).(lifecycle.ServerNamed)
	}
	for name, tc := range map[string]struct {
		edit func(*object)
		want bool
	}{
		"other subnets, which can change":   {func(p *object) { p.Spec.PeerSubnets = []string{"10.30.0.0/16"} }, true},
		"the data centre by its id":         {func(p *object) { p.Spec.ClusterRef, p.Spec.CDCID, p.Status.CDCID = nil, "EAST", "" }, true},
		"no account so far":                 {func(p *object) { p.Status.AccountID = "" }, true},
		"another account":                   {func(p *object) { p.Status.AccountID = "theirs" }, false},
		"another network":                   {func(p *object) { p.Spec.PeerVPCID = "vpc-2" }, false},
		"another data centre":               {func(p *object) { p.Status.CDCID = "west" }, false},
		"an unresolved cluster of any name": {unresolved("other", "shop"), true},
		"elsewhere, of the same name":       {unresolved("bus", "elsewhere"), true},
		"elsewhere, of another name":        {unresolved("other", "elsewhere"), false},
	} {
		a, b := newPeering(func(*object) {}), newPeering(tc.edit)
		assert.Equal(t, tc.want, a.Compare(b).Equal, name)
		assert.Equal(t, tc.want, b.Compare(a).Equal, name)
	}
}

func TestWhichMirrorsHaveTheSameProperties(t *testing.T) {
	newMirror := func(inline, hash string) *kafka.Mirror {
		source := kafka.SourceCluster{ExternalCluster: []kafka.ExternalCluster{{SourceConnectionProperties: inline}}}
		return &kafka.Mirror{Spec: kafka.MirrorSpec{SourceCluster: []kafka.SourceCluster{source}}, Status: kafka.MirrorStatus{PropertiesHash: hash}}
	}
	managed := &kafka.Mirror{}
	for name, tc := range map[string]struct {
		a, b *kafka.Mirror
		want bool
	}{
		"managed sources have none":    {managed, managed, true},
		"the same text":                {newMirror("a", ""), newMirror("a", ""), true},
		"another text":                 {newMirror("a", ""), newMirror("b", ""), false},
		"the same hash":                {newMirror("", "a"), newMirror("", "a"), true},
		"another hash":                 {newMirror("", "a"), newMirror("", "b"), false},
		"Secrets that were not hashed": {newMirror("", ""), newMirror("", ""), false},
		"a text and a Secret":          {newMirror("a", ""), newMirror("", "a"), false},
	} {
		assert.Equal(t, tc.want, haveSameProperties(tc.a, tc.b), name)
		assert.Equal(t, tc.want, haveSameProperties(tc.b, tc.a), name)
	}
}
