package faults_test

import (
	"errors"
	"fmt"
	"strconv"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/lockstep-gitops/lockstep/test/internal/charts"
	"github.com/lockstep-gitops/lockstep/test/internal/pods"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

// The paused app also declares a HelmRelease, whose value is the edition of that app's object. So
// each change to the app is an upgrade, with a hook after it.

// released names the release, its chart, its ConfigMap and its hook.
const released = "released"

func (t *tree) releaseManifest() string {
	return fmt.Sprintf(`apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: %[1]s}
spec:
  interval: 10m
  chart: {spec: {chart: %[1]s, sourceRef: {kind: HelmRepository, name: %[1]s}}}
  values: {edition: "%[2]d"}
`, released, t.objects[pausedObject].edition)
}

func (s *scene) serveChart() {
	repository := &charts.Repository{}
	repository.Add(charts.New(released, "1.0.0", charts.Files{
		"templates/config.yaml": sample.ConfigMap(released, "{{ .Values.edition }}"),
		"templates/hook.yaml": `apiVersion: batch/v1
kind: Job
metadata:
  name: ` + released + `
  annotations: {helm.sh/hook: "post-install,post-upgrade", after: "{{ .Values.edition }}"}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: ` + pods.Succeed + `}]}}}
`,
	}))
	s.Apply(fmt.Sprintf("{apiVersion: source.toolkit.fluxcd.io/v1, kind: HelmRepository, metadata: {name: %s}, spec: {url: %q}}", released, s.Serve(repository.ServeHTTP)))
}

// isReleased says how the release's object and its hook differ from a tree. It has no opinion while
// the API server is down.
func (s *scene) isReleased(want *tree) error {
	config, hook := &corev1.ConfigMap{ObjectMeta: s.Meta(released)}, &batchv1.Job{ObjectMeta: s.Meta(released)}
	if err := errors.Join(s.read(config), s.read(hook)); err != nil {
		return unless(s.apiDown.Load(), err.Error())
	}
	edition := strconv.Itoa(want.objects[pausedObject].edition)
	return errors.Join(
		unless(config.Data["value"] == edition, "the release is as of commit "+config.Data["value"]),
		unless(hook.Annotations["after"] == edition && hook.Status.Succeeded > 0, "the release's hook has not run for commit "+edition))
}

// compareRelease also wants Helm's newest revision deployed.
func (s *scene) compareRelease(want *tree) error {
	release := &helmv2.HelmRelease{ObjectMeta: s.Meta(released)}
	if err := errors.Join(s.read(release), s.isReleased(want)); err != nil {
		return fmt.Errorf("%w, with %v", err, release.Status.Conditions)
	}
	latest := release.Status.History.Latest()
	isDone := release.Status.ObservedGeneration == release.Generation && latest != nil && latest.Status == "deployed"
	return unless(isDone, fmt.Sprintf("the release has %v", release.Status.Conditions))
}

// checkReleaseIdentity holds because no commit drops the release.
func (s *scene) checkReleaseIdentity() {
	config := &corev1.ConfigMap{ObjectMeta: s.Meta(released)}
	require.NoError(s.t, s.read(config))
	if s.releasedUID == "" {
		s.releasedUID = config.UID
	}
	assert.Equal(s.t, s.releasedUID, config.UID, "the release's object was made again")
}
