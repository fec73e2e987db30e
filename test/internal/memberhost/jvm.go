package memberhost

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lockstep-gitops/lockstep/test/internal/process"
)

const (
	restartDelay = time.Second
	probeTimeout = 200 * time.Millisecond
)

// jvm is one start of a pod's member.
type jvm struct {
	pod      types.UID
	address  string
	process  *process.Process
	restarts int32

	started, readySince, exited time.Time
	terminated                  bool
}

func (j *jvm) terminate() {
	if !j.terminated {
		j.terminated = true
		j.process.Terminate()
	}
}

func (j *jvm) isDueForRestart() bool {
	return !j.exited.IsZero() && time.Since(j.exited) > restartDelay
}

// status is what a kubelet would report, except that a member stays ready for as
// long as it runs.
func (j *jvm) status(ctx context.Context, pod *corev1.Pod) corev1.PodStatus {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	switch {
	case j.process.Exited() && j.exited.IsZero():
		j.exited = time.Now()
	case j.readySince.IsZero() && process.ProbeHTTP(ctx, "http://"+j.address+":8081/hazelcast/health/ready") == nil:
		j.readySince = time.Now()
	}

	stamp := func(t time.Time) metav1.Time { return metav1.NewTime(t.Truncate(time.Second)) }
	container := corev1.ContainerStatus{Name: pod.Spec.Containers[0].Name, Image: pod.Spec.Containers[0].Image, RestartCount: j.restarts}
	ready := corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionFalse, LastTransitionTime: stamp(j.started)}
	if j.exited.IsZero() {
		container.State.Running = &corev1.ContainerStateRunning{StartedAt: stamp(j.started)}
		if container.Ready = !j.readySince.IsZero(); container.Ready {
			ready.Status, ready.LastTransitionTime = corev1.ConditionTrue, stamp(j.readySince)
		}
	} else {
		container.State.Terminated = &corev1.ContainerStateTerminated{ExitCode: 1, Reason: "Error"}
	}

	status := *pod.Status.DeepCopy()
	status.Phase, status.PodIP, status.PodIPs = corev1.PodRunning, j.address, []corev1.PodIP{{IP: j.address}}
	status.Conditions, status.ContainerStatuses = []corev1.PodCondition{ready}, []corev1.ContainerStatus{container}
	return status
}
