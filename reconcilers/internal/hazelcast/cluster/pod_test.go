package cluster

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/yaml"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/client"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/config"
)

// from reads the inside of a YAML flow mapping.
func from[T any](t *testing.T, fields string) *T {
	t.Helper()
	var value T
	require.NoError(t, yaml.UnmarshalStrict([]byte("{"+fields+"}"), &value))
	return &value
}

func TestOnlyANewClusterGetsTheDefaultMemory(t *testing.T) {
	marked := from[corev1.PodTemplateSpec](t, "metadata: {annotations: {"+defaultMemoryAnnotation+": 1Gi}}")
	for spec, want := range map[string]bool{
		"":                                     true,
		"resources: {requests: {cpu: 1}}":      true,
		"resources: {requests: {memory: 8Gi}}": false,
		"resources: {limits: {memory: 8Gi}}":   false,
		"jvm: {args: [-Xmx4g]}":                false,
		"nativeMemory: {}":                     false,
	} {
		parsed := from[v1alpha1.HazelcastSpec](t, spec)
		assert.Equal(t, want, getsDefaultMemory(parsed, nil), spec)
		assert.Equal(t, want, getsDefaultMemory(parsed, marked), spec)
		assert.False(t, getsDefaultMemory(parsed, &corev1.PodTemplateSpec{}), spec)
	}
	assert.Equal(t,
		from[v1alpha1.HazelcastSpec](t, "resources: {requests: {cpu: 1, memory: 1Gi}, limits: {memory: 1Gi}}, jvm: {memory: {maxRAMPercentage: '65.0'}}"),
		withDefaultMemory(from[v1alpha1.HazelcastSpec](t, "resources: {requests: {cpu: 1}}")))
}

func TestPodSuitsItsPlatform(t *testing.T) {
	mapper := meta.NewDefaultRESTMapper(nil)
	found, err := isOpenShift(mapper)
	require.NoError(t, err)
	assert.EqualValues(t, nobody, *platform{assignsIDs: found}.securityContext().RunAsUser)

	mapper.Add(securityContextConstraints.WithVersion("v1"), meta.RESTScopeRoot)
	found, err = isOpenShift(mapper)
	require.NoError(t, err)
	assert.Equal(t, from[corev1.PodSecurityContext](t, "runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}"), platform{assignsIDs: found}.securityContext())

	const overIPv6 = "-Djava.net.preferIPv4Stack=false"
	assert.Contains(t, javaOptions(&v1alpha1.HazelcastSpec{}, platform{ipv6: true}), overIPv6)
	assert.NotContains(t, javaOptions(&v1alpha1.HazelcastSpec{}, platform{}), overIPv6)
}

func TestLogsAreJSONUnlessEnvHasAPattern(t *testing.T) {
	ours := corev1.EnvVar{Name: logPatternVariable, Value: jsonLogPattern}
	assert.Contains(t, environment(&v1alpha1.HazelcastSpec{}, nil, platform{}), ours)
	assert.NotContains(t, environment(from[v1alpha1.HazelcastSpec](t, "env: [{name: LOGGING_PATTERN, value: '%m%n'}]"), nil, platform{}), ours)
}

