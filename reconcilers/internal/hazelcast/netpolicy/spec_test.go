package netpolicy

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
)

func TestOnlyTheMembersPortIsClosedToStrangers(t *testing.T) {
	members := labels.Set{"instance": "hz"}
	rules := SpecOf(&v1alpha1.HazelcastSpec{AdvancedNetwork: &v1alpha1.AdvancedNetwork{WAN: []v1alpha1.WANSocket{{Port: 5720, PortCount: 2}}}}, members).Ingress
	require.Len(t, rules, 2)
	assert.EqualValues(t, members, rules[0].From[0].PodSelector.MatchLabels)
	assert.Empty(t, rules[0].Ports)
	assert.Empty(t, rules[1].From)

	var closed, openWithoutRanges []int32
	for port := int32(1); port <= math.MaxUint16; port++ {
		admitted := func(ranges bool) bool {
			return slices.ContainsFunc(rules[1].Ports, func(p networkingv1.NetworkPolicyPort) bool {
				return *p.Protocol == corev1.ProtocolTCP && (p.Port.IntVal == port || ranges && p.Port.IntVal < port && port <= ptr.Deref(p.EndPort, 0))
			})
		}
		if !admitted(true) {
			closed = append(closed, port)
		}
		if admitted(false) {
			openWithoutRanges = append(openWithoutRanges, port)
		}
	}
	assert.Equal(t, []int32{5702}, closed)
	assert.Subset(t, openWithoutRanges, []int32{5701, 8081, 5720, 5721})
}
