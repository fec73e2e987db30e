package akka

import (
	"context"
	"net/url"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/akka/v1alpha1"
)

// A nodeList has every pod's answer, since any one node sees only its own side of a split.
type nodeList []node

// A node is a pod with its answer, or with the reason that there is none.
type node struct {
	memberView

	pod corev1.Pod
	err error
}

// queryNodes asks all pods at once, so that silent ones cost one timeout together.
func queryNodes(ctx context.Context, pods []corev1.Pod) nodeList {
	nodes := make(nodeList, len(pods))
	var asking sync.WaitGroup
	for i, pod := range pods {
		asking.Go(func() {
			said, err := queryNode(ctx, &pod)
			nodes[i] = node{said, pod, err}
		})
	}
	asking.Wait()
	return nodes
}

// is goes by the pod's address if the node has not told its own.
func (n node) is(address v1alpha1.Address) bool {
	if n.Self != "" {
		return n.Self == address
	}
	parsed, err := url.Parse(string(address))
	return err == nil && n.pod.Status.PodIP != "" && parsed.Hostname() == n.pod.Status.PodIP
}

func (n node) isTerminating() bool { return n.pod.DeletionTimestamp != nil }

func (n node) isReady() bool {
	return slices.ContainsFunc(n.pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

func (n node) reachableCount() int { return len(n.Members) - len(n.Unreachable) }

// staying returns the nodes whose pods are not being deleted.
func (s nodeList) staying() nodeList { return slices.DeleteFunc(slices.Clone(s), node.isTerminating) }

// hasUp reports whether a node is Up in the eyes of all members that answer, and they are some.
func (s nodeList) hasUp(n node) bool {
	joined := s.joined()
	return len(joined) > 0 && !slices.ContainsFunc(joined, func(observer node) bool {
		return !slices.ContainsFunc(observer.Members, func(m v1alpha1.Member) bool { return n.is(m.Node) && m.Status == memberUp })
	})
}

// joined returns the nodes that have answered as members of some cluster.
func (s nodeList) joined() nodeList {
	return slices.DeleteFunc(slices.Clone(s), func(n node) bool { return !n.lists(n.Self) })
}

// representative returns the node whose answer stands for the cluster: one of the
// largest side, and its leader if that answers. It is zero if none has joined.
func (s nodeList) representative() node {
	var best node
	for _, n := range s.joined() {
		if best.Self == "" || n.reachableCount() > best.reachableCount() || n.reachableCount() == best.reachableCount() && n.is(best.Leader) {
			best = n
		}
	}
	return best
}
