// Package source_test drives the lockstep binary's source controllers
// against a real API server and Gitea.
package source_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/test/internal/rig"
)

func TestMain(m *testing.M) { rig.MainWithoutOperators(m) }

type adjustment = func(*sourcev1.GitRepository)

func at(url string) adjustment {
	return func(source *sourcev1.GitRepository) { source.Spec.URL = url }
}

func every(interval time.Duration) adjustment {
	return func(source *sourcev1.GitRepository) { source.Spec.Interval.Duration = interval }
}

// settings is an app of one ConfigMap, through which a test sees which files a
// source has published.
func settings(value string) rig.Files {
	return rig.Files{"settings.yaml": fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {value: %q}}", value)}
}

func deploy(r *rig.Rig, source *sourcev1.GitRepository) *kustomizev1.Kustomization {
	return deployFrom(r, sourcev1.GitRepositoryKind, source.Name)
}

func deployFrom(r *rig.Rig, kind, name string) *kustomizev1.Kustomization {
	app := &kustomizev1.Kustomization{ObjectMeta: r.Meta("app"), Spec: kustomizev1.KustomizationSpec{
		SourceRef:       kustomizev1.CrossNamespaceSourceReference{Kind: kind, Name: name},
		Interval:        metav1.Duration{Duration: rig.Interval},
		TargetNamespace: r.Namespace,
		Prune:           true,
	}}
	r.Create(app)
	return app
}

func awaitSettings(r *rig.Rig, value string) *corev1.ConfigMap {
	configMap := &corev1.ConfigMap{ObjectMeta: r.Meta("settings")}
	r.AwaitObject(configMap, "to say "+value, func() bool { return configMap.Data["value"] == value })
	return configMap
}

func awaitRevision(r *rig.Rig, source *sourcev1.GitRepository, revision string) {
	r.AwaitObject(source, "to be at "+revision, func() bool { return source.Status.Artifact.HasRevision(revision) })
}

// conditions returns each condition as Type=Status/Reason.
func conditions(source meta.ObjectWithConditions) []string {
	var all []string
	for _, c := range source.GetConditions() {
		all = append(all, fmt.Sprintf("%s=%s/%s", c.Type, c.Status, c.Reason))
	}
	return all
}

var ready = []string{"Ready=True/Succeeded", "ArtifactInStorage=True/Succeeded"}

func failing(reason string, more ...string) []string {
	return append(more, "Ready=False/"+reason, "FetchFailed=True/"+reason, "Reconciling=True/ProgressingWithRetry")
}

// awaitEvents waits for exactly these types and reasons, counting repeats.
func awaitEvents(r *rig.Rig, source client.Object, want ...string) {
	r.Await("events", func() error {
		var got []string
		for _, event := range r.Events(source) {
			got = append(got, slices.Repeat([]string{event.Type + " " + event.Reason}, int(event.Count))...)
		}
		if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
			return fmt.Errorf("got %q, want %q", got, want)
		}
		return nil
	})
}

// awaitCalls waits until a proxy has had n more calls, and returns them.
func awaitCalls(r *rig.Rig, proxy *rig.Proxy, n int) []rig.Call {
	before := len(proxy.Calls())
	r.Eventually(func(c *assert.CollectT) { assert.GreaterOrEqual(c, len(proxy.Calls()), before+n) })
	return proxy.Calls()[before:]
}

func mirrors(t require.TestingT, lockstep *rig.Lockstep) []string {
	paths, err := filepath.Glob(filepath.Join(lockstep.StoragePath, "*.mirror"))
	require.NoError(t, err)
	return paths
}
