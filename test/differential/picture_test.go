//go:build differential

package differential_test

import (
	"archive/tar"
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/fluxcd/cli-utils/pkg/object"
	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"
	ssautils "github.com/fluxcd/pkg/ssa/utils"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
)

// A picture has, by name, all that a user can see of a cluster and that should not
// depend on who reconciles it.
type picture map[string]string

func (p picture) add(t require.TestingT, name string, value any) {
	text, err := yaml.Marshal(value)
	require.NoError(t, err)
	p[name] = string(text)
}

// outcomes leaves out Reconciling, which comes and goes, Healthy, which Flux has only with
// checks, and Checkpoint and Suspended, where Lockstep stores what Flux's status has no field for.
// Nor does Flux say that a change has yet to reach the apps of other sources.
func outcomes(conditions []metav1.Condition) (found []string) {
	for _, c := range conditions {
		isLeftOut := slices.Contains([]string{meta.ReconcilingCondition, meta.HealthyCondition, v1alpha1.CheckpointCondition, v1alpha1.SuspendedCondition}, c.Type)
		if !isLeftOut && c.Reason != v1alpha1.AffectedAppsReason {
			found = append(found, fmt.Sprintf("%s=%s %s", c.Type, c.Status, c.Reason))
		}
		if c.Type == meta.ReadyCondition && c.Status == metav1.ConditionTrue {
			found = append(found, c.Message)
		}
	}
	slices.Sort(found)
	return found
}

func (s *side) picture(c *assert.CollectT, failing map[string]string) picture {
	p := picture{}
	revisions := s.addSources(c, p)
	var apps kustomizev1.KustomizationList
	require.NoError(c, s.client.List(s.t.Context(), &apps))
	for _, ks := range apps.Items {
		ready := cmp.Or(apimeta.FindStatusCondition(ks.Status.Conditions, meta.ReadyCondition), &metav1.Condition{})
		if !ks.Spec.Suspend {
			assert.Equal(c, cmp.Or(failing[ks.Name], meta.ReconciliationSucceededReason), ready.Reason, "%s: %s: %s", s.name, ks.Name, ready.Message)
		}
		if ready.Status == metav1.ConditionTrue {
			assert.Equal(c, revisions[ks.Spec.SourceRef.Name], ks.Status.LastAppliedRevision, "%s: %s", s.name, ks.Name)
		}
		var ids []string
		for _, obj := range s.inventory(c, &ks) {
			ids = append(ids, ssautils.FmtUnstructured(obj)+" "+obj.GetAPIVersion())
			p.add(c, ssautils.FmtUnstructured(obj), declared(obj))
		}
		slices.Sort(ids)
		p.add(c, "status of Kustomization "+ks.Name, []any{outcomes(ks.Status.Conditions), ks.Status.LastAppliedRevision, ks.Finalizers, ids})
	}
	var all corev1.ConfigMapList
	require.NoError(c, s.client.List(s.t.Context(), &all, client.InNamespace(home)))
	for _, configMap := range all.Items {
		p["ConfigMaps"] += configMap.Name + "\n"
	}
	return p
}

func (s *side) addSources(c *assert.CollectT, p picture) (revisions map[string]string) {
	var sources sourcev1.GitRepositoryList
	require.NoError(c, s.client.List(s.t.Context(), &sources))
	revisions = map[string]string{}
	for _, source := range sources.Items {
		status := source.Status
		if !source.Spec.Suspend {
			assert.Equal(c, source.Annotations[meta.ReconcileRequestAnnotation], status.LastHandledReconcileAt, "%s: %s", s.name, source.Name)
			assert.NotEmpty(c, status.Conditions, "%s: %s", s.name, source.Name)
		}
		p.add(c, "status of GitRepository "+source.Name, []any{
			outcomes(status.Conditions), status.ObservedIgnore, status.ObservedInclude, status.ObservedSparseCheckout,
			status.ObservedRecurseSubmodules, status.SourceVerificationMode, len(status.IncludedArtifacts),
		})
		if a := status.Artifact; a != nil {
			revisions[source.Name] = a.Revision
			p.add(c, "tarball of "+source.Name, s.unpack(c, a.URL))
		}
	}
	return revisions
}

func (s *side) unpack(c *assert.CollectT, url string) map[string]string {
	_, packed := s.Fetch(http.MethodGet, url, "")
	inflated, err := gzip.NewReader(strings.NewReader(packed))
	require.NoError(c, err)
	files := map[string]string{}
	for archive := tar.NewReader(inflated); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		require.NoError(c, err)
		// A submodule's .git file points into Flux's temporary clone.
		if content, _ := io.ReadAll(archive); header.Typeflag != tar.TypeDir && path.Base(header.Name) != ".git" {
			files[header.Name] = fmt.Sprintf("%o %.8x", header.Mode, sha256.Sum256(content))
		}
	}
}

func (s *side) inventory(t require.TestingT, ks *kustomizev1.Kustomization) (objects []*unstructured.Unstructured) {
	for _, entry := range cmp.Or(ks.Status.Inventory, &kustomizev1.ResourceInventory{}).Entries {
		id, err := object.ParseObjMetadata(entry.ID)
		require.NoError(t, err)
		live := &unstructured.Unstructured{}
		live.SetGroupVersionKind(id.GroupKind.WithVersion(entry.Version))
		require.NoError(t, s.client.Get(s.t.Context(), client.ObjectKey{Namespace: id.Namespace, Name: id.Name}, live), s.name)
		objects = append(objects, live)
	}
	return objects
}

// declared is an object without what the cluster makes up, and with the fields that Git owns.
func declared(live *unstructured.Unstructured) map[string]any {
	content, annotations := maps.Clone(live.Object), live.GetAnnotations()
	delete(content, "status")
	delete(annotations, meta.ReconcileRequestAnnotation)
	content["metadata"] = []any{live.GetLabels(), labels.Set(annotations).String(), live.GetGeneration()}
	for _, entry := range live.GetManagedFields() {
		if entry.Manager == "kustomize-controller" {
			content["owned by "+string(entry.Operation)] = entry.FieldsV1
		}
	}
	return content
}

// converge waits until every app has succeeded, or has the reason given for it, and both
// clusters look the same.
func (p pair) converge(failing map[string]string) {
	p[0].t.Helper()
	var size int
	p[0].Eventually(func(c *assert.CollectT) {
		theirs, ours := p[0].picture(c, failing), p[1].picture(c, failing)
		for name := range sets.KeySet(theirs).Union(sets.KeySet(ours)) {
			assert.Equal(c, theirs[name], ours[name], name)
		}
		size = len(theirs)
	})
	p[0].t.Log("the same in both clusters:", size, "objects, statuses and tarballs")
}
