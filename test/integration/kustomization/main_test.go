package kustomization_test

import (
	"fmt"
	"strings"
	"testing"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/test/internal/rig"
)

func TestMain(m *testing.M) { rig.MainWithoutOperators(m) }

const (
	sourceName = "repo"
	markPrefix = "kustomize.toolkit.fluxcd.io/"
)

type (
	kustomization = kustomizev1.Kustomization
	spec          = kustomizev1.KustomizationSpec
)

// fixture is a rig with a repository, its source and a running Lockstep. Every
// interval is ten minutes, so nothing in these tests happens thanks to a timer.
type fixture struct {
	*rig.Rig

	t        *testing.T
	lockstep *rig.Lockstep
	revision string // Of the last push.
	commit   string
}

// start marks the test as parallel, pushes the first commit and starts Lockstep.
func start(t *testing.T, files rig.Files, flags ...string) *fixture {
	t.Helper()
	f := prepare(t)
	f.begin(files, flags...)
	return f
}

// prepare and begin are start in two steps, for files that need the namespace.
func prepare(t *testing.T) *fixture {
	t.Helper()
	t.Parallel()
	return &fixture{Rig: rig.New(t), t: t}
}

func (f *fixture) begin(files rig.Files, flags ...string) {
	f.t.Helper()
	f.lockstep = f.Start(flags...)
	f.commit = f.Repo().Push(files)
	f.revision = rig.Revision(f.commit)
	f.AwaitReady(f.Repo().GitRepository(sourceName))
}

// push pushes a commit and has the source fetch it.
func (f *fixture) push(files rig.Files, remove ...string) string {
	f.t.Helper()
	f.commit = f.Repo().Push(files, remove...)
	f.revision = rig.Revision(f.commit)
	f.Repo().Poll()
	return f.commit
}

func (f *fixture) app(name string, adjust ...func(*spec)) *kustomization {
	f.t.Helper()
	return f.App(sourceName, name, adjust...)
}

func waiting(s *spec)           { s.Wait = true }
func noTargetNamespace(s *spec) { s.TargetNamespace = "" }

func dependsOn(names ...string) func(*spec) {
	return func(s *spec) {
		for _, name := range names {
			s.DependsOn = append(s.DependsOn, meta.DependencyReference{Name: name})
		}
	}
}

// awaitApplied waits until the apps are Ready at the last push.
func (f *fixture) awaitApplied(apps ...*kustomization) {
	f.t.Helper()
	for _, ks := range apps {
		f.AwaitObject(ks, "to be Ready at "+f.revision, func() bool {
			return ks.Status.LastAppliedRevision == f.revision && ks.Status.ObservedGeneration == ks.Generation &&
				condition(ks, meta.ReadyCondition).Status == metav1.ConditionTrue
		})
	}
}

// awaitFailure waits until the app has failed at the last push, and returns the message.
func (f *fixture) awaitFailure(ks *kustomization, reason string) string {
	f.t.Helper()
	f.AwaitObject(ks, "to have "+reason+" at "+f.revision, func() bool {
		ready := condition(ks, meta.ReadyCondition)
		return ks.Status.LastAttemptedRevision == f.revision && ready.ObservedGeneration == ks.Generation &&
			ready.Status == metav1.ConditionFalse && ready.Reason == reason
	})
	return condition(ks, meta.ReadyCondition).Message
}

// awaitValue waits until a ConfigMap made by sample.ConfigMap holds value.
func (f *fixture) awaitValue(name, value string) *corev1.ConfigMap {
	f.t.Helper()
	live := f.configMap(name)
	f.AwaitObject(live, "to hold "+value, func() bool { return live.Data["value"] == value })
	return live
}

func (f *fixture) configMap(name string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: f.Meta(name)}
}

// awaitEvent waits for an event whose message contains text.
func (f *fixture) awaitEvent(ks *kustomization, reason, text string) corev1.Event {
	f.t.Helper()
	var found corev1.Event
	f.Await("the event "+reason+" with "+text, func() error {
		var seen []string
		for _, found = range f.Events(ks) {
			if found.Reason == reason && strings.Contains(found.Message, text) {
				return nil
			}
			seen = append(seen, found.Reason+": "+found.Message)
		}
		return fmt.Errorf("there are only %q", seen)
	})
	return found
}

func condition(ks *kustomization, conditionType string) metav1.Condition {
	for _, c := range ks.Status.Conditions {
		if c.Type == conditionType {
			return c
		}
	}
	return metav1.Condition{}
}

// inventory returns the IDs without the test's namespace, which is in most.
func inventory(ks *kustomization) []string {
	var ids []string
	if ks.Status.Inventory != nil {
		for _, entry := range ks.Status.Inventory.Entries {
			ids = append(ids, strings.TrimPrefix(entry.ID, ks.Namespace+"_"))
		}
	}
	return ids
}
