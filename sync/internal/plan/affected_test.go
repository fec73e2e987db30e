package plan_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
	"github.com/lockstep-gitops/lockstep/sync/internal/controller/kustomization"
	"github.com/lockstep-gitops/lockstep/sync/internal/plan"
)

func holding(kind, name, value string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: %s, metadata: {namespace: flux-system, name: %s}, data: {value: %q}}\n", kind, name, value)
}

func reading(kind, name string) string {
	return fmt.Sprintf("postBuild: {substituteFrom: [{kind: %s, name: %s}]}", kind, name)
}

// ofTwin gives an app a second source that gets the same commits.
func ofTwin(manifest string) string {
	return strings.Replace(manifest, "kind: GitRepository, name: ", "kind: GitRepository, name: twin-of-", 1)
}

// liveApps are root, and the children that some manifests declare.
func liveApps(t *testing.T, kinds app.Kinds, children string) (apps []*app.App) {
	t.Helper()
	for i, document := range strings.Split(child("root")+children, "---\n")[1:] {
		var manifest unstructured.Unstructured
		require.NoError(t, yaml.Unmarshal([]byte(document), &manifest.Object))
		if apps = append(apps, kinds.Parse(&manifest)); i > 0 {
			apps[i].Parent = apps[0].Key
		}
		if apps[i].Name == "settings" {
			apps[i].Status.Inventory = []cluster.InventoryEntry{{ID: "flux-system_plain__ConfigMap"}}
		}
	}
	return apps
}

func TestTheAppsThatEachCommitAffects(t *testing.T) {
	others := child("settings") + child("reader", reading("ConfigMap", "plain")) +
		child("middle", reading("Secret", "hidden")) + child("last", reading("ConfigMap", "derived")) + ofTwin(child("abroad", reading("ConfigMap", "plain")))
	first := repository{
		"root/web.yaml": child("web"), "root/others.yaml": others, "web/a.yaml": configMap("a"),
		"settings/plain.yaml": holding("ConfigMap", "plain", "one"), "reader/a.yaml": holding("ConfigMap", "read", "${value}"),
		"settings/hidden.yaml": holding("Secret", "hidden", "b25l"), "middle/a.yaml": holding("ConfigMap", "derived", "${value}"),
		"last/a.yaml": holding("ConfigMap", "end", "${value}"), "abroad/a.yaml": holding("ConfigMap", "far", "${value}"),
	}
	const typo = "kind: [\n"
	edit, newValue := repository{"web/a.yaml": configMap("b")}, repository{"settings/plain.yaml": holding("ConfigMap", "plain", "two")}
	specOfWeb := func(spec ...string) repository { return repository{"root/web.yaml": child("web", spec...)} }
	cases := map[string]struct {
		commits []repository
		// concerned is the only live app that reads a changed file, or empty if any may.
		concerned string
		// want has the apps of each commit.
		want []string
	}{
		"a file that none reads": {commits: []repository{{"README.md": "x"}}, want: []string{""}},
		"a remark":               {commits: []repository{{"web/a.yaml": "# A remark.\n" + configMap("a")}}, want: []string{""}},
		"an edit and its revert": {commits: []repository{edit, {}, {"web/a.yaml": configMap("a")}}, want: []string{"web", "", "web"}},
		"a broken app":           {commits: []repository{{"web/a.yaml": typo}, {"README.md": "x"}, {"web/b.yaml": configMap("b")}}, want: []string{"web", "", "web"}},
		"a broken parent":        {commits: []repository{{"root/web.yaml": typo}, edit, specOfWeb()}, want: []string{"root", "web", "root"}},
		"a child comes and goes": {commits: []repository{{"root/new.yaml": child("new"), "new/a.yaml": configMap("n")}, {"root/new.yaml": ""}}, want: []string{"new root", "new root"}},
		"a spec that shapes":     {commits: []repository{specOfWeb("prune: true", "namePrefix: x-")}, concerned: "root", want: []string{"root web"}},
		"a spec that does not":   {commits: []repository{edit, specOfWeb("prune: true", "serviceAccountName: x")}, want: []string{"web", "root web"}},
		"a suspended app":        {commits: []repository{specOfWeb("prune: true", "suspend: true"), edit, specOfWeb()}, want: []string{"root", "web", "root resumes web"}},
		"a variable":             {commits: []repository{newValue}, concerned: "settings", want: []string{"abroad reader settings"}},
		"a Secret along a chain": {commits: []repository{{"settings/hidden.yaml": holding("Secret", "hidden", "dHdv")}, newValue}, want: []string{"last middle settings", "abroad reader settings"}},
		"an app out of reach":    {commits: []repository{edit}, concerned: "settings", want: []string{""}},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			files := maps.Clone(first)
			planner := plan.Planner{Kinds: app.Kinds{kustomization.Kind{}}}
			apps := liveApps(t, planner.Kinds, child("web")+others)
			own, twin := apps[0].Source, apps[len(apps)-1].Source
			states := []plan.State{{own: files.with(nil), twin: files.with(nil)}}
			for _, commit := range c.commits {
				maps.Copy(files, commit)
				states = append(states, plan.State{own: files.with(nil), twin: files.with(nil)})
			}
			isConcerned := func(a *app.App) bool { return c.concerned == "" || a.Name == c.concerned }

			affected, err := planner.Affected(t.Context(), plan.Live{Source: own, Apps: apps}, isConcerned, states)
			require.NoError(t, err)
			var got []string
			for _, impact := range affected {
				var names []string
				for _, key := range impact.Apps {
					names = append(names, key.Name)
				}
				for _, key := range impact.Resumed {
					names = append(names, "resumes", key.Name)
				}
				got = append(got, strings.Join(names, " "))
			}
			assert.Equal(t, c.want, got)
		})
	}
}

func TestAReleaseIsAffectedByWhatItsParentCanApply(t *testing.T) {
	kinds := app.Kinds{kustomization.Kind{ServesReleases: true}}
	apps := liveApps(t, kinds, "")
	root := apps[0]
	release := &app.App{Key: app.Key{Kind: cluster.ReleaseKind, Namespace: root.Namespace, Name: "web"}, Parent: root.Key, Source: root.Source, Object: root.Object}
	declaring := func(value, other string) plan.State {
		const manifest = "{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {namespace: flux-system, name: web}, spec: {releaseName: %s}}"
		return plan.State{root.Source: repository{"root/web.yaml": fmt.Sprintf(manifest, value), "root/other.yaml": other}.with(nil)}
	}
	sound, typo := configMap("a"), "kind: [\n"
	states := []plan.State{declaring("one", sound), declaring("one", typo), declaring("one", sound), declaring("two", typo), declaring("two", sound)}

	planner := plan.Planner{Kinds: kinds}
	affected, err := planner.Affected(t.Context(), plan.Live{Source: root.Source, Apps: append(apps, release)}, func(*app.App) bool { return true }, states)
	require.NoError(t, err)
	var got []bool
	for _, impact := range affected {
		got = append(got, slices.Contains(impact.Apps, release.Key))
	}
	assert.Equal(t, []bool{false, false, false, true}, got)

	states = []plan.State{declaring("one, suspend: true", sound), declaring("one", typo), declaring("one", sound)}
	affected, err = planner.Affected(t.Context(), plan.Live{Source: root.Source, Apps: append(apps, release)}, func(*app.App) bool { return true }, states)
	require.NoError(t, err)
	assert.Empty(t, affected[0].Resumed)
	assert.Equal(t, plan.Impact{Apps: []app.Key{root.Key}, Resumed: []app.Key{release.Key}}, affected[1])
}
