package cluster

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/client"
)

// podsFrom makes a pod of each word: its revision, a colon and its condition. The revision
// "theirs" is the Platform Operator's.
func podsFrom(words string) memberPods {
	started := metav1.Now()
	var r memberPods
	var peers []string
	for i, word := range strings.Fields(words) {
		revision, condition, _ := strings.Cut(word, ":")
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("hz-", i), Labels: map[string]string{appsv1.StatefulSetRevisionLabel: revision}}}
		pod.CreationTimestamp = metav1.NewTime(started.Add(time.Duration(i) * time.Second))
		if revision != "theirs" {
			pod.Annotations = map[string]string{traitsAnnotation: "clusterName=dev"}
		}
		state := corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: started}}
		ready := corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(started.Add(time.Minute))}
		s := memberPod{ordinal: int32(i), pod: pod, cordoned: condition == "cordoned"}
		switch condition {
		case "up", "cordoned", "apart", "empty":
			if condition != "empty" {
				s.member.State.OwnedPartitions = 90
			}
			s.member.Client, s.member.State.NodeState = &client.Client{}, client.Active
			if s.member.State.Peers = []string{pod.Name}; condition == "up" || s.cordoned {
				peers = append(peers, pod.Name)
			}
		case "foreign":
			s.member.NotAuthenticated = true
		case "leaving":
			pod.DeletionTimestamp = &started
		case "silent":
			ready.Status = corev1.ConditionFalse
		case "starting":
			ready.Status, ready.LastTransitionTime = corev1.ConditionFalse, started
		case "crashing":
			ready.Status, state = corev1.ConditionFalse, corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}}
		}
		pod.Status.Conditions, pod.Status.ContainerStatuses = []corev1.PodCondition{ready}, []corev1.ContainerStatus{{Name: containerName, State: state}}
		r = append(r, s)
	}
	for i := range r {
		if slices.Contains(peers, r[i].pod.Name) {
			r[i].member.State.Peers = peers
		}
	}
	return r
}

func TestPlan(t *testing.T) {
	for name, c := range map[string]struct {
		pods             string
		replicas, wanted int32
		want             string
	}{
		"settled":                            {"new:up new:up", 2, 2, " 2 []"},
		"two clusters are not one":           {"new:up new:up new:apart", 3, 3, "Forming 3 []"},
		"a missing pod":                      {"new:up", 2, 2, "Forming 2 []"},
		"growing goes at once":               {"new:up", 1, 4, "Scaling 4 []"},
		"shrinking goes by one":              {"new:up new:up new:up new:up", 4, 2, "Scaling 3 [] if safe"},
		"and waits for the last to leave":    {"new:up new:up new:up new:leaving", 3, 2, "Scaling 3 []"},
		"and for a member that is down":      {"new:crashing new:up new:up", 3, 2, "Scaling 3 []"},
		"unless that is the one to go":       {"new:up new:up new:crashing", 3, 2, "Scaling 2 []"},
		"or is to go and never started":      {"new:up new:up new:crashing new:up", 4, 2, "Scaling 3 [] if safe"},
		"and until the last has been told":   {"new:up new:up new:up new:up", 3, 2, "Scaling 3 []"},
		"a replacement without data goes":    {"old:up old:up bad:empty", 3, 3, "Rolling 3 [hz-2]"},
		"but not while another is down":      {"new:leaving old:up bad:empty", 3, 3, "Rolling 3 []"},
		"it comes before a roll":             {"old:up old:up old:up", 3, 2, "Scaling 2 [] if safe"},
		"stopping goes at once":              {"new:up new:silent", 2, 0, "Stopping 0 []"},
		"a roll takes one":                   {"old:up old:up old:up", 3, 3, "Rolling 3 [hz-2] if safe"},
		"and waits while it leaves":          {"old:up old:up old:leaving", 3, 3, "Rolling 3 []"},
		"and stops at a bad replacement":     {"old:up old:up new:crashing", 3, 3, "Rolling 3 []"},
		"whose fix replaces it at once":      {"old:up old:starting bad:crashing", 3, 3, "Rolling 3 [hz-1 hz-2]"},
		"silent members may hold the data":   {"old:silent old:silent", 2, 2, "Rolling 2 []"},
		"nor is a split cluster ever rolled": {"old:up old:up old:apart", 3, 3, "Rolling 3 []"},

		"a lone member gets a second":        {"old:up", 1, 1, "Rolling 2 []"},
		"also on a cordoned node":            {"new:cordoned", 1, 1, "Moving 2 []"},
		"even if it seems empty":             {"old:empty", 1, 1, "Rolling 2 []"},
		"but not if it has lost all already": {"old:crashing", 1, 1, "Rolling 1 [hz-0]"},
		"or cannot be asked":                 {"old:foreign", 1, 1, "Rolling 1 []"},
		"it waits for the second":            {"old:up new:starting", 2, 1, "Rolling 2 []"},
		"which must have joined":             {"old:up new:apart", 2, 1, "Rolling 2 []"},
		"whose fix replaces it":              {"old:up bad:foreign", 2, 1, "Rolling 2 [hz-1]"},
		"the oldest is never the stray":      {"old:foreign new:up", 2, 1, "Rolling 2 []"},
		"then it restarts":                   {"old:up new:up", 2, 1, "Rolling 2 [hz-0] if safe"},
		"or moves":                           {"new:cordoned new:up", 2, 1, "Moving 2 [hz-0] if safe"},
		"the second stays while it leaves":   {"old:leaving new:up", 2, 1, "Scaling 2 []"},
		"and while it starts":                {"new:starting new:up", 2, 1, "Scaling 2 []"},
		"and if it comes back apart":         {"new:empty new:up", 2, 1, "Scaling 2 []"},
		"and goes last":                      {"new:up new:up", 2, 1, "Scaling 1 [] if safe"},
		"or at once after a revert":          {"new:up bad:crashing", 2, 1, "Scaling 1 [hz-1]"},
		"a shrink to one stops at two":       {"old:up old:up", 2, 1, "Rolling 2 [hz-1] if safe"},

		"the operator's member is asked":  {"theirs:up theirs:up", 2, 2, "Rolling 2 [] after hz-1 exits if safe"},
		"also in a shrink":                {"theirs:up theirs:up theirs:up", 3, 2, "Scaling 3 [] after hz-2 exits if safe"},
		"and replaced once it has exited": {"theirs:up theirs:crashing", 2, 2, "Rolling 2 [hz-1]"},
	} {
		now := rolloutState{pods: podsFrom(c.pods), replicas: c.replicas, wanted: c.wanted, revision: "new"}
		now.addressed = now.size()
		next := now.plan()
		var restarted []string
		for _, s := range next.restart {
			restarted = append(restarted, s.pod.Name)
		}
		got := []string{fmt.Sprintf("%s %d %v", next.reason, next.replicas, restarted)}
		for _, s := range next.shutDown {
			got = append(got, "after "+s.pod.Name+" exits")
		}
		if next.mustBeSafe != nil {
			got = append(got, "if safe")
		}
		assert.Equal(t, c.want, strings.Join(got, " "), name)
	}
}

