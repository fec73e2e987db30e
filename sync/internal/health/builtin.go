package health

import (
	"cmp"
	"fmt"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// A correction is given kstatus's verdict on a built-in object, and returns the right one. The
// object is not terminating, and its status, if it names a generation, names the present one.
type correction func(*unstructured.Unstructured, Verdict) Verdict

// corrections are for the kinds of which kstatus says too much or too little. Their messages
// quote counts and the reasons of Kubernetes's own controllers, and no value of a spec.
var corrections = map[schema.GroupKind]correction{
	{Group: "apps", Kind: "Deployment"}:                     ofDeployment,
	{Group: "apps", Kind: "StatefulSet"}:                    ofStatefulSet,
	{Group: "apps", Kind: "DaemonSet"}:                      ofDaemonSet,
	{Kind: "ReplicationController"}:                         ofReplicationController,
	{Kind: "Pod"}:                                           ofPod,
	{Kind: "PersistentVolumeClaim"}:                         ofClaim,
	{Kind: "PersistentVolume"}:                              ofVolume,
	{Kind: "Service"}:                                       ofService,
	{Group: "autoscaling", Kind: "HorizontalPodAutoscaler"}: ofAutoscaler,
	{Group: "apiregistration.k8s.io", Kind: "APIService"}:   ofAPIService,
}

func count(obj *unstructured.Unstructured, path string) int {
	return status.GetIntField(obj.Object, path, 0)
}

func text(obj *unstructured.Unstructured, path string) string {
	return status.GetStringField(obj.Object, path, "")
}

func wantedReplicas(obj *unstructured.Unstructured) int {
	return status.GetIntField(obj.Object, ".spec.replicas", 1)
}

// awaitPods is healthy once an object has exactly the pods that it wants, and all are ready.
func awaitPods(obj *unstructured.Unstructured, readyPath string) Verdict {
	switch wanted, existing, ready := wantedReplicas(obj), count(obj, ".status.replicas"), count(obj, readyPath); {
	case count(obj, ".status.observedGeneration") == 0:
		return waiting("its controller has written no status yet")
	case ready < wanted:
		return waiting(fmt.Sprintf("Ready: %d/%d", ready, wanted))
	case existing > wanted:
		return waiting(fmt.Sprintf("Pending termination: %d", existing-wanted))
	default:
		return Verdict{State: Healthy}
	}
}

// ofDeployment judges a paused one by its pods, since its condition Progressing stands still.
func ofDeployment(obj *unstructured.Unstructured, v Verdict) Verdict {
	if paused, _, _ := unstructured.NestedBool(obj.Object, "spec", "paused"); !paused {
		return v
	}
	if updated, wanted := count(obj, ".status.updatedReplicas"), wantedReplicas(obj); updated < wanted {
		return waiting(fmt.Sprintf("it is paused, and %d of %d pods have the new template; unset spec.paused to go on", updated, wanted))
	}
	return awaitPods(obj, ".status.availableReplicas")
}

// ofStatefulSet counts updated pods, since under OnDelete the current revision may never move.
func ofStatefulSet(obj *unstructured.Unstructured, v Verdict) Verdict {
	if text(obj, ".spec.updateStrategy.type") != string(appsv1.OnDeleteStatefulSetStrategyType) {
		return v
	}
	updated, existing, wanted := count(obj, ".status.updatedReplicas"), count(obj, ".status.replicas"), wantedReplicas(obj)
	if updated < existing && existing <= wanted {
		return awaitDeletion(updated, wanted)
	}
	return awaitPods(obj, ".status.readyReplicas")
}

func ofDaemonSet(obj *unstructured.Unstructured, v Verdict) Verdict {
	updated := count(obj, ".status.updatedNumberScheduled")
	if text(obj, ".spec.updateStrategy.type") == string(appsv1.OnDeleteDaemonSetStrategyType) && updated < count(obj, ".status.currentNumberScheduled") {
		return awaitDeletion(updated, count(obj, ".status.desiredNumberScheduled"))
	}
	return v
}

func awaitDeletion(updated, wanted int) Verdict {
	return waiting(fmt.Sprintf("%d of %d pods have the new template; its strategy is OnDelete, so delete the others", updated, wanted))
}

func ofReplicationController(obj *unstructured.Unstructured, _ Verdict) Verdict {
	return awaitPods(obj, ".status.availableReplicas")
}

// ofPod gives an unschedulable pod the whole timeout, as a node may be on its way.
func ofPod(obj *unstructured.Unstructured, v Verdict) Verdict {
	switch phase := corev1.PodPhase(text(obj, ".status.phase")); {
	case phase == corev1.PodFailed:
		return Verdict{State: Failed, Message: "Pod has failed"}
	case phase == corev1.PodPending && findCondition(obj, string(corev1.PodScheduled)).reason == corev1.PodReasonUnschedulable:
		return waiting("Pod could not be scheduled")
	default:
		return v
	}
}

// selectedNode is the scheduler's mark on a claim whose first consumer has come.
const selectedNode = "volume.kubernetes.io/selected-node"

func ofClaim(obj *unstructured.Unstructured, v Verdict) Verdict {
	switch phase := corev1.PersistentVolumeClaimPhase(text(obj, ".status.phase")); {
	case phase == corev1.ClaimLost:
		return Verdict{State: Failed, Message: "its volume is lost"}
	// A claim that names its volume is bound at once, whatever its class.
	case phase == corev1.ClaimPending && text(obj, ".spec.volumeName") == "" && obj.GetAnnotations()[selectedNode] == "":
		v.UnusedClaimClass = cmp.Or(obj.GetAnnotations()[corev1.BetaStorageClassAnnotation], text(obj, ".spec.storageClassName"))
	}
	return v
}

func ofVolume(obj *unstructured.Unstructured, v Verdict) Verdict {
	if text(obj, ".status.phase") == string(corev1.VolumeFailed) {
		return Verdict{State: Failed, Message: "the volume could not be reclaimed"}
	}
	return v
}

func ofService(obj *unstructured.Unstructured, v Verdict) Verdict {
	addresses, _, _ := unstructured.NestedSlice(obj.Object, "status", "loadBalancer", "ingress")
	external, _, _ := unstructured.NestedSlice(obj.Object, "spec", "externalIPs")
	if v.State == Healthy && text(obj, ".spec.type") == string(corev1.ServiceTypeLoadBalancer) && len(addresses)+len(external) == 0 {
		return Verdict{State: Progressing, Message: "its load balancer has no address yet", SparesReady: true}
	}
	return v
}

// ofAutoscaler does not ask for metrics, which come and go for reasons that are no commit's.
func ofAutoscaler(obj *unstructured.Unstructured, v Verdict) Verdict {
	if able := findCondition(obj, "AbleToScale"); able.status == metav1.ConditionFalse && able.reason == "FailedGetScale" {
		return waiting("its scaleTargetRef names nothing that can be scaled")
	}
	return v
}

func ofAPIService(obj *unstructured.Unstructured, _ Verdict) Verdict {
	available := findCondition(obj, "Available")
	if available.status == metav1.ConditionTrue {
		return Verdict{State: Healthy}
	}
	return waiting("its backend is not available: " + cmp.Or(available.reason, "not checked yet"))
}

// WaitsForConsumer is true of a StorageClass that binds a claim only once a pod uses it.
func WaitsForConsumer(class *unstructured.Unstructured) bool {
	mode, _, _ := unstructured.NestedString(class.Object, "volumeBindingMode")
	return mode == string(storagev1.VolumeBindingWaitForFirstConsumer)
}
