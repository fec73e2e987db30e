package akka

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/akka/v1alpha1"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/lifecycle"
)

const memberUp = "Up"

// judge gives the verdict on a cluster that is not known to be split.
func judge(deployment *appsv1.Deployment, nodes nodeList) lifecycle.Verdict {
	wanted, status := *deployment.Spec.Replicas, deployment.Status
	if status.ObservedGeneration < deployment.Generation {
		return lifecycle.Progressing(reasonDeploying, "waiting for the Deployment to act on its spec")
	}
	for _, condition := range status.Conditions {
		if condition.Type == appsv1.DeploymentProgressing && condition.Reason == "ProgressDeadlineExceeded" {
			return lifecycle.Stalled(reasonRolloutFailed, "%s", condition.Message)
		}
	}
	staying := len(nodes.staying())
	if staying != int(wanted) || status.Replicas != wanted || status.UpdatedReplicas != wanted || status.AvailableReplicas != wanted {
		return lifecycle.Progressing(reasonDeploying, "%d pods are wanted: %d exist, %d are up to date and %d are available",
			wanted, staying, status.UpdatedReplicas, status.AvailableReplicas)
	}
	if wanted == 0 {
		return lifecycle.Ready(reasonStopped, "no members are wanted")
	}
	if obstacle, whole := nodes.membership(); !whole {
		return obstacle
	}
	return lifecycle.Ready(reasonRunning, "%d/%[1]d members are Up in one cluster", wanted)
}

// membership reports whether every node that answered lists all pods as Up in one cluster. A
// pod that has not answered is accepted if the others list it so.
func (s nodeList) membership() (obstacle lifecycle.Verdict, whole bool) {
	answered := false
	for _, observer := range s {
		if observer.err != nil {
			continue
		}
		answered = true
		if obstacle, whole := s.membershipAccordingTo(observer); !whole {
			return obstacle, false
		}
	}
	if !answered && len(s) > 0 {
		return lifecycle.Progressing(reasonForming, "no pod tells its members: %s %v", s[0].pod.Name, s[0].err), false
	}
	return lifecycle.Verdict{}, true
}

func (s nodeList) membershipAccordingTo(observer node) (obstacle lifecycle.Verdict, whole bool) {
	if !observer.lists(observer.Self) {
		return lifecycle.Progressing(reasonForming, "pod %s has not joined a cluster", observer.pod.Name), false
	}
	if len(observer.Unreachable) > 0 {
		return lifecycle.Progressing(reasonUnreachable, "%s is unreachable", observer.Unreachable[0].Node), false
	}
	for _, member := range observer.Members {
		if member.Status != memberUp {
			return lifecycle.Progressing(reasonForming, "%s is %s", member.Node, member.Status), false
		}
	}
	for _, n := range s {
		listed := slices.ContainsFunc(observer.Members, func(m v1alpha1.Member) bool { return n.is(m.Node) })
		switch {
		case listed && n.isTerminating():
			return lifecycle.Progressing(reasonForming, "pod %s has yet to leave", n.pod.Name), false
		case !listed && !n.isTerminating():
			return lifecycle.Progressing(reasonForming, "pod %s does not have pod %s as a member", observer.pod.Name, n.pod.Name), false
		}
	}
	return lifecycle.Verdict{}, true
}
