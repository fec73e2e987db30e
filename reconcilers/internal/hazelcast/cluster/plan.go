package cluster

import (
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
	// needsSafety is set if the step takes away a member that holds data.
	needsSafety     bool
	reason, message string
}

// plan takes away at most one member that may hold data, and only from a cluster
// that is whole. It shrinks before it rolls, which spares restarts.
func (s situation) plan() step {
	next := step{replicas: s.replicas}
	wait := func(reason, format string, args ...any) step {
		next.reason, next.message = reason, fmt.Sprintf(format, args...)
		return next
	}
	if s.wanted == 0 {
		if next.replicas = 0; len(s.roster) > 0 {
			return wait(reasonStopping, "waiting for the members to stop")
		}
		return next
	}

	outdated := s.roster.where(s.isOutdated)
	// These have nothing to lose, and may be what keeps the cluster from being whole.
	next.restart = outdated.where(func(seat seat) bool { return !seat.mayHoldData() })
	gap := s.roster.gap(s.replicas)
	switch {
	case s.wanted > s.replicas && s.addressed <= s.replicas:
		return wait(reasonAwaitingLB, "member %d waits for the address of its load balancer", s.replicas)
	case s.wanted > s.replicas:
		next.replicas = s.addressed
		return wait(reasonScaling, "growing to %d members", s.wanted)
	case s.wanted < s.replicas:
		last, exists := s.roster.at(s.replicas - 1)
		if isEmpty := !exists || !last.mayHoldData(); isEmpty || gap == "" {
			next.replicas, next.needsSafety, gap = s.replicas-1, !isEmpty, ""
		}
		return wait(reasonScaling, "shrinking to %d members, one at a time%s", s.wanted, because(gap))
	case s.revision == "":
		return wait(reasonRolling, "waiting for the StatefulSet's controller")
	case len(outdated) > 0:
		if gap == "" {
			next.restart, next.needsSafety = outdated[len(outdated)-1:], true
		}
		return wait(reasonRolling, "%d of %d members are yet to restart%s", len(outdated), s.wanted, because(gap))
	case gap != "":
		return wait(reasonForming, "%s", gap)
	default:
		return next
	}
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
