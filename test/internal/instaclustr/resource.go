package instaclustr

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/google/uuid"
)

// Kind is a kind of resource, by the name that Kubernetes knows it under.
type Kind string

// The kinds.
const (
	GCPPeering   Kind = "GCPVPCPeering"
	AWSPeering   Kind = "AWSVPCPeering"
	AzurePeering Kind = "AzureVNetPeering"
	KafkaMirror  Kind = "Mirror"
)

// states has each kind's words for its stages. Only AWS has one for a deletion.
var states = map[Kind]struct{ provisioning, working, deleting string }{
	GCPPeering:   {"PROVISIONING", "ACTIVE", ""},
	AWSPeering:   {"provisioning", "active", "deleting"},
	AzurePeering: {"PROVISIONING", "CONNECTED", ""},
	KafkaMirror:  {"CREATING", "IN_SYNC", ""},
}

const tombstone = "deleted"

// resource is a peering or a mirror.
type resource struct {
	kind                 Kind
	id                   string
	state, failureReason string
	created, deleted     time.Time
	visible, provisioned bool

	// One of these is set.
	peering PeeringRequest
	mirror  MirrorRequest
}

// IDs returns the ids of the resources of one kind that exist, visible or not,
// oldest first.
func (a *Account) IDs(kind Kind) []string {
	defer a.lock()()
	var ids []string
	for _, r := range a.resources {
		if r.kind == kind && r.state != tombstone {
			ids = append(ids, r.id)
		}
	}
	return ids
}

// Remove makes a resource vanish at once.
func (a *Account) Remove(id string) {
	defer a.lock()()
	a.resources = slices.DeleteFunc(a.resources, func(r *resource) bool { return r.id == id })
}

// SetState puts a resource in a state, where it stays.
func (a *Account) SetState(id, state, failureReason string) {
	a.edit(id, func(r *resource) { r.state, r.failureReason, r.provisioned = state, failureReason, true })
}

func (a *Account) edit(id string, change func(*resource)) {
	defer a.lock()()
	for _, r := range a.resources {
		if r.id == id {
			change(r)
		}
	}
}

func (a *Account) add(r resource) *resource {
	r.id, r.created, r.state = uuid.NewString(), time.Now(), states[r.kind].provisioning
	a.owners.claim(r.id, a)
	a.resources = append(a.resources, &r)
	return &r
}

func (a *Account) advance() {
	for _, r := range a.resources {
		r.visible = r.visible || a.completed(Visibility, r.created, a.behaviour.VisibilityLag)
		switch {
		case !r.deleted.IsZero() && a.completed(Deletion, r.deleted, a.behaviour.DeletionTime):
			r.state = tombstone
		case !r.provisioned && a.completed(Provisioning, r.created, a.behaviour.ProvisioningTime):
			r.state, r.provisioned = states[r.kind].working, true
		}
	}
	a.resources = slices.DeleteFunc(a.resources, func(r *resource) bool {
		return r.state == tombstone && (r.kind != AWSPeering || !a.behaviour.KeepTombstones)
	})
}

// refusesDuplicate reports whether a request that equals some resource is refused.
func (a *Account) refusesDuplicate(equals func(*resource) bool) bool {
	return a.behaviour.RefuseDuplicates &&
		slices.ContainsFunc(a.resources, func(r *resource) bool { return r.state != tombstone && equals(r) })
}

// onResource runs an operation on the resource that a request names.
func (a *Account) onResource(req request, operate func(*resource) answer) answer {
	defer a.lock()()
	for _, r := range a.resources {
		if r.kind == req.kind && r.id == req.id && r.visible {
			return operate(r)
		}
	}
	if !a.owners.claim(req.id, a) {
		return a.foreign()
	}
	return failure(http.StatusNotFound, "there is no such resource")
}

func (a *Account) foreign() answer {
	if a.behaviour.ForbidForeign {
		return failure(http.StatusForbidden, "that is not in this account")
	}
	return failure(http.StatusNotFound, "there is no such resource")
}

func (a *Account) deleteResource(req request) answer {
	return a.onResource(req, func(r *resource) answer {
		if r.deleted.IsZero() {
			r.deleted, r.provisioned, r.state = time.Now(), true, cmp.Or(states[r.kind].deleting, r.state)
		} else if a.behaviour.RefuseSecondDelete {
			return failure(http.StatusConflict, "it is being deleted")
		}
		return answer{status: http.StatusNoContent}
	})
}
