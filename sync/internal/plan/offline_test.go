package plan_test

import (
	"cmp"
	"fmt"
	"maps"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/controller/kustomization"
	"github.com/lockstep-gitops/lockstep/sync/internal/plan"
)

// repository has each file's content by its name. An empty one removes the file.
type repository map[string]string

func (r repository) with(changes repository) fstest.MapFS {
	files := fstest.MapFS{}
	for _, layer := range []repository{r, changes} {
		for name, content := range layer {
			if files[name] = (&fstest.MapFile{Data: []byte(content)}); content == "" {
				delete(files, name)
			}
		}
	}
	return files
}

func child(name string, spec ...string) string {
	return fmt.Sprintf(`---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: %s, namespace: flux-system}
spec: {path: ./%[1]s, interval: 10m, sourceRef: {kind: GitRepository, name: flux-system}, %s}
`, name, cmp.Or(strings.Join(spec, ", "), "prune: true"))
}

func configMap(name string) string {
	return "---\n{apiVersion: v1, kind: ConfigMap, metadata: {namespace: shop, name: " + name + "}}\n"
}

var verbs = map[plan.Action]string{
	plan.Reject: "reject", plan.Delete: "delete", plan.Recreate: "recreate", plan.Clash: "clash", plan.Abandon: "abandon", plan.Move: "move", plan.Change: "change", plan.Create: "create",
}

// words gives a plan as "verb object app other", and then its holds.
func words(p *plan.Plan) string {
	var lines []string
	for _, e := range p.Effects {
		lines = append(lines, strings.Join(strings.Fields(fmt.Sprintln(verbs[e.Action], e.Object[strings.LastIndex(e.Object, "/")+1:], e.App, e.Other)), " "))
	}
	for _, hold := range p.Holds {
		lines = append(lines, fmt.Sprintf("hold %d of %s: %s", hold.Objects, hold.App, hold.Why))
	}
	return strings.Join(lines, "; ")
}

func compare(t *testing.T, before, change repository) *plan.Plan {
	t.Helper()
	offline := plan.Offline{Kinds: app.Kinds{kustomization.Kind{}}, AppOf: kustomization.OfFolder, Source: "flux-system"}
	made, err := offline.Compare(t.Context(), "root", before.with(nil), before.with(change))
	require.NoError(t, err)
	return made
}

func TestWhatAChangeComesTo(t *testing.T) {
	const widgets = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com},
spec: {group: example.com, scope: Cluster, names: {kind: Widget}}}`
	base := repository{
		"root/a.yaml": child("a"), "root/b.yaml": child("b"), "root/stays.yaml": configMap("root"),
		"a/stays.yaml": configMap("a"), "a/x.yaml": configMap("x"), "b/stays.yaml": configMap("b"),
	}
	moveX := repository{"a/x.yaml": "", "b/x.yaml": configMap("x")}
	cases := map[string]struct {
		before, change repository
		want           string
	}{
		"a deletion":                       {nil, repository{"a/x.yaml": ""}, "delete x a"},
		"a deletion without prune":         {repository{"root/a.yaml": child("a", "prune: false")}, repository{"a/x.yaml": ""}, "abandon x a"},
		"a move":                           {nil, moveX, "move x b a"},
		"a move from an app without prune": {repository{"root/a.yaml": child("a", "prune: false")}, moveX, "move x b a"},
		"a clash":                          {nil, repository{"b/x.yaml": configMap("x")}, "clash x b a"},
		"a clash ends":                     {repository{"b/x.yaml": configMap("x")}, repository{"a/x.yaml": ""}, "move x b a"},
		"a child is dropped":               {nil, repository{"root/b.yaml": "", "b/stays.yaml": ""}, "delete b (root); delete b b"},
		"a child is renamed": {
			nil, repository{"root/b.yaml": child("c"), "b/stays.yaml": "", "c/stays.yaml": configMap("b")}, "delete b (root); move b c b; create c (root)",
		},
		"a child changes to another source": {
			nil, repository{"root/b.yaml": strings.Replace(child("b"), "name: flux-system}, prune", "name: other}, prune", 1), "b/stays.yaml": ""}, "change b (root)",
		},
		"an app is emptied": {nil, repository{"b/stays.yaml": "# Nothing."}, "delete b b; hold 1 of b: it renders nothing"},
		"a sibling breaks":  {nil, repository{"a/x.yaml": "", "b/typo.yaml": "key: ["}, "reject b; delete x a; hold 1 of a: b cannot be rendered"},
		"it was broken":     {repository{"b/typo.yaml": "key: ["}, repository{"a/x.yaml": ""}, "delete x a"},
		"a bad expression": {
			nil, repository{"root/b.yaml": child("b", "prune: true", "dependsOn: [{name: a, readyExpr: 'dep.'}]")}, "reject b; change b (root)",
		},
		"a bad ignore path": {nil, repository{"root/b.yaml": child("b", "prune: true", "ignore: [{paths: [spec]}]")}, "reject b; change b (root)"},
		"ciphertext":        {nil, repository{"b/s.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: s, namespace: shop}, sops: {mac: x}}"}, "reject b"},
		"a cluster-wide object gets a namespace": {
			repository{"a/crd.yaml": widgets, "b/w.yaml": "{apiVersion: example.com/v1, kind: Widget, metadata: {name: w}}"},
			repository{"root/b.yaml": child("b", "prune: true", "targetNamespace: shop")}, "change b (root); change w b",
		},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			before := maps.Clone(base)
			maps.Copy(before, c.before)
			assert.Equal(t, c.want, words(compare(t, before, c.change)))
		})
	}
}
