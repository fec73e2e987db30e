package plan_test

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"
	corev1 "k8s.io/api/core/v1"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
)

// A cluster is what the test's namespace holds at one moment.
type cluster struct {
	apps map[string]*kustomizev1.Kustomization
	// objects are those that an app has applied, by Kind/name.
	objects map[string]liveObject
}

type liveObject struct {
	uid types.UID
	// version changes with each write of what Git declares.
	version string
	// owner is the app that has both its label on the object and the object in its
	// inventory. An object that was left behind has none.
	owner string
}

func (s *scene) readCluster(ctx context.Context) (cluster, error) {
	c := cluster{map[string]*kustomizev1.Kustomization{}, map[string]liveObject{}}
	var apps kustomizev1.KustomizationList
	var configMaps corev1.ConfigMapList
	for _, list := range []client.ObjectList{&apps, &configMaps} {
		if err := s.Client.List(ctx, list, client.InNamespace(s.Namespace)); err != nil {
			return c, err
		}
	}
	for i, ks := range apps.Items {
		c.apps[ks.Name] = &apps.Items[i]
	}
	for _, ks := range c.apps {
		c.add(ks, kustomizev1.GroupVersion.Group, kustomizev1.KustomizationKind, fmt.Sprint(ks.Generation))
	}
	for _, configMap := range configMaps.Items {
		c.add(&configMap, "", "ConfigMap", configMap.ResourceVersion)
	}
	return c, nil
}

func (c cluster) add(obj client.Object, group, kind, version string) {
	app := obj.GetLabels()[ownerLabel]
	if app == "" {
		return
	}
	live, id := liveObject{uid: obj.GetUID(), version: version}, strings.Join([]string{obj.GetNamespace(), obj.GetName(), group, kind}, "_")
	if ks := c.apps[app]; ks != nil && ks.Status.Inventory != nil &&
		slices.ContainsFunc(ks.Status.Inventory.Entries, func(entry kustomizev1.ResourceRef) bool { return entry.ID == id }) {
		live.owner = app
	}
	c.objects[kind+"/"+obj.GetName()] = live
}

// busy returns why the apps are not done with a commit, unless they are. One that holds a
// prune is done.
func (c cluster) busy(t tree, commit string) error {
	for _, name := range t.apps(anyApp) {
		ks := c.apps[name]
		if ks == nil {
			return fmt.Errorf("%s does not exist", name)
		}
		ready := apimeta.FindStatusCondition(ks.Status.Conditions, meta.ReadyCondition)
		isApplied := ks.Status.LastAppliedRevision == rig.Revision(commit)
		hasFailed := ks.Status.LastAttemptedRevision == rig.Revision(commit) && c.isBroken(name)
		if ready == nil || ready.ObservedGeneration != ks.Generation || ks.Spec.Prune != t[name].prunes || !isApplied && !hasFailed {
			return fmt.Errorf("%s has %+v", name, ready)
		}
	}
	for name, ks := range c.apps {
		if pending := apimeta.FindStatusCondition(ks.Status.Conditions, v1alpha1.PrunePendingCondition); pending != nil && len(c.holds()) == 0 {
			return fmt.Errorf("%s has %+v", name, pending)
		}
	}
	return nil
}

func (c cluster) isBroken(app string) bool {
	return c.condition(app, meta.ReadyCondition).Reason == meta.BuildFailedReason
}

// condition returns the zero value if there is no such app or condition.
func (c cluster) condition(app, conditionType string) (condition metav1.Condition) {
	if ks := c.apps[app]; ks != nil {
		if found := apimeta.FindStatusCondition(ks.Status.Conditions, conditionType); found != nil {
			condition = *found
		}
	}
	return condition
}

var (
	liveHold    = regexp.MustCompile(`^Held (\d+) deletion`)
	plannedHold = regexp.MustCompile(`^(\d+) to delete with (\S+):`)
)

// holds counts the deletions that each app holds.
func (c cluster) holds() map[string]int {
	holds := map[string]int{}
	for app := range c.apps {
		if match := liveHold.FindStringSubmatch(c.condition(app, v1alpha1.PruneHeldCondition).Message); match != nil {
			holds[app], _ = strconv.Atoi(match[1])
		}
	}
	return holds
}

// holds counts the deletions that each app is to hold.
func (p plan) holds() map[string]int {
	holds := map[string]int{}
	for _, hold := range p.Holds {
		if match := plannedHold.FindStringSubmatch(hold); match != nil {
			holds[match[2]], _ = strconv.Atoi(match[1])
		} else {
			holds[hold] = 0
		}
	}
	return holds
}

// since returns what has happened in the cluster, in a plan's terms. A clash counts if the
// commit has written the file of the app that loses it.
func (c cluster) since(before cluster, written func(file string) bool) (effects []effect) {
	all := maps.Clone(before.objects)
	maps.Copy(all, c.objects)
	for name := range all {
		if e := effectOn(before.objects[name], c.objects[name]); e.Action != "" {
			e.Object = name
			effects = append(effects, e)
		}
	}
	for app, ks := range c.apps {
		if c.isBroken(app) && !before.isBroken(app) {
			effects = append(effects, effect{Action: "reject", App: app})
		}
		clash := c.condition(app, v1alpha1.ClashCondition).Message
		for name, live := range c.objects {
			kind, short, _ := strings.Cut(name, "/")
			isNamed := regexp.MustCompile(kind + "/" + ks.Namespace + "/" + short + `\b`).MatchString
			if live.owner != app && written(fileOf(app, short)) && isNamed(clash) {
				effects = append(effects, effect{Action: "clash", App: app, Object: name, Other: live.owner})
			}
		}
	}
	return effects
}

// effectOn names the difference between two states of an object, if there is one.
func effectOn(was, is liveObject) effect {
	switch {
	case was == is:
		return effect{}
	case was.uid == "":
		return effect{Action: "create", App: is.owner}
	case is.uid == "":
		return effect{Action: "delete", App: was.owner}
	case was.uid != is.uid:
		return effect{Action: "recreate", App: is.owner}
	case is.owner == "":
		return effect{Action: "abandon", App: was.owner}
	case was.owner == "":
		return effect{Action: "take-over", App: is.owner}
	case was.owner != is.owner:
		return effect{Action: "move", App: is.owner, Other: was.owner}
	default:
		return effect{Action: "change", App: is.owner}
	}
}
