package plan_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/test/internal/charts"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

// A placement says which app has a ConfigMap, and with which value. Any app but plainApp is a release.
type placement struct{ app, value string }

const plainApp = "apps"

// filesOf has a release for each app that has a ConfigMap, and lists those in its values.
func (s *scene) filesOf(placements map[string]placement) rig.Files {
	all, values := sample.ConfigMap("anchor", "1"), map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(placements)) {
		if p := placements[name]; p.app == plainApp {
			all += sample.ConfigMap(name, p.value)
		} else {
			values[p.app] = append(values[p.app], name+": "+p.value)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		all += fmt.Sprintf(`---
{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: %s},
 spec: {interval: 10m, chart: {spec: {chart: ./chart, sourceRef: {kind: GitRepository, name: %s}}}, values: {objects: {%s}}}}
`, name, source, strings.Join(values[name], ", "))
	}
	return rig.Files{"root/apps.yaml": sample.App(s.Namespace, source, plainApp), "apps/all.yaml": all}
}

// awaitPlacements returns the UIDs of the ConfigMaps, once they are as placed and all apps are done.
func (s *scene) awaitPlacements(want map[string]placement) (uids map[string]types.UID) {
	s.t.Helper()
	s.Eventually(func(c *assert.CollectT) {
		var configMaps corev1.ConfigMapList
		var releases helmv2.HelmReleaseList
		require.NoError(c, s.Client.List(s.t.Context(), &configMaps, client.InNamespace(s.Namespace)))
		require.NoError(c, s.Client.List(s.t.Context(), &releases, client.InNamespace(s.Namespace)))
		found, listed := map[string]placement{}, map[string]int{}
		uids = map[string]types.UID{}
		for _, live := range configMaps.Items {
			if strings.HasPrefix(live.Name, "object-") {
				owner := live.Labels["helm.toolkit.fluxcd.io/name"] + live.Labels["kustomize.toolkit.fluxcd.io/name"]
				found[live.Name], uids[live.Name] = placement{owner, live.Data["value"]}, live.UID
				listed[owner]++
			}
		}
		assert.Equal(c, want, found)
		for _, release := range releases.Items {
			require.NotNil(c, release.Status.Inventory)
			assert.Nil(c, release.DeletionTimestamp)
			assert.Len(c, release.Status.Inventory.Entries, listed[release.Name])
		}
	})
	return uids
}

func TestPlansOfReleasesEqualWhatHelmThenDoes(t *testing.T) {
	t.Parallel()
	s := &scene{Rig: rig.New(t), t: t}
	s.Start("--prune-guard=off")
	random, apps := rand.New(rand.NewPCG(*seed, 0)), []string{plainApp, "web", "db"}
	placements := map[string]placement{"object-0": {"web", "v0"}, "object-1": {"web", "v0"}, "object-2": {"db", "v0"}}
	files := s.filesOf(placements)
	maps.Copy(files, charts.New("objects", "1.0.0", charts.Files{
		"templates/all.yaml": "{{ range $name, $value := .Values.objects }}\n" + sample.ConfigMap("{{ $name }}", "{{ $value }}") + "{{ end }}",
	}).Under("chart"))
	s.begin(files)
	uids := s.awaitPlacements(placements)
	appName := func(name string) string {
		if name == plainApp {
			return name
		}
		return "HelmRelease/" + s.Namespace + "/" + name
	}

	for commit := range 5 {
		before := maps.Clone(placements)
		for range 3 {
			name := fmt.Sprint("object-", random.IntN(4))
			if placements[name] = (placement{apps[random.IntN(len(apps))], fmt.Sprint("v", commit+1)}); random.IntN(4) == 0 {
				delete(placements, name)
			}
		}
		s.edit(s.filesOf(placements))
		plans := map[string]plan{"plan": s.plan(), "diff": s.diff()}
		s.push()
		after := s.awaitPlacements(placements)

		var done []effect
		for i := range 4 {
			name := fmt.Sprint("object-", i)
			e := effect{App: appName(placements[name].app), Object: "ConfigMap/" + name}
			switch was, is := before[name], placements[name]; {
			case was == is:
				continue
			case after[name] == "":
				e.Action, e.App = "delete", appName(was.app)
			case after[name] != uids[name]:
				e.Action = "create"
			case was.app != is.app:
				e.Action, e.Other = "move", appName(was.app)
			default:
				e.Action = "change"
			}
			done = append(done, e)
		}
		for command, planned := range plans {
			ofConfigMaps := slices.DeleteFunc(planned.Objects, func(e effect) bool { return strings.HasPrefix(e.Object, "HelmRelease/") })
			require.Equal(t, describe(done), describe(ofConfigMaps), "%s from %v to %v", command, before, placements)
		}
		uids = after
	}
}
