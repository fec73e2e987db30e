package akka

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/akka/v1alpha1"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/children"
)

var started = time.Unix(1000, 0)

// cluster returns ready pods named a, b and so on, whose nodes agree on these statuses. An empty
// one is of a node that does not answer.
func cluster(statuses ...string) nodeList {
	nodes := make(nodeList, len(statuses))
	var members []v1alpha1.Member
	for i, status := range statuses {
		name := string(rune('a' + i))
		nodes[i].pod = corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: name, CreationTimestamp: metav1.NewTime(started)},
			Status:     corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}},
		}
		if status != "" {
			nodes[i].Self = v1alpha1.Address(name)
			members = append(members, v1alpha1.Member{Node: nodes[i].Self, Status: status})
		}
	}
	for i := range nodes {
		nodes[i].Members = members
	}
	return nodes
}

func TestALoneMemberLeavesOnlyOnceASecondIsUp(t *testing.T) {
	unready := func(nodes nodeList, i int) nodeList {
		nodes[i].pod.Status.Conditions = nil
		return nodes
	}
	apart := nodeList{cluster("Up")[0], cluster("", "Up")[1]}
	staying, waiting, going := drainPlan{protectsLone: true}, drainPlan{true, "a", true}, drainPlan{true, "a", false}
	for name, test := range map[string]struct {
		nodes nodeList
		drain children.Drain
		want  drainPlan
	}{
		"no drain":                      {cluster("Up"), children.NotDraining, staying},
		"a drain begins":                {cluster("Up"), children.Draining, waiting},
		"the second is joining":         {cluster("Up", "WeaklyUp"), children.Draining, waiting},
		"the second is not ready":       {unready(cluster("Up", "Up"), 1), children.Draining, waiting},
		"the second is on its own":      {apart, children.Draining, waiting},
		"the second is Up":              {cluster("Up", "Up"), children.Draining, going},
		"Lockstep reaches neither":      {cluster("", ""), children.Draining, going},
		"an unready one may be evicted": {unready(cluster(""), 0), children.Draining, staying},
		"it cannot be moved":            {cluster("Up"), children.Unmovable, drainPlan{}},
	} {
		assert.Equal(t, test.want, planMove(test.nodes, map[string]children.Drain{"a": test.drain}), name)
	}
}

func TestTheBudgetAllowsOneEvictionIfSomebodyKeepsTheState(t *testing.T) {
	probed := cluster("Up", "Joining")
	probed[1].pod.Spec.Containers = make([]corev1.Container, 1)
	addMembershipProbe(&probed[1].pod.Spec, akkaPort)
	for name, test := range map[string]struct {
		plan    drainPlan
		nodes   nodeList
		missing int
		after   time.Duration
		want    int32
	}{
		"several":                       {nodes: cluster("Up", "Up"), want: 1},
		"one":                           {plan: drainPlan{protectsLone: true}, nodes: cluster("Up")},
		"one that is about to move":     {plan: drainPlan{true, "a", true}, nodes: cluster("Up"), missing: 1},
		"autoscaled, all on one node":   {plan: drainPlan{true, "a", true}, nodes: cluster("Up", "Up"), want: 1},
		"one that cannot be moved":      {nodes: cluster("Up"), want: 1},
		"one in the spec, autoscaled":   {plan: drainPlan{protectsLone: true}, nodes: cluster("Up", "Up"), want: 1},
		"a pod is ready before joining": {nodes: cluster("Up", "Joining")},
		"it never joins":                {nodes: cluster("Up", "Joining"), after: joinTimeout, want: 1},
		"its probe holds the budget":    {nodes: probed, want: 1},
		"Lockstep reaches none":         {nodes: cluster("", ""), want: 1},
	} {
		assert.Equal(t, test.want, test.plan.maxUnavailable(int32(len(test.nodes)+test.missing), test.nodes, started.Add(test.after)), name)
	}
}

func TestASecondPodIsAddedOnlyWhereItCanRun(t *testing.T) {
	for text, want := range map[string]bool{
		"{}":                              true,
		"strategy: {type: RollingUpdate}": true,
		"strategy: {type: Recreate}":      false,
		"strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}":                       false,
		"template: {spec: {volumes: [{name: v, persistentVolumeClaim: {claimName: one}}]}}": false,
		"template: {spec: {nodeSelector: {kubernetes.io/hostname: one}}}":                   false,
	} {
		var spec v1alpha1.AkkaClusterSpec
		require.NoError(t, yaml.UnmarshalStrict([]byte(text), &spec))
		assert.Equal(t, want, allowsSecondPod(&spec), text)
	}
}
