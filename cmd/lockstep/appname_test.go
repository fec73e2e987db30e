package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/lockstep-gitops/lockstep/sync/inspect"
)

func TestWhichAppANameMeans(t *testing.T) {
	keys := []inspect.AppKey{
		{Kind: "HelmRelease", Namespace: "shop", Name: "web"}, {Kind: "Kustomization", Namespace: "shop", Name: "web"},
		{Kind: "HelmRelease", Namespace: "shop", Name: "db"}, {Kind: "Kustomization", Namespace: "other", Name: "db"},
	}
	for name, want := range map[string]string{
		"web": "Kustomization/shop/web", "helmrelease/web": "HelmRelease/shop/web", "shop/db": "HelmRelease/shop/db", "HelmRelease/shop/web": "HelmRelease/shop/web",
		"db": "db may be any of these: HelmRelease/shop/db, Kustomization/other/db", "other/web": "there is no app other/web; `lockstep status` lists them",
	} {
		if key, err := matchApp(keys, name); err != nil {
			assert.EqualError(t, err, want)
		} else {
			assert.Equal(t, want, key.Ref().String())
		}
	}
}
