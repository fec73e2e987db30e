package akka

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/akka/v1alpha1"
)

// gossipTime is how long nodes may contradict each other before that is a split.
const gossipTime = 10 * time.Second

// trackSplit updates the SplitBrain condition and returns it. The condition's transition
// time says how long the nodes have disagreed, so a restart neither forgets a split nor
// starts the wait again.
func trackSplit(cluster *v1alpha1.AkkaCluster, nodes nodeList, now time.Time) metav1.Condition {
	var last metav1.Condition
	if found := meta.FindStatusCondition(cluster.Status.Conditions, v1alpha1.SplitBrainCondition); found != nil {
		last = *found
	}
	confirmed := last.Status == metav1.ConditionTrue

	next := metav1.Condition{Type: v1alpha1.SplitBrainCondition, ObservedGeneration: cluster.Generation, LastTransitionTime: metav1.NewTime(now)}
	switch next.Reason, next.Message = nodes.split(); {
	case next.Reason == "" && confirmed && nodes.couldHideSplit():
		next.Status, next.Reason, next.Message = last.Status, last.Reason, last.Message
	case next.Reason == "":
		next.Status, next.Reason, next.Message = metav1.ConditionFalse, reasonNoSplit, "no two nodes that answer are cut off from each other"
	case confirmed, last.Status == metav1.ConditionUnknown && now.Sub(last.LastTransitionTime.Time) >= gossipTime:
		next.Status = metav1.ConditionTrue
	default:
		next.Status = metav1.ConditionUnknown
	}
	meta.SetStatusCondition(&cluster.Status.Conditions, next)
	return next
}

// split names two live nodes that are apart, if there are any. A dead member
// is unreachable too, but does not answer.
func (s nodeList) split() (reason, message string) {
	joined := s.joined()
	for _, a := range joined {
		for _, b := range joined {
			switch {
			case a.findsUnreachable(b.Self):
				return reasonPartitioned, fmt.Sprintf("split brain: pod %s cannot reach pod %s, which is running", a.pod.Name, b.pod.Name)
			case !slices.ContainsFunc(a.Members, func(m v1alpha1.Member) bool { return b.lists(m.Node) }):
				return reasonSeparate, fmt.Sprintf("split brain: pods %s and %s are in separate clusters, which will not merge; delete the pods of one", a.pod.Name, b.pod.Name)
			}
		}
	}
	return "", ""
}

// couldHideSplit reports whether a node that has not answered might be on the other side of
// a split. The condition is then not cleared.
func (s nodeList) couldHideSplit() bool {
	_, whole := s.membership()
	return !whole && slices.ContainsFunc(s, func(n node) bool { return n.err != nil && !errors.Is(n.err, errNotRunning) })
}
