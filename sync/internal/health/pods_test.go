package health

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/lockstep-gitops/lockstep/sync/internal/redact"
)

func TestPodReasonIsThePodsOwn(t *testing.T) {
	for status, want := range map[string]string{
		`containerStatuses: [{name: web, state: {waiting: {reason: ErrImagePull, message: no such tag}}}]`: "ErrImagePull: no such tag, in pod p",
		`containerStatuses: [{name: web, state: {waiting: {reason: CrashLoopBackOff}},
			lastState: {terminated: {exitCode: 137, reason: OOMKilled, message: private}}}]`: "CrashLoopBackOff: container web exits with 137 (OOMKilled), in pod p",
		`initContainerStatuses: [{name: migrate, state: {terminated: {exitCode: 1, reason: Error}}}]`:       "Error: container migrate exited with 1, in pod p",
		`conditions: [{type: PodScheduled, status: "False", reason: Unschedulable, message: no node fits}]`: "Unschedulable: no node fits, in pod p",
		`containerStatuses: [{name: web, state: {waiting: {reason: ContainerCreating}}}]`:                   "",
		`containerStatuses: [{name: web, ready: true, lastState: {terminated: {exitCode: 1}}}]`:             "",
	} {
		var pod corev1.Pod
		require.NoError(t, yaml.UnmarshalStrict([]byte("{metadata: {name: p}, status: {"+status+"}}"), &pod))
		assert.Equal(t, want, PodReason([]corev1.Pod{pod}, false))
		if reason, _, _ := strings.Cut(want, ":"); want != "" {
			assert.Equal(t, reason+" in a pod"+redact.Withheld, PodReason([]corev1.Pod{pod}, true))
		}
	}
}

func TestOnlyAMalformedImageIsWorthALookAtThePods(t *testing.T) {
	for image, want := range map[string]bool{
		"web": false, "registry.example:5000/shop/web:1.2": false, "web@sha256:" + strings.Repeat("a", 64): false,
		"web:": true, "Web": true, "web:${TAG}": true, "my web": true,
	} {
		var obj unstructured.Unstructured
		manifest := "{apiVersion: apps/v1, kind: Deployment, spec: {template: {spec: {initContainers: [{image: '" + image + "'}]}}}}"
		require.NoError(t, yaml.Unmarshal([]byte(manifest), &obj))
		assert.Equal(t, want, Of(&obj).HasMalformedImage, image)
	}
}
