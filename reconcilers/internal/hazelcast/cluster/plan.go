package cluster

import (
	"cmp"
	"fmt"
	"slices"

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
	// persistent members restart from their volumes.
	persistent bool
}

// step is what to do next. One without a reason says that all is as it should be.
type step struct {
	replicas int32
	// restart has the pods to delete, and shutDown the members to ask to exit.
	restart, shutDown memberPods
	// mustBeSafe, if set, is the cluster from which the step takes a member with data.
	mustBeSafe      memberPods
	reason, message string
}

func (s step) withReason(reason, format string, args ...any) step {
	s.reason, s.message = reason, fmt.Sprintf(format, args...)
	return s
}

// size is the number of members to run now. It is the spec's, except that a lone member which
// has to restart gets a second one to hand its data to. A persistent one gets none: the second's
// volume would stay behind with stale data, with which it could not join the next time.
func (s rolloutState) size() int32 {
	if s.wanted != 1 || s.persistent {
		return s.wanted
	}
	if s.revision == "" {
		return min(max(s.replicas, 1), 2) // A second member may yet be needed.
	}
	if first, exists := s.pods.at(0); exists && s.mustRestart(first) && first.mayHoldData() && (first.serving() || s.replicas > 1) {
		return 2
	}
	return 1
}

// plan takes away at most one member that may hold data, and only from a cluster
// that is whole. It shrinks before it rolls, which spares restarts.
func (s rolloutState) plan() step {
	if s.wanted == 0 {
		if len(s.pods) > 0 || s.replicas > 0 {
			return step{}.withReason(reasonStopping, "waiting for the members to stop")
		}
		return step{}
	}
	size, due := s.size(), s.pods.where(s.mustRestart)
	// These pods hold no data, and may be what keeps the cluster from being complete.
	next := step{replicas: s.replicas, restart: due.where(func(m memberPod) bool { return !m.mayHoldData() })}
	gap := cmp.Or(s.pods.surplusPod(s.replicas), s.pods.whyIncomplete(s.replicas))
	switch startable := min(s.addressed, size); {
	case size < s.replicas:
		return s.shrink(next, size)
	case startable > s.replicas && size > s.wanted:
		next.replicas = startable
		return next.withReason(s.reasonToRestart(), "starting a second member, to keep the data meanwhile")
	case startable > s.replicas:
		next.replicas = startable
		return next.withReason(reasonScaling, "growing to %d members", size)
	case s.revision == "":
		return next.withReason(reasonRolling, "waiting for the StatefulSet's controller")
	case startable < size:
		return next.withReason(reasonAwaitingLB, "member %d waits for the address of its load balancer", startable)
	case len(due) > 0:
		return s.roll(next, due, gap)
	case gap != "":
		return next.withReason(reasonForming, "%s", gap)
	default:
		return next
	}
}

func (s rolloutState) roll(next step, due memberPods, gap string) step {
	var chosen memberPods
	if idle := due.where(s.isDispensable); len(idle) > 0 {
		chosen = idle[len(idle)-1:]
	} else if gap == "" {
		chosen, next.mustBeSafe = due[len(due)-1:], s.pods
	}
	switch {
	case chosen == nil:
	case s.mustShutDown(chosen[0]):
		next.shutDown = chosen
	default:
		next.restart = chosen
	}
	return next.withReason(s.reasonToRestart(), "%d of %d members are yet to restart%s", len(due), s.replicas, because(gap))
}

func (s rolloutState) shrink(next step, size int32) step {
	// A pod that is to go and never started, as for want of a node, holds up nothing.
	cluster := s.pods.where(func(m memberPod) bool { return m.ordinal < size || m.mayHoldData() })
	staying := cluster.where(func(m memberPod) bool { return m.ordinal < size })
	gap := cmp.Or(cluster.surplusPod(s.replicas), cluster.whyIncomplete(size+int32(len(cluster)-len(staying))))
	last, exists := s.pods.at(s.replicas - 1)
	switch {
	case !exists, !last.mayHoldData(), s.isDispensable(last):
		next.replicas, gap = s.replicas-1, ""
	case gap == "" && s.mustShutDown(last):
		next.shutDown, next.mustBeSafe = memberPods{last}, cluster
	case gap == "":
		next.replicas, next.mustBeSafe = s.replicas-1, cluster
	}
	return next.withReason(reasonScaling, "shrinking to a size of %d, one member at a time%s", size, because(gap))
}

// mustShutDown reports whether a member has to be asked to leave before its pod may go. Once it
// has exited it holds no data, and a later step takes the pod. A persistent member is not asked,
// since it would leave the cluster for good.
func (s rolloutState) mustShutDown(m memberPod) bool { return m.stopsAbruptly() && !s.persistent }

// isDispensable reports whether a member has none of the cluster's partitions while all
// others serve. If it has formed a cluster of its own, or cannot take data, the cluster
// never becomes complete and safe with it.
func (s rolloutState) isDispensable(candidate memberPod) bool {
	others := s.pods.where(func(m memberPod) bool { return m.pod != candidate.pod })
	if len(others) == 0 || len(s.pods) != int(s.replicas) || len(others.where(memberPod.serving)) < len(others) {
		return false
	}
	if candidate.member.NotAuthenticated {
		// The oldest is no replacement that went astray: it is the one with the data.
		isOlder := func(m memberPod) bool { return m.pod.CreationTimestamp.Before(&candidate.pod.CreationTimestamp) }
		return slices.ContainsFunc(others, isOlder) && others.whyIncomplete(s.replicas-1) == ""
	}
	return candidate.serving() && candidate.member.State.OwnedPartitions == 0
}

func (s rolloutState) mustRestart(m memberPod) bool {
	return s.isOutdated(m) || m.cordoned && !m.isTerminating()
}

func (s rolloutState) reasonToRestart() string {
	if slices.ContainsFunc(s.pods, s.isOutdated) {
		return reasonRolling
	}
	return reasonMoving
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
