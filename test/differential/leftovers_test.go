//go:build differential

package differential_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/test/internal/pods"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

// Flux keeps the conditions that it does not know, so Lockstep's outlast what they speak of.
func TestConditionsLeftBehindUnderFluxMisleadNobody(t *testing.T) {
	s := newSide(t, rig.New(t), "both")
	running, _, _ := s.startFlux()
	s.apply(sample.App(home, "repo", "web", "timeout: 30s"))
	const nothing = "resources: []"
	s.deliver(rig.Files{"root/a.yaml": sample.ConfigMap("first", "1"), "web/a.yaml": sample.Deployment("web", "web")})
	s.lockstep("install", "--crds-only")
	lockstep := s.startLockstep("--replaces=" + strings.Join(controllers, ","))
	s.follow(running, "adopt", "--yes")

	s.deliver(rig.Files{"root/kustomization.yaml": nothing, "web/a.yaml": sample.Deployment("web", pods.NeverReady)})
	s.awaitStates(map[string]string{"root": "Held", "web": "Failed"})

	// At the same revision, Flux prunes what was held, and asks for no health. A hold is handed back only while suspended.
	s.flux("suspend", "kustomization", "root")
	s.follow(running, "adopt", "--undo", "--yes")
	lockstep.Stop()
	s.flux("resume", "kustomization", "root")
	s.kubectl("wait", "--for=delete", "configmap/first", "--timeout=1m")
	for _, app := range []string{"root", "web"} {
		s.condition(app, v1alpha1.CheckpointCondition)
	}
	s.awaitStates(map[string]string{"root": "Healthy", "web": "Healthy"})
	s.awaitAgreement(2)

	s.deliver(rig.Files{"root/a.yaml": sample.ConfigMap("second", "1") + sample.ConfigMap("third", "1"), "web/a.yaml": sample.Deployment("web", "mended")},
		"root/kustomization.yaml")
	s.awaitStates(map[string]string{"root": "Healthy", "web": "Healthy"})
	s.awaitAgreement(2)

	before := s.identities()
	lockstep.Restart()
	s.follow(running, "adopt", "--yes")
	s.Eventually(func(c *assert.CollectT) {
		var apps kustomizev1.KustomizationList
		require.NoError(c, s.client.List(t.Context(), &apps))
		for _, ks := range apps.Items {
			var types []string
			for _, condition := range ks.Status.Conditions {
				types = append(types, condition.Type)
			}
			assert.ElementsMatch(c, []string{meta.ReadyCondition, meta.HealthyCondition}, types, ks.Name)
		}
	})
	s.awaitStates(map[string]string{"root": "Healthy", "web": "Healthy"})
	assert.Equal(t, before, s.identities())

	// The guard counts from what Flux left, not from the hold before it.
	s.deliver(rig.Files{"root/kustomization.yaml": nothing})
	s.awaitStates(map[string]string{"root": "Held", "web": "Healthy"})
	assert.Contains(t, s.condition("root", v1alpha1.PruneHeldCondition).Message, "It had 2 objects")
}

// awaitStates waits until `lockstep status` gives each app its state.
func (s *side) awaitStates(want map[string]string) {
	s.t.Helper()
	s.Await(fmt.Sprint("the states ", want), func() error {
		result := s.Run("status", "--kubeconfig="+s.kubeconfig, "--output=json")
		var overview struct {
			Apps []struct{ Name, State string }
		}
		require.NoError(s.t, json.Unmarshal([]byte(result.Stdout), &overview), result.Stderr)
		states := map[string]string{}
		for _, app := range overview.Apps {
			states[app.Name] = app.State
		}
		if !maps.Equal(want, states) {
			return errors.New(result.Stdout)
		}
		return nil
	})
}
