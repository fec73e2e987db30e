package report

import (
	"cmp"
	"slices"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/acl"
	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/record"
	"github.com/lockstep-gitops/lockstep/sync/internal/rollout"
)

// A sighting is all that is known of one app at the newest commit.
type sighting struct {
	rollout.Progress

	name       string
	generation int64
	suspended  bool
	// seen is false until the app has had a go at the commit.
	seen bool
	// outlook matters if it is Blocked.
	outlook outlook
}

// outlook is how a wait for dependencies will end. The gravest comes last.
type outlook int

const (
	// over means that the app is about to notice.
	over outlook = iota
	open
	hopeless
)

// A survey looks at the apps of one source.
type survey struct {
	board     *rollout.Board
	namespace string
	source    types.NamespacedName
	revision  string
	all       map[types.NamespacedName]*kustomizev1.Kustomization
}

func (s survey) sightings(apps []*kustomizev1.Kustomization) []sighting {
	outlooks := map[*kustomizev1.Kustomization]outlook{}
	sightings := make([]sighting, len(apps))
	for i, ks := range apps {
		sightings[i] = sighting{name: app.Name(client.ObjectKeyFromObject(ks), s.namespace), generation: ks.Generation, suspended: ks.Spec.Suspend}
		if sightings[i].Progress, sightings[i].seen = s.progress(ks); sightings[i].Blocked {
			sightings[i].outlook = s.outlookOf(ks, outlooks)
		}
	}
	slices.SortFunc(sightings, func(a, b sighting) int { return cmp.Compare(a.name, b.name) })
	return sightings
}

func (s survey) progress(ks *kustomizev1.Kustomization) (rollout.Progress, bool) {
	progress, ok := s.board.Of(ks)
	return progress, ok && progress.Revision == s.revision
}

// outlookOf follows the dependencies down, since a blocked app says the same
// whether they are on their way or have failed.
func (s survey) outlookOf(ks *kustomizev1.Kustomization, known map[*kustomizev1.Kustomization]outlook) outlook {
	if result, ok := known[ks]; ok {
		return result
	}
	known[ks] = hopeless // That is the answer if a cycle leads back here.
	result := over
	for _, key := range app.DependencyKeys(ks) {
		result = max(result, s.outlookFor(s.all[key], known))
	}
	known[ks] = result
	return result
}

func (s survey) outlookFor(dependency *kustomizev1.Kustomization, known map[*kustomizev1.Kustomization]outlook) outlook {
	if dependency == nil {
		return hopeless
	}
	_, seen := s.progress(dependency)
	ready := record.Current(dependency, meta.ReadyCondition)
	switch {
	case app.IsReadyFor(dependency, s.source, s.revision):
		return over
	case dependency.Spec.Suspend:
		return hopeless
	case ready.Status != metav1.ConditionFalse, app.Uses(dependency, s.source) && !seen && ready.Reason != acl.AccessDeniedReason:
		return open
	case ready.Reason == meta.DependencyNotReadyReason:
		return max(open, s.outlookOf(dependency, known))
	default:
		return hopeless
	}
}
