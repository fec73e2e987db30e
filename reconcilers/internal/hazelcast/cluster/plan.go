package cluster

import (
	"cmp"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
)

// situation is all that decides the next step of a roll or of a change of size.
type situation struct {
	roster roster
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
	restart  roster
	// mustBeSafe, if set, is the cluster from which the step takes a member with data.
	mustBeSafe      roster
	reason, message string
}

func (s step) saying(reason, format string, args ...any) step {
	s.reason, s.message = reason, fmt.Sprintf(format, args...)
	return s
}

// plan takes away at most one member that may hold data, and only from a cluster
// that is whole. It shrinks before it rolls, which spares restarts.
func (s situation) plan() step {
	if s.wanted == 0 {
		if len(s.roster) > 0 {
			return step{}.saying(reasonStopping, "waiting for the members to stop")
		}
		return step{}
	}
	outdated := s.roster.where(s.isOutdated)
	// These have nothing to lose, and may be what keeps the cluster from being whole.
	next := step{replicas: s.replicas, restart: outdated.where(func(seat seat) bool { return !seat.mayHoldData() })}
	gap := cmp.Or(s.roster.beyond(s.replicas), s.roster.gap(s.replicas))
	switch {
	case s.wanted < s.replicas:
		return s.shrink(next)
	case s.addressed > s.replicas:
		next.replicas = s.addressed
		return next.saying(reasonScaling, "growing to %d members", s.wanted)
	case s.addressed < s.wanted:
		return next.saying(reasonAwaitingLB, "member %d waits for the address of its load balancer", s.addressed)
	case s.revision == "":
		return next.saying(reasonRolling, "waiting for the StatefulSet's controller")
	case len(outdated) > 0:
		if idle := outdated.where(s.isDispensable); len(idle) > 0 {
			next.restart = idle[len(idle)-1:]
		} else if gap == "" {
			next.restart, next.mustBeSafe = outdated[len(outdated)-1:], s.roster
		}
		return next.saying(reasonRolling, "%d of %d members are yet to restart%s", len(outdated), s.wanted, because(gap))
	case gap != "":
		return next.saying(reasonForming, "%s", gap)
	default:
		return next
	}
}

func (s situation) shrink(next step) step {
	// A pod that is to go and never started, as for want of a node, holds up nothing.
	cluster := s.roster.where(func(seat seat) bool { return seat.ordinal < s.wanted || seat.mayHoldData() })
	staying := cluster.where(func(seat seat) bool { return seat.ordinal < s.wanted })
	gap := cmp.Or(cluster.beyond(s.replicas), cluster.gap(s.wanted+int32(len(cluster)-len(staying))))
	switch last, exists := s.roster.at(s.replicas - 1); {
	case !exists, !last.mayHoldData(), s.isDispensable(last):
		next.replicas, gap = s.replicas-1, ""
	case gap == "":
		next.replicas, next.mustBeSafe = s.replicas-1, cluster
	}
	return next.saying(reasonScaling, "shrinking to %d members, one at a time%s", s.wanted, because(gap))
}

// isDispensable holds for a member that has none of the cluster's partitions
// while all others serve. If it has formed a cluster of its own, or cannot take
// data, the cluster never becomes whole and safe with it.
func (s situation) isDispensable(candidate seat) bool {
	others := s.roster.where(func(seat seat) bool { return seat.pod != candidate.pod })
	if len(s.roster) != int(s.replicas) || len(others.where(seat.serving)) < len(others) {
		return false
	}
	if candidate.member.Stranger {
		return others.gap(s.replicas-1) == ""
	}
	return candidate.serving() && candidate.member.State.OwnedPartitions == 0
}

func (s situation) isOutdated(seat seat) bool {
	return s.revision != "" && !seat.leaving() && seat.pod.Labels[appsv1.StatefulSetRevisionLabel] != s.revision
}

func because(cause string) string {
	if cause == "" {
		return ""
	}
	return "; " + cause
}
