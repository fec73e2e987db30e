package command_test

import (
	"io"
	"strings"
	"testing"

	ssautils "github.com/fluxcd/pkg/ssa/utils"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/lockstep-gitops/lockstep/test/internal/controlplane"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/tools"
)

func TestExportNeedsNoCluster(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	const awkward = `--cluster-name=a: "b" #c`
	result := r.Run("install", "--export", "--kubeconfig=/nonexistent", "--image=example.com/lockstep:v1", "--", awkward)
	require.Zero(t, result.ExitCode, result.Stderr)

	objects, err := ssautils.ReadObjects(strings.NewReader(result.Stdout))
	require.NoError(t, err)
	var deployment appsv1.Deployment
	require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(objects[len(objects)-1].Object, &deployment))
	container := deployment.Spec.Template.Spec.Containers[0]
	assert.Equal(t, "example.com/lockstep:v1", container.Image)
	assert.Subset(t, container.Args, []string{"--enable-leader-election", awkward})
	assert.True(t, *deployment.Spec.Template.Spec.SecurityContext.RunAsNonRoot)
	assert.True(t, *container.SecurityContext.ReadOnlyRootFilesystem)
	assert.Equal(t, "/healthz", container.LivenessProbe.HTTPGet.Path)
	assert.Equal(t, "/readyz", container.ReadinessProbe.HTTPGet.Path)

	assert.NotContains(t, r.Run("install", "--export", "--", "--akka=false").Stdout, "lightbend.com\n  names")
	assert.Contains(t, result.Stdout, "lightbend.com\n  names")

	definitions, err := ssautils.ReadObjects(strings.NewReader(r.Run("install", "--export", "--crds-only").Stdout))
	require.NoError(t, err)
	require.NotEmpty(t, definitions)
	for _, definition := range definitions {
		assert.True(t, ssautils.IsCRD(definition), definition.GetKind())
	}
}

func TestInstallRefusesBadArguments(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	for want, args := range map[string][]string{
		"go after --":              {"prod"},
		"unknown flag: --concurre": {"--", "--concurre=2"},
		`namespace "Flux System"`:  {"--namespace=Flux System"},
	} {
		result := r.Run(append([]string{"install", "--export"}, args...)...)
		assert.Equal(t, 1, result.ExitCode)
		assert.Contains(t, result.Stderr, want)
		assert.Empty(t, result.Stdout)
	}
}

func TestInstallPassesTheRestrictedStandardAndSparesOthersFields(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: r.Namespace}}
	r.Edit(namespace, func() { namespace.Labels["pod-security.kubernetes.io/enforce"] = "restricted" })
	install := func(args ...string) rig.Result {
		return r.Run(append([]string{"install", "--namespace=" + r.Namespace}, args...)...)
	}

	require.Zero(t, install().ExitCode)
	deployment := &appsv1.Deployment{ObjectMeta: r.Meta("lockstep")}
	r.AwaitObject(deployment, "to have its pod admitted", func() bool { return deployment.Status.ReadyReplicas == 1 })
	require.Zero(t, install().ExitCode)
	r.Get(deployment)
	assert.EqualValues(t, 1, deployment.Generation, "a second install changes nothing")

	r.Kubectl("set", "image", "deployment/lockstep", "lockstep=example.com/theirs")
	refused := install("--image=example.com/ours")
	assert.Equal(t, 1, refused.ExitCode)
	assert.Contains(t, refused.Stderr, "--force-conflicts")
	assert.Empty(t, refused.Stdout, "nothing is applied")

	require.Zero(t, install("--image=example.com/ours", "--force-conflicts").ExitCode)
	r.Get(deployment)
	assert.Equal(t, "example.com/ours", deployment.Spec.Template.Spec.Containers[0].Image)
}

func TestRunOnAnEmptyClusterSaysWhatToInstall(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	box, err := tools.ProjectBox(io.Discard)
	require.NoError(t, err)
	empty, err := controlplane.Start(t.Context(), box, controlplane.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, empty.Stop()) })

	result := r.Run("run", "--kubeconfig="+empty.Admin.Kubeconfig)
	assert.Equal(t, 1, result.ExitCode)
	assert.Contains(t, result.Stderr, "GitRepository")
	assert.Contains(t, result.Stderr, "run `lockstep install --crds-only` first")
}
