package pods

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Words in a container's image that decide its fate.
const (
	// NeverReady makes the image one that cannot be pulled.
	NeverReady = "never-ready"
	// Succeed makes the container exit with 0, unless its pod always restarts.
	Succeed = "succeed"
	// Fail makes the container exit with 1, unless its pod always restarts.
	Fail = "fail"
	// Elsewhere leaves the pod to whoever else plays its kubelet.
	Elsewhere = "elsewhere"
)

// Simulate returns the status that a kubelet would report. It depends on the
// spec alone, so that a pod is written once and then left in peace.
func Simulate(pod *corev1.Pod) corev1.PodStatus {
	since := pod.CreationTimestamp
	status := *pod.Status.DeepCopy()
	status.StartTime = &since
	status.ContainerStatuses = nil
	for _, container := range pod.Spec.Containers {
		state := stateOf(container.Image, pod.Spec.RestartPolicy, since)
		running := state.Running != nil
		status.ContainerStatuses = append(status.ContainerStatuses, corev1.ContainerStatus{
			Name: container.Name, Image: container.Image, State: state, Ready: running, Started: &running,
		})
	}
	status.Phase = phaseOf(status.ContainerStatuses)

	ready := corev1.ConditionTrue
	if slices.ContainsFunc(status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return !c.Ready }) {
		ready = corev1.ConditionFalse
	}
	status.Conditions = []corev1.PodCondition{
		{Type: corev1.PodScheduled, Status: corev1.ConditionTrue, LastTransitionTime: since},
		{Type: corev1.PodInitialized, Status: corev1.ConditionTrue, LastTransitionTime: since},
		{Type: corev1.ContainersReady, Status: ready, LastTransitionTime: since},
		{Type: corev1.PodReady, Status: ready, LastTransitionTime: since},
	}
	return status
}

func stateOf(image string, policy corev1.RestartPolicy, since metav1.Time) corev1.ContainerState {
	exited := func(code int32, reason string) corev1.ContainerState {
		return corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
			ExitCode: code, Reason: reason, StartedAt: since, FinishedAt: since,
		}}
	}
	finite := policy != corev1.RestartPolicyAlways
	switch {
	case strings.HasSuffix(image, ":"):
		return corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{
			Reason: "InvalidImageName", Message: fmt.Sprintf("Cannot parse image %q", image),
		}}
	case strings.Contains(image, NeverReady):
		return corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{
			Reason: "ImagePullBackOff", Message: fmt.Sprintf("Back-off pulling image %q", image),
		}}
	case finite && strings.Contains(image, Succeed):
		return exited(0, "Completed")
	case finite && strings.Contains(image, Fail):
		return exited(1, "Error")
	default:
		return corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: since}}
	}
}

func phaseOf(containers []corev1.ContainerStatus) corev1.PodPhase {
	phase := corev1.PodSucceeded
	for _, container := range containers {
		switch state := container.State; {
		case state.Waiting != nil:
			return corev1.PodPending
		case state.Running != nil:
			phase = corev1.PodRunning
		case state.Terminated.ExitCode != 0 && phase != corev1.PodRunning:
			phase = corev1.PodFailed
		}
	}
	return phase
}
