package apply

import (
	"errors"
	"fmt"
	"slices"
	"time"

	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/decide"
	"github.com/lockstep-gitops/lockstep/sync/internal/health"
)

// action is what remains to be done about an object.
type action int

const (
	nothing  action = iota // It is right, exempt, or has an error.
	verify                 // Only the API server can tell.
	write                  // It passed its dry run.
	postpone               // It may have drifted, and was repaired too often.
)

// step is one object's way through a Batch.
type step struct {
	desired
	// inGit is the manifest before any field is left to others.
	inGit  []byte
	set    *Set
	id     string
	action action
	err    error
	// self is the app that applies it.
	self cluster.Owner
	// isSensitive is [Applier.IsSensitive].
	isSensitive func(cluster.Ref, cluster.Owner) bool

	// entry starts as the ledger's, and ends as what to put there.
	entry entry
	// sameIntent is set if the ledger had this manifest under this identity.
	sameIntent bool
	// keepsRules is set for a Gate whose spec is left as it is.
	keepsRules bool

	seen     cluster.Observation // By the watch.
	presence cluster.Presence
	live     *unstructured.Unstructured // Nil unless it was read and exists.
	isRead   bool
	// isUnreadable is set if the read has failed.
	isUnreadable bool
	// left, contests and autoscaler are for the entry.
	left       []LeftField
	contests   map[string]contest
	autoscaler autoscaler
	// resumes is set if Git has ended the object's suspension.
	resumes bool
	// rival is who had changed the object last, as of just before a write.
	rival string
	// update is the content that the object must be given before it can be applied, or nil.
	update map[string]any
	// excused is the error of a dry run that the object can do without.
	excused error
	// isSetAside is set if its error stops no other object, and isUnchanged if it is known to need only a repair.
	isSetAside, isUnchanged bool
	// preview and refusal are the answer to a dry run that was made in place of the read.
	preview *unstructured.Unstructured
	refusal error
	// decided is zero unless the object has another app's labels.
	decided decide.Outcome
	// replacement is Git's manifest, if the object must be deleted and made from that.
	replacement []byte
	// isHeld is set if that waits for an approval.
	isHeld bool
	// changesSpec is set if the write would raise the live object's generation.
	changesSpec bool
	// keepsSpec is what the write's [Change] will have.
	keepsSpec bool
	change    Verb // What a write came to.
	// wasDeleted is set once force has deleted it, whether or not it could be made again yet.
	wasDeleted bool
}

func (s *step) fail(err error) {
	if err != nil {
		s.action, s.err = nothing, err
	}
}

// owner is zero unless the object was read, or is known to be another app's.
func (s *step) owner() cluster.Owner {
	switch {
	case s.live != nil && s.self.Kind == cluster.ReleaseKind && cluster.ReleaseOf(s.live) == s.self:
		return s.self
	case s.live != nil:
		return cluster.OwnerOf(s.live)
	case s.entry.yielded && !s.isRead:
		return s.entry.live.Owner
	default:
		return cluster.Owner{}
	}
}

func (s *step) yields() bool {
	return s.decided.Action == decide.Leave || s.decided.Action == decide.Wait
}

func (s *step) health() health.Verdict {
	switch {
	case s.action != postpone:
		return s.entry.live.Health
	case s.presence == cluster.Absent:
		return health.Verdict{State: health.Progressing, Message: "keeps being deleted"}
	default:
		return s.seen.Health
	}
}

var errNoNamespace = errors.New("has no namespace: set metadata.namespace, or spec.targetNamespace on the Kustomization")

// MissingNamespace describes an object of the set that lacks its namespace, so that nobody
// can say which object it is. It is empty if there is none.
func (a Applier) MissingNamespace(set *Set) string {
	for _, stage := range set.stages {
		for _, s := range a.locate(slices.DeleteFunc(slices.Clone(stage), func(d desired) bool { return d.ref.Namespace != "" })) {
			if errors.Is(s.err, errNoNamespace) {
				return s.explain()
			}
		}
	}
	return ""
}

// locate gives each object its identity, for which the cluster must say whether
// its kind has namespaces.
func (a Applier) locate(objects []desired) []*step {
	steps := make([]*step, 0, len(objects))
	byID := make(map[string]*step, len(objects))
	var namespaced bool
	var unserved error
	isSensitive := a.IsSensitive
	for i, d := range objects {
		if i == 0 || d.ref.GVK != objects[i-1].ref.GVK {
			namespaced, unserved = a.Client.Namespaced(d.ref.GVK)
		}
		s := newStep(d, namespaced, unserved)
		s.self, s.isSensitive = a.Owner, isSensitive
		// Overlays give a cluster-wide object a namespace if kustomize does not
		// know its kind, and so let it in twice.
		if twin := byID[s.id]; twin != nil {
			if twin.hash == s.hash {
				continue
			}
			s.action, s.err = nothing, fmt.Errorf("is also declared, differently, in %s", twin.file)
		}
		byID[s.id] = s
		steps = append(steps, s)
	}
	return steps
}

func newStep(d desired, namespaced bool, unserved error) *step {
	s := &step{desired: d, inGit: d.manifest}
	if unserved == nil && !namespaced {
		s.ref.Namespace = ""
	}
	s.id = s.ref.ID()
	switch {
	case d.invalid != nil:
		s.err = d.invalid
	case d.handsOff && (unserved == nil || apimeta.IsNoMatchError(unserved)):
		s.entry.exempt = true
	case unserved != nil:
		s.err = unserved
	case namespaced && d.ref.Namespace == "":
		s.err = errNoNamespace
	default:
		s.action = verify
	}
	return s
}

// consultLedger spares an object its requests if nothing about it has changed.
func (a Applier) consultLedger(s *step) {
	if s.action != verify {
		return
	}
	s.seen, s.presence = a.Watches.Lookup(cluster.Owned(s.ref.GVK), s.ref)
	if a.isRelease() && a.consultWatch(s) {
		return
	}
	if last := a.Ledger[s.id]; last.hash == s.hash && last.user == a.Client.User && !last.unchecked && (!last.drifted || a.Drift == app.ReportDrift) {
		s.entry, s.sameIntent = last, true
		s.action = compareWithWatch(last, s.seen, s.presence, a.Clock.Now())
		if s.entry.manifest != nil {
			s.entry.manifest = s.inGit // The same bytes, so the last set's can be freed.
		}
	}
	if s.action == nothing && a.hasLostAutoscaler(s) {
		s.action = verify
	}
	if s.action == nothing && s.presence == cluster.Present {
		s.entry.live = s.seen
	}
	if s.entry.yielded {
		// To get the object at last is no repair.
		if s.sameIntent = false; s.action == postpone {
			s.action = verify
		}
	}
}

// compareWithWatch compares the last apply of an unchanged manifest with what the watch sees.
func compareWithWatch(last entry, seen cluster.Observation, presence cluster.Presence, now time.Time) action {
	sameObject := presence == cluster.Present && seen.UID == last.live.UID
	switch {
	case last.unwatched && last.exempt:
		return nothing
	case sameObject && (seen.Fingerprint == last.live.Fingerprint || seen.Spent()):
		return nothing
	case presence != cluster.Unknown && !last.repairs.backoff.Due(now):
		return postpone
	default:
		return verify
	}
}