func TestNothingRollsBeforeTheRevisionIsKnown(t *testing.T) {
	next := rolloutState{pods: podsFrom("old:up old:crashing"), replicas: 2, wanted: 2, addressed: 2}.plan()
	assert.Empty(t, next.restart)
	assert.Equal(t, reasonRolling, next.reason)
}

func TestSecondMemberStaysUntilTheRevisionIsKnown(t *testing.T) {
	assert.EqualValues(t, 2, rolloutState{pods: podsFrom("old:up"), replicas: 2, wanted: 1, addressed: 2}.plan().replicas)
}

func TestLoneMemberWaitsForTheLoadBalancerOfItsSecond(t *testing.T) {
	next := rolloutState{pods: podsFrom("old:up"), replicas: 1, wanted: 1, addressed: 1, revision: "new"}.plan()
	assert.Equal(t, step{replicas: 1, restart: memberPods{}, reason: reasonAwaitingLB, message: "member 1 waits for the address of its load balancer"}, next)
}

func TestPersistentMemberRestartsFromItsVolume(t *testing.T) {
	next := rolloutState{pods: podsFrom("theirs:up"), replicas: 1, wanted: 1, addressed: 1, revision: "new", persistent: true}.plan()
	assert.Len(t, next.restart, 1)
	assert.NotNil(t, next.mustBeSafe)
}

func TestNothingRollsBeforeItsLoadBalancer(t *testing.T) {
	next := rolloutState{pods: podsFrom("old:up old:up"), replicas: 2, wanted: 2, addressed: 1, revision: "new"}.plan()
	assert.Empty(t, next.restart)
	assert.Equal(t, reasonAwaitingLB, next.reason)
}

func TestOnlyTheLargestClusterCounts(t *testing.T) {
	assert.Equal(t, 2, podsFrom("new:up new:apart new:up new:leaving").joined())
}

func TestOnlyALoneMemberMovesWhileTheSpecCannotBeApplied(t *testing.T) {
	for name, c := range map[string]struct {
		pods   string
		wanted int32
		want   string
	}{
		"no drain":                {"old:up", 1, "nothing"},
		"it gets a second":        {"new:cordoned", 1, "2 members, 0 to restart"},
		"then it moves":           {"new:cordoned new:up", 1, "2 members, 1 to restart"},
		"then the second goes":    {"new:up new:up", 1, "1 members, 0 to restart"},
		"one more will do":        {"new:cordoned", 5, "2 members, 0 to restart"},
		"two are left to a drain": {"new:cordoned old:up", 5, "nothing"},
		"three do not shrink":     {"new:cordoned new:up new:up", 1, "nothing"},
		"nor does one stop":       {"new:cordoned", 0, "nothing"},
	} {
		pods, got := podsFrom(c.pods), "nothing"
		if now, isMoving := (rolloutState{pods: pods, replicas: int32(len(pods)), wanted: c.wanted, revision: "new"}).moveOnly(); isMoving {
			next := now.plan()
			got = fmt.Sprintf("%d members, %d to restart", next.replicas, len(next.restart))
		}
		assert.Equal(t, c.want, got, name)
	}
}
