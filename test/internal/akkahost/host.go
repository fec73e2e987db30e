// Package akkahost plays the kubelet for pods of the image [Image]. Each gets a
// loopback address of its own, which needs Linux, and there a stand-in for Akka
// Management. Left alone, the pods of an app are one cluster of members that are Up.
// A pod is ready from the first time that its probes pass.
package akkahost

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/test/internal/pods"
	"github.com/lockstep-gitops/lockstep/test/internal/process"
)

// Image may have any tag.
const Image = "akka-" + pods.Elsewhere

const syncInterval = 50 * time.Millisecond

// Host runs the pods of one namespace.
type Host struct {
	client    client.Client
	namespace string
	// claim makes the addresses this host's alone.
	claim   process.Port
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu      sync.Mutex
	nodes   []*Node // From oldest to youngest.
	started int
	removed []string
	// newcomers is the fault that a node starts with.
	newcomers Fault
}

// Start returns a host that runs until Stop.
func Start(ctx context.Context, c client.Client, namespace string) (*Host, error) {
	claim, err := process.ReservePort(ctx)
	if err != nil {
		return nil, err
	}
	h := &Host{client: c, namespace: namespace, claim: claim}
	ctx, h.cancel = context.WithCancel(ctx)
	h.running.Go(func() {
		// What fails is tried again, and a pod that never runs fails its test.
		wait.UntilWithContext(ctx, func(ctx context.Context) { _ = h.sync(ctx) }, syncInterval)
	})
	return h, nil
}

// Stop ends all nodes.
func (h *Host) Stop() {
	h.cancel()
	h.running.Wait()
	for _, n := range h.Nodes() {
		_ = n.server.Close()
	}
	h.claim.Release()
}

// Nodes returns those that run, from oldest to youngest.
func (h *Host) Nodes() []*Node {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.nodes)
}

// Removed returns the pods that have gone, in that order.
func (h *Host) Removed() []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.removed)
}

// StartNodesWith gives a fault to each node that starts from now on.
func (h *Host) StartNodesWith(fault Fault) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.newcomers = fault
}

// MakeOldest changes the order of age, which need not be that of the pods.
func (h *Host) MakeOldest(n *Node) {
	h.mu.Lock()
	defer h.mu.Unlock()
	i := slices.Index(h.nodes, n)
	h.nodes[0], h.nodes[i] = h.nodes[i], h.nodes[0]
}

func (h *Host) sync(ctx context.Context) error {
	var list corev1.PodList
	if err := h.client.List(ctx, &list, client.InNamespace(h.namespace)); err != nil {
		return err
	}
	h.retire(list.Items)
	var errs []error
	for _, pod := range list.Items {
		if strings.HasPrefix(pod.Spec.Containers[0].Image, Image) && (pod.Status.PodIP == "" || !pod.Status.ContainerStatuses[0].Ready) {
			errs = append(errs, h.run(ctx, &pod))
		}
	}
	return errors.Join(errs...)
}

func (h *Host) retire(existing []corev1.Pod) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.nodes = slices.DeleteFunc(h.nodes, func(n *Node) bool {
		gone := !slices.ContainsFunc(existing, func(pod corev1.Pod) bool { return pod.Name == n.Pod })
		if gone {
			_ = n.server.Close()
			h.removed = append(h.removed, n.Pod)
		}
		return gone
	})
}

func (h *Host) run(ctx context.Context, pod *corev1.Pod) error {
	n, err := h.nodeOf(ctx, pod)
	if err != nil {
		return err
	}
	before := pod.DeepCopy()
	pod.Status = pods.Simulate(pod)
	pod.Status.PodIP = n.IP
	if container := pod.Spec.Containers[0]; !n.passes(container.StartupProbe) || !n.passes(container.ReadinessProbe) {
		markUnready(&pod.Status)
	}
	if equality.Semantic.DeepEqual(before.Status, pod.Status) {
		return nil
	}
	return h.client.Status().Patch(ctx, pod, client.MergeFrom(before))
}

func markUnready(status *corev1.PodStatus) {
	status.ContainerStatuses[0].Ready = false
	for i, condition := range status.Conditions {
		if condition.Type == corev1.PodReady || condition.Type == corev1.ContainersReady {
			status.Conditions[i].Status = corev1.ConditionFalse
		}
	}
}

// nodeOf starts the pod's node, if need be, on the container's first port or else on Pekko's.
func (h *Host) nodeOf(ctx context.Context, pod *corev1.Pod) (*Node, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if i := slices.IndexFunc(h.nodes, func(n *Node) bool { return n.Pod == pod.Name }); i >= 0 {
		return h.nodes[i], nil
	}
	h.started++
	ip, port := fmt.Sprintf("127.%d.%d.%d", h.claim.Number>>8, h.claim.Number&0xff, h.started), int32(7626)
	if ports := pod.Spec.Containers[0].Ports; len(ports) > 0 {
		port = ports[0].ContainerPort
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", fmt.Sprint(ip, ":", port))
	if err != nil {
		return nil, err
	}
	n := &Node{Pod: pod.Name, IP: ip, app: pod.Labels["app"], host: h, port: port, fault: h.newcomers}
	n.server = &http.Server{Handler: http.HandlerFunc(n.serve)}
	go func() { _ = n.server.Serve(listener) }()
	h.nodes = append(h.nodes, n)
	return n, nil
}
