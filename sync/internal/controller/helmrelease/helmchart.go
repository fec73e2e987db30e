package helmrelease

import (
	"context"
	"errors"
	"fmt"
	"maps"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/engine"
	"github.com/lockstep-gitops/lockstep/sync/internal/source"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// errNotYet is a chart whose source has yet to answer its spec, or the commit.
var errNotYet = errors.New("has yet to fetch the chart")

// errChartSuspended is a HelmChart that would keep the last chart, whatever its spec said.
var errChartSuspended = errors.New("is suspended, and gets the new chart when it is resumed")

// awaitChart returns the entry of the release's chart, once that is for the present spec and commit.
func (in *installation) awaitChart(ctx context.Context, s engine.Situation) (snapshot.Entry, error) {
	name, entry := s.App.Chart, in.Sources.Snapshots.Entry(s.App.Chart)
	object, isSuspended, err := in.chartObject(ctx, s)
	in.hasFrozenChart = isSuspended && s.App.ChartRepository.IsGit()
	switch offer := s.GeneratedChart; {
	case err == nil && offer != nil && offer.Problem != "":
		return snapshot.Entry{}, errors.New(offer.Problem)
	case err == nil && offer != nil && offer.Files != nil:
		return snapshot.Entry{Snapshot: offer.Snapshot}, nil
	case err == nil && offer != nil:
	case apierrors.IsNotFound(err), entry.Missing && (object == nil || object.GetDeletionTimestamp() != nil):
		return entry, fmt.Errorf("%s not found", name)
	case errors.Is(err, errChartSuspended):
		return entry, fmt.Errorf("%s %w", name, err)
	case err != nil:
		return entry, fmt.Errorf("%s: %w", name, err)
	case entry.Missing, object != nil && (entry.UID != object.GetUID() || entry.Generation < object.GetGeneration()):
	default:
		if chart, isChart := object.(*sourcev1.HelmChart); isChart && !isSuspended {
			err = in.checkOrigin(ctx, s, source.OfChart(chart), entry)
		}
		switch {
		case err != nil:
			return entry, fmt.Errorf("%s %w", name, err)
		case entry.Problem != "":
			return entry, fmt.Errorf("%s %s", name, entry.Problem)
		case entry.Files != nil:
			return entry, nil
		}
	}
	return entry, fmt.Errorf("%s %w", name, errNotYet)
}

// checkOrigin returns nil if a HelmChart's entry answers its source as that is now.
func (in *installation) checkOrigin(ctx context.Context, s engine.Situation, origin snapshot.Source, chart snapshot.Entry) error {
	wanted, availability := in.Sources.InputOfCharts(ctx, origin)
	if origin == s.App.Source && s.Revision != "" {
		// A later commit would not do either: its values might not be applied yet.
		wanted, availability = s.Revision, source.Available
	}
	switch {
	case availability == source.NotFound && chart.Problem == "":
		return fmt.Errorf("is made from %s, which is not found", origin)
	case availability == source.Fetching, chart.BuiltFrom != "" && wanted != "" && chart.BuiltFrom != wanted:
		return errNotYet
	default:
		return nil
	}
}

// chartObject returns nil for a kind that another controller serves.
func (in *installation) chartObject(ctx context.Context, s engine.Situation) (_ client.Object, isSuspended bool, _ error) {
	key := s.App.Chart.NamespacedName
	if !s.ReadOnly {
		if err := in.deleteHelmChartUnless(ctx, s.App, in.HasChartTemplate() && in.Status.HelmChart == key.String()); err != nil {
			return nil, false, err
		}
	}
	switch s.App.Chart.Kind {
	case sourcev1.OCIRepositoryKind:
		var repository sourcev1.OCIRepository
		err := in.Client.Get(ctx, key, &repository, client.UnsafeDisableDeepCopy)
		return &repository, repository.Spec.Suspend, err
	case sourcev1.HelmChartKind:
		var found sourcev1.HelmChart
		err := in.Client.Get(ctx, key, &found, client.UnsafeDisableDeepCopy)
		if in.HasChartTemplate() && !s.ReadOnly && client.IgnoreNotFound(err) == nil {
			applied, err := in.applyHelmChart(ctx, s.App, &found)
			return applied, found.Spec.Suspend, err
		}
		return &found, found.Spec.Suspend, err
	default:
		return nil, false, nil
	}
}

// helmChartOf is the object that spec.chart stands for.
func helmChartOf(hr *helmv2.HelmRelease, a *app.App) *sourcev1.HelmChart {
	template := hr.Spec.Chart
	metadata := ptr.Deref(template.ObjectMeta, helmv2.HelmChartTemplateObjectMeta{})
	wanted := &sourcev1.HelmChart{
		TypeMeta:   metav1.TypeMeta{APIVersion: sourcev1.GroupVersion.String(), Kind: sourcev1.HelmChartKind},
		ObjectMeta: metav1.ObjectMeta{Namespace: a.Chart.Namespace, Name: a.Chart.Name, Labels: labels.Merge(metadata.Labels, a.Labels()), Annotations: metadata.Annotations},
		Spec: sourcev1.HelmChartSpec{
			Chart: template.Spec.Chart, Version: template.Spec.Version, Interval: template.GetInterval(hr.Spec.Interval),
			SourceRef:         sourcev1.LocalHelmChartSourceReference{Kind: template.Spec.SourceRef.Kind, Name: template.Spec.SourceRef.Name},
			ReconcileStrategy: template.Spec.ReconcileStrategy, ValuesFiles: template.Spec.ValuesFiles, IgnoreMissingValuesFiles: template.Spec.IgnoreMissingValuesFiles,
		},
	}
	if verify := template.Spec.Verify; verify != nil {
		wanted.Spec.Verify = &sourcev1.HelmChartVerification{Provider: verify.Provider, SecretRef: verify.SecretRef}
	}
	return wanted
}

// applyHelmChart writes only if the one that was found, which may be empty, differs.
func (in *installation) applyHelmChart(ctx context.Context, a *app.App, found *sourcev1.HelmChart) (client.Object, error) {
	if owner := cluster.ReleaseOf(found); owner != a.Key && owner != (app.Key{}) {
		return nil, fmt.Errorf("it is %s's, whose namespace and name add up to the same; rename one of the two", owner.Ref())
	}
	wanted := helmChartOf(&in.HelmRelease, a)
	in.Status.HelmChart = a.Chart.NamespacedName.String()
	compared := wanted.Spec
	compared.Suspend = found.Spec.Suspend // People set that by hand.
	if found.Spec.Suspend && !isSameChart(compared, found.Spec) {
		return found, errChartSuspended
	}
	includes := func(all, some map[string]string) bool { return maps.Equal(all, labels.Merge(all, some)) }
	if equality.Semantic.DeepEqual(compared, found.Spec) && includes(found.Labels, wanted.Labels) && includes(found.Annotations, wanted.Annotations) {
		return found, nil
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(wanted)
	if err != nil {
		return nil, err
	}
	delete(content, "status")
	applied := &unstructured.Unstructured{Object: content}
	err = in.Client.Apply(ctx, client.ApplyConfigurationFromUnstructured(applied), client.FieldOwner(Kind{}.Controller()), client.ForceOwnership)
	wanted.UID, wanted.Generation, wanted.DeletionTimestamp = applied.GetUID(), applied.GetGeneration(), applied.GetDeletionTimestamp()
	return wanted, err
}

func isSameChart(a, b sourcev1.HelmChartSpec) bool {
	a.Interval = b.Interval
	return equality.Semantic.DeepEqual(a, b)
}

// deleteHelmChartUnless deletes the one that the status names, if it is still the release's.
func (in *installation) deleteHelmChartUnless(ctx context.Context, a *app.App, isInUse bool) error {
	if isInUse || in.Status.HelmChart == "" {
		return nil
	}
	var old sourcev1.HelmChart
	namespace, name := in.Status.GetHelmChart()
	err := in.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, &old)
	if err == nil && cluster.ReleaseOf(&old) == a.Key {
		err = in.Client.Delete(ctx, &old, client.Preconditions{UID: &old.UID})
	}
	if err = client.IgnoreNotFound(err); err == nil {
		in.Status.HelmChart = ""
	}
	return err
}
