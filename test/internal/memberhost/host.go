// Package memberhost runs the pods of Hazelcast clusters as real members, without
// containers or root. It plays the kubelet for one namespace: each pod is a JVM
// on a loopback address of its own, started from the Secret that it would mount.
//
// It differs from a node in two ways. Members find each other by a list of
// addresses, not through Kubernetes, and only Linux routes all of 127.0.0.0/8.
package memberhost

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/lockstep-gitops/lockstep/test/internal/member"
	"github.com/lockstep-gitops/lockstep/test/internal/pods"
	"github.com/lockstep-gitops/lockstep/test/internal/process"
	"github.com/lockstep-gitops/lockstep/test/internal/scratch"
)

const (
	// Repository is the image whose pods a host runs.
	Repository = "localhost/member-" + pods.Elsewhere

	// A pod without a node would vanish at once, before its member has stopped.
	finalizer = "lockstep.gitops/test-host"
	period    = 250 * time.Millisecond
	// addressesPerCluster bounds a cluster's size.
	addressesPerCluster = 4
)

// Host is safe for concurrent use.
type Host struct {
	client       client.Client
	namespace    string
	distribution member.Distribution
	dir          *scratch.Dir
	// claim is a number that no other host has, which makes the addresses unique.
	claim   process.Port
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu       sync.Mutex
	clusters []string
	jvms     map[string]*jvm // By pod.
	lastErr  error
}

// Start returns a host that runs until Stop.
func Start(ctx context.Context, c client.Client, namespace string, distribution member.Distribution) (*Host, error) {
	claim, err := process.ReservePort(ctx)
	if err != nil {
		return nil, err
	}
	dir, err := scratch.New(os.TempDir())
	if err != nil {
		claim.Release()
		return nil, err
	}
	h := &Host{client: c, namespace: namespace, distribution: distribution, dir: dir, claim: claim, jvms: map[string]*jvm{}}
	ctx, h.cancel = context.WithCancel(context.WithoutCancel(ctx))
	h.running.Go(func() { wait.UntilWithContext(ctx, h.syncPods, period) })
	return h, nil
}

// Stop kills the members and removes their files.
func (h *Host) Stop() error {
	h.cancel()
	h.running.Wait()
	for _, j := range h.jvms {
		j.process.Kill()
	}
	h.claim.Release()
	return h.dir.Remove()
}

// Crash kills a pod's member, which is then started again.
func (h *Host) Crash(pod string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.jvms[pod].process.Kill()
}

// Log returns all that the members in a pod of that name have printed.
func (h *Host) Log(pod string) string {
	log, _ := os.ReadFile(h.dir.Join(pod + ".log"))
	return string(log)
}

// Report returns the end of each log, for a test that has failed.
func (h *Host) Report() string {
	const tailBytes = 5000
	h.mu.Lock()
	defer h.mu.Unlock()
	report := fmt.Appendln(nil, "last error of the host:", h.lastErr)
	for pod := range h.jvms {
		log := h.Log(pod)
		report = fmt.Appendf(report, "log of %s:\n%s\n", pod, log[max(0, len(log)-tailBytes):])
	}
	return string(report)
}

func (h *Host) syncPods(ctx context.Context) {
	h.mu.Lock()
	defer h.mu.Unlock()
	var all corev1.PodList
	errs := []error{h.client.List(ctx, &all, client.InNamespace(h.namespace))}
	for _, pod := range all.Items {
		if strings.HasPrefix(pod.Spec.Containers[0].Image, Repository) {
			errs = append(errs, h.syncPod(ctx, &pod))
		}
	}
	if err := errors.Join(errs...); err != nil && ctx.Err() == nil {
		h.lastErr = err
	}
}

func (h *Host) syncPod(ctx context.Context, pod *corev1.Pod) error {
	j := h.jvms[pod.Name]
	if pod.DeletionTimestamp != nil {
		if j != nil && !j.process.Exited() {
			j.terminate()
			return nil
		}
		if controllerutil.RemoveFinalizer(pod, finalizer) {
			return h.client.Update(ctx, pod)
		}
		// One that a test has bound to a node waits for its kubelet's word.
		return client.IgnoreNotFound(h.client.Delete(ctx, pod, client.GracePeriodSeconds(0), client.Preconditions{UID: &pod.UID}))
	}
	if controllerutil.AddFinalizer(pod, finalizer) {
		return h.client.Update(ctx, pod)
	}

	if j == nil || j.pod != pod.UID || j.isDueForRestart() {
		next, err := h.launch(ctx, pod)
		if err != nil {
			return err
		}
		if j != nil && j.pod == pod.UID {
			next.restarts = j.restarts + 1
		}
		h.jvms[pod.Name], j = next, next
	}
	if status := j.status(ctx, pod); !equality.Semantic.DeepEqual(pod.Status, status) {
		pod.Status = status
		return h.client.Status().Update(ctx, pod)
	}
	return nil
}

// addresses returns a pod's own, and all that its cluster may use.
func (h *Host) addresses(pod string) (own string, all []string, err error) {
	dash := strings.LastIndex(pod, "-")
	ordinal, err := strconv.Atoi(pod[dash+1:])
	if err != nil || ordinal >= addressesPerCluster {
		return "", nil, fmt.Errorf("pod %s is not one of the first %d of a StatefulSet", pod, addressesPerCluster)
	}
	if !slices.Contains(h.clusters, pod[:dash]) {
		h.clusters = append(h.clusters, pod[:dash])
	}
	first := 1 + addressesPerCluster*slices.Index(h.clusters, pod[:dash])
	for i := range addressesPerCluster {
		all = append(all, fmt.Sprintf("127.%d.%d.%d", h.claim.Number>>8, h.claim.Number&0xff, first+i))
	}
	return all[ordinal], all, nil
}
