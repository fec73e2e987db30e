package akkahost

import (
	"cmp"
	"encoding/json"
	"net/http"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/akka/v1alpha1"
)

// Role is that of a node with no other.
const Role = "dc-default"

// Node is a pod's stand-in.
type Node struct {
	Pod, IP string
	// Asked counts the requests that it has received.
	Asked atomic.Int64

	app    string
	port   int32
	host   *Host
	server *http.Server
	fault  Fault // Guarded by the host.
}

// Fault is how a node differs from a healthy one.
type Fault struct {
	// Status takes the place of Up.
	Status string
	// Role takes the place of [Role].
	Role string
	// Apart puts it into a second cluster, with others that are.
	Apart bool
	// CutOff makes it unreachable for the nodes that are not, and them for it.
	CutOff bool
	// Handler answers in its stead.
	Handler http.HandlerFunc
}

// Address is the node's in the cluster.
func (n *Node) Address() v1alpha1.Address { return v1alpha1.Address("akka://app@" + n.IP + ":25520") }

// Set replaces the node's fault.
func (n *Node) Set(fault Fault) {
	n.host.mu.Lock()
	defer n.host.mu.Unlock()
	n.fault = fault
}

// passes reports whether a probe would succeed. One that is no HTTP request always does.
func (n *Node) passes(probe *corev1.Probe) bool {
	if probe == nil || probe.HTTPGet == nil {
		return true
	}
	n.host.mu.Lock()
	defer n.host.mu.Unlock()
	request, status := probe.HTTPGet, cmp.Or(n.fault.Status, "Up")
	return (request.Port.IntVal == n.port || request.Port.StrVal == "management") && request.Path == "/ready" && (status == "Up" || status == "WeaklyUp")
}

func (n *Node) serve(w http.ResponseWriter, r *http.Request) {
	n.Asked.Add(1)
	n.host.mu.Lock()
	handler, view := n.fault.Handler, n.view()
	n.host.mu.Unlock()
	switch {
	case handler != nil:
		handler(w, r)
	case r.Method != http.MethodGet || r.URL.Path != "/cluster/members":
		http.NotFound(w, r)
	default:
		_ = json.NewEncoder(w).Encode(view)
	}
}

// view spells the fields out, so that it does not share a mistake in the product's types.
func (n *Node) view() any {
	type object = map[string]any
	members, unreachable := []object{}, []object{}
	var leader, oldest v1alpha1.Address
	oldestPerRole := map[string]v1alpha1.Address{}
	for _, other := range n.host.nodes {
		if other.app != n.app || other.fault.Apart != n.fault.Apart {
			continue
		}
		role := cmp.Or(other.fault.Role, Role)
		members = append(members, object{"node": other.Address(), "nodeUid": "1", "status": cmp.Or(other.fault.Status, "Up"), "roles": []string{role}})
		oldest, oldestPerRole[role] = cmp.Or(oldest, other.Address()), cmp.Or(oldestPerRole[role], other.Address())
		if other.fault.CutOff == n.fault.CutOff {
			leader = cmp.Or(leader, other.Address())
		} else {
			unreachable = append(unreachable, object{"node": other.Address(), "observedBy": []any{n.Address()}})
		}
	}
	return object{
		"selfNode": n.Address(), "members": members, "unreachable": unreachable,
		"leader": leader, "oldest": oldest, "oldestPerRole": oldestPerRole,
	}
}
