package health

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/lockstep-gitops/lockstep/sync/internal/redact"
)

// PodsOf selects the pods behind an object, if it has any.
func PodsOf(obj *unstructured.Unstructured) (metav1.ListOptions, bool) {
	if obj.GetAPIVersion() == "v1" && obj.GetKind() == "Pod" {
		return metav1.ListOptions{FieldSelector: "metadata.name=" + obj.GetName()}, true
	}
	// Kinds with a scale subresource tend to publish their selector.
	if text, _, _ := unstructured.NestedString(obj.Object, "status", "selector"); text != "" {
		return metav1.ListOptions{LabelSelector: text}, true
	}
	var selector metav1.LabelSelector
	fields, _, _ := unstructured.NestedMap(obj.Object, "spec", "selector")
	if runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &selector) != nil || selector.Size() == 0 {
		return metav1.ListOptions{}, false
	}
	return metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(&selector)}, true
}

// PodReason gives the reason of the newest pod that has one, or "". It leaves out
// termination messages, which are the application's output. Of sensitive pods it gives one word.
func PodReason(pods []corev1.Pod, areSensitive bool) string {
	slices.SortFunc(pods, func(a, b corev1.Pod) int {
		return cmp.Or(b.CreationTimestamp.Compare(a.CreationTimestamp.Time), strings.Compare(a.Name, b.Name))
	})
	for i := range pods {
		switch reason, detail := reasonOf(&pods[i]); {
		case reason == "" || pods[i].DeletionTimestamp != nil:
		case areSensitive:
			return redact.Reason(reason, "an error") + " in a pod" + redact.Withheld
		default:
			return fmt.Sprintf("%s: %s, in pod %s", reason, detail, pods[i].Name)
		}
	}
	return ""
}

// AreYetToStart is true of pods that have not been made, or of which one is pending.
func AreYetToStart(pods []corev1.Pod) bool {
	return len(pods) == 0 || slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return pod.Status.Phase == corev1.PodPending })
}

func reasonOf(pod *corev1.Pod) (reason, detail string) {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			return condition.Reason, condition.Message
		}
	}
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		waiting, ended := c.State.Waiting, cmp.Or(c.State.Terminated, c.LastTerminationState.Terminated)
		switch {
		case c.Ready:
		case waiting != nil && waiting.Reason == "CrashLoopBackOff" && ended != nil:
			return waiting.Reason, fmt.Sprintf("container %s exits with %d (%s)", c.Name, ended.ExitCode, ended.Reason)
		case waiting != nil && waiting.Reason != "ContainerCreating" && waiting.Reason != "PodInitializing":
			return waiting.Reason, cmp.Or(waiting.Message, "container "+c.Name)
		case ended != nil && ended.ExitCode != 0:
			return ended.Reason, fmt.Sprintf("container %s exited with %d", c.Name, ended.ExitCode)
		}
	}
	return "", ""
}
