package api

// RecreateAnnotation asks for a new resource in place of one that is missing. Its value is
// that resource's id, or the deadline of a request that got no answer, so it counts only once.
const RecreateAnnotation = "lockstep.gitops/recreate"

// Tracking keeps a resource whose id the service chooses from being lost or made twice.
type Tracking struct {
	// AbandonedIDs are the object's earlier resources, which went missing. It stalls if
	// one of them shows up.
	// +listType=atomic
	// +optional
	AbandonedIDs []string `json:"abandonedIds,omitempty"`

	// Unanswered is the first request whose answer was lost. The object stalls if
	// what may be its result shows up beside the object's own resource.
	// +optional
	Unanswered *Intent `json:"unanswered,omitempty"`

	// DeletionRequested is set from just before the request to delete is sent. No other
	// object takes the resource over after that.
	// +optional
	DeletionRequested bool `json:"deletionRequested,omitempty"`
}
