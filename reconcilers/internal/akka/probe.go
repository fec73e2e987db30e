package akka

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

const (
	// readyPath succeeds while the node is Up or WeaklyUp.
	readyPath = "/ready"

	probePeriodSeconds  = 2
	probeTimeoutSeconds = 5
	// joinSeconds is so long that a startup probe restarts no node that waits for its peers.
	joinSeconds = 24 * 60 * 60
)

// addMembershipProbe keeps a pod from being ready before its node has joined, so that neither a
// rollout nor a drain goes on until then. The kubelet asks the node itself: with a readiness gate,
// no new pod could serve while Lockstep is down.
func addMembershipProbe(pod *corev1.PodSpec, port int32) {
	if len(pod.Containers) == 0 || probesManagement(pod) {
		return
	}
	container := &pod.Containers[max(0, slices.IndexFunc(pod.Containers, func(c corev1.Container) bool { return declares(c, port) }))]
	probe := &corev1.Probe{
		ProbeHandler:  corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: readyPath, Port: intstr.FromInt32(port)}},
		PeriodSeconds: probePeriodSeconds, TimeoutSeconds: probeTimeoutSeconds,
	}
	if container.ReadinessProbe == nil {
		// Replicated data reaches a new member by gossip, a round or two after it has joined. And
		// a short pause must not take a member out of its Services.
		probe.SuccessThreshold, probe.FailureThreshold = 3, 10
		container.ReadinessProbe = probe
		return
	}
	if own, liveness := container.StartupProbe, container.LivenessProbe; own != nil && liveness != nil {
		// The application keeps all the time to start that its own probe gave it.
		liveness.InitialDelaySeconds = max(liveness.InitialDelaySeconds, patienceOf(own))
	}
	probe.FailureThreshold = joinSeconds / probePeriodSeconds
	container.StartupProbe = probe
}

// patienceOf is the number of seconds after which a probe has failed, with Kubernetes' defaults.
func patienceOf(probe *corev1.Probe) int32 {
	const defaultPeriod, defaultThreshold = 10, 3
	return probe.InitialDelaySeconds + cmp.Or(probe.PeriodSeconds, defaultPeriod)*cmp.Or(probe.FailureThreshold, defaultThreshold)
}

// probesManagement reports whether a pod's readiness already depends on its management API.
func probesManagement(pod *corev1.PodSpec) bool {
	ports := managementPorts(pod)
	asks := func(probe *corev1.Probe) bool {
		return probe != nil && probe.HTTPGet != nil && (probe.HTTPGet.Port.StrVal == managementPortName || slices.Contains(ports, probe.HTTPGet.Port.IntVal))
	}
	return slices.ContainsFunc(pod.Containers, func(c corev1.Container) bool {
		return asks(c.ReadinessProbe) || asks(c.StartupProbe) && c.StartupProbe.HTTPGet.Path == readyPath
	})
}

// probePort returns the management port that a pod declares, or else the first of the earlier ones
// that it may have. It is 0 if there is none.
func probePort(pod *corev1.PodSpec, earlier ...int32) int32 {
	possible := managementPorts(pod)
	for _, port := range possible {
		if slices.ContainsFunc(pod.Containers, func(c corev1.Container) bool { return declares(c, port) }) {
			return port
		}
	}
	if i := slices.IndexFunc(earlier, func(port int32) bool { return slices.Contains(possible, port) }); i >= 0 {
		return earlier[i]
	}
	return 0
}

func declares(container corev1.Container, port int32) bool {
	return slices.ContainsFunc(container.Ports, func(p corev1.ContainerPort) bool { return p.ContainerPort == port })
}
