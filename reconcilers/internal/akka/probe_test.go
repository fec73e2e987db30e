package akka

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

func TestAPodGetsAProbeOfItsMembership(t *testing.T) {
	const (
		named = "ports: [{name: management, containerPort: 8600}]"
		web   = "{httpGet: {path: /health, port: 80}}"
	)
	for name, test := range map[string]struct {
		containers string
		seenPort   int32
		want       string
	}{
		"a named port":                 {"{" + named + "}", akkaPort, "0 readiness 8600"},
		"behind a sidecar":             {"{}, {" + named + "}", 0, "1 readiness 8600"},
		"Pekko's port without a name":  {"{ports: [{containerPort: 7626}]}", 0, "0 readiness 7626"},
		"the port that has answered":   {"{}", pekkoPort, "0 readiness 7626"},
		"a port that has been left":    {"{}", 8600, ""},
		"readiness of another port":    {"{" + named + ", readinessProbe: " + web + "}", 0, "0 startup 8600"},
		"a startup that is no joining": {"{" + named + ", startupProbe: {httpGet: {path: /alive, port: management}}}", 0, "0 readiness 8600"},
		"readiness of management":      {"{" + named + ", readinessProbe: {httpGet: {path: /alive, port: management}}}", 0, ""},
		"both probes are the user's":   {"{" + named + ", readinessProbe: " + web + ", startupProbe: " + web + "}", 0, "0 startup 8600"},
		"no container":                 {"", akkaPort, ""},
	} {
		var pod corev1.PodSpec
		require.NoError(t, yaml.UnmarshalStrict([]byte("containers: ["+test.containers+"]"), &pod), name)
		if port := probePort(&pod, test.seenPort); port != 0 {
			addMembershipProbe(&pod, port)
		}
		var added []string
		for i, container := range pod.Containers {
			for sort, probe := range map[string]*corev1.Probe{"readiness": container.ReadinessProbe, "startup": container.StartupProbe} {
				if probe != nil && probe.HTTPGet.Path == readyPath {
					added = append(added, fmt.Sprint(i, " ", sort, " ", probe.HTTPGet.Port.IntVal))
				}
			}
		}
		assert.Equal(t, test.want, strings.Join(added, ", "), name)
	}
}

func TestAReplacedStartupProbeStillHoldsOffTheLivenessProbe(t *testing.T) {
	pod := corev1.PodSpec{Containers: []corev1.Container{{
		ReadinessProbe: &corev1.Probe{}, LivenessProbe: &corev1.Probe{}, StartupProbe: &corev1.Probe{InitialDelaySeconds: 5, FailureThreshold: 30},
	}}}
	addMembershipProbe(&pod, akkaPort)
	assert.EqualValues(t, 305, pod.Containers[0].LivenessProbe.InitialDelaySeconds)
}
