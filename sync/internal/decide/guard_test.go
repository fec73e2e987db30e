package decide

import (
	"cmp"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/internal/cluster"
)

func ref(group, kind, namespace, name string) cluster.Ref {
	return cluster.Ref{GVK: schema.GroupVersionKind{Group: group, Version: "v1", Kind: kind}, Namespace: namespace, Name: name}
}

func configMap(name string) cluster.Ref { return ref("", "ConfigMap", "shop", name) }

func some(count int) (deletions []Deletion) {
	for i := range count {
		deletions = append(deletions, Deletion{Ref: configMap(fmt.Sprint("c", i))})
	}
	return deletions
}

func TestJudge(t *testing.T) {
	child := func(takes ...cluster.Ref) []Deletion {
		return []Deletion{{ref("kustomize.toolkit.fluxcd.io", "Kustomization", "shop", "child"), takes}}
	}
	volume, namespace := ref("", "PersistentVolumeClaim", "shop", "data"), []Deletion{{Ref: ref("", "Namespace", "", "shop")}}
	definition := []Deletion{{Ref: ref("apiextensions.k8s.io", "CustomResourceDefinition", "", "policies.example.com")}}
	generated := []Deletion{{Ref: configMap("app-2456789bcd")}}
	cases := map[string]struct {
		guard  Guard
		loss   Loss
		reason Reason
		held   int
	}{
		"nine of ten":            {On, Loss{Deletions: some(9), Had: 10}, "", 0},
		"exactly half":           {On, Loss{Deletions: some(10), Had: 20}, "", 0},
		"just over half":         {On, Loss{Deletions: some(10), Had: 19}, "TooManyDeletions", 10},
		"all of one":             {On, Loss{Deletions: some(1), Had: 1, Empty: true}, "EmptyRender", 1},
		"all handed over":        {On, Loss{Had: 30, Empty: true}, "", 0},
		"all, without a guard":   {Off, Loss{Deletions: some(30), Had: 30, Empty: true}, "", 0},
		"a large child":          {On, Loss{Deletions: child(All(some(9))...), Had: 10}, "TooManyDeletions", 10},
		"one child of many":      {On, Loss{Deletions: child(All(some(9))...), Had: 11}, "", 0},
		"a replaced output":      {On, Loss{Deletions: generated, Empty: true, Remaining: []cluster.Ref{configMap("app-fghkmt2456")}}, "", 0},
		"a dropped output":       {On, Loss{Deletions: generated, Empty: true, Remaining: []cluster.Ref{configMap("other-fghkmt2456")}}, "EmptyRender", 1},
		"a volume":               {On, Loss{Deletions: []Deletion{{Ref: volume}}, Had: 5}, "", 0},
		"a child's, when strict": {Strict, Loss{Deletions: append(child(volume), some(2)...), Had: 9}, "CarriesData", 2},
		"an unused namespace":    {On, Loss{Deletions: namespace, Remaining: []cluster.Ref{ref("", "Secret", "other", "s")}}, "", 0},
		"a namespace in use":     {On, Loss{Deletions: namespace, Remaining: []cluster.Ref{volume}}, "InUse", 1},
		"a definition in use":    {On, Loss{Deletions: definition, Remaining: []cluster.Ref{ref("example.com", "Policy", "", "p")}}, "InUse", 1},
	}
	for name, c := range cases {
		hold := cmp.Or(c.guard.Judge(c.loss), &Blocker{})
		assert.Equal(t, c.reason, hold.Reason, name)
		assert.Len(t, All(hold.Deletions), c.held, name)
	}
}

func TestASetIsNamedByItsObjectsAndBaseline(t *testing.T) {
	three, reversed := some(3), some(3)
	slices.Reverse(reversed)
	assert.Equal(t, setName(three, "a"), setName(reversed, "a"))
	assert.NotEqual(t, setName(three, "a"), setName(three, "b"))
	assert.NotEqual(t, setName(three, "a"), setName(some(4), "a"))
}

func TestApproves(t *testing.T) {
	for message, want := range map[string]bool{
		"Retire it\n\n" + v1alpha1.ApprovalTrailer + "\n":              true,
		"Retire it\r\n\r\nlockstep-prune:ALLOW \r\n":                   true,
		"Squash\n\n* One\n\nLockstep-Prune: allow\n\n* Two":            true,
		"Explain when to write Lockstep-Prune: allow":                  false,
		"Revert\n\n> Lockstep-Prune: allow\n    Lockstep-Prune: allow": false,
		"Retire it\n\nLockstep-Prune: allow nothing":                   false,
		"Retire it\n\nLockstep-Prune:\nallow":                          false,
	} {
		assert.Equal(t, want, Approves(message), "%q", message)
	}
}

func TestADefinitionContainsItsKindHoweverThePluralIsMade(t *testing.T) {
	for kind, plural := range map[string]string{"Gateway": "gateways", "OpenSearch": "opensearches", "Policy": "policies", "Redis": "redis"} {
		definition := ref(definitionKind.Group, definitionKind.Kind, "", plural+".example.com")
		assert.True(t, contains(definition, ref("example.com", kind, "", "a")), kind)
		assert.False(t, contains(definition, ref("example.org", kind, "", "a")), kind)
		assert.False(t, contains(definition, ref("example.com", kind+"Class", "", "a")), kind)
	}
}
