package decide

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/app/apptest"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

// A scene is a world in which each source has gone from revision r1 to r2, and a request
// by the app "a".
type scene struct {
	World
	request Request
}

type step func(*scene)

func newScene(steps ...step) *scene {
	source := Source{Snapshot: "r2", Revisions: []string{"r1", "r2"}}
	s := &scene{
		World: World{
			Claims: map[app.Key]Claim{}, Elsewhere: sets.New[app.Key](), Guard: On, Now: noon,
			Sources: map[snapshot.Source]Source{apptest.Source("repo"): source, apptest.Source("other"): source},
		},
		request: Request{Live: map[string]Live{}, WaitingSince: noon},
	}
	for _, do := range steps {
		do(s)
	}
	s.request.App = app.GraphOf(s.Apps)(apptest.Key("a"))
	s.request.Baseline = v1alpha1.Baseline{Objects: len(s.request.App.Status.Inventory), Revision: "r1"}
	return s
}

// wellKnown are the objects that are neither ConfigMaps nor apps.
var wellKnown = map[string]cluster.Ref{
	"other-x": ref("", "ConfigMap", "other", "x"),
	"ns":      ref("", "Namespace", "", "shop"), "pvc": ref("", "PersistentVolumeClaim", "shop", "pvc"), "sts": ref("apps", "StatefulSet", "shop", "sts"),
	"mirror": ref(outsideGroups[1], "Mirror", "shop", "mirror"), "renamed": ref(outsideGroups[1], "Mirror", "shop", "renamed"),
	"account": ref("", "ServiceAccount", apptest.Namespace, "account"), "kubeconfig": ref("", "Secret", apptest.Namespace, "kubeconfig"),
	"credentials": ref("", "Secret", "shop", "instaclustr"),
	"crd":         ref(definitionKind.Group, definitionKind.Kind, "", "indices.example.com"), "index": ref("example.com", "Index", "", "index"),
}

// objects reads a list of names. One that is not well known is a ConfigMap's, in the Namespace ns,
// and app/NAME is an app's.
func objects(names string) (refs []cluster.Ref) {
	for name := range strings.FieldsSeq(names) {
		if child, isApp := strings.CutPrefix(name, "app/"); isApp {
			refs = append(refs, apptest.Key(child).Ref())
		} else {
			refs = append(refs, cmp.Or(wellKnown[name], configMap(name)))
		}
	}
	return refs
}

// unrendered is an app with an inventory, which has made no claim.
func unrendered(name, had string, options ...apptest.Option) step {
	return func(s *scene) {
		s.Apps = append(s.Apps, apptest.New(name, append(options, apptest.Listing(objects(had)...))...))
	}
}

// renders is an app that had some objects at r1, and has claimed others at r2.
func renders(name, had, has string, options ...apptest.Option) step {
	return func(s *scene) {
		unrendered(name, had, options...)(s)
		set := cluster.NewRefSet(objects(has))
		stale := slices.DeleteFunc(objects(had), set.Has)
		s.Claims[apptest.Key(name)] = Claim{
			UID: types.UID(name), Generation: 1, Snapshot: "r2", Since: "r2", Objects: set, Dropped: cluster.NewRefSet(stale), Pruning: len(stale) > 0,
		}
	}
}

func claims(name string, edit func(*Claim)) step {
	return func(s *scene) {
		claim := s.Claims[apptest.Key(name)]
		edit(&claim)
		s.Claims[apptest.Key(name)] = claim
	}
}

func bBrokenSince(revision string) step {
	return claims("b", func(c *Claim) { c.Error, c.Permanent, c.Since = "a typo", true, revision })
}

func contestsX(name string) step {
	return claims(name, func(c *Claim) { c.Contested = new(idsOf([]Deletion{{Takes: objects("x")}})) })
}

func live(name string, facts Live) step {
	facts.IsKnown = true
	return func(s *scene) { s.request.Live[objects(name)[0].ID()] = facts }
}

func recreates(names string) step { return func(s *scene) { s.request.Recreated = objects(names) } }

func approvals(a Approvals) step { return func(s *scene) { s.request.Approvals = a } }

func aMinuteLater(s *scene) { s.Now = noon.Add(time.Minute) }

// prune asks about all that "a" has and no longer renders.
func (s *scene) prune() Decision {
	s.request.Stale = slices.DeleteFunc(s.request.App.Objects(), s.Claims[s.request.App.Key].Objects.Has)
	return Decide(s.World, s.request)
}

// words gives a decision as "name: Action Reason other", in the order of the names.
func words(d Decision) string {
	var lines []string
	for _, o := range d.Objects {
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s: %s %s %s", o.Ref.Name, o.Action, o.Reason, o.Other.Name)))
	}
	slices.Sort(lines)
	return strings.Join(lines, "; ")
}
