// Package pods stands in for the nodes of a cluster that has none. It runs no
// container: it writes the status that a kubelet would, so that the real
// controllers bring Deployments, StatefulSets and Jobs to their real states.
//
// A pod is running and ready at once, unless an image holds one of the words
// [NeverReady], [Succeed], [Fail] or [Elsewhere]. Pods get no node and no address.
package pods

import (
	"context"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/kubernetes"
	listersv1 "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Simulator writes the status of every pod in a cluster.
type Simulator struct {
	client  kubernetes.Interface
	pods    listersv1.PodLister
	queue   workqueue.TypedRateLimitingInterface[cache.ObjectName]
	cancel  context.CancelFunc
	running sync.WaitGroup
}

// Start returns a simulator that runs until Stop.
func Start(ctx context.Context, config *rest.Config) (*Simulator, error) {
	clientset, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	informer := cache.NewSharedIndexInformer(
		cache.NewListWatchFromClient(clientset.CoreV1().RESTClient(), "pods", metav1.NamespaceAll, fields.Everything()),
		&corev1.Pod{}, 0, cache.Indexers{})
	s := &Simulator{client: clientset, pods: listersv1.NewPodLister(informer.GetIndexer())}
	if _, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    s.enqueue,
		UpdateFunc: func(_, pod any) { s.enqueue(pod) },
	}); err != nil {
		return nil, err
	}
	s.queue = workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[cache.ObjectName]())

	ctx, s.cancel = context.WithCancel(context.WithoutCancel(ctx))
	s.running.Go(func() { informer.RunWithContext(ctx) })
	s.running.Go(func() { s.work(ctx) })
	return s, nil
}

// Stop returns when the simulator has ended.
func (s *Simulator) Stop() {
	s.cancel()
	s.queue.ShutDown()
	s.running.Wait()
}

func (s *Simulator) enqueue(object any) {
	if pod, ok := object.(*corev1.Pod); ok {
		s.queue.Add(cache.MetaObjectToName(pod))
	}
}

func (s *Simulator) work(ctx context.Context) {
	for {
		name, stopped := s.queue.Get()
		if stopped {
			return
		}
		if err := s.settle(ctx, name); client.IgnoreNotFound(err) != nil {
			s.queue.AddRateLimited(name)
		} else {
			s.queue.Forget(name)
		}
		s.queue.Done(name)
	}
}

func (s *Simulator) settle(ctx context.Context, name cache.ObjectName) error {
	pod, err := s.pods.Pods(name.Namespace).Get(name.Name)
	if err != nil {
		return err
	}
	ended := pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
	status := Simulate(pod)
	if ended || strings.Contains(pod.Spec.Containers[0].Image, Elsewhere) || pod.DeletionTimestamp != nil || equality.Semantic.DeepEqual(pod.Status, status) {
		return nil
	}
	pod = pod.DeepCopy()
	pod.Status = status
	_, err = s.client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, pod, metav1.UpdateOptions{FieldManager: "pod-simulator"})
	return err
}
