package cluster

import (
	"cmp"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
)

// rolloutState is all that decides the next step of a roll or of a change of size.
type rolloutState struct {
	pods memberPods
	// replicas is the StatefulSet's, and wanted the spec's.
	replicas, wanted int32
	// addressed counts the members that could start.
	addressed int32
	// revision is that of the pod template, or empty while it is not known.
	revision string
}

// step is what to do next. One without a reason says that all is as it should be.
type step struct {
	replicas int32
	restart  memberPods
	// mustBeSafe, if set, is the cluster from which the step takes a member with data.
	mustBeSafe      memberPods
	reason, message string
}

func (s step) withReason(reason, format string, args ...any) step {
	s.reason, s.message = reason, fmt.Sprintf(format, args...)
	return s
}

// plan takes away at most one member that may hold data, and only from a cluster
// that is whole. It shrinks before it rolls, which spares restarts.
func (s rolloutState) plan() step {
	if s.wanted == 0 {
		if len(s.pods) > 0 {
			return step{}.withReason(reasonStopping, "waiting for the members to stop")
		}
		return step{}
	}
	outdated := s.pods.where(s.isOutdated)
	// These pods hold no data, and may be what keeps the cluster from being complete.
	next := step{replicas: s.replicas, restart: outdated.where(func(m memberPod) bool { return !m.mayHoldData() })}
	gap := cmp.Or(s.pods.surplusPod(s.replicas), s.pods.whyIncomplete(s.replicas))
	switch {
	case s.wanted < s.replicas:
		return s.shrink(next)
	case s.addressed > s.replicas:
		next.replicas = s.addressed
		return next.withReason(reasonScaling, "growing to %d members", s.wanted)
	case s.addressed < s.wanted:
		return next.withReason(reasonAwaitingLB, "member %d waits for the address of its load balancer", s.addressed)
	case s.revision == "":
		return next.withReason(reasonRolling, "waiting for the StatefulSet's controller")
	case len(outdated) > 0:
		if idle := outdated.where(s.isDispensable); len(idle) > 0 {
			next.restart = idle[len(idle)-1:]
		} else if gap == "" {
			next.restart, next.mustBeSafe = outdated[len(outdated)-1:], s.pods
		}
		return next.withReason(reasonRolling, "%d of %d members are yet to restart%s", len(outdated), s.wanted, because(gap))
	case gap != "":
		return next.withReason(reasonForming, "%s", gap)
	default:
		return next
	}
}

func (s rolloutState) shrink(next step) step {
	// A pod that is to go and never started, as for want of a node, holds up nothing.
	cluster := s.pods.where(func(m memberPod) bool { return m.ordinal < s.wanted || m.mayHoldData() })
	staying := cluster.where(func(m memberPod) bool { return m.ordinal < s.wanted })
	gap := cmp.Or(cluster.surplusPod(s.replicas), cluster.whyIncomplete(s.wanted+int32(len(cluster)-len(staying))))
	switch last, exists := s.pods.at(s.replicas - 1); {
	case !exists, !last.mayHoldData(), s.isDispensable(last):
		next.replicas, gap = s.replicas-1, ""
	case gap == "":
		next.replicas, next.mustBeSafe = s.replicas-1, cluster
	}
	return next.withReason(reasonScaling, "shrinking to %d members, one at a time%s", s.wanted, because(gap))
}

// isDispensable reports whether a member has none of the cluster's partitions while all
// others serve. If it has formed a cluster of its own, or cannot take data, the cluster
// never becomes complete and safe with it.
func (s rolloutState) isDispensable(candidate memberPod) bool {
	others := s.pods.where(func(m memberPod) bool { return m.pod != candidate.pod })
	if len(s.pods) != int(s.replicas) || len(others.where(memberPod.serving)) < len(others) {
		return false
	}
	if candidate.member.NotAuthenticated {
		return others.whyIncomplete(s.replicas-1) == ""
	}
	return candidate.serving() && candidate.member.State.OwnedPartitions == 0
}

func (s rolloutState) isOutdated(m memberPod) bool {
	return s.revision != "" && !m.isTerminating() && m.pod.Labels[appsv1.StatefulSetRevisionLabel] != s.revision
}

func because(cause string) string {
	if cause == "" {
		return ""
	}
	return "; " + cause
}
