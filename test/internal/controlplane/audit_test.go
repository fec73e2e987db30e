package controlplane_test

import (
	"os"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/lockstep-gitops/lockstep/test/internal/controlplane"
	"github.com/lockstep-gitops/lockstep/test/internal/tools"
)

func TestAuditLog(t *testing.T) {
	ctx := t.Context()
	box, err := tools.ProjectBox(os.Stderr)
	require.NoError(t, err)
	cluster, err := controlplane.Start(ctx, box, controlplane.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, cluster.Stop()) })

	newUser := func(name string, groups ...string) *rest.Config {
		user, err := cluster.NewUser(name, groups...)
		require.NoError(t, err)
		return user.Config
	}
	configMaps := func(config *rest.Config) corev1client.ConfigMapInterface {
		return corev1client.NewForConfigOrDie(config).ConfigMaps("default")
	}
	named := func(name string) *corev1.ConfigMap {
		return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}}
	}

	t.Run("describes each request", func(t *testing.T) {
		config := newUser("ada", controlplane.Admins)
		tenantConfig := rest.CopyConfig(config)
		tenantConfig.Impersonate.UserName = "tenant"
		ada := configMaps(config)

		_, err := ada.Create(ctx, named("a"), metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		require.NoError(t, err)
		_, err = ada.Create(ctx, named("a"), metav1.CreateOptions{})
		require.NoError(t, err)
		_, err = configMaps(tenantConfig).Get(ctx, "a", metav1.GetOptions{})
		require.Error(t, err)
		watch, err := ada.Watch(ctx, metav1.ListOptions{ResourceVersion: "0"})
		require.NoError(t, err)
		defer watch.Stop()

		requests, err := cluster.Audit.Requests(ctx, 0, "ada")
		require.NoError(t, err)
		assert.Equal(t, `
create configmaps default/a (dry run): 201
create configmaps default/a: 201
get configmaps default/a as tenant: 403
watch configmaps default: 200`, requests.String())
		assert.Equal(t, requests[1:2], requests.On("configmaps").Named("a").Writes())
	})

	t.Run("counts exactly, right after the answer", func(t *testing.T) {
		counted, bystander := configMaps(newUser("counted", controlplane.Admins)), configMaps(newUser("bystander"))
		for i := range 100 {
			mark, err := cluster.Audit.Mark()
			require.NoError(t, err)
			name := strconv.Itoa(i)
			_, err = bystander.Get(ctx, name, metav1.GetOptions{})
			require.ErrorContains(t, err, "forbidden")
			_, err = counted.Create(ctx, named(name), metav1.CreateOptions{})
			require.NoError(t, err)

			requests, err := cluster.Audit.Requests(ctx, mark, "counted")
			require.NoError(t, err)
			require.Equal(t, "\ncreate configmaps default/"+name+": 201", requests.String())
		}
	})
}
