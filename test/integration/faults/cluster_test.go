package faults_test

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"time"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/test/internal/rig"
)

const ownerLabel = "kustomize.toolkit.fluxcd.io/name"

// A picture is the objects in the namespace that came from Git.
type picture map[id]*unstructured.Unstructured

func (s *scene) picture() (picture, error) {
	live := picture{}
	for k := range apiVersions {
		var list unstructured.UnstructuredList
		list.SetGroupVersionKind(k.gvk())
		if err := s.Client.List(s.t.Context(), &list, client.InNamespace(s.Namespace)); err != nil {
			return nil, err
		}
		for _, obj := range list.Items {
			if _, fromGit := editionOf(&obj); fromGit || obj.GetLabels()[ownerLabel] != "" && obj.GetName() != tenant {
				live[id{k, obj.GetName()}] = &obj
			}
		}
	}
	return live, nil
}

func editionOf(obj *unstructured.Unstructured) (int, bool) {
	edition, err := strconv.Atoi(obj.GetAnnotations()[editionKey])
	return edition, err == nil
}

func (s *scene) settle() {
	s.t.Helper()
	s.await("the cluster to equal the newest commit", s.settled)
}

// settled says how the cluster, Instaclustr and the forge differ from the newest commit.
// While an app is broken, what it holds up may stay behind, and deletions may wait.
func (s *scene) settled() error {
	// Looking at the cluster is what costs, so it is rare while verdicts are due.
	unjudged := s.compareVerdicts(s.lastPosted)
	if unjudged != nil && time.Since(s.lookedAt) < time.Second {
		return unjudged
	}
	s.lookedAt = time.Now()
	live, err := s.picture()
	if err != nil {
		return err
	}
	s.expireIntents(live)
	want := s.history().newest().tree
	var errs []error
	for _, i := range want.ids(func(i id) bool { return !want.isIdle(want.objects[i].owner) }) {
		errs = append(errs, s.compare(want, i, live[i]))
	}
	if !want.isIdle(paused) {
		errs = append(errs, s.compareRelease(want), s.isRolledOut(want))
	}
	if want.broken == "" {
		for i, obj := range live {
			if !want.has(i) {
				errs = append(errs, fmt.Errorf("%s of %s is an orphan: %v", i, obj.GetLabels()[ownerLabel], obj.Object["status"]))
			}
		}
		errs = append(errs, s.compareApps(want, live), s.compareRemote(want, live))
	}
	if err := errors.Join(append(errs, unjudged)...); err != nil {
		return errors.Join(err, s.describeApps(want, live))
	}
	return s.compareVerdicts(s.onForge)
}

// describeApps adds what a broken commit leaves out of the comparison.
func (s *scene) describeApps(want *tree, live picture) error {
	if want.broken == "" {
		return nil
	}
	return s.compareApps(want, live)
}

func (s *scene) compare(want *tree, i id, obj *unstructured.Unstructured) error {
	var manifest map[string]any
	switch err := yaml.Unmarshal([]byte(want.manifest(s.Namespace, i)), &manifest); {
	case err != nil:
		return err
	case obj == nil, obj.GetDeletionTimestamp() != nil:
		return fmt.Errorf("%s of %s is missing", i, want.objects[i].owner)
	case obj.GetLabels()[ownerLabel] != want.objects[i].owner:
		return fmt.Errorf("%s belongs to %q, not to %s", i, obj.GetLabels()[ownerLabel], want.objects[i].owner)
	case !covers(obj.Object, manifest), !reflect.DeepEqual(obj.Object["data"], manifest["data"]):
		return fmt.Errorf("%s is %v %v %v, not %v", i, obj.GetAnnotations(), obj.Object["data"], obj.Object["spec"], manifest)
	default:
		return nil
	}
}

// covers reports whether a live value is the wanted one, but for defaults.
func covers(live, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		fields, _ := live.(map[string]any)
		return !slices.ContainsFunc(slices.Collect(maps.Keys(want)), func(key string) bool { return !covers(fields[key], want[key]) })
	case []any:
		items, _ := live.([]any)
		return slices.EqualFunc(items, want, covers)
	default:
		return live == want
	}
}

// compareApps wants each app ready at the newest commit, with just its objects in its inventory.
func (s *scene) compareApps(want *tree, live picture) error {
	var errs []error
	for _, name := range slices.DeleteFunc([]string{root, paused}, want.isIdle) {
		top := &kustomizev1.Kustomization{ObjectMeta: s.Meta(name)}
		errs = append(errs, s.read(top), s.compareApp(want, top))
	}
	for _, name := range want.names(func(name string) bool { return live[appID(name)] != nil }) {
		var ks kustomizev1.Kustomization
		errs = append(errs, runtime.DefaultUnstructuredConverter.FromUnstructured(live[appID(name)].Object, &ks), s.compareApp(want, &ks))
	}
	return errors.Join(errs...)
}

func (s *scene) compareApp(want *tree, ks *kustomizev1.Kustomization) error {
	var listed, rendered []string
	if ks.Status.Inventory != nil {
		for _, entry := range ks.Status.Inventory.Entries {
			listed = append(listed, entry.ID)
		}
	}
	for _, i := range want.ownedBy(ks.Name) {
		rendered = append(rendered, fmt.Sprintf("%s_%s_%s_%s", s.Namespace, i.name, i.kind.gvk().Group, i.kind))
	}
	if ks.Name == paused {
		rendered = append(rendered, s.Namespace+"_"+released+"_helm.toolkit.fluxcd.io_HelmRelease", s.Namespace+"_"+tenant+"_kustomize.toolkit.fluxcd.io_Kustomization")
	}
	slices.Sort(listed)
	slices.Sort(rendered)
	switch conditions := ks.Status.Conditions; {
	case ks.Status.LastAppliedRevision != rig.Revision(s.shas[want.number]), ks.Status.ObservedGeneration != ks.Generation,
		!apimeta.IsStatusConditionTrue(conditions, meta.ReadyCondition), !apimeta.IsStatusConditionTrue(conditions, meta.HealthyCondition):
		return fmt.Errorf("%s is at %.17s, with %v", ks.Name, ks.Status.LastAppliedRevision, conditions)
	case !slices.Equal(listed, rendered):
		return fmt.Errorf("%s has the inventory %v, not %v, with %v", ks.Name, listed, rendered, conditions)
	default:
		return nil
	}
}
