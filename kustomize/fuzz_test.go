package kustomize

import (
	"testing"

	"github.com/fluxcd/pkg/envsubst"
	"github.com/fluxcd/pkg/envsubst/parse"
	"github.com/stretchr/testify/require"
)

// FuzzGrowth checks that no template gives more than was reckoned beforehand.
func FuzzGrowth(f *testing.F) {
	f.Add("a ${v} $${v} ${w:=${v^^}} ${v//a/${v/a/bb}} ${#v} ${v:1:2} ${v%a} ${v/#a/x}", "banana")
	f.Fuzz(func(t *testing.T, text, value string) {
		s := &substituter{Substitution: &Substitution{}, values: map[string]string{"v": value}}
		tree, err := parse.Parse(text)
		if err != nil || s.longest(tree.Root) > maxGrowth {
			return
		}
		defer func() { _ = recover() }() // A build turns a panic of the library into its error.
		if filled, err := envsubst.Eval(text, s.lookUp); err == nil {
			// A capital can take more bytes, and a length is a few digits.
			require.LessOrEqual(t, float64(len(filled)), 3*s.longest(tree.Root)+float64(len(text)))
		}
	})
}
