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

// memberPods has a cluster's pods in the order of their ordinals.
type memberPods []memberPod

// A memberPod is a pod, and the member in it.
type memberPod struct {
	ordinal int32
	pod     *corev1.Pod
	member  fleet.Member // Zero unless the container runs.
	// cordoned is set if the pod's node is to be drained, and the budget forbids its eviction.
	cordoned bool
}

// memberPodsOf passes over pods that merely have the cluster's labels.
func memberPodsOf(cluster string, pods []corev1.Pod) memberPods {
	var r memberPods
	for i := range pods {
		suffix, named := strings.CutPrefix(pods[i].Name, cluster+"-")
		if ordinal, err := strconv.ParseUint(suffix, 10, 16); named && err == nil {
			r = append(r, memberPod{ordinal: int32(ordinal), pod: &pods[i]})
		}
	}
	slices.SortFunc(r, func(a, b memberPod) int { return cmp.Compare(a.ordinal, b.ordinal) })
	return r
}

func (ps memberPods) at(ordinal int32) (memberPod, bool) {
	i := slices.IndexFunc(ps, func(s memberPod) bool { return s.ordinal == ordinal })
	if i < 0 {
		return memberPod{}, false
	}
	return ps[i], true
}

func (ps memberPods) where(keep func(memberPod) bool) memberPods {
	return slices.DeleteFunc(slices.Clone(ps), func(s memberPod) bool { return !keep(s) })
}

// surplusPod names a pod that the StatefulSet no longer wants, or is empty.
func (ps memberPods) surplusPod(replicas int32) string {
	if len(ps) > 0 && ps[len(ps)-1].ordinal >= replicas {
		return ps[len(ps)-1].pod.Name + " is yet to stop"
	}
	return ""
}

// whyIncomplete says why the pods are not one whole cluster of that size, or is empty.
func (ps memberPods) whyIncomplete(size int32) string {
	for _, s := range ps {
		if reason, message := s.whyNotServing(); reason != "" {
			return fmt.Sprintf("%s: %s", s.pod.Name, message)
		}
	}
	if len(ps) < int(size) {
		return fmt.Sprintf("%d of %d pods exist", len(ps), size)
	}
	for _, s := range ps {
		if peers := s.member.State.Peers; len(peers) != int(size) || !slices.Equal(peers, ps[0].member.State.Peers) {
			return fmt.Sprintf("the members do not agree on one cluster of %d: %s counts %d", size, s.pod.Name, len(peers))
		}
	}
	return ""
}

// joined counts the ready members of the largest cluster among the pods.
func (ps memberPods) joined() int {
	sizes, largest := map[string]int{}, 0
	for _, s := range ps.where(memberPod.serving) {
		peers := strings.Join(s.member.State.Peers, " ")
		sizes[peers]++
		largest = max(largest, sizes[peers])
	}
	return largest
}

// fatalWaitingReasons are the reasons for which a container waits until somebody acts.
var fatalWaitingReasons = []string{"CrashLoopBackOff", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName", "CreateContainerConfigError"}

// failing describes the first pod that will not start by itself, if any.
func (ps memberPods) failing() string {
	for _, s := range ps {
		if reason, message := s.whyNotServing(); slices.Contains(fatalWaitingReasons, reason) {
			return fmt.Sprintf("%s: %s: %s", s.pod.Name, reason, message)
		}
	}
	return ""
}

func (m memberPod) container() corev1.ContainerStatus {
	for _, status := range m.pod.Status.ContainerStatuses {
		if status.Name == containerName {
			return status
		}
	}
	return corev1.ContainerStatus{}
}

func (m memberPod) running() *corev1.ContainerStateRunning { return m.container().State.Running }

func (m memberPod) startID() string { return fmt.Sprint(m.pod.UID, "/", m.container().RestartCount) }

func (m memberPod) condition(kind corev1.PodConditionType) corev1.PodCondition {
	for _, c := range m.pod.Status.Conditions {
		if c.Type == kind {
			return c
		}
	}
	return corev1.PodCondition{}
}

func (m memberPod) isTerminating() bool { return m.pod.DeletionTimestamp != nil }

func (m memberPod) ready() bool {
	return !m.isTerminating() && m.condition(corev1.PodReady).Status == corev1.ConditionTrue
}

func (m memberPod) serving() bool { return m.ready() && m.member.Client != nil }

// mayHoldData is false only if the member has not been part of the cluster since
// its container started. One that has merely gone silent may hold the last copy.
func (m memberPod) mayHoldData() bool {
	running := m.running()
	if running == nil {
		return false
	}
	return m.ready() || len(m.member.State.Peers) > 0 || m.condition(corev1.PodReady).LastTransitionTime.After(running.StartedAt.Time)
}

// stopsAbruptly is true of a running member that the Platform Operator started, which hands
// nothing over when its pod is deleted.
func (m memberPod) stopsAbruptly() bool {
	return m.serving() && m.pod.Annotations[traitsAnnotation] == ""
}

// whyNotServing says what keeps the member from serving. It never quotes the
// container's output, which may hold secrets.
func (m memberPod) whyNotServing() (reason, message string) {
	state, scheduled := m.container().State, m.condition(corev1.PodScheduled)
	if reason, message := m.whyNotDownloaded(); reason != "" && !m.isTerminating() {
		return reason, message
	}
	switch {
	case m.isTerminating():
		return "Terminating", "it is handing over its data and stopping"
	case scheduled.Status == corev1.ConditionFalse:
		return cmp.Or(scheduled.Reason, "Unschedulable"), cmp.Or(scheduled.Message, "no node takes it")
	case state.Terminated != nil:
		return cmp.Or(state.Terminated.Reason, "Exited"), fmt.Sprintf("it exited with code %d", state.Terminated.ExitCode)
	case state.Waiting != nil && state.Waiting.Reason == "CrashLoopBackOff" && m.container().LastTerminationState.Terminated != nil:
		last := m.container().LastTerminationState.Terminated
		return state.Waiting.Reason, fmt.Sprintf("it keeps exiting with code %d (%s); see its log", last.ExitCode, last.Reason)
	case state.Waiting != nil:
		return cmp.Or(state.Waiting.Reason, "Waiting"), cmp.Or(state.Waiting.Message, "its container is yet to start")
	case state.Running == nil:
		return "Pending", "its container is yet to start"
	case !m.ready():
		return "NotReady", "it is not ready"
	case m.member.Client == nil:
		return "Unreachable", cmp.Or(m.member.Problem, "it has no address")
	case m.member.State.NodeState != client.Active && m.member.State.ClusterState != client.Passive:
		return "NotActive", "its state is " + m.member.State.NodeState
	default:
		return "", ""
	}
}
