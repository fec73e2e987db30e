package cluster

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/client"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/fleet"
)

// roster has a cluster's pods in the order of their ordinals.
type roster []seat

// A seat is a pod, and the member in it.
type seat struct {
	ordinal int32
	pod     *corev1.Pod
	member  fleet.Member // Zero unless the container runs.
}

// rosterOf passes over pods that merely have the cluster's labels.
func rosterOf(cluster string, pods []corev1.Pod) roster {
	var r roster
	for i := range pods {
		suffix, named := strings.CutPrefix(pods[i].Name, cluster+"-")
		if ordinal, err := strconv.ParseUint(suffix, 10, 16); named && err == nil {
			r = append(r, seat{ordinal: int32(ordinal), pod: &pods[i]})
		}
	}
	slices.SortFunc(r, func(a, b seat) int { return cmp.Compare(a.ordinal, b.ordinal) })
	return r
}

func (r roster) at(ordinal int32) (seat, bool) {
	i := slices.IndexFunc(r, func(s seat) bool { return s.ordinal == ordinal })
	if i < 0 {
		return seat{}, false
	}
	return r[i], true
}

func (r roster) where(keep func(seat) bool) roster {
	return slices.DeleteFunc(slices.Clone(r), func(s seat) bool { return !keep(s) })
}

// beyond names a pod that the StatefulSet no longer wants, or is empty.
func (r roster) beyond(replicas int32) string {
	if len(r) > 0 && r[len(r)-1].ordinal >= replicas {
		return r[len(r)-1].pod.Name + " is yet to stop"
	}
	return ""
}

// gap says why the pods are not one whole cluster of that size, or is empty.
func (r roster) gap(size int32) string {
	for _, s := range r {
		if reason, message := s.trouble(); reason != "" {
			return fmt.Sprintf("%s: %s", s.pod.Name, message)
		}
	}
	if len(r) < int(size) {
		return fmt.Sprintf("%d of %d pods exist", len(r), size)
	}
	for _, s := range r {
		if peers := s.member.State.Peers; len(peers) != int(size) || !slices.Equal(peers, r[0].member.State.Peers) {
			return fmt.Sprintf("the members do not agree on one cluster of %d: %s counts %d", size, s.pod.Name, len(peers))
		}
	}
	return ""
}

// joined counts the ready members of the largest cluster among the pods.
func (r roster) joined() int {
	sizes, largest := map[string]int{}, 0
	for _, s := range r.where(seat.serving) {
		peers := strings.Join(s.member.State.Peers, " ")
		sizes[peers]++
		largest = max(largest, sizes[peers])
	}
	return largest
}

// hopeless are the reasons for which a container waits until somebody acts.
var hopeless = []string{"CrashLoopBackOff", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName", "CreateContainerConfigError"}

// failing describes the first pod that will not start by itself, if any.
func (r roster) failing() string {
	for _, s := range r {
		if reason, message := s.trouble(); slices.Contains(hopeless, reason) {
			return fmt.Sprintf("%s: %s: %s", s.pod.Name, reason, message)
		}
	}
	return ""
}

func (s seat) container() corev1.ContainerStatus {
	for _, status := range s.pod.Status.ContainerStatuses {
		if status.Name == containerName {
			return status
		}
	}
	return corev1.ContainerStatus{}
}

func (s seat) running() *corev1.ContainerStateRunning { return s.container().State.Running }

func (s seat) run() string { return fmt.Sprint(s.pod.UID, "/", s.container().RestartCount) }

func (s seat) condition(kind corev1.PodConditionType) corev1.PodCondition {
	for _, c := range s.pod.Status.Conditions {
		if c.Type == kind {
			return c
		}
	}
	return corev1.PodCondition{}
}

func (s seat) leaving() bool { return s.pod.DeletionTimestamp != nil }

func (s seat) ready() bool {
	return !s.leaving() && s.condition(corev1.PodReady).Status == corev1.ConditionTrue
}

func (s seat) serving() bool { return s.ready() && s.member.Client != nil }

// mayHoldData is false only if the member has not been part of the cluster since
// its container started. One that has merely gone silent may hold the last copy.
func (s seat) mayHoldData() bool {
	running := s.running()
	if running == nil {
		return false
	}
	return s.ready() || len(s.member.State.Peers) > 0 || s.condition(corev1.PodReady).LastTransitionTime.After(running.StartedAt.Time)
}

// trouble says what keeps the member from serving. It never quotes the
// container's output, which may hold secrets.
func (s seat) trouble() (reason, message string) {
	state, scheduled := s.container().State, s.condition(corev1.PodScheduled)
	switch {
	case s.leaving():
		return "Terminating", "it is handing over its data and stopping"
	case scheduled.Status == corev1.ConditionFalse:
		return cmp.Or(scheduled.Reason, "Unschedulable"), cmp.Or(scheduled.Message, "no node takes it")
	case state.Terminated != nil:
		return cmp.Or(state.Terminated.Reason, "Exited"), fmt.Sprintf("it exited with code %d", state.Terminated.ExitCode)
	case state.Waiting != nil && state.Waiting.Reason == "CrashLoopBackOff" && s.container().LastTerminationState.Terminated != nil:
		last := s.container().LastTerminationState.Terminated
		return state.Waiting.Reason, fmt.Sprintf("it keeps exiting with code %d (%s); see its log", last.ExitCode, last.Reason)
	case state.Waiting != nil:
		return cmp.Or(state.Waiting.Reason, "Waiting"), cmp.Or(state.Waiting.Message, "its container is yet to start")
	case state.Running == nil:
		return "Pending", "its container is yet to start"
	case !s.ready():
		return "NotReady", "it is not ready"
	case s.member.Client == nil:
		return "Unreachable", cmp.Or(s.member.Problem, "it has no address")
	case s.member.State.NodeState != client.Active && s.member.State.ClusterState != client.Passive:
		return "NotActive", "its state is " + s.member.State.NodeState
	default:
		return "", ""
	}
}