func TestOptionsThatUseASecretGoIntoAFile(t *testing.T) {
	read := func(ref *corev1.SecretKeySelector) (string, bool, error) {
		value, found := map[string]string{"password": `a "b\ #c`, "options": "-Da=1 -Db=2\n"}[ref.Key]
		return value, found, nil
	}
	env := `env: [{name: PW, valueFrom: {secretKeyRef: {key: password}}}, {name: OPTS, valueFrom: {secretKeyRef: {key: options}}},
		{name: NONE, valueFrom: {secretKeyRef: {key: none, optional: true}}}, {name: URL, value: "db://$(PW)"}, {name: PLAIN, value: p},
		{name: IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}, {name: V0, value: $(PW)}`
	doubling := make([]string, 100)
	for i := range doubling {
		doubling[i] = fmt.Sprintf(", {name: V%d, value: $(V%d)$(V%[2]d)}", i+1, i)
	}
	env = strings.ReplaceAll(env, "\t", " ") + strings.Join(doubling, "") + "], "
	for arg, want := range map[string]string{
		"-Dx=$(PLAIN)$(IP)$$(PW)": "",
		"-Dx=$(PW) -Dy=1":         `"-Dx=a \"b\\ #c"` + "\n",
		"-Dx=$(URL)/$(PLAIN)$$":   `"-Dx=db://a \"b\\ #c/p$"` + "\n",
		"$(OPTS)":                 "\"-Da=1\"\n\"-Db=2\"\n",
		"-Dx=$(NONE)":             "\"-Dx=$(NONE)\"\n",
		"-Dx=$(PW)@$(IP)":         "spec.jvm.args: an option that uses a Secret cannot also use $(IP), which only the pod knows",
		"-Dx=$(V100)":             errTooLong.Error(),
	} {
		spec := from[v1alpha1.HazelcastSpec](t, env+"jvm: {args: ['"+arg+"']}")
		file, err := argsFile(spec, read)
		if err != nil {
			file = []byte(err.Error())
		}
		assert.Equal(t, want, string(file), arg)
		options := javaOptions(spec, platform{})
		if want == "" {
			assert.Equal(t, arg, options[len(options)-1])
		} else {
			assert.Equal(t, "@/data/hazelcast/jvm.args", options[len(options)-1])
			assert.NotContains(t, strings.Join(options, " "), "$(")
		}
	}
}

func TestPersistedDataIsLookedForWhereItIs(t *testing.T) {
	const ours, told = traitsAnnotation + ": x, ", dataFolderAnnotation + ": '.'"
	for name, c := range map[string]struct{ claim, mounted, at, annotations, baseDir, spec, want string }{
		"Lockstep's":                   {"persistence", "persistence", "/data/persistence", ours, "", "", "persistence /data/persistence/base-dir"},
		"a recent operator's":          {"persistence", "persistence", "/data/persistence", "", "/data/persistence/base-dir", "", "persistence /data/persistence/base-dir"},
		"an old operator's":            {formerClaim, formerClaim, "/data/hot", "", "/data/hot/", "", formerClaim + " /data/hot"},
		"one that an operator updated": {formerClaim, formerClaim, "/data/persistence", "", "/data/persistence", "", formerClaim + " /data/persistence"},
		"one taken over, file lost":    {formerClaim, formerClaim, "/data/hot", ours + told, "", "", formerClaim + " /data/hot"},
		"no file":                      {formerClaim, formerClaim, "/data/hot", "", "", "", "cannot tell"},
		"no file, but the user's word": {formerClaim, formerClaim, "/data/hot", "", "", told, formerClaim + " /data/hot"},
		"a folder off the volume":      {formerClaim, formerClaim, "/data/hot", "", "/data/other", "", "cannot tell"},
		"a mount of the wrong name":    {formerClaim, "persistence", "/data/persistence", ours, "/data/persistence/base-dir", "", "cannot tell"},
		"no such claim":                {"other", "other", "/data", "", "/data", "", "has no volume claim"},
	} {
		set := from[appsv1.StatefulSet](t, fmt.Sprintf("spec: {volumeClaimTemplates: [{metadata: {name: %s}}], template: {metadata: {annotations: {%s}}, "+
			"spec: {containers: [{name: hazelcast, volumeMounts: [{name: %s, mountPath: %s}]}]}}}", c.claim, c.annotations, c.mounted, c.at))
		spec := from[v1alpha1.HazelcastSpec](t, "persistence: {}, annotations: {"+c.spec+"}")
		if volume, err := dataVolumeOf(spec, set, []byte("hazelcast: {persistence: {base-dir: '"+c.baseDir+"'}}")); err != nil {
			assert.ErrorContains(t, err, c.want, name)
		} else {
			assert.Equal(t, c.want, volume.claim+" "+volume.baseDir(), name)
		}
	}
}

func TestLossIsWhatNeitherADiskNorABackupKeeps(t *testing.T) {
	structures := []client.Structure{
		{Kind: "map", Name: "kept", Durability: config.Durability{Persisted: true}},
		{Kind: "queue", Name: "backed", Durability: config.Durability{BackedUp: true}},
		{Kind: "map", Name: "bare"},
	}
	assert.Empty(t, describeLoss(structures[:2], true))
	assert.Equal(t, `entries of map "bare"`, describeLoss(structures, true))
	assert.Equal(t, `entries of map "bare", queue "backed"`, describeLoss(structures, false))
}
