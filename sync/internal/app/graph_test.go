package app_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/lockstep-gitops/lockstep/sync/internal/app"
	"github.com/lockstep-gitops/lockstep/sync/internal/app/apptest"
)

func TestPath(t *testing.T) {
	graph := app.GraphOf([]*app.App{
		apptest.New("a", apptest.DependingOn("b", "missing")), apptest.New("b", apptest.DependingOn("c")),
		apptest.New("c", apptest.DependingOn("d", "b")), apptest.New("d"), apptest.New("self", apptest.DependingOn("self")),
	})
	for want, ends := range map[string][2]string{
		"a b c d": {"a", "d"}, "a missing": {"a", "missing"}, "b c b": {"b", "b"}, "self self": {"self", "self"}, "": {"a", "a"},
	} {
		var names []string
		for _, key := range graph.Path(graph(apptest.Key(ends[0])), apptest.Key(ends[1]), app.Dependencies) {
			names = append(names, key.Name)
		}
		assert.Equal(t, want, strings.Join(names, " "), ends)
	}
}

func TestAppsOfTwoKindsMayShareAName(t *testing.T) {
	release := apptest.New("podinfo", func(a *app.App) { a.Kind = "HelmRelease" }, apptest.DependingOn("podinfo"))
	graph := app.GraphOf([]*app.App{apptest.New("podinfo"), release})
	assert.Nil(t, graph.Cycle(release))
	for want, key := range map[string]app.Key{
		"podinfo": apptest.Key("podinfo"), "HelmRelease/ns/podinfo": release.Key, "other/podinfo": {Kind: app.DefaultKind, Namespace: "other", Name: "podinfo"},
	} {
		assert.Equal(t, want, app.Name(key, apptest.Namespace))
		assert.Equal(t, key, app.ParseName(want, apptest.Namespace))
	}
}
