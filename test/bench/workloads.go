package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http/httptest"
	"strings"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	appsv1 "k8s.io/api/apps/v1"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/test/internal/charts"
	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

// A workload says how one line of an app is changed, and how that shows in the cluster.
type workload struct {
	edit        func(app, value string) gitea.Files
	whenChanged func(a *arena, ctx context.Context, app, value string) finish
}

var (
	lists    = workload{oneLine, (*arena).whenValueIs}
	overlays = workload{overlay, (*arena).whenImageIs}
	releases = workload{func(app, value string) gitea.Files { return release(app, "web", value) }, (*arena).whenValueIs}
)

// filesOf has the first state of some apps, for a workload whose edit gives all of an app's files.
func (w workload) filesOf(apps int) gitea.Files {
	files := gitea.Files{}
	for i := range apps {
		maps.Copy(files, w.edit(appName(i), "first"))
	}
	return files
}

// base has nine objects. Its Deployment has no pods, since the cluster has no node.
func base(value string) gitea.Files {
	files := gitea.Files{"base/deployment.yaml": strings.Replace(sample.Deployment("web", "web:1"), "replicas: 1", "replicas: 0", 1) +
		"          envFrom: [{configMapRef: {name: settings}}, {secretRef: {name: base-6}}]\n      serviceAccountName: base-8\n"}
	list := []string{"deployment.yaml"}
	for i := 1; i < 9; i++ {
		_, files[fmt.Sprintf("base/%d.yaml", i)] = object("base", i, "first")
		list = append(list, fmt.Sprintf("%d.yaml", i))
	}
	_, files["base/1.yaml"] = object("base", 1, value)
	files["base/kustomization.yaml"] = "resources: [" + strings.Join(list, ", ") + "]\n"
	return files
}

// overlay adds a tenth object to the base, and gives its image a tag.
func overlay(app, tag string) gitea.Files {
	return gitea.Files{
		"apps/" + app + "/kustomization.yaml": fmt.Sprintf(`resources: [../../base]
namespace: %[3]s
namePrefix: %[1]s-
labels: [{pairs: {team: %[1]s}, includeSelectors: true}]
images: [{name: web, newTag: %[2]q}]
patches: [{path: limits.yaml}]
configMapGenerator: [{name: settings, literals: [app=%[1]s]}]
`, app, tag, namespace),
		"apps/" + app + "/limits.yaml": `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec: {template: {spec: {containers: [{name: main, resources: {limits: {memory: 64Mi}}}]}}}
`,
	}
}

func (a *arena) whenImageIs(ctx context.Context, app, tag string) finish {
	return a.when(ctx, &appsv1.DeploymentList{}, func(obj client.Object) bool {
		deployment, ok := obj.(*appsv1.Deployment)
		return ok && deployment.Spec.Template.Spec.Containers[0].Image == "web:"+tag
	}, client.MatchingFields{metav1.ObjectNameField: app + "-web"})
}

// release is an app that has only a HelmRelease.
func release(app, chart, value string) gitea.Files {
	return gitea.Files{"apps/" + app + "/release.yaml": fmt.Sprintf(`apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: %s, namespace: %s}
spec:
  interval: %s
  chart: {spec: {chart: %s, version: 1.0.0, sourceRef: {kind: HelmRepository, name: %s}}}
  values: {value: %q}
`, app, namespace, never, chart, source, value)}
}

// serveCharts makes a HelmRepository. Its chart web has the ten objects of a plain app, and hooked has
// a hook besides, which never ends.
func (a *arena) serveCharts(ctx context.Context) error {
	files := charts.Files{}
	for i := range 10 {
		_, files[fmt.Sprintf("templates/%d.yaml", i)] = object("{{ .Release.Name }}", i, "first")
	}
	_, files["templates/0.yaml"] = object("{{ .Release.Name }}", 0, "{{ .Values.value }}")
	repository := &charts.Repository{}
	repository.Add(charts.New("web", "1.0.0", files))
	files["templates/hook.yaml"] = strings.Replace(sample.Job("{{ .Release.Name }}", "none"), "metadata:\n", "metadata:\n  annotations: {helm.sh/hook: pre-install}\n", 1)
	repository.Add(charts.New("hooked", "1.0.0", files))

	server := httptest.NewServer(repository)
	a.onStop(func() error { server.Close(); return nil })
	return a.create(ctx, &sourcev1.HelmRepository{ObjectMeta: named(source), Spec: sourcev1.HelmRepositorySpec{URL: server.URL, Interval: metav1.Duration{Duration: never}}})
}

// whenReleased waits for a number of releases to become Ready.
func (a *arena) whenReleased(ctx context.Context, count int) finish {
	ready := sets.New[string]()
	return a.when(ctx, &helmv2.HelmReleaseList{}, func(obj client.Object) bool {
		if release, ok := obj.(*helmv2.HelmRelease); ok && apimeta.IsStatusConditionTrue(release.Status.Conditions, meta.ReadyCondition) {
			ready.Insert(release.Name)
		}
		return ready.Len() == count
	})
}

// The figures of the chart.
const (
	toImage         = "Overlays, one image: push to object changed"
	toImageGreen    = "Overlays, one image: push to green status"
	toBase          = "Overlays, the base: push to all apps at the revision"
	toOverlaysReady = "Overlays: cold sync"
	toValue         = "Helm, one value: push to object changed"
	toReleased      = "Helm: cold sync"
)

func manyOverlays(ctx context.Context, a *arena) error {
	a.workload = overlays
	files := overlays.filesOf(100)
	maps.Copy(files, base("first"))
	took, _, err := a.coldSync(ctx, files, 100)
	if err != nil {
		return err
	}
	err = a.commits(ctx, a.appsOfRound(), func(t trial) {
		a.note(toImage, seconds, t.changed)
		a.note(toImageGreen, seconds, t.green)
		a.note("Overlays, one image: API requests", count, float64(len(t.requests)))
		a.note("Overlays, one image: CPU", seconds, t.cpu)
	})
	commit, pushErr := a.push(ctx, base("second"))
	if err := cmp.Or(err, pushErr); err != nil {
		return err
	}
	times, _, err := a.measure(ctx, "base", a.askToFetch, a.whenApplied(ctx, commit, a.apps))
	if err != nil {
		return err
	}
	a.note(toBase, seconds, times[0])
	a.note(toOverlaysReady, seconds, took)
	return a.notePeak("Overlays: peak memory")
}

func manyReleases(ctx context.Context, a *arena) error {
	a.workload = releases
	_, err := a.push(ctx, releases.filesOf(100))
	if err := cmp.Or(err, a.startHelmController(ctx), a.serveCharts(ctx), a.addApps(ctx, 100)); err != nil {
		return err
	}
	times, _, err := a.measure(ctx, "cold", a.createSource, a.whenReleased(ctx, a.apps))
	if err != nil {
		return err
	}
	err = a.commits(ctx, a.appsOfRound(), func(t trial) {
		a.note(toValue, seconds, t.changed)
		if !a.isFlux { // Flux's status does not wait for the release.
			a.note("Helm, one value: push to green status", seconds, t.green)
		}
		a.note("Helm, one value: API requests", count, float64(len(t.requests)))
		a.note("Helm, one value: CPU", seconds, t.cpu)
	})
	a.note(toReleased, seconds, times[0])
	return cmp.Or(err, a.notePeak("Helm: peak memory"))
}
