package apply

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/yaml"
)

func contentFrom(t *testing.T, text string) map[string]any {
	t.Helper()
	encoded, err := yaml.YAMLToJSON([]byte(text))
	require.NoError(t, err)
	return decodeManifest(encoded)
}

func fieldsFrom(raw string) *fieldpath.Set { return decodeFields(metav1.NewFieldsV1(raw)) }

func TestOverlaid(t *testing.T) {
	const port80, port90 = `"k:{\"port\":80}":{".":{},"f:port":{}}`, `"k:{\"port\":90}":{".":{},"f:port":{}}`
	cases := map[string]struct {
		inGit, live, applied, taken, controller string
		want                                    string
		leftovers                               []string
	}{
		"a default stays, as a leftover": {
			inGit: "{a: {type: x}}", live: "{a: {type: z, more: 1}}",
			want: "{a: {type: x, more: 1}}", leftovers: []string{"a.more"},
		},
		"what Git drops goes, with its defaults": {
			inGit: "{b: 1}", live: "{a: {ours: 1, default: 2}}", applied: `{"f:a":{"f:ours":{}}}`,
			want: "{b: 1}",
		},
		"an atomic map is replaced": {
			inGit: "{selector: {a: x}}", live: "{selector: {b: z}}", applied: `{"f:selector":{}}`,
			want: "{selector: {a: x}}",
		},
		"an empty map keeps its defaults": {
			inGit: "{resources: {}}", live: "{resources: {cpu: 1}}", applied: `{"f:resources":{}}`,
			want: "{resources: {cpu: 1}}", leftovers: []string{"resources.cpu"},
		},
		"an atomic list is replaced": {
			inGit: "{args: [a]}", live: "{args: [b, c]}", controller: `{"f:args":{}}`,
			want: "{args: [a]}",
		},
		"kubectl's item goes, and a controller's keeps its place": {
			inGit: "{ports: [{port: 81}]}", live: "{ports: [{port: 90}, {port: 80}]}",
			taken: `{"f:ports":{` + port80 + `}}`, controller: `{"f:ports":{` + port90 + `}}`,
			want: "{ports: [{port: 90}, {port: 81}]}", leftovers: []string{"ports[port=90] of operator"},
		},
		"an item keeps what was allocated": {
			inGit: "{ports: [{port: 80, name: a}]}", live: "{ports: [{port: 80, nodePort: 1}]}", applied: `{"f:ports":{` + port80 + `}}`,
			want: "{ports: [{port: 80, name: a, nodePort: 1}]}", leftovers: []string{"ports[port=80].nodePort"},
		},
		"what a controller added to a dropped field may go": {
			inGit: "{}", live: "{hook: {url: a, ca: b}}", applied: `{"f:hook":{"f:url":{}}}`, controller: `{"f:hook":{"f:ca":{}}}`,
			want: "{hook: {ca: b}}", leftovers: []string{"hook", "hook.ca of operator"},
		},
	}
	for name, c := range cases {
		o := owners{fieldsFrom(c.applied), fieldsFrom(c.taken), fieldpath.NewSet(), []manager{{name: "operator", fields: fieldsFrom(c.controller)}}}
		content, kept := overlaid(contentFrom(t, c.inGit), contentFrom(t, c.live), o, nil)
		var leftovers []string
		for _, l := range kept {
			if l.controller != "" {
				l.controller = " of " + l.controller
			}
			leftovers = append(leftovers, spell(l.path)+l.controller)
		}
		assert.Equal(t, contentFrom(t, c.want), content, name)
		assert.Equal(t, c.leftovers, leftovers, name)
	}
}

func TestOnlyTheLeftoversInTheWayGo(t *testing.T) {
	at := func(names ...any) leftover { return leftover{path: fieldpath.MakePathOrDie(names...)} }
	inTheWay, sibling, immutable := at("spec", "probe", "httpGet"), at("spec", "probe", "period"), at("spec", "selector")
	groups := circles([]leftover{immutable, inTheWay, sibling}, [][]string{{"spec", "probe", "tcpSocket"}})
	has := func(group []leftover, l leftover) bool {
		return slices.ContainsFunc(group, func(other leftover) bool { return other.path.Equals(l.path) })
	}

	without, found, err := fewest(groups, func(group []leftover) (bool, error) { return has(group, inTheWay) && !has(group, immutable), nil })
	require.NoError(t, err)
	assert.True(t, found)
	assert.Equal(t, []leftover{inTheWay}, without)

	_, found, err = fewest(groups, func([]leftover) (bool, error) { return false, nil })
	require.NoError(t, err)
	assert.False(t, found)
}

func TestCovers(t *testing.T) {
	applied := fieldsFrom(`{"f:args":{},"f:ports":{"k:{\"port\":80,\"protocol\":\"TCP\"}":{".":{},"f:port":{}}}}`)
	for manifest, want := range map[string]bool{
		"{args: [a], ports: [{port: 80}]}": true,
		"{args: [a], empty: {}, no: null}": true,
		"{ports: [{port: 81}]}":            false,
		"{ports: [{port: 80, name: a}]}":   false,
		"{replicas: 0}":                    false,
	} {
		assert.Equal(t, want, covers(applied, contentFrom(t, manifest)), manifest)
	}
}
